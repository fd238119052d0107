//! Blocks, and where their replicas are.

use std::{net::SocketAddr, sync::Arc};

use serde::{Deserialize, Serialize};

use super::messages;
use crate::{
    DfsPath, calls,
    ids::{BlockId, GenerationStamp, InodeId, NodeId, RackId},
    transfer::BlockToken,
};

/// One version of one block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub id: BlockId,
    pub stamp: GenerationStamp,
    pub length: u64,
}

messages! {
    /// A DataNode's name and addresses.
    pub struct DataNodeInfo {
        pub id: NodeId,
        pub rack: RackId,
        /// The name that clients show, and dial if they are told to use host names.
        pub host_name: String,
        /// Where it speaks the data-transfer protocol.
        pub address: SocketAddr,
        /// Where it speaks Hadoop RPC, on the same host.
        pub ipc_port: u16,
        /// Where it speaks HTTP, on the same host, or 0.
        pub http_port: u16,
    }

    pub struct LocatedBlock {
        /// While the block is being written its length here lags behind: ask a DataNode for the visible length.
        pub block: Block,
        /// Where the block starts in its file.
        pub offset: u64,
        /// Nearest first for a reader, and in pipeline order for a writer.
        pub locations: Vec<Arc<DataNodeInfo>>,
        /// No good replica is left, so the locations are those of the damaged ones.
        pub corrupt: bool,
        pub token: BlockToken,
    }

    pub struct LocatedBlocks {
        pub file: InodeId,
        /// Leaves out a last block that is not complete.
        pub file_length: u64,
        /// Somebody has the file open for writing.
        pub under_construction: bool,
        /// The blocks that overlap the range asked for.
        pub blocks: Vec<LocatedBlock>,
        pub last_block: Option<LocatedBlock>,
        pub last_block_complete: bool,
    }

    pub struct GetBlockLocations {
        pub path: DfsPath,
        pub offset: u64,
        /// May reach past the end of the file.
        pub length: u64,
        /// The worker that the reader runs on.
        pub near: Option<NodeId>,
    }

    /// A reader or a DataNode found that this replica does not match its checksums.
    pub struct ReportBadBlock {
        pub block: Block,
        pub node: NodeId,
    }
}

calls! {
    GetBlockLocations => LocatedBlocks, needs Files;
    ReportBadBlock => (), needs Files;
}
