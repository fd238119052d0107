//! The cluster's secret, and the tokens that are derived from it.
//!
//! Whoever holds the secret may run code and join as a node. A task must do neither, so it gets a token instead: a
//! claim, signed with the secret. Any server can check the signature without asking another.

use std::{fmt, str::FromStr};

use crate::{Error, Result, error};

#[derive(Clone)]
pub struct Secret([u8; 32]);

/// What a caller has proved.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clearance {
    /// Admitted without a credential: by the owner of its socket, or from a trusted network.
    Files,
    /// Holds the token of this task attempt.
    Task { attempt: String },
    /// Holds the secret.
    Secret,
}

const TASK_PURPOSE: &str = "task";

impl Secret {
    pub fn generate() -> Self {
        Self(rand::random())
    }

    /// The secret as text, for its file and for the `Authorization` header. Never log it.
    pub fn reveal(&self) -> String {
        hex::encode(self.0)
    }

    /// Signs `claim`. The purpose keeps a signature made for one use from passing for another.
    /// Comparing two signatures takes constant time.
    pub fn sign(&self, purpose: &str, claim: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.0).update(purpose.as_bytes()).update(&[0]).update(claim).finalize()
    }

    pub fn task_token(&self, attempt: &str) -> String {
        format!("{attempt}.{}", self.sign(TASK_PURPOSE, attempt.as_bytes()))
    }

    /// What a bearer credential proves, if anything.
    pub fn check(&self, credential: &str) -> Option<Clearance> {
        let (expected, presented, clearance) = match credential.split_once('.') {
            Some((attempt, signature)) => {
                let expected = self.sign(TASK_PURPOSE, attempt.as_bytes());
                (expected, signature, Clearance::Task { attempt: attempt.to_owned() })
            }
            None => (blake3::Hash::from_bytes(self.0), credential, Clearance::Secret),
        };
        (blake3::Hash::from_hex(presented).ok()? == expected).then_some(clearance)
    }
}

impl FromStr for Secret {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut bytes = [0; 32];
        hex::decode_to_slice(text.trim(), &mut bytes)
            .map_err(|_| error!(InvalidArgument, "a secret is 64 hexadecimal digits"))?;
        Ok(Self(bytes))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_proves_only_its_own_claim() {
        let secret = Secret::generate();
        let token = secret.task_token("attempt_1");
        assert_eq!(secret.check(&secret.reveal()), Some(Clearance::Secret));
        assert_eq!(secret.check(&token), Some(Clearance::Task { attempt: "attempt_1".to_owned() }));
        assert_eq!(secret.check(&token.replace("attempt_1", "attempt_2")), None);
        assert_eq!(Secret::generate().check(&token), None);
        assert_eq!(secret.check(&Secret::generate().reveal()), None);
    }
}
