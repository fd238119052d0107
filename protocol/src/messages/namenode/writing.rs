//! Writing a file: [`Create`] or [`Append`], an [`AddBlock`] for each block, and [`Complete`].
//!
//! The writer holds a lease on the file, under a client name that it makes up, and keeps it with [`RenewLease`].
//! When a DataNode of its pipeline fails it calls [`GetAdditionalDataNode`] if it wants a replacement, then
//! [`NewStamp`], sets the pipeline up again, and calls [`UpdatePipeline`].

use std::time::Duration;

use super::{Block, DEFAULT_UMASK, FILE_MODE, FileStatus, LocatedBlock, messages};
use crate::{
    DfsPath, calls,
    ids::{BlockId, InodeId, NodeId},
};

/// How often a writer should renew its lease.
pub const LEASE_RENEWAL_INTERVAL: Duration = Duration::from_secs(20);

messages! {
    /// A file that is open for writing, and its writer.
    pub struct OpenFile {
        /// Used only when there is no id, and in messages: the file may have been renamed since.
        pub path: DfsPath,
        pub id: Option<InodeId>,
        pub client: String,
    }

    /// Where a writer would like a block.
    #[derive(Default)]
    pub struct PlacementHints {
        /// The worker that the writer runs on, which gets the first replica.
        pub near: Option<NodeId>,
        /// Nodes that have failed this writer.
        pub excluded: Vec<NodeId>,
        /// Nodes to use before any other.
        pub favoured: Vec<NodeId>,
    }

    pub struct Create {
        pub path: DfsPath,
        pub client: String,
        pub mode: u16,
        /// Taken off the mode, unless the parent has a default ACL.
        pub umask: u16,
        pub overwrite: bool,
        pub create_parents: bool,
        /// `None` takes the cluster's default, here and for the block size.
        pub replication: Option<u16>,
        pub block_size: Option<u64>,
        /// Also adds the first block, which saves a call and a sync. If that fails, no file is created.
        pub first_block: Option<PlacementHints>,
    }

    pub struct Opened {
        pub status: FileStatus,
        /// The block to write: the first one if [`Create`] asked for it, or the partly filled last one for [`Append`].
        pub block: Option<LocatedBlock>,
    }

    /// To write on in the block that this returns, keep its stamp or recover the pipeline to a new one.
    pub struct Append {
        pub path: DfsPath,
        pub client: String,
        /// Leaves a partly filled last block as it is.
        pub new_block: bool,
    }

    pub struct AddBlock {
        pub file: OpenFile,
        /// The file's last block, with its final length.
        pub previous: Option<Block>,
        pub hints: PlacementHints,
    }

    /// Gives back a new block whose pipeline could not be set up.
    pub struct AbandonBlock {
        pub file: OpenFile,
        pub block: BlockId,
    }

    /// Closes the file. A last block of length 0 is dropped.
    pub struct Complete {
        pub file: OpenFile,
        pub last: Option<Block>,
    }

    /// Records the length that `hsync` has reached in the last block, so that listings show it.
    pub struct Fsync {
        pub file: OpenFile,
        pub last_block_length: Option<u64>,
    }

    /// Answered with the existing nodes followed by up to `count` new ones.
    pub struct GetAdditionalDataNode {
        pub file: OpenFile,
        pub block: Block,
        pub existing: Vec<NodeId>,
        pub excluded: Vec<NodeId>,
        pub count: u16,
    }

    /// Hadoop's `updateBlockForPipeline`. It only hands out a stamp and a token: nothing changes yet.
    pub struct NewStamp {
        pub client: String,
        pub block: Block,
    }

    pub struct UpdatePipeline {
        pub client: String,
        pub old: Block,
        pub new: Block,
        pub nodes: Vec<NodeId>,
    }

    /// Keeps all the files that this client has open.
    pub struct RenewLease {
        pub client: String,
    }

    /// Takes the file from its writer and starts closing it. Answered with whether it is closed by now.
    pub struct RecoverLease {
        pub path: DfsPath,
    }

    pub struct IsFileClosed {
        pub path: DfsPath,
    }

    /// Answered with `true` if the file is ready, and `false` if DataNodes are still cutting its last block.
    pub struct Truncate {
        pub path: DfsPath,
        pub length: u64,
        pub client: String,
    }

    /// Moves the blocks of the sources to the end of the target, and removes the sources.
    pub struct Concat {
        pub target: DfsPath,
        pub sources: Vec<DfsPath>,
    }
}

impl Create {
    /// A new file with the cluster's defaults, whose parents are made if need be.
    pub fn new(path: DfsPath, client: &str) -> Self {
        Self {
            path,
            client: client.to_owned(),
            mode: FILE_MODE,
            umask: DEFAULT_UMASK,
            overwrite: false,
            create_parents: true,
            replication: None,
            block_size: None,
            first_block: None,
        }
    }
}

calls! {
    Create => Opened, needs Files;
    Append => Opened, needs Files;
    AddBlock => LocatedBlock, needs Files;
    AbandonBlock => (), needs Files;
    Complete => (), needs Files;
    Fsync => (), needs Files;
    GetAdditionalDataNode => LocatedBlock, needs Files;
    NewStamp => LocatedBlock, needs Files;
    UpdatePipeline => (), needs Files;
    RenewLease => (), needs Files;
    RecoverLease => bool, needs Files;
    IsFileClosed => bool, needs Files;
    Truncate => bool, needs Files;
    Concat => (), needs Files;
}
