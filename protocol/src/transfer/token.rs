//! A DataNode knows nothing of files or their permissions. So the NameNode, which does, gives each client a signed
//! note for each block, and a DataNode serves only those who show one.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::wire;
use crate::{Result, bail, credentials::Secret, ids::BlockId};

/// As in HDFS. A client whose token has expired asks the NameNode for the block again.
const LIFETIME: Duration = Duration::from_hours(10);
const PURPOSE: &str = "block";

/// What a token allows. Whoever may write a block may also read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum BlockAccess {
    Read = 1,
    Write = 2,
}

/// Text of the form `BLOCK.ACCESS.EXPIRY.SIGNATURE`. The default token allows nothing.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct BlockToken(String);

impl BlockToken {
    pub fn issue(secret: &Secret, block: BlockId, access: BlockAccess, now: SystemTime) -> Self {
        let claim = format!("{}.{}.{}", block.0, access as u8, unix_seconds(now + LIFETIME));
        Self(format!("{claim}.{}", secret.sign(PURPOSE, claim.as_bytes())))
    }

    pub fn check(&self, secret: &Secret, block: BlockId, access: BlockAccess, now: SystemTime) -> Result<()> {
        match self.signed_claim(secret).as_deref() {
            Some(&[id, granted, expiry]) if id == block.0 && granted >= access as u64 => {
                if expiry < unix_seconds(now) {
                    bail!(Unauthenticated, "the token for {block} has expired; do the clocks of the hosts agree?");
                }
                Ok(())
            }
            _ => bail!(Unauthenticated, "the NameNode has not allowed this access to {block}"),
        }
    }

    fn signed_claim(&self, secret: &Secret) -> Option<Vec<u64>> {
        let (claim, signature) = self.0.rsplit_once('.')?;
        if blake3::Hash::from_hex(signature).ok()? != secret.sign(PURPOSE, claim.as_bytes()) {
            return None;
        }
        claim.split('.').map(|number| number.parse().ok()).collect()
    }
}

fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// Hadoop's clients print a token's identifier in their logs, so all of ours travels as the password.
impl From<&BlockToken> for wire::Token {
    fn from(token: &BlockToken) -> Self {
        Self { password: token.0.clone().into_bytes(), ..Self::default() }
    }
}

impl From<&wire::Token> for BlockToken {
    fn from(token: &wire::Token) -> Self {
        Self(String::from_utf8_lossy(&token.password).into_owned())
    }
}

impl std::fmt::Debug for BlockToken {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("BlockToken(..)")
    }
}

#[cfg(test)]
mod tests {
    use super::{BlockAccess::*, *};

    #[test]
    fn a_token_allows_one_access_to_one_block_for_a_while() {
        let (secret, block, now) = (Secret::generate(), BlockId(7), SystemTime::now());
        let read = BlockToken::issue(&secret, block, Read, now);
        assert_eq!(BlockToken::from(&wire::Token::from(&read)).check(&secret, block, Read, now), Ok(()));
        assert_eq!(BlockToken::issue(&secret, block, Write, now).check(&secret, block, Read, now), Ok(()));
        assert!(read.check(&secret, block, Write, now).is_err());
        assert!(read.check(&secret, BlockId(8), Read, now).is_err());
        assert!(read.check(&Secret::generate(), block, Read, now).is_err());
        assert!(read.check(&secret, block, Read, now + LIFETIME * 2).is_err());
        assert!(BlockToken(read.0.replacen("7.1", "7.2", 1)).check(&secret, block, Write, now).is_err());
        assert!(BlockToken::default().check(&secret, block, Read, now).is_err());
    }
}
