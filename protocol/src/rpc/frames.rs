//! Cutting a connection's bytes into calls, and wrapping replies. Nothing here waits or touches a socket.

use std::sync::Arc;

use bytes::{Buf, Bytes, BytesMut};
use prost::Message;

use super::{MAGIC, Request};
use crate::{Error, ErrorKind, Result, bail, call::CallId, error, limits, protobuf_messages};

const VERSION: u8 = 9;
const PREAMBLE_BYTES: usize = 7;
pub const MAX_FRAME_BYTES: usize = limits::RPC_FRAME.as_usize();

// Call ids with a meaning of their own.
const NO_CALL: i32 = -1;
pub const CONTEXT_CALL: i32 = -3;
pub const PING_CALL: i32 = -4;
pub const SASL_CALL: i32 = -33;

pub const PROTOBUF_KIND: i32 = 2;
const SASL_SUCCESS: i32 = 0;

// How a call went, and the detail that goes with a failure.
const SUCCESS: i32 = 0;
const FAILED: i32 = 1;
const FATAL: i32 = 2;
const DETAIL_APPLICATION: i32 = 1;
const DETAIL_NO_SUCH_METHOD: i32 = 2;
const DETAIL_NO_SUCH_PROTOCOL: i32 = 3;
const DETAIL_INVALID_HEADER: i32 = 12;
const DETAIL_UNAUTHORIZED: i32 = 15;

protobuf_messages! {
    CallHeader {
        kind: Option<i32> = 1 int32 optional,
        call_id: i32 = 3 sint32 required,
        client_id: Vec<u8> = 4 bytes required,
        retry_count: Option<i32> = 5 sint32 optional,
    }
    MethodHeader {
        method: String = 1 string required,
        protocol: String = 2 string required,
    }
    ConnectionContext {
        user: Option<UserInformation> = 2 message optional,
    }
    UserInformation {
        effective: Option<String> = 1 string optional,
    }
    Sasl {
        state: i32 = 2 int32 required,
    }
    ReplyHeader {
        call_id: u32 = 1 uint32 required,
        status: i32 = 2 int32 required,
        version: Option<u32> = 3 uint32 optional,
        exception: Option<String> = 4 string optional,
        message: Option<String> = 5 string optional,
        detail: Option<i32> = 6 int32 optional,
        client_id: Option<Vec<u8>> = 7 bytes optional,
        retry_count: Option<i32> = 8 sint32 optional,
    }
}

pub enum Event {
    /// A part of the handshake, or a ping.
    Handled,
    Call(ReplyTo, Request),
}

pub struct ReplyTo(CallHeader);

impl ReplyTo {
    pub fn write(self, outcome: Result<Vec<u8>>, output: &mut Vec<u8>) {
        match outcome {
            Ok(response) => self.write_frame(SUCCESS, None, Some(&response), output),
            Err(error) => {
                let detail = match error.kind {
                    ErrorKind::NoSuchMethod => DETAIL_NO_SUCH_METHOD,
                    ErrorKind::NoSuchProtocol => DETAIL_NO_SUCH_PROTOCOL,
                    _ => DETAIL_APPLICATION,
                };
                self.write_frame(FAILED, Some((&error, detail)), None, output);
            }
        }
    }

    fn write_frame(self, status: i32, failure: Option<(&Error, i32)>, response: Option<&[u8]>, output: &mut Vec<u8>) {
        let header = ReplyHeader {
            call_id: self.0.call_id as u32,
            status,
            version: Some(VERSION.into()),
            exception: failure.map(|(error, _)| error.kind.java_class().to_owned()),
            message: failure.map(|(error, _)| error.message.clone()),
            detail: failure.map(|(_, detail)| detail),
            client_id: Some(self.0.client_id),
            retry_count: self.0.retry_count,
        };
        write_frame([&header.encode_to_vec()[..]].into_iter().chain(response), output);
    }
}

/// The last word on a connection.
pub fn refusal(error: &Error) -> Vec<u8> {
    let detail = if error.kind == ErrorKind::PermissionDenied { DETAIL_UNAUTHORIZED } else { DETAIL_INVALID_HEADER };
    let (nobody, mut output) = (ReplyTo(CallHeader { call_id: NO_CALL, ..CallHeader::default() }), Vec::new());
    nobody.write_frame(FATAL, Some((error, detail)), None, &mut output);
    output
}

