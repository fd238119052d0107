//! The server's side of Hadoop RPC, version 9.
//!
//! ```text
//! client: "hrpc", version, service class, auth | context: who I am | call | call | ping ...
//! server:                                                          | reply | reply ...
//!
//! call  = length (4 bytes) | header: call id | method's name | request
//! reply = length (4 bytes) | header: call id, and the exception if any | response, if no exception
//! ```
//!
//! Each part is a protobuf message preceded by its length. A client's threads share one connection, so calls run
//! side by side, and replies go back in the order in which they are ready. Without Kerberos, the client is believed
//! about who it is.

mod frames;

use std::{sync::Arc, time::Duration};

use bytes::{Bytes, BytesMut};
pub use frames::refusal;
use frames::{Decoder, Event, ReplyTo};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    time::timeout,
};

use crate::{Context, Error, Result, call::CallId, error, limits};

/// The first bytes of a connection.
pub const MAGIC: &[u8; 4] = b"hrpc";
/// With so many calls under way, or so many bytes of them, a connection is not read until some are answered.
const MOST_CALLS: usize = 1024;
const MOST_CALL_BYTES: usize = 16 << 20;
/// Replies that are ready go out together, up to about this many bytes.
const BATCH_BYTES: usize = 256 << 10;
/// How long a client may stall in the middle of a frame, or leave its replies unread.
const STALL_TIMEOUT: Duration = limits::RPC_WAIT.as_duration();

pub struct Request {
    pub user: Arc<str>,
    pub id: Option<CallId>,
    pub protocol: String,
    pub method: String,
    body: Bytes,
}

impl Request {
    pub fn decode<M: prost::Message + Default>(&self) -> Result<M> {
        // A concat is plain strings, which take no more memory decoded than sent.
        if self.method != "concat" {
            limits::RPC_CALL.check(self.body.len()).context(|| &self.method)?;
        }
        M::decode(self.body.clone()).map_err(|cause| error!(InvalidArgument, "malformed {}: {cause}", self.method))
    }

    pub fn require_protocol(&self, served: &str) -> Result<()> {
        if self.protocol == served {
            Ok(())
        } else {
            Err(error!(NoSuchProtocol, "Unknown protocol: {}", self.protocol))
        }
    }

    /// Clients fall back to an older method when they get this error.
    pub fn unknown_method(&self) -> Error {
        error!(NoSuchMethod, "Unknown method {} called on {} protocol.", self.method, self.protocol)
    }
}

/// Declares protobuf messages, a line for each field: `name: Type = tag kind label`.
#[macro_export]
macro_rules! protobuf_messages {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty = $tag:tt $kind:ident $label:ident,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, PartialEq, prost::Message)]
        pub struct $name { $(#[prost($kind, $label, tag = $tag)] pub $field: $type,)* }
    )*};
}

/// Serves one connection, from its first byte until it ends. `handler` gives each call's encoded response.
///
/// A client that the gate has not `admitted` is told so, and no call of its is run. An error means that the
/// connection broke or that the client did not speak the protocol.
pub async fn serve<F: Future<Output = Result<Vec<u8>>>>(
    mut stream: impl AsyncRead + AsyncWrite + Unpin,
    admitted: bool,
    handler: impl Fn(Request) -> F,
) -> Result<()> {
    let (mut decoder, mut input, mut output) = (Decoder::new(admitted), BytesMut::new(), Vec::new());
    let (mut calls, mut call_bytes) = (FuturesUnordered::new(), 0);
    let stalled = |_| error!(Io, "the client stalled");
    loop {
        let fits = |count, bytes| count < MOST_CALLS && bytes < MOST_CALL_BYTES;
        let mut has_room = fits(calls.len(), call_bytes);
        while has_room && output.len() < BATCH_BYTES {
            let unread = input.len();
            match decoder.next(&mut input, &mut output) {
                Ok(None) => break,
                Ok(Some(Event::Handled)) => {}
                Ok(Some(Event::Call(reply_to, request))) => {
                    let size = unread - input.len();
                    call_bytes += size;
                    calls.push(handler(request).map(move |outcome| (reply_to, outcome, size)));
                    has_room = fits(calls.len(), call_bytes);
                }
                Err(refusal) => {
                    timeout(STALL_TIMEOUT, stream.write_all(&output)).await.map_err(stalled)??;
                    return Err(refusal);
                }
            }
        }
        let mut finished: Option<(ReplyTo, Result<Vec<u8>>, usize)> = None;
        if output.is_empty() {
            let may_idle = input.is_empty() && decoder.is_established();
            input.reserve(4096);
            tokio::select! {
                biased;
                Some(call) = calls.next() => finished = Some(call),
                read = stream.read_buf(&mut input), if has_room => if read? == 0 { return Ok(()) },
                () = async { tokio::time::sleep(STALL_TIMEOUT).await }, if has_room && !may_idle => {
                    return Err(error!(Io, "the client stalled"));
                }
            }
        }
        while let Some((reply_to, outcome, size)) = finished {
            call_bytes -= size;
            reply_to.write(outcome, &mut output);
            finished = (output.len() < BATCH_BYTES).then(|| calls.next().now_or_never()?).flatten();
        }
        if !output.is_empty() {
            timeout(STALL_TIMEOUT, stream.write_all(&std::mem::take(&mut output))).await.map_err(stalled)??;
        }
    }
}

#[cfg(test)]
mod tests;
