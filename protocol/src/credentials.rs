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
    /// Admitted by the owner of its socket, from a trusted network, or with a token for files.
    Files,
    /// Holds the token of this task attempt.
    Task { attempt: String },
    /// Holds the secret.
    Secret,
}

/// What a caller holds: the secret, or a token, whose text is `CLAIM.KEY`.
#[derive(Clone, Debug)]
pub struct Credential {
    /// The attempt that a token is for. It is empty for the secret.
    pub claim: String,
    pub key: Secret,
}

const TASK_PURPOSE: &str = "task";
/// The claim of a token that is good for files alone, since no attempt has this name.
const FILES_CLAIM: &str = "files";

impl Secret {
    pub fn generate() -> Self {
        Self(rand::random())
    }

    /// The secret as text, for its file and for a [`Credential`]. Never log it.
    pub fn reveal(&self) -> String {
        hex::encode(self.0)
    }

    /// Signs `claim`. The purpose keeps a signature made for one use from passing for another.
    /// Comparing two signatures takes constant time.
    pub fn sign(&self, purpose: &str, claim: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.0).update(purpose.as_bytes()).update(&[0]).update(claim).finalize()
    }

    /// The credential that whoever makes this claim must hold.
    pub fn credential(&self, claim: &str) -> Credential {
        let key = if claim.is_empty() { self.clone() } else { Self(self.sign(TASK_PURPOSE, claim.as_bytes()).into()) };
        Credential { claim: claim.to_owned(), key }
    }

    pub fn task_token(&self, attempt: &str) -> String {
        format!("{attempt}.{}", self.credential(attempt).key.reveal())
    }

    /// What a bearer credential proves, if anything.
    pub fn check(&self, credential: &str) -> Option<Clearance> {
        let presented: Credential = credential.parse().ok()?;
        let expected = self.credential(&presented.claim);
        (blake3::Hash::from(presented.key.0) == blake3::Hash::from(expected.key.0)).then(|| expected.clearance())
    }
}

impl Credential {
    pub fn clearance(&self) -> Clearance {
        match self.claim.as_str() {
            "" => Clearance::Secret,
            FILES_CLAIM => Clearance::Files,
            attempt => Clearance::Task { attempt: attempt.to_owned() },
        }
    }

    /// A token for a program that needs files and nothing more.
    pub fn files_token(&self) -> String {
        match self.claim.as_str() {
            "" => self.key.task_token(FILES_CLAIM),
            claim => format!("{claim}.{}", self.key.reveal()),
        }
    }
}

impl FromStr for Credential {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (claim, key) = text.split_once('.').unwrap_or(("", text));
        Ok(Self { claim: claim.to_owned(), key: key.parse()? })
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
        assert_eq!(secret.check(&secret.credential("").files_token()), Some(Clearance::Files));
        assert_eq!(Secret::generate().check(&token), None);
        assert_eq!(secret.check(&Secret::generate().reveal()), None);
    }
}
