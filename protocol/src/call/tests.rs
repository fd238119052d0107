//! Signed calls, through a relay that may change what it passes on.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_util::sync::CancellationToken;

use super::{CallRouter, Caller};
use crate::{ErrorKind, credentials::Secret, gate::Gate};

#[derive(Serialize, Deserialize)]
struct Shout(String);

crate::calls! {
    Shout => String, needs Task;
}

#[derive(Default)]
struct Relay {
    server: String,
    swap: Option<(&'static str, &'static str)>,
    overheard: Vec<String>,
}

async fn start_server(secret: &Secret) -> String {
    let (gate, listener) = (Gate::new(secret.clone()), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let address = listener.local_addr().unwrap().to_string();
    let router = axum::Router::new().answer(|(), _, Shout(text)| async move { Ok(text.to_uppercase()) });
    tokio::spawn(async move { gate.serve(listener, router, CancellationToken::new()).await });
    address
}

/// Gives its URL. It takes one request on each connection, so that each goes to the server of the moment.
async fn start_relay(relay: Arc<Mutex<Relay>>) -> String {
    async fn pass(mut from: impl AsyncRead + Unpin, mut to: impl AsyncWrite + Unpin, relay: &Mutex<Relay>) {
        let mut bytes = [0; 4096];
        while let Ok(length @ 1..) = from.read(&mut bytes).await {
            let text = str::from_utf8(&bytes[..length]).unwrap().replace("1.1\r\n", "1.1\r\nconnection: close\r\n");
            let text = relay.lock().swap.map_or(text.clone(), |(old, new)| text.replace(old, new));
            relay.lock().overheard.push(text.clone());
            let _ = to.write_all(text.as_bytes()).await;
        }
    }
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let address = relay.lock().server.clone();
            let server = TcpStream::connect(address).await.unwrap();
            let ((from_client, to_client), (from_server, to_server)) = (client.into_split(), server.into_split());
            tokio::join!(pass(from_client, to_server, &relay), pass(from_server, to_client, &relay));
        }
    });
    url
}

#[tokio::test]
async fn a_relay_can_neither_learn_a_credential_nor_change_a_call_nor_use_it_on_the_next_run() {
    let secret = Secret::generate();
    for credential in [secret.reveal(), secret.task_token("attempt")] {
        let relay = Arc::new(Mutex::new(Relay { server: start_server(&secret).await, ..Relay::default() }));
        let caller = Caller::new(&start_relay(relay.clone()).await, "uzer", Some(&credential));
        let shout = async || caller.call(&Shout("hello".to_owned())).await.map_err(|error| error.kind);
        assert_eq!(shout().await.as_deref(), Ok("HELLO"));
        let overheard = relay.lock().overheard.clone();
        assert!(!overheard.concat().contains(credential.rsplit('.').next().unwrap()));

        for (swap, kind) in [
            (("hello", "howdy"), ErrorKind::Unauthenticated),
            (("uzer", "root"), ErrorKind::Unavailable),
            (("/Shout", "/Other"), ErrorKind::Unavailable),
            (("HELLO", "HOWDY"), ErrorKind::Unavailable),
            (("200 OK", "202 OK"), ErrorKind::Unavailable),
        ] {
            relay.lock().swap = Some(swap);
            assert_eq!(shout().await, Err(kind), "{swap:?}");
        }
        relay.lock().swap = None;
        assert!(shout().await.is_ok());

        let restarted = start_server(&secret).await;
        let mut replay = TcpStream::connect(&restarted).await.unwrap();
        let (request, mut reply) = (overheard.iter().find(|text| text.starts_with("POST")).unwrap(), [0; 12]);
        replay.write_all(request.as_bytes()).await.unwrap();
        replay.read_exact(&mut reply).await.unwrap();
        assert_eq!(&reply, b"HTTP/1.1 409");
        relay.lock().server = restarted;
        assert_eq!(shout().await.as_deref(), Ok("HELLO"));
    }
}
