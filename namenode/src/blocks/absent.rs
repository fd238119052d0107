//! Guarding against metadata that is out of date without anybody having said so yet.
//!
//! Suppose that the NameNode starts on an old copy of its folder while the DataNodes that know better are away. It
//! then hands out block ids that they already hold, for other bytes. When they return, their replicas would be deleted
//! as orphans or, worse, be taken for the new blocks. Two rules prevent that. While any node is yet to report, new ids
//! start far ahead. And a node's first report can hold no id that was handed out since the start.

use std::collections::BTreeSet;

use minidfs_protocol::{ids::BlockId, messages::namenode::ServiceState};
use rand::RngExt;

use super::{BlockManager, NodeIndex};

/// Random, so that two copies of one folder do not leap to the same place.
const LEAP: std::ops::Range<u64> = 1 << 30..1 << 33;

#[derive(Default)]
pub struct Absent {
    /// The stored nodes that have not reported since the start.
    nodes: BTreeSet<NodeIndex>,
    /// The next block id at the start, unless somebody has vouched for the metadata.
    first_id: Option<u64>,
    has_leapt: bool,
}

impl Absent {
    pub(super) fn reported(&mut self, node: NodeIndex) {
        self.nodes.remove(&node);
    }

    pub(super) fn is_from_another_past(&self, node: NodeIndex, block: BlockId) -> bool {
        self.nodes.contains(&node) && self.first_id.is_some_and(|first| block.0 >= first)
    }

    /// The administrator accepts the metadata as it is.
    pub fn vouch(&mut self) {
        self.first_id = None;
    }
}

impl BlockManager {
    /// Call it once the metadata is loaded.
    pub fn note_absent_nodes(&mut self) {
        let expected = self.nodes.iter().filter(|(_, node)| node.service != ServiceState::Decommissioned);
        let nodes = expected.map(|(index, _)| index).collect();
        self.absent = Absent { nodes, first_id: Some(self.counters.next_id), has_leapt: false };
    }

    pub(super) fn new_block_id(&mut self) -> BlockId {
        if !self.absent.nodes.is_empty() && !std::mem::replace(&mut self.absent.has_leapt, true) {
            self.counters.next_id += self.random.random_range(LEAP);
        }
        self.counters.next_id += 1;
        BlockId(self.counters.next_id - 1)
    }
}
