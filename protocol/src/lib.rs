//! What every minidfs process agrees on: ids, paths, settings, errors and the messages between processes.

pub mod call;
#[cfg(feature = "server")]
pub mod connections;
pub mod credentials;
mod error;
#[cfg(feature = "server")]
pub mod gate;
pub mod ids;
pub mod limits;
pub mod messages;
pub mod os;
mod path;
#[cfg(feature = "server")]
pub mod rpc;
pub mod settings;
pub mod simulated;
pub mod transfer;
pub mod units;

pub use error::{Context, Error, ErrorKind, Result};
pub use path::DfsPath;
pub use settings::Settings;
