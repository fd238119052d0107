//! What is known of a file or folder, in the cluster or on the local disk.

use std::sync::Arc;

use minidfs_protocol::{
    ids::NodeId,
    messages::namenode::{FileStatus, LocatedBlocks},
};

use crate::{FsPath, Session};

#[derive(Clone, Debug)]
pub struct Status {
    pub path: FsPath,
    pub is_folder: bool,
    pub length: u64,
    pub replication: u16,
    pub block_size: u64,
    pub modified_ms: u64,
    pub accessed_ms: u64,
    pub owner: Arc<str>,
    pub group: Arc<str>,
    pub mode: u16,
    pub has_acl: bool,
    /// Given for a file by [`FsPath::list_with_blocks`].
    pub blocks: Option<Vec<BlockLocation>>,
}

/// Where one stretch of a file is stored. A local file is one stretch, on no worker.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockLocation {
    pub offset: u64,
    pub length: u64,
    pub workers: Vec<NodeId>,
}

impl Status {
    pub fn in_cluster(session: &Session, status: FileStatus) -> Self {
        Self {
            path: session.cluster_path(status.path),
            is_folder: status.is_folder,
            length: status.length,
            replication: status.replication,
            block_size: status.block_size,
            modified_ms: status.modified_ms,
            accessed_ms: status.accessed_ms,
            owner: status.owner,
            group: status.group,
            mode: status.mode,
            has_acl: status.has_acl,
            blocks: status.locations.map(|located| BlockLocation::all_of(&located)),
        }
    }
}

impl BlockLocation {
    pub(crate) fn all_of(located: &LocatedBlocks) -> Vec<Self> {
        let locations = located.blocks.iter().map(|block| Self {
            offset: block.offset,
            length: block.block.length,
            workers: block.locations.iter().map(|node| node.id.clone()).collect(),
        });
        locations.collect()
    }

    pub(crate) fn of_local_file(length: u64) -> Vec<Self> {
        (length > 0).then_some(Self { offset: 0, length, workers: Vec::new() }).into_iter().collect()
    }
}
