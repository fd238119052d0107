//! The sending end of a call.

use std::{
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response, header::CONTENT_TYPE};
use tokio::time::Instant;

use super::{CALL_ID_HEADER, Call, USER_HEADER};
use crate::{Context, Error, ErrorKind, Result, error, simulated};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a server may stay silent. A long poll answers well within it.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Calls one server as one user. Clones share their connections.
#[derive(Clone)]
pub struct Caller {
    http: reqwest::Client,
    url: Arc<str>,
    user: Arc<str>,
    credential: Option<Arc<str>>,
    patience: Duration,
    client_id: u128,
    next_sequence: Arc<AtomicU32>,
}

impl Caller {
    /// `url` is like `http://127.0.0.1:9870`. The credential is the secret or a task's token.
    pub fn new(url: &str, user: &str, credential: Option<&str>) -> Self {
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .tcp_nodelay(true)
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT)
            .build()
            .expect("a client without TLS has nothing to load");
        Self {
            http,
            url: url.trim_end_matches('/').into(),
            user: user.into(),
            credential: credential.map(Into::into),
            patience: Duration::ZERO,
            client_id: rand::random(),
            next_sequence: Arc::default(),
        }
    }

    /// Keeps retrying a call for this long while the server is unavailable. The default is not to retry.
    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { patience, ..self.clone() }
    }

    /// The same caller, for another server of the cluster.
    pub fn to(&self, url: &str) -> Self {
        Self { url: url.trim_end_matches('/').into(), ..self.clone() }
    }

    /// The same caller, speaking for another user.
    pub fn as_user(&self, user: &str) -> Self {
        Self { user: user.into(), ..self.clone() }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn user(&self) -> &str {
        &self.user
    }

    pub async fn call<C: Call>(&self, message: &C) -> Result<C::Reply> {
        let body = serde_json::to_vec(message)?;
        C::NEEDS.size_limit().check(body.len()).context(|| C::NAME)?;
        let reply = self.call_untyped(C::NAME, body.into()).await?;
        serde_json::from_slice(&reply).context(|| format!("unexpected reply to {} from {}", C::NAME, self.url))
    }

    async fn call_untyped(&self, name: &str, body: bytes::Bytes) -> Result<bytes::Bytes> {
        let call_id = format!("{:x}-{:x}", self.client_id, self.next_sequence.fetch_add(1, Ordering::Relaxed));
        let mut first_failure = None;
        let mut pause = FIRST_RETRY_PAUSE;
        loop {
            match self.try_call(name, &call_id, body.clone()).await {
                Err(error)
                    if error.kind == ErrorKind::Unavailable
                        && first_failure.get_or_insert_with(Instant::now).elapsed() < self.patience => {}
                outcome => return outcome,
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_RETRY_PAUSE.min(pause * 2);
        }
    }

    async fn try_call(&self, name: &str, call_id: &str, body: bytes::Bytes) -> Result<bytes::Bytes> {
        if let Some(host) = simulated::host() {
            return host.call(name, call_id, body).await;
        }
        let request = self
            .request(Method::POST, &format!("/api/v1/{name}"))
            .header(CONTENT_TYPE, "application/json")
            .header(CALL_ID_HEADER, call_id)
            .body(body);
        self.send(request).await?.bytes().await.map_err(|cause| self.unreachable(&cause))
    }

    /// Starts a request whose body or reply is not JSON, such as a shuffle fetch. Finish it with [`Self::send`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self
            .http
            .request(method, format!("{}{path}", self.url))
            .header(USER_HEADER, utf8_percent_encode(&self.user, NON_ALPHANUMERIC).to_string());
        match &self.credential {
            Some(credential) => request.bearer_auth(credential),
            None => request,
        }
    }

    /// Sends a request once, and turns a refusal into the server's own error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = request.send().await.map_err(|cause| self.unreachable(&cause))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response.bytes().await.map_err(|cause| self.unreachable(&cause))?;
        Err(serde_json::from_slice(&body)
            .unwrap_or_else(|_| error!(Io, "{} answered {status}; is it a minidfs server of this version?", self.url)))
    }

    /// The error for a connection that failed, with the innermost cause, which is the one that tells.
    pub fn unreachable(&self, mut cause: &dyn std::error::Error) -> Error {
        while let Some(inner) = cause.source() {
            cause = inner;
        }
        error!(Unavailable, "cannot reach {}: {cause}", self.url)
    }
}
