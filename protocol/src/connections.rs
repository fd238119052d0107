//! Taking connections without being swamped by them.
//!
//! Each connection costs a file handle, and a server with none left cannot open its own files. So connections get a
//! share of the handles, and one past that share is told why and closed. One that says nothing loses its place.

use std::{net::SocketAddr, sync::LazyLock, time::Duration};

use axum::{Router, extract::Request};
use hyper::{server::conn::http1, service::Service};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    sync::{Semaphore, SemaphorePermit},
};
use tokio_util::sync::CancellationToken;

use crate::{Error, error, limits};

/// After a failed `accept`. Most likely there are no file handles left, and some will come back.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
/// How long a client that is turned away has to say its piece and hear ours.
const REFUSAL_TIME: Duration = Duration::from_millis(250);

// File handles belong to the process, so all of its ports share these.
static HANDLE_SHARE: LazyLock<usize> = LazyLock::new(|| (limits::file_handles().min(1 << 24) / 4 * 3) as usize);
static HANDLES: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*HANDLE_SHARE));
static REFUSALS: Semaphore = Semaphore::const_new(16);

/// For HTTP and Hadoop RPC together.
pub static CALLS: Room = Room::new(limits::CONNECTIONS.as_usize(), 1);

/// The room for one kind of connection.
pub struct Room {
    most: usize,
    places: Semaphore,
    handles_each: u32,
}

/// Keep it for as long as the connection is open.
pub type Place = [SemaphorePermit<'static>; 2];

impl Room {
    pub const fn new(most: usize, handles_each: u32) -> Self {
        Self { most, places: Semaphore::const_new(most), handles_each }
    }

    /// The next connection that there is room for. The others are sent the bytes that `word_refusal` makes.
    pub async fn accept(
        &'static self,
        listener: &TcpListener,
        word_refusal: fn(&Error) -> Vec<u8>,
    ) -> (TcpStream, SocketAddr, Place) {
        loop {
            let Ok((stream, client)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_PAUSE).await;
                continue;
            };
            if let (Ok(place), Ok(handles)) = (self.places.try_acquire(), HANDLES.try_acquire_many(self.handles_each)) {
                return (stream, client, [place, handles]);
            }
            let refusal = word_refusal(&self.refusal());
            let turn = REFUSALS.acquire().await;
            tokio::spawn(async move {
                let _ = tokio::time::timeout(REFUSAL_TIME, turn_away(stream, &refusal)).await;
                drop(turn);
            });
        }
    }

    fn refusal(&self) -> Error {
        let most = self.most.min(*HANDLE_SHARE / self.handles_each as usize);
        let way_out = if most < self.most { "; start it under a higher ulimit -n" } else { "" };
        error!(Unavailable, "the server is at its limit of {most} connections{way_out}")
    }
}

/// A client listens only once it has spoken, and closing on unread bytes would wipe out our answer.
async fn turn_away(mut stream: TcpStream, refusal: &[u8]) -> std::io::Result<()> {
    stream.read_u8().await?;
    stream.write_all(refusal).await?;
    tokio::io::copy(&mut stream, &mut tokio::io::sink()).await.map(drop)
}

pub fn http_refusal(error: &Error) -> Vec<u8> {
    let body = serde_json::to_string(error).expect("an error is plain text");
    let head = "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nContent-Type: application/json";
    format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).into_bytes()
}

/// Serves one connection's requests, each with `extension` added, until it closes or lets `wait` pass without one.
pub async fn serve_http<T: Clone + Send + Sync + 'static>(
    stream: TcpStream,
    router: Router,
    extension: T,
    wait: Duration,
    shutdown: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = hyper::service::service_fn(|mut request: Request<_>| {
        request.extensions_mut().insert(extension.clone());
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(wait);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    if shutdown.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn one_connection_too_many_is_told_why_and_a_place_that_is_given_up_serves_the_next() {
        static ONE: Room = Room::new(1, 1);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let connect = async || TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let accept = || ONE.accept(&listener, |error| error.message.clone().into_bytes());
        let (_first, mut second) = (connect().await, connect().await);
        second.write_all(b"?").await.unwrap();
        let (.., place) = accept().await;
        let third = async {
            let mut heard = String::new();
            second.read_to_string(&mut heard).await.unwrap();
            assert_eq!(heard, "the server is at its limit of 1 connections");
            drop(place);
            connect().await
        };
        let ((_, admitted, _), third) = tokio::join!(accept(), third);
        assert_eq!(admitted, third.local_addr().unwrap());
    }

    #[tokio::test]
    async fn a_silent_slow_or_idle_client_is_closed_but_a_long_answer_is_not() {
        const WAIT: Duration = Duration::from_millis(100);
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let router = Router::new().fallback(async || tokio::time::sleep(WAIT * 3).await);
        for (sent, answer) in [("", ""), ("GET / HTTP/1.1\r\nHo", ""), ("GET / HTTP/1.1\r\n\r\n", "HTTP/1.1 200 OK")] {
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            client.write_all(sent.as_bytes()).await.unwrap();
            let (stream, _, _place) = CALLS.accept(&listener, http_refusal).await;
            if !sent.is_empty() {
                stream.readable().await.unwrap();
            }
            serve_http(stream, router.clone(), (), WAIT, CancellationToken::new()).await;
            let mut heard = String::new();
            client.read_to_string(&mut heard).await.unwrap();
            assert_eq!(heard.lines().next().unwrap_or_default(), answer);
        }
    }
}