pub fn write_frame<'a>(parts: impl IntoIterator<Item = &'a [u8]>, output: &mut Vec<u8>) {
    let start = output.len();
    output.extend([0; 4]);
    for part in parts {
        prost::encode_length_delimiter(part.len(), output).expect("a vector grows");
        output.extend_from_slice(part);
    }
    let length = (output.len() - start - 4) as u32;
    output[start..start + 4].copy_from_slice(&length.to_be_bytes());
}

pub fn take_part(frame: &mut Bytes) -> Result<Bytes> {
    match prost::decode_length_delimiter(&mut *frame) {
        Ok(length) if length <= frame.len() => Ok(frame.split_to(length)),
        _ => bail!(Io, "a part of a frame is cut short"),
    }
}

pub fn take_message<M: Message + Default>(frame: &mut Bytes) -> Result<M> {
    M::decode(take_part(frame)?).map_err(|cause| error!(Io, "malformed frame: {cause}"))
}

pub struct Decoder {
    admitted: bool,
    greeted: bool,
    user: Option<Arc<str>>,
}

impl Decoder {
    pub fn new(admitted: bool) -> Self {
        Self { admitted, greeted: false, user: None }
    }

    /// Only such a client may idle, or send long frames.
    pub fn is_established(&self) -> bool {
        self.admitted && self.user.is_some()
    }

    /// Takes the next whole thing from `input`, if there is one. What the protocol itself has to say goes to `output`,
    /// and that includes the last word after an error.
    pub fn next(&mut self, input: &mut BytesMut, output: &mut Vec<u8>) -> Result<Option<Event>> {
        self.decode(input, output).inspect_err(|error| output.extend(refusal(error)))
    }

    fn decode(&mut self, input: &mut BytesMut, output: &mut Vec<u8>) -> Result<Option<Event>> {
        if !self.greeted {
            let Some(preamble) = input.first_chunk::<PREAMBLE_BYTES>() else { return Ok(None) };
            if !preamble.starts_with(MAGIC) {
                bail!(Io, "this port speaks Hadoop RPC, for hdfs:// clients; `minidfs status` shows the HTTP address");
            } else if preamble[4] != VERSION {
                bail!(Io, "Server IPC version {VERSION} cannot communicate with client version {}", preamble[4]);
            }
            input.advance(PREAMBLE_BYTES);
            self.greeted = true;
        }
        let Some(length) = input.first_chunk().map(|&length| u32::from_be_bytes(length) as usize) else {
            return Ok(None);
        };
        // Until it has said who it is, a client has nothing long to say.
        let limit = if self.is_established() { MAX_FRAME_BYTES } else { 64 << 10 };
        if length > limit {
            bail!(Io, "a frame of {length} bytes is above the limit of {limit}");
        } else if input.len() < 4 + length {
            return Ok(None);
        }
        input.advance(4);
        let mut frame = input.split_to(length).freeze();
        let header: CallHeader = take_message(&mut frame)?;
        match (header.call_id, &self.user) {
            (PING_CALL, Some(_)) if self.admitted => {}
            // A client that holds a token offers SASL. Success at once tells it that none is needed.
            (SASL_CALL, None) => ReplyTo(header).write(Ok(Sasl { state: SASL_SUCCESS }.encode_to_vec()), output),
            (CONTEXT_CALL, None) => {
                let context: ConnectionContext = take_message(&mut frame)?;
                self.user = Some(context.user.and_then(|user| user.effective).unwrap_or_default().into());
            }
            // The refusal waits for the first call, since only then is the client listening.
            (PING_CALL | 0.., Some(_)) if !self.admitted => bail!(
                PermissionDenied,
                "this cluster serves only the user who started it; start it with --trust and this client's network"
            ),
            (0.., Some(user)) if header.kind == Some(PROTOBUF_KIND) => {
                let MethodHeader { method, protocol } = take_message(&mut frame)?;
                let client = header.client_id[..].try_into().ok().map(u128::from_be_bytes);
                let id = client.map(|client| CallId { client, sequence: header.call_id as u32 });
                let request = Request { user: user.clone(), id, protocol, method, body: take_part(&mut frame)? };
                return Ok(Some(Event::Call(ReplyTo(header), request)));
            }
            (other, _) => bail!(Io, "call {other} is out of order, or is not in protobuf"),
        }
        Ok(Some(Event::Handled))
    }
}
