//! How one process calls another: a JSON message, posted to `/api/v1/NAME`, and a JSON reply or [`Error`].
//!
//! A message's type names its reply's type, so both ends are checked by the compiler. [`Caller`] sends, and
//! `CallRouter` receives.
//!
//! [`Error`]: crate::Error

mod caller;
#[cfg(feature = "server")]
mod router;
pub(crate) mod signature;
#[cfg(all(test, feature = "server"))]
mod tests;

pub use caller::Caller;
#[cfg(feature = "server")]
pub use router::{CallContext, CallRouter, parse_call_id};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Result, bail,
    credentials::Clearance,
    limits::{self, Limit},
};

pub const USER_HEADER: &str = "x-minidfs-user";
pub const CALL_ID_HEADER: &str = "x-minidfs-call";

pub trait Call: Serialize + DeserializeOwned + Send + Sync + 'static {
    const NAME: &'static str;
    const NEEDS: Needs;
    type Reply: Serialize + DeserializeOwned + Send + 'static;
}

/// The least that a caller must have proved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Files,
    Task,
    Secret,
}

impl Needs {
    /// Those who have proved less may say less.
    pub fn size_limit(self) -> Limit {
        if self == Needs::Files { limits::FILE_CALL } else { limits::CALL }
    }

    pub fn check(self, clearance: &Clearance, call: &str) -> Result<()> {
        match (self, clearance) {
            (Needs::Files, _) | (_, Clearance::Secret) | (Needs::Task, Clearance::Task { .. }) => Ok(()),
            _ => bail!(Unauthenticated, "{call} needs the cluster's secret; set MINIDFS_HOME to the cluster's folder"),
        }
    }
}

/// Stays the same when a call is retried, so that the server can make a change take effect once.
/// It has the shape of Hadoop's: a random client id and a counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct CallId {
    pub client: u128,
    pub sequence: u32,
}

/// Makes each message a [`Call`]: `Mkdirs => (), needs Files;`.
#[macro_export]
macro_rules! calls {
    ($($message:ident => $reply:ty, needs $needs:ident;)*) => {$(
        impl $crate::call::Call for $message {
            const NAME: &'static str = stringify!($message);
            const NEEDS: $crate::call::Needs = $crate::call::Needs::$needs;
            type Reply = $reply;
        }
    )*};
}
