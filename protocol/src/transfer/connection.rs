//! A connection to or from a DataNode, in two halves, so that packets can go one way while acks come the other.
//!
//! An operation is `u16` version, `u8` code and a message. A message is protobuf, preceded by its length as a varint.

use std::{fs::File, io, net::SocketAddr, os::fd::AsFd, pin::Pin, time::Duration};

use bytes::{Buf, BufMut, Bytes, BytesMut};
use prost::Message;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, Interest},
    net::{TcpStream, tcp::OwnedWriteHalf},
};

use super::wire::{Response, Status};
use crate::{Error, ErrorKind, Result, bail, error, limits, os, simulated};

const VERSION: u16 = 28;
const MAX_MESSAGE_BYTES: usize = limits::TRANSFER_MESSAGE.as_usize();
/// Each read also asks for this much of what follows, which saves a system call for the next frame's length.
const LOOKAHEAD_BYTES: usize = 512;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    WriteBlock = 80,
    ReadBlock = 81,
    BlockChecksum = 85,
    TransferBlock = 86,
    /// Ours. Hadoop's clients ask the same by RPC, which carries no block token.
    VisibleLength = 120,
}

pub struct Connection {
    pub input: Input,
    pub output: Output,
}

pub struct Input {
    socket: Pin<Box<dyn AsyncRead + Send + Sync>>,
    buffer: BytesMut,
    /// How long the other end may stay silent.
    pub timeout: Duration,
}

pub struct Output {
    socket: Writing,
    timeout: Duration,
}

enum Writing {
    Tcp(OwnedWriteHalf),
    Simulated(Pin<Box<dyn AsyncWrite + Send + Sync>>),
}

impl Connection {
    pub fn new(socket: TcpStream, timeout: Duration) -> Result<Self> {
        socket.set_nodelay(true)?;
        let (reading, writing) = socket.into_split();
        Ok(Self::of_halves(Box::pin(reading), Writing::Tcp(writing), timeout))
    }

    pub fn simulated((reading, writing): simulated::Stream, timeout: Duration) -> Self {
        Self::of_halves(reading, Writing::Simulated(writing), timeout)
    }

    fn of_halves(reading: Pin<Box<dyn AsyncRead + Send + Sync>>, writing: Writing, timeout: Duration) -> Self {
        Self {
            input: Input { socket: reading, buffer: BytesMut::new(), timeout },
            output: Output { socket: writing, timeout },
        }
    }

    pub async fn connect(address: SocketAddr, timeout: Duration) -> Result<Self> {
        match simulated::host() {
            Some(host) => Ok(Self::simulated(within(CONNECT_TIMEOUT, host.connect(address)).await?, timeout)),
            None => Self::new(within(CONNECT_TIMEOUT, TcpStream::connect(address)).await?, timeout),
        }
    }

    /// Connects and asks for an operation. Its answer comes from [`Input::response`].
    pub async fn request(
        address: SocketAddr,
        timeout: Duration,
        operation: Operation,
        message: &impl Message,
    ) -> Result<Self> {
        let mut connection = Self::connect(address, timeout).await?;
        connection.ask(operation, message).await?;
        Ok(connection)
    }

    pub async fn ask(&mut self, operation: Operation, message: &impl Message) -> Result<()> {
        let mut request = VERSION.to_be_bytes().to_vec();
        request.push(operation as u8);
        request.extend(message.encode_length_delimited_to_vec());
        self.output.send(&request[..]).await
    }
}

async fn within<T>(timeout: Duration, work: impl Future<Output = io::Result<T>>) -> Result<T> {
    match tokio::time::timeout(timeout, work).await {
        Ok(outcome) => outcome.map_err(|cause| error!(Unavailable, "{cause}")),
        Err(_) => bail!(Unavailable, "no answer in {timeout:?}"),
    }
}

impl Input {
    /// Waits for `count` bytes, and leaves them to be taken.
    pub async fn peek(&mut self, count: usize) -> Result<&[u8]> {
        while self.buffer.len() < count {
            let wanted = count - self.buffer.len() + LOOKAHEAD_BYTES;
            self.buffer.reserve(wanted);
            if within(self.timeout, self.socket.read_buf(&mut (&mut self.buffer).limit(wanted))).await? == 0 {
                bail!(Unavailable, "the connection was closed");
            }
        }
        Ok(&self.buffer[..count])
    }

