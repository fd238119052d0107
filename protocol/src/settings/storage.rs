//! Settings of files and of the DataNodes that store them.

use std::{num::NonZero, time::Duration};

use super::{ByteSize, settings};

settings! {
    /// The block size of a new file.
    BLOCK_SIZE: ByteSize = "dfs.blocksize", default "134217728", was ["dfs.block.size"];
    /// How many replicas each block of a new file gets.
    REPLICATION: NonZero<u16> = "dfs.replication", default "3";
    /// How often a worker tells the master that it is alive.
    HEARTBEAT_INTERVAL: Duration = "dfs.heartbeat.interval", default "1s";
    /// How long a worker may be silent before its blocks are copied and its tasks run elsewhere.
    DEAD_AFTER: Duration = "minidfs.worker.dead-after", default "10s";
}
