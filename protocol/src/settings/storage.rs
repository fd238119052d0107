//! Settings of files and of the DataNodes that store them.

use std::{num::NonZero, time::Duration};

use super::{ByteSize, SettingValue, settings};
use crate::transfer::ChecksumType;

settings! {
    /// The block size of a new file.
    BLOCK_SIZE: ByteSize = "dfs.blocksize", default "134217728", was ["dfs.block.size"];
    /// How many replicas each block of a new file gets.
    REPLICATION: NonZero<u16> = "dfs.replication", default "3";
    /// How often a worker tells the master that it is alive.
    HEARTBEAT_INTERVAL: Duration = "dfs.heartbeat.interval", default "1s";
    /// How long a worker may be silent before its blocks are copied and its tasks run elsewhere.
    DEAD_AFTER: Duration = "minidfs.worker.dead-after", default "10s";
    /// The permission bits, in octal, that new files and folders do not get.
    UMASK: Umask = "fs.permissions.umask-mode", default "022", was ["dfs.umaskmode"];
    /// The checksum of a new file's chunks: `CRC32C` or `CRC32`.
    CHECKSUM_TYPE: ChecksumType = "dfs.checksum.type", default "CRC32C";
    /// How many bytes of a new file each checksum covers.
    BYTES_PER_CHECKSUM: u32 = "dfs.bytes-per-checksum", default "512", was ["io.bytes.per.checksum"];
    /// The checksum of a whole file: `MD5MD5CRC`, or `COMPOSITE_CRC`, which does not depend on the block size.
    CHECKSUM_COMBINE_MODE: CombineMode = "dfs.checksum.combine.mode", default "MD5MD5CRC";
    /// How many milliseconds a client or a DataNode waits for a silent DataNode before it turns to another.
    SOCKET_TIMEOUT_MS: NonZero<u32> = "dfs.client.socket-timeout", default "60000", was ["dfs.socket.timeout"];
    /// How often a DataNode reads all its replicas to find damage, in hours. A negative number turns the scanner off.
    SCAN_PERIOD_HOURS: f64 = "dfs.datanode.scan.period.hours", default "504";
    /// How fast the scanner reads. 0 turns it off.
    SCAN_BYTES_PER_SECOND: ByteSize = "dfs.block.scanner.volume.bytes.per.second", default "1048576";
    /// Disk space that a DataNode leaves to others.
    RESERVED_BYTES: ByteSize = "dfs.datanode.du.reserved", default "0";
    /// Bytes a second that a DataNode sends to tasks on all other workers together. 0 sets no limit. On one machine,
    /// this stands in for the network when locality is measured.
    NODE_LINK_BANDWIDTH: ByteSize = "minidfs.link.node-bandwidth", default "0";
    /// The part of that which may go to other racks: each DataNode's share of its rack's uplink. 0 sets no limit.
    RACK_LINK_BANDWIDTH: ByteSize = "minidfs.link.rack-bandwidth", default "0";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Umask(pub u16);

impl SettingValue for Umask {
    fn parse(text: &str) -> Result<Self, String> {
        let bits = u16::from_str_radix(text.trim(), 8).ok().filter(|bits| *bits <= 0o777);
        bits.map(Self).ok_or_else(|| "octal bits such as 022".to_owned())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CombineMode {
    Md5OfMd5s,
    CompositeCrc,
}

impl SettingValue for CombineMode {
    fn parse(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_uppercase().as_str() {
            "MD5MD5CRC" => Ok(Self::Md5OfMd5s),
            "COMPOSITE_CRC" => Ok(Self::CompositeCrc),
            _ => Err("MD5MD5CRC or COMPOSITE_CRC".to_owned()),
        }
    }
}
