//! Sorting and partitioning by parts of a key, with the options of Unix `sort`.
//!
//! This is how Streaming does a secondary sort. The mapper makes both `station` and `temperature` part of the key. The
//! partitioner hashes only `-k1,1`, so one reducer gets all of a station; the order `-k1,1 -k2,2nr` then hands it that
//! station's records from the hottest down.

mod order;
mod partition;
mod spec;

pub use order::FieldOrder;
pub use partition::FieldPartitioner;
