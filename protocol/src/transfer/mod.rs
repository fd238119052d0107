//! How block data travels: Hadoop's data-transfer protocol, version 28, which our own client speaks too.
//!
//! A connection to a DataNode starts with an operation and its answer. Data then flows as numbered packets, each
//! with the CRCs of its chunks. In a write, each DataNode passes a packet on to the next before storing it, and an
//! acknowledgement flows back up the pipeline once all of them have it:
//!
//! ```text
//! client ── packets ──▶ worker1 ──▶ worker3 ──▶ worker4
//!        ◀──── acks ───         ◀──         ◀──
//! ```

mod checksum;
mod token;
pub mod wire;

pub use checksum::{CRC_BYTES, Checksum, ChecksumType};
pub use token::{BlockAccess, BlockToken};
