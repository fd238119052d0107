//! The messages between processes, by conversation.

pub mod jobs;
pub mod namenode;
pub mod trackers;
