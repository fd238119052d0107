//! How a Java job's JVM is admitted from another host.
//!
//! It uses Hadoop's own client, whose RPC only states a user name. So our bridge opens each of that client's
//! connections with an exchange of its own (`ProvingSockets.java`), which shows a token without sending it:
//!
//! ```text
//! client: "hmac", the length of the token's claim as a u16, the claim
//! server: 32 random bytes
//! client: HMAC-SHA256, under the token's key, of the server's role and those bytes; then "hrpc" as usual
//! ```
//!
//! The role keeps whoever took a dead DataNode's port from passing the NameNode's challenge on.

use std::{io, time::Duration};

use hmac::{Hmac, KeyInit, Mac};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::Gate;

/// It starts as Hadoop's "hrpc" does, by which a DataNode tells RPC from a transfer.
const MAGIC: [u8; 4] = *b"hmac";
const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub enum Role {
    NameNode = 1,
    DataNode = 2,
}

impl Gate {
    /// Like [`Self::admit`], for Hadoop RPC. It consumes the handshake, if the client starts with one.
    pub async fn admit_rpc(&self, stream: &mut TcpStream, role: Role) -> bool {
        let is_admitted = self.admit(stream);
        let proof = tokio::time::timeout(TIMEOUT, self.hear_proof(stream, role)).await;
        is_admitted || matches!(proof, Ok(Ok(true)))
    }

    async fn hear_proof(&self, stream: &mut TcpStream, role: Role) -> io::Result<bool> {
        let mut start = [0; MAGIC.len()];
        stream.peek(&mut start).await?;
        if start != MAGIC {
            return Ok(false);
        }
        stream.read_exact(&mut start).await?;
        let mut claim = vec![0; stream.read_u16().await?.into()];
        stream.read_exact(&mut claim).await?;
        let (challenge, mut answer) = (rand::random::<[u8; 32]>(), [0; 32]);
        stream.write_all(&challenge).await?;
        stream.read_exact(&mut answer).await?;
        let key = self.secret.credential(&String::from_utf8_lossy(&claim)).key.reveal();
        let mac = Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes()).expect("HMAC takes a key of any length");
        Ok(mac.chain_update([role as u8]).chain_update(challenge).verify_slice(&answer).is_ok())
    }
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;
    use crate::credentials::Secret;

    #[tokio::test]
    async fn only_the_right_key_for_the_right_role_is_a_proof() {
        let gate = Gate::new(Secret::generate());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proves = async |secret: &Secret, role: Role| {
            let mut client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            let mut server = listener.accept().await.unwrap().0;
            let answer = async {
                let mut challenge = [0; 32];
                client.write_all(b"hmac\0\x03job").await.unwrap();
                client.read_exact(&mut challenge).await.unwrap();
                let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.credential("job").key.reveal().as_bytes());
                let answer = mac.unwrap().chain_update([role as u8]).chain_update(challenge).finalize();
                client.write_all(&answer.into_bytes()).await.unwrap();
            };
            tokio::join!(gate.hear_proof(&mut server, Role::NameNode), answer).0.unwrap()
        };
        assert!(proves(gate.secret(), Role::NameNode).await);
        assert!(!proves(gate.secret(), Role::DataNode).await);
        assert!(!proves(&Secret::generate(), Role::NameNode).await);
    }
}
