//! Who gets in.
//!
//! Browsers and Hadoop's clients send no secret, and on a shared machine every user can reach a loopback port. So the
//! gate asks the kernel who owns the other end of a connection, and admits the server's own user and root. Anyone
//! else needs a credential, or must come from a network that the cluster's owner named with `--trust`.
//!
//! Being admitted gives access to files only. Running code or joining as a node always takes the secret.
//!
//! Our own processes sign their requests with their credential. Programs such as Prometheus send it as a bearer token.

mod browser;
mod handshake;

use std::{net::SocketAddr, sync::Arc};

use axum::{
    Router,
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, StatusCode, header::AUTHORIZATION},
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
pub use handshake::Role;
pub use ipnet::IpNet;
use tokio::net::{TcpListener, TcpStream};
use tokio_util::sync::CancellationToken;

use crate::{
    Error, Result, bail,
    call::signature::{self, Signed},
    connections,
    credentials::{Clearance, Secret},
    error, limits, os,
};

const ROOT: u32 = 0;

#[derive(Clone)]
pub struct Gate {
    secret: Secret,
    /// The name of this run of the server, which signed requests must state.
    run: Arc<str>,
    user: u32,
    trusted: Arc<[IpNet]>,
    host_names: Arc<[String]>,
}

/// The two ends of a request's connection. A handler gets it with `ConnectInfo<Peer>`.
#[derive(Clone, Copy, Debug)]
pub struct Peer {
    pub client: SocketAddr,
    pub server: SocketAddr,
    admitted: bool,
}

impl Gate {
    /// A gate that admits this user and root, from this machine.
    pub fn new(secret: Secret) -> Self {
        let user = nix::unistd::Uid::effective().as_raw();
        let run = format!("{:x}", rand::random::<u128>()).into();
        Self { secret, run, user, trusted: Arc::new([]), host_names: Arc::new([os::host_name()]) }
    }

    /// Also admits everyone on these networks.
    pub fn trusting(self, networks: &[IpNet]) -> Self {
        Self { trusted: networks.into(), ..self }
    }

    /// Also answers browsers that know this machine by one of these names.
    pub fn known_as(self, names: &[String]) -> Self {
        Self { host_names: [&self.host_names, names].concat().into(), ..self }
    }

    pub fn secret(&self) -> &Secret {
        &self.secret
    }

    /// Whether a connection that was just accepted may use files without a credential. It also turns Nagle's
    /// algorithm off, which would hold a small reply back for 40 ms.
    pub fn admit(&self, stream: &TcpStream) -> bool {
        let _ = stream.set_nodelay(true);
        let (Ok(client), Ok(server)) = (stream.peer_addr(), stream.local_addr()) else { return false };
        self.admits(client, os::socket_owner(client, server))
    }

    fn admits(&self, client: SocketAddr, socket_owner: Option<u32>) -> bool {
        socket_owner.is_some_and(|owner| owner == self.user || owner == ROOT)
            || self.trusted.iter().any(|network| network.contains(&client.ip().to_canonical()))
    }

    /// Serves HTTP until `shutdown`. Each request that gets through carries its [`Clearance`] as an extension.
    pub async fn serve(&self, listener: TcpListener, router: Router, shutdown: CancellationToken) {
        let router = router.layer(middleware::from_fn_with_state(self.clone(), guard)).with_state(());
        // Connections close as their requests end. We do not wait for that, since a long poll may take a while.
        let next = || shutdown.run_until_cancelled(connections::CALLS.accept(&listener, connections::http_refusal));
        while let Some((stream, client, place)) = next().await {
            let Ok(server) = stream.local_addr() else { continue };
            let peer = ConnectInfo(Peer { client, server, admitted: self.admit(&stream) });
            let (router, shutdown) = (router.clone(), shutdown.clone());
            tokio::spawn(async move {
                connections::serve_http(stream, router, peer, limits::HTTP_WAIT.as_duration(), shutdown).await;
                drop(place);
            });
        }
    }

    fn clearance(&self, peer: Peer, headers: &HeaderMap) -> Result<Clearance> {
        if let Some(credential) = authorization(headers).strip_prefix("Bearer ") {
            return self.secret.check(credential).ok_or_else(|| wrong_secret(peer));
        }
        if !peer.admitted {
            bail!(
                Unauthenticated,
                "this cluster serves only the user who started it; use its secret, or start it with --trust {}",
                IpNet::from(peer.client.ip().to_canonical())
            );
        }
        browser::check(headers, &self.host_names)?;
        Ok(Clearance::Files)
    }
}

async fn guard(
    State(gate): State<Gate>,
    ConnectInfo(peer): ConnectInfo<Peer>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    if authorization(request.headers()).starts_with(signature::SCHEME) {
        let signed = Signed::check(&gate.secret, authorization(request.headers()), &request);
        let signed = signed.ok_or_else(|| wrong_secret(peer))?;
        request.extensions_mut().insert(signed.clearance.clone());
        request.extensions_mut().insert(signed.body);
        // A greeting, or a request that was meant for an earlier run, is only told the name of this one.
        let reply =
            if signed.run == *gate.run { next.run(request).await } else { StatusCode::CONFLICT.into_response() };
        return signed.prove(&gate.run, reply).await;
    }
    let clearance = gate.clearance(peer, request.headers())?;
    request.extensions_mut().insert(clearance);
    let mut response = next.run(request).await;
    browser::forbid_embedding(response.headers_mut());
    Ok(response)
}

fn authorization(headers: &HeaderMap) -> &str {
    headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

fn wrong_secret(peer: Peer) -> Error {
    error!(Unauthenticated, "the secret is not that of the cluster at {}; check MINIDFS_HOME", peer.server)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn only_this_user_root_and_trusted_networks_are_admitted() {
        let gate = Gate { user: 1000, ..Gate::new(Secret::generate()) }.trusting(&["10.1.0.0/16".parse().unwrap()]);
        let admits = |client: &str, owner| gate.admits(client.parse().unwrap(), owner);
        assert!(admits("127.0.0.1:5000", Some(1000)) && admits("127.0.0.1:5000", Some(ROOT)));
        assert!(!admits("127.0.0.1:5000", Some(1001)) && !admits("127.0.0.1:5000", None));
        assert!(admits("10.1.2.3:5000", None) && admits("[::ffff:10.1.2.3]:5000", None));
        assert!(!admits("10.2.2.3:5000", None));
    }

    #[test]
    fn a_stranger_needs_a_credential_and_a_wrong_one_helps_nobody() {
        let gate = Gate::new(Secret::generate());
        let address = "127.0.0.1:5000".parse().unwrap();
        let clearance = |admitted, secret: Option<&Secret>| {
            let header = secret.map(|secret| (AUTHORIZATION, format!("Bearer {}", secret.reveal()).parse().unwrap()));
            let peer = Peer { client: address, server: address, admitted };
            gate.clearance(peer, &header.into_iter().collect()).map_err(|error| error.kind)
        };
        assert_eq!(clearance(true, None), Ok(Clearance::Files));
        assert_eq!(clearance(false, Some(gate.secret())), Ok(Clearance::Secret));
        assert_eq!(clearance(false, None), Err(ErrorKind::Unauthenticated));
        assert_eq!(clearance(true, Some(&Secret::generate())), Err(ErrorKind::Unauthenticated));
    }
}
