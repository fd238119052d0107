//! Running a cluster.
//!
//! A cluster is one `minidfs master` and some `minidfs worker`s, each a process of its own. On many hosts you start
//! those yourself. On one, `minidfs start` does it from a [`plan::Plan`] that it keeps in the cluster's home.

mod daemon;
mod launcher;
pub mod local;
mod logs;
pub mod master;
pub mod node;
mod plan;
mod route;
pub mod start;
pub mod status;
mod throwaway;
pub mod worker;

pub use daemon::{create_private_dir, publish};
pub use plan::stored_settings;
pub use throwaway::Throwaway;
