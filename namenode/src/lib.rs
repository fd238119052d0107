//! The NameNode: it knows every file and where its blocks are, and never sees a byte of them.
//!
//! The heart is [`Namesystem`], a plain state machine with no clock, socket or disk of its own. It joins the tree of
//! files (`namespace`) to the map of blocks and DataNodes (`blocks`), and `operations` gives it one method for each
//! call. Around it, [`NameNode`] adds the time, the network and the [`store`], and holds each reply back until what it
//! tells of is on disk. Tests and simulators drive the same state machine with a time and a disk of their own.

mod blocks;
mod compact;
mod config;
mod namespace;
mod namesystem;
mod operations;
pub mod placement;
mod retries;
mod rpc;
mod server;
pub mod store;
#[cfg(test)]
mod stories;

pub use config::Config;
pub use namesystem::{Namesystem, Now, User};
pub use operations::{Door, Hold, Operation, offer_all};
pub use server::{NameNode, NameNodeConfig};
pub use store::restore;
