//! The sending end of a call.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use parking_lot::Mutex;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, Request, RequestBuilder, Response, header::CONTENT_TYPE};
use tokio::time::Instant;

use super::{
    CALL_ID_HEADER, Call, USER_HEADER,
    signature::{Exchange, Proof},
};
use crate::{Context, Error, ErrorKind, Result, bail, credentials::Credential, error, simulated};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a server may stay silent. A long poll answers well within it.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
const GREETING_PATH: &str = "/api/v1/Greeting";
const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_millis(500);

/// Calls one server as one user. Clones share their connections.
#[derive(Clone)]
pub struct Caller {
    http: reqwest::Client,
    url: Arc<str>,
    user: Arc<str>,
    credential: Option<Arc<Credential>>,
    /// The run of each server that has proved itself. It is emptied when a connection fails.
    runs: Arc<Mutex<HashMap<Arc<str>, String>>>,
    patience: Duration,
    client_id: u128,
    next_sequence: Arc<AtomicU32>,
}

impl Caller {
    /// `url` is like `http://127.0.0.1:9870`. The credential is the secret or a task's token. It is never sent.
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
            credential: credential.map(|text| Arc::new(text.parse().expect("a credential comes from a secret"))),
            runs: Arc::default(),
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

    pub fn credential(&self) -> Option<&Credential> {
        self.credential.as_deref()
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
        self.read(self.send(request).await?).await
    }

    /// Starts a request whose body or reply is not JSON, such as a shuffle fetch. Finish it with [`Self::send`].
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, format!("{}{path}", self.url));
        request.header(USER_HEADER, utf8_percent_encode(&self.user, NON_ALPHANUMERIC).to_string())
    }

    /// Sends a request once, and turns a refusal into the server's own error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let request = request.build().map_err(|cause| self.unreachable(&cause))?;
        let response = match &self.credential {
            Some(credential) => self.send_signed(request, credential).await?,
            None => self.execute(request).await?,
        };
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        Err(serde_json::from_slice(&self.read(response).await?)
            .unwrap_or_else(|_| error!(Io, "{} answered {status}; is it a minidfs server of this version?", self.url)))
    }

    async fn send_signed(&self, request: Request, credential: &Credential) -> Result<Response> {
        let known = self.runs.lock().get(&self.url).filter(|run| !run.is_empty()).cloned();
        let run = match known {
            Some(run) => run,
            None => {
                let greeting = self.http.get(format!("{}{GREETING_PATH}", self.url)).build();
                self.exchange(greeting.map_err(|cause| self.unreachable(&cause))?, credential, "").await?.0
            }
        };
        let again = request.try_clone();
        let (current, response) = self.exchange(request, credential, &run).await?;
        if current == run {
            return Ok(response);
        }
        // The server has restarted, and did nothing but tell us its new run.
        if let Some(request) = again
            && let (latest, response) = self.exchange(request, credential, &current).await?
            && latest == current
        {
            return Ok(response);
        }
        bail!(Unavailable, "{} has just restarted", self.url)
    }

    /// Gives the server's run, and its reply.
    async fn exchange(&self, mut request: Request, credential: &Credential, run: &str) -> Result<(String, Response)> {
        let exchange = Exchange::sign(&mut request, credential, run);
        let mut response = self.execute(request).await?;
        let Some(Proof { run, body }) = exchange.proof_in(&response) else {
            // A server with no room for the connection refuses it unread, and so cannot sign.
            let refusal =
                response.chunk().await.ok().flatten().and_then(|body| serde_json::from_slice::<Error>(&body).ok());
            let unproven = self.unproven();
            return Err(refusal.filter(|refusal| refusal.kind == ErrorKind::Unavailable).unwrap_or(unproven));
        };
        self.runs.lock().insert(self.url.clone(), run.clone());
        response.extensions_mut().insert(body);
        Ok((run, response))
    }

    async fn execute(&self, request: Request) -> Result<Response> {
        self.http.execute(request).await.map_err(|cause| self.unreachable(&cause))
    }

    /// A whole reply, checked against its hash if the server vouched for one.
    async fn read(&self, response: Response) -> Result<bytes::Bytes> {
        let vouched = response.extensions().get::<Option<blake3::Hash>>().copied().flatten();
        let body = response.bytes().await.map_err(|cause| self.unreachable(&cause))?;
        if vouched.is_some_and(|hash| hash != blake3::hash(&body)) { Err(self.unproven()) } else { Ok(body) }
    }

    /// Has the next request start with a greeting. It says whether the server has ever proved itself.
    fn doubt(&self) -> bool {
        self.runs.lock().get_mut(&self.url).map(String::clear).is_some()
    }

    fn unproven(&self) -> Error {
        if self.doubt() {
            error!(Unavailable, "another program has taken the place of {}", self.url)
        } else {
            error!(
                Unauthenticated,
                "the server at {} does not know our secret; check MINIDFS_HOME, or restart it if it is an older minidfs",
                self.url
            )
        }
    }

    /// The error for a connection that failed, with the innermost cause, which is the one that tells.
    pub fn unreachable(&self, mut cause: &dyn std::error::Error) -> Error {
        while let Some(inner) = cause.source() {
            cause = inner;
        }
        self.doubt();
        error!(Unavailable, "cannot reach {}: {cause}", self.url)
    }
}
