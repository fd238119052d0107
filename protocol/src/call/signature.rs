//! Signed requests and replies, so that a credential is used without being sent.
//!
//! While a master is down, anyone may listen on its port. Were the secret in each request, they would have it at once.
//! So a request carries a keyed hash of itself, and its reply a keyed hash of both:
//!
//! ```text
//! Authorization: Signed CLAIM,RUN,NONCE,BODY,SIGNATURE    also covers the method, the path, the user and the call id
//! X-Minidfs-Proof: RUN,BODY,SIGNATURE                     also covers the status and the request's signature
//! ```
//!
//! `RUN` is a random name that a server takes when it starts. It obeys only requests that are signed for that run, so
//! what an impostor collects is worthless to the next master. A caller learns the name from the reply to an empty
//! greeting, and so tells nothing to a server that has not proved itself.
//!
//! `BODY` is the hash of a call's message or reply. Other bodies are streamed and are not covered. The only ones that
//! are run, staged files, have their hash in their path.

use blake3::Hash;
use reqwest::{
    Method, Request, Response,
    header::{AUTHORIZATION, HeaderMap, HeaderValue},
};

use super::{CALL_ID_HEADER, USER_HEADER};
use crate::credentials::{Credential, Secret};

pub const SCHEME: &str = "Signed ";
const PROOF_HEADER: &str = "x-minidfs-proof";

/// One signed request, as either end knows it.
pub struct Exchange {
    key: Secret,
    signature: Hash,
}

/// What a server has vouched for in a reply.
pub struct Proof {
    pub run: String,
    pub body: Option<Hash>,
}

impl Exchange {
    pub fn sign(request: &mut Request, credential: &Credential, run: &str) -> Self {
        let body = blake3::hash(request.body().and_then(reqwest::Body::as_bytes).unwrap_or_default());
        let fields = format!("{},{run},{:x},{body}", credential.claim, rand::random::<u128>());
        let (url, headers) = (request.url(), request.headers());
        let exchange = Self::of(credential.key.clone(), &fields, request.method(), url.path(), url.query(), headers);
        request.headers_mut().insert(AUTHORIZATION, header(format!("{SCHEME}{fields},{}", exchange.signature)));
        exchange
    }

    /// `None` unless the reply is to this request, and from a holder of the secret.
    pub fn proof_in(&self, reply: &Response) -> Option<Proof> {
        let (fields, signature) = reply.headers().get(PROOF_HEADER)?.to_str().ok()?.rsplit_once(',')?;
        let (run, body) = fields.split_once(',')?;
        let is_genuine = Hash::from_hex(signature).ok()? == self.sign_reply(reply.status().as_u16(), fields);
        is_genuine.then(|| Proof { run: run.to_owned(), body: Hash::from_hex(body).ok() })
    }

    fn of(key: Secret, fields: &str, method: &Method, path: &str, query: Option<&str>, headers: &HeaderMap) -> Self {
        let stated = |name| headers.get(name).map_or(&[][..], HeaderValue::as_bytes);
        let [fields, method, path, query] = [fields, method.as_str(), path, query.unwrap_or("")].map(str::as_bytes);
        let lines = [fields, method, path, query, stated(USER_HEADER), stated(CALL_ID_HEADER)];
        Self { signature: key.sign("request", &lines.join(&b'\n')), key }
    }

    fn sign_reply(&self, status: u16, fields: &str) -> Hash {
        self.key.sign("reply", format!("{},{status},{fields}", self.signature).as_bytes())
    }
}

fn header(text: String) -> HeaderValue {
    text.try_into().expect("ids and hashes are plain text")
}

#[cfg(feature = "server")]
pub use receiving::{Signed, SignedBody};

#[cfg(feature = "server")]
mod receiving {
    use axum::{body::Body, extract::Request, response::Response};

    use super::*;
    use crate::{Result, credentials::Clearance, error};

    /// A request whose signature is right.
    pub struct Signed {
        exchange: Exchange,
        pub clearance: Clearance,
        pub run: String,
        pub body: SignedBody,
        is_call: bool,
    }

    /// The hash that a call's message must have. It is checked when the message is read.
    #[derive(Clone, Copy)]
    pub struct SignedBody(pub Hash);

    impl Signed {
        /// `authorization` is the value of that header.
        pub fn check(secret: &Secret, authorization: &str, request: &Request) -> Option<Self> {
            let (fields, signature) = authorization.strip_prefix(SCHEME)?.rsplit_once(',')?;
            let [claim, run, _nonce, body] = fields.splitn(4, ',').collect::<Vec<_>>().try_into().ok()?;
            let (credential, method, uri) = (secret.credential(claim), request.method(), request.uri());
            let clearance = credential.clearance();
            let exchange = Exchange::of(credential.key, fields, method, uri.path(), uri.query(), request.headers());
            let (run, body, is_call) = (run.to_owned(), SignedBody(Hash::from_hex(body).ok()?), method == Method::POST);
            (Hash::from_hex(signature).ok()? == exchange.signature).then_some(Self {
                exchange,
                clearance,
                run,
                body,
                is_call,
            })
        }

        pub async fn prove(self, run: &str, reply: Response) -> Result<Response> {
            let (mut head, mut body) = reply.into_parts();
            let mut fields = format!("{run},");
            if self.is_call {
                let bytes = axum::body::to_bytes(body, usize::MAX).await.map_err(|cause| error!(Io, "{cause}"))?;
                fields += &blake3::hash(&bytes).to_hex();
                body = Body::from(bytes);
            }
            let signature = self.exchange.sign_reply(head.status.as_u16(), &fields);
            head.headers.insert(PROOF_HEADER, header(format!("{fields},{signature}")));
            Ok(Response::from_parts(head, body))
        }
    }
}
