//! The file-system client that the shell and the tasks use.
//!
//! A [`Session`] finds the cluster and turns what users type into [`FsPath`]s, which work alike in the cluster and on
//! the local disk. Beneath them, [`dfs`] talks to the NameNode and moves blocks to and from the DataNodes.

pub mod address;
pub mod dfs;
pub mod glob;
pub mod home;
mod local;
pub mod options;
mod path;
mod session;
pub mod site;
mod status;
mod streams;

pub use path::FsPath;
pub use session::{Session, no_cluster};
pub use status::{BlockLocation, Status};
pub use streams::{Reader, Writer};
