//! Watching over the cluster: its nodes, the health of its blocks, safe mode and the balancer.

use std::{sync::Arc, time::Duration};

use super::{Block, DataNodeInfo, FileStatus, StorageReport, messages};
use crate::{DfsPath, calls, ids::NodeId};

/// A GET of this path, with the cluster's secret, gives a checksummed backup of all the metadata.
pub const BACKUP_PATH: &str = "/api/v1/backup";

messages! {
    /// The default answers at once. Otherwise the reply waits, for no longer than `wait`, until `min_live` DataNodes
    /// are alive and have reported their blocks.
    #[derive(Default)]
    pub struct GetClusterReport {
        pub min_live: usize,
        pub wait: Duration,
    }

    pub struct ClusterReport {
        pub cluster_id: String,
        pub started_ms: u64,
        /// In name order, the dead too.
        pub nodes: Vec<DataNodeStatus>,
        /// Why changes are refused, if they are.
        pub safe_mode: Option<String>,
        pub files: u64,
        pub folders: u64,
        pub open_files: u64,
        pub blocks: u64,
        /// Have some good replicas, but fewer than their file asks for.
        pub under_replicated_blocks: u64,
        pub blocks_with_corrupt_replicas: u64,
        /// Have no good replica on a live node.
        pub missing_blocks: u64,
        pub copies_in_flight: u64,
        pub pending_deletions: u64,
    }

    pub struct DataNodeStatus {
        pub node: Arc<DataNodeInfo>,
        /// It has reported its blocks, and its heartbeats arrive.
        pub alive: bool,
        pub service: ServiceState,
        pub storage: StorageReport,
        pub replica_count: u64,
        pub last_heard_ms: u64,
    }

    #[derive(Copy, Eq)]
    pub enum ServiceState {
        InService,
        /// Serves reads while its blocks are copied to other nodes.
        Decommissioning,
        /// Holds nothing that is still needed, and may be switched off.
        Decommissioned,
    }

    /// Says that a node's process has ended, so that nobody waits for its silence to prove it.
    pub struct DeclareDataNodeDead {
        pub node: NodeId,
    }

    /// Starts emptying a node, or takes it back into service.
    pub struct Decommission {
        pub node: NodeId,
        pub leave: bool,
    }

    /// Answered with whether safe mode is on afterwards.
    #[derive(Copy)]
    pub enum SetSafeMode {
        Get,
        Enter,
        Leave,
        /// Leaves even though DataNodes hold blocks newer than the metadata, which are then deleted.
        ForceExit,
    }

    /// Plans one round of moves from fuller nodes to emptier ones. Call it until it says `balanced`, or nothing moves.
    /// While moves of an earlier round are under way, the reply waits for them.
    pub struct Balance {
        /// How far a node's share of used space may lie from the cluster's, in percentage points.
        pub threshold_percent: f64,
    }

    pub struct BalanceRound {
        pub balanced: bool,
        pub bytes_left_to_move: u64,
        pub bytes_being_moved: u64,
        pub blocks_being_moved: u64,
    }

    /// One page of everything at and below a path, each folder before its children. It serves `fsck`, which asks for
    /// the blocks, and the dump of the namespace, which does not.
    pub struct Inspect {
        pub path: DfsPath,
        /// The `resume_after` of the page before.
        pub start_after: Option<DfsPath>,
        pub with_blocks: bool,
    }

    pub struct Inspection {
        pub entries: Vec<InspectedEntry>,
        /// `None` on the last page.
        pub resume_after: Option<DfsPath>,
    }

    pub struct InspectedEntry {
        pub status: FileStatus,
        /// The client that has the file open.
        pub writer: Option<String>,
        pub name_quota: Option<u64>,
        pub space_quota: Option<u64>,
        pub block_count: u64,
        pub blocks: Vec<BlockHealth>,
    }

    /// [`GetClusterReport`] gives the addresses and racks of the nodes named here.
    pub struct BlockHealth {
        pub block: Block,
        pub under_construction: bool,
        /// Good replicas on live nodes that are in service.
        pub live: Vec<NodeId>,
        /// Good replicas on nodes that are being decommissioned, or have been.
        pub leaving: Vec<NodeId>,
        pub corrupt: Vec<NodeId>,
        /// Its replicas share one rack, though there are several of each.
        pub misplaced: bool,
    }

    /// `fsck -blockId`: the file that holds a block, if any does outside snapshots.
    pub struct FindBlock {
        pub id: crate::ids::BlockId,
    }

    /// Asks where the master serves `hdfs://`.
    pub struct GetRpcPort;

    pub struct ListOpenFiles;

    pub struct OpenFileStatus {
        pub path: DfsPath,
        pub id: crate::ids::InodeId,
        pub client: String,
    }
}

calls! {
    GetClusterReport => ClusterReport, needs Files;
    GetRpcPort => u16, needs Files;
    DeclareDataNodeDead => (), needs Secret;
    Decommission => (), needs Files;
    SetSafeMode => bool, needs Files;
    Balance => BalanceRound, needs Files;
    Inspect => Inspection, needs Files;
    FindBlock => Option<DfsPath>, needs Files;
    ListOpenFiles => Vec<OpenFileStatus>, needs Files;
}
