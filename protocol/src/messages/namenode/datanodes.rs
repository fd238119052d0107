//! What a DataNode tells the NameNode, and what it is told to do.
//!
//! A DataNode [`Register`]s, which makes the NameNode forget where its replicas were. It then sends all of them in
//! [`BlockReport`]s, and one more report whenever a replica changes. Meanwhile it keeps a [`Heartbeat`] waiting at the
//! NameNode, which answers as soon as it has a command. The NameNode never calls a DataNode.

use std::{sync::Arc, time::Duration};

use super::{Block, DataNodeInfo, messages};
use crate::{
    calls,
    ids::{BlockId, GenerationStamp, NodeId},
};

/// The most replicas to put in one report. The NameNode serves other calls between two of them.
pub const REPLICAS_PER_REPORT: usize = 20_000;

messages! {
    /// Refused if the DataNode belongs to another cluster.
    pub struct Register {
        pub node: DataNodeInfo,
        /// The cluster that its folder belongs to, if it has ever joined one.
        pub cluster_id: Option<String>,
        /// The highest transaction that it remembers. A NameNode that never made it was started from an older
        /// folder, and deletes nothing.
        pub last_transaction: u64,
        pub storage: StorageReport,
    }

    pub struct Registered {
        pub cluster_id: String,
        pub block_pool: String,
        /// Goes with every later message, so that a late one from before this registration is ignored.
        pub session: u64,
        pub transaction: u64,
    }

    #[derive(Copy, Default)]
    pub struct StorageReport {
        pub capacity_bytes: u64,
        /// By replicas and their checksums.
        pub used_bytes: u64,
        pub remaining_bytes: u64,
        pub active_transfers: u32,
    }

    /// Send the next one as soon as this one is answered.
    pub struct Heartbeat {
        pub node: NodeId,
        pub session: u64,
        pub storage: StorageReport,
        /// How long the NameNode may hold the reply while it has no command.
        pub wait: Duration,
    }

    pub struct HeartbeatReply {
        pub commands: Vec<DataNodeCommand>,
        pub transaction: u64,
    }

    pub enum DataNodeCommand {
        /// The NameNode has restarted, or had given this node up. Register and report everything again.
        Register,
        /// Send this replica to the targets, as a pipeline. Each reports it when it has it.
        Copy { block: Block, targets: Vec<Arc<DataNodeInfo>> },
        /// Remove these replicas, except any whose stamp is newer than the one given. Report each as `deleted`, even
        /// if it was not there; report one that was kept as it is now.
        Delete(Vec<(BlockId, GenerationStamp)>),
        /// The first step of recovering a block whose writer is gone, or of truncating it. Stop any writer, refuse
        /// writers and recoveries with a stamp below `recovery`, and answer with [`ReplicaStopped`].
        StopReplica { block: BlockId, recovery: GenerationStamp },
        /// The second step. Unless a later recovery has begun, cut the replica of `source` to the length of `result`,
        /// give it that stamp, finalize it and report it. If the two ids differ, a snapshot needs the source: leave it
        /// as it is, and make `result` as a copy.
        FinishRecovery { source: BlockId, result: Block },
    }

    #[derive(Copy, Eq)]
    pub enum ReplicaState {
        Finalized,
        /// Part of a pipeline that was open when last heard of.
        BeingWritten,
        /// Was being written when its DataNode stopped, so it may lack bytes that were acknowledged.
        AwaitingRecovery,
    }

    /// A replica being written need only be listed after registering. A finalized one is reported before its last
    /// packet is acknowledged. Answered with `false` if the session is over, and the node must register again.
    pub struct BlockReport {
        pub node: NodeId,
        pub session: u64,
        /// Counts the reports of a session from 0. One that a later one has overtaken is ignored.
        pub number: u64,
        pub replicas: Vec<(Block, ReplicaState)>,
        /// Removed on command, or found to be gone.
        pub deleted: Vec<BlockId>,
        /// Copies that this node was told to send and could not, so that they are planned again at once.
        pub failed_copies: Vec<BlockId>,
        /// With this report, the NameNode has heard of all that the node held when it registered.
        pub completes_full_report: bool,
    }

    pub struct ReplicaStopped {
        pub node: NodeId,
        pub block: BlockId,
        pub recovery: GenerationStamp,
        /// The replica's stamp, the bytes that it has on disk and its state before recovery, if the node has one.
        pub replica: Option<(Block, ReplicaState)>,
    }
}

calls! {
    Register => Registered, needs Secret;
    Heartbeat => HeartbeatReply, needs Secret;
    BlockReport => bool, needs Secret;
    ReplicaStopped => (), needs Secret;
}