    /// Lets go of the buffer, which is as large as the last packet.
    pub fn release_memory(&mut self) {
        self.buffer = BytesMut::from(&self.buffer[..]);
    }

    pub async fn take(&mut self, count: usize) -> Result<Bytes> {
        self.peek(count).await?;
        Ok(self.buffer.split_to(count).freeze())
    }

    pub async fn operation(&mut self) -> Result<Operation> {
        use Operation::*;
        let mut start = self.take(3).await?;
        let (version, code) = (start.get_u16(), start.get_u8());
        if version != VERSION {
            bail!(Unsupported, "this DataNode speaks version {VERSION} of the data-transfer protocol, not {version}");
        }
        let known = [WriteBlock, ReadBlock, BlockChecksum, TransferBlock, VisibleLength];
        known.into_iter().find(|known| *known as u8 == code).ok_or_else(|| error!(Unsupported, "unknown op {code}"))
    }

    /// Cancelling this loses nothing: no byte is taken until the message is whole.
    pub async fn message<M: Message + Default>(&mut self) -> Result<M> {
        let malformed = |cause| error!(Io, "malformed message: {cause}");
        let mut prefix_bytes = 1;
        while self.peek(prefix_bytes).await?[prefix_bytes - 1] >= 0x80 && prefix_bytes < 5 {
            prefix_bytes += 1;
        }
        let length = prost::decode_length_delimiter(&self.buffer[..prefix_bytes]).map_err(malformed)?;
        if length > MAX_MESSAGE_BYTES {
            bail!(Io, "a message of {length} bytes is refused: the limit is {MAX_MESSAGE_BYTES}");
        }
        M::decode(self.take(prefix_bytes + length).await?.slice(prefix_bytes..)).map_err(malformed)
    }

    /// The answer to an operation, with a refusal turned into an error.
    pub async fn response(&mut self) -> Result<Response> {
        let response: Response = self.message().await?;
        response.check()?;
        Ok(response)
    }
}

impl Output {
    pub async fn send(&mut self, mut bytes: impl Buf) -> Result<()> {
        match &mut self.socket {
            Writing::Tcp(socket) => within(self.timeout, socket.write_all_buf(&mut bytes)).await,
            Writing::Simulated(stream) => within(self.timeout, stream.write_all_buf(&mut bytes)).await,
        }
    }

    pub async fn message(&mut self, message: &impl Message) -> Result<()> {
        self.send(&message.encode_length_delimited_to_vec()[..]).await
    }

    /// Sends `head`, and then part of a file straight from the page cache, without copying it through this process.
    pub async fn send_file(&mut self, mut head: &[u8], file: &File, mut offset: u64, mut length: usize) -> Result<()> {
        let Writing::Tcp(socket) = &self.socket else { bail!(Unsupported, "only a real socket can send a file") };
        let socket: &TcpStream = socket.as_ref();
        while !head.is_empty() {
            let send = socket.async_io(Interest::WRITABLE, || os::send_with_next(socket.as_fd(), head));
            head = &head[within(self.timeout, send).await?..];
        }
        while length > 0 {
            let send = socket.async_io(Interest::WRITABLE, || os::send_file(socket.as_fd(), file, offset, length));
            let sent = within(self.timeout, send).await?;
            if sent == 0 {
                bail!(Io, "the replica's file ends early, at byte {offset}");
            }
            offset += sent as u64;
            length -= sent;
        }
        Ok(())
    }
}

impl From<&Error> for Status {
    fn from(error: &Error) -> Self {
        match error.kind {
            ErrorKind::Unauthenticated => Self::ErrorAccessToken,
            ErrorKind::Corrupt => Self::ErrorChecksum,
            _ => Self::Error,
        }
    }
}

impl Response {
    /// Java's writer reads `first_bad_link` even after a success.
    pub fn success() -> Self {
        Self { first_bad_link: Some(String::new()), ..Self::default() }
    }

    pub fn refusal(error: &Error) -> Self {
        Self { status: Status::from(error).into(), message: Some(error.message.clone()), ..Self::default() }
    }

    pub fn check(&self) -> Result<()> {
        let kind = match Status::try_from(self.status) {
            Ok(Status::Success) => return Ok(()),
            Ok(Status::ErrorAccessToken) => ErrorKind::Unauthenticated,
            Ok(Status::ErrorChecksum) => ErrorKind::Corrupt,
            _ => ErrorKind::Io,
        };
        Err(Error::new(kind, self.message()))
    }
}
