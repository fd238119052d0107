//! The receiving end of a call.

use axum::{
    Json, Router,
    body::{Bytes, HttpBody},
    extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request},
    http::{StatusCode, request::Parts},
    response::{IntoResponse, Response},
    routing::post,
};
use percent_encoding::percent_decode_str;

use super::{CALL_ID_HEADER, Call, CallId, USER_HEADER, signature::SignedBody};
use crate::{Context, Error, Result, bail, credentials::Clearance, error, limits};

/// Who is calling.
#[derive(Clone, Debug)]
pub struct CallContext {
    /// The name that the caller states. As in Hadoop without Kerberos, an admitted caller is believed.
    /// It is empty when none is stated, as by a browser.
    pub user: String,
    pub id: Option<CallId>,
    pub clearance: Clearance,
}

impl<S: Sync> FromRequestParts<S> for CallContext {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        let header = |name| parts.headers.get(name).and_then(|value| value.to_str().ok());
        // The gate in front of every server adds the clearance. Without one, nobody gets in.
        let clearance = parts.extensions.get::<Clearance>().ok_or_else(|| error!(Unauthenticated, "not admitted"))?;
        Ok(Self {
            user: percent_decode_str(header(USER_HEADER).unwrap_or_default()).decode_utf8_lossy().into_owned(),
            id: header(CALL_ID_HEADER).and_then(parse_call_id),
            clearance: clearance.clone(),
        })
    }
}

pub fn parse_call_id(text: &str) -> Option<CallId> {
    let (client, sequence) = text.split_once('-')?;
    Some(CallId { client: u128::from_str_radix(client, 16).ok()?, sequence: u32::from_str_radix(sequence, 16).ok()? })
}

/// Adds calls to an axum router.
pub trait CallRouter<S> {
    /// Answers one kind of message with `handler(state, context, message)`, if the caller has what the message needs.
    fn answer<C: Call, F>(self, handler: impl Fn(S, CallContext, C) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<C::Reply>> + Send + 'static;
}

impl<S: Clone + Send + Sync + 'static> CallRouter<S> for Router<S> {
    fn answer<C: Call, F>(self, handler: impl Fn(S, CallContext, C) -> F + Clone + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<C::Reply>> + Send + 'static,
    {
        // Boxing the reply lets all calls share one copy of axum's machinery, which shortens the build.
        let erased: Handler<S> = std::sync::Arc::new(move |state, context, body| {
            let message = serde_json::from_slice(&body).context(|| format!("malformed {}", C::NAME))?;
            let reply = handler(state, context, message);
            Ok(Box::pin(async move { Ok(serde_json::to_vec(&reply.await?)?) }))
        });
        route(self, C::NAME, C::NEEDS, erased)
    }
}

type Reply = std::pin::Pin<Box<dyn Future<Output = Result<Vec<u8>>> + Send>>;
type Handler<S> = std::sync::Arc<dyn Fn(S, CallContext, Bytes) -> Result<Reply> + Send + Sync>;

fn route<S>(router: Router<S>, name: &'static str, needs: super::Needs, handler: Handler<S>) -> Router<S>
where
    S: Clone + Send + Sync + 'static,
{
    let serve = move |axum::extract::State(state), context: CallContext, request: Request| async move {
        needs.check(&context.clearance, name)?;
        let signed = request.extensions().get::<SignedBody>().copied();
        let body = read_body(request, needs.size_limit()).await.context(|| name)?;
        if signed.is_some_and(|SignedBody(hash)| hash != blake3::hash(&body)) {
            bail!(Unauthenticated, "this {name} is not the message that was signed");
        }
        let reply = handler(state, context, body)?.await?;
        Ok::<_, Error>(([(axum::http::header::CONTENT_TYPE, "application/json")], reply))
    };
    router.route(&format!("/api/v1/{name}"), post(serve).layer(DefaultBodyLimit::max(needs.size_limit().as_usize())))
}

async fn read_body(request: Request, limit: limits::Limit) -> Result<Bytes> {
    limit.check(request.body().size_hint().lower())?;
    match tokio::time::timeout(limits::HTTP_WAIT.as_duration(), Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => Ok(body),
        Ok(Err(cause)) if cause.status() == StatusCode::PAYLOAD_TOO_LARGE => Err(limit.refusal()),
        Ok(Err(cause)) => Err(error!(InvalidArgument, "{cause}")),
        Err(_) => Err(limits::HTTP_WAIT.refusal()),
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = StatusCode::from_u16(self.kind.http_status()).expect("each kind has a valid status");
        (status, Json(self)).into_response()
    }
}
