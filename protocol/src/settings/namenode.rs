//! Settings of the NameNode.

use std::{net::IpAddr, num::NonZero, time::Duration};

use super::{ByteSize, settings};

settings! {
    /// Whether owners, modes and ACLs are enforced.
    PERMISSIONS_ENABLED: bool = "dfs.permissions.enabled", default "true", was ["dfs.permissions"];
    /// The group of the root folder. Its members are superusers.
    SUPERUSER_GROUP: String = "dfs.permissions.superusergroup", default "supergroup", was ["dfs.permissions.supergroup"];
    /// The groups of each user, as in `alice=staff,teachers;bob=staff`. Other users have their groups on the master's host.
    USER_GROUPS: String = "hadoop.user.group.static.mapping.overrides", default "";
    /// The most replicas that a file may ask for.
    MAX_REPLICATION: NonZero<u16> = "dfs.replication.max", default "512";
    /// The smallest block size that a file may ask for.
    MIN_BLOCK_SIZE: ByteSize = "dfs.namenode.fs-limits.min-block-size", default "1";
    /// The most blocks in one file.
    MAX_BLOCKS_PER_FILE: NonZero<usize> = "dfs.namenode.fs-limits.max-blocks-per-file", default "1048576";
    /// How many entries one page of a listing holds.
    LISTING_PAGE: NonZero<usize> = "dfs.ls.limit", default "1000";
    /// Reading a file updates its access time if that is this many milliseconds old. 0 turns access times off.
    ACCESS_TIME_PRECISION_MS: u64 = "dfs.namenode.accesstime.precision", default "3600000", was ["dfs.access.time.precision"];
    /// How long a writer may be silent before another client can take its file.
    LEASE_SOFT_LIMIT: Duration = "minidfs.lease.soft-limit", default "60s";
    /// How long a writer may be silent before the NameNode closes its files.
    LEASE_HARD_LIMIT: Duration = "dfs.namenode.lease-hard-limit-sec", default "1200";
    /// How many repair copies one DataNode sends at a time.
    COPIES_PER_NODE: NonZero<usize> = "dfs.namenode.replication.max-streams", default "8";
    /// How long a repair copy may take before it is planned again.
    COPY_TIMEOUT: Duration = "dfs.namenode.reconstruction.pending.timeout-sec", default "60";
    /// Where clients reach the DataNodes, if that is through published ports: a host for all of them, as in
    /// `127.0.0.1`, or an address for each, as in `worker1=10.0.0.5:30001,worker2=10.0.0.5:30002`.
    DATANODE_ADDRESSES: Option<String> = "minidfs.rpc.datanode-addresses", default "";
    /// The address that `hdfs://` clients behind published ports seem to come from. If it is set, the others are told the
    /// DataNodes' own addresses, as Java tasks in a container need.
    OUTSIDE_CLIENTS: Option<IpAddr> = "minidfs.rpc.outside-clients", default "";
    /// How many minutes a deleted file stays in the trash. 0 means that there is no trash.
    TRASH_INTERVAL_MINUTES: f64 = "fs.trash.interval", default "0";
    /// How many minutes pass between two checkpoints of the trash. 0 means `fs.trash.interval`.
    TRASH_CHECKPOINT_MINUTES: f64 = "fs.trash.checkpoint.interval", default "0";
}
