//! Guarding against metadata that is out of date without anybody having said so yet.
//!
//! Suppose that the NameNode starts on an old copy of its folder while the DataNodes that know better are away. It
//! then hands out block ids that they already hold, for other bytes. When they return, their replicas would be deleted
//! as orphans or, worse, be taken for the new blocks. Two rules prevent that. While any node is yet to report, new ids
//! leap far ahead. And the ids that were leapt over are stored, so that a replica with one gives the old copy away.

use std::{collections::BTreeSet, ops::Range};

use minidfs_protocol::{ids::BlockId, messages::namenode::ServiceState};
use rand::RngExt;

use super::{BlockManager, NodeIndex};

/// Random, so that two copies of one folder do not leap to the same place.
const LEAP: Range<u64> = 1 << 30..1 << 33;
/// They share one record, which must stay small.
const LEAPS_REMEMBERED: usize = 200;

#[derive(Default)]
pub struct Absent {
    /// The stored nodes that have not reported since the start.
    nodes: BTreeSet<NodeIndex>,
    has_leapt: bool,
    /// Ids that this metadata never handed out.
    pub leaps: Vec<Range<u64>>,
    pub leaps_changed: bool,
}

impl Absent {
    pub(super) fn reported(&mut self, node: NodeIndex) {
        self.nodes.remove(&node);
    }

    pub(super) fn is_from_another_past(&self, block: BlockId) -> bool {
        self.leaps.iter().any(|leap| leap.contains(&block.0))
    }

    /// The administrator accepts the metadata as it is.
    pub fn vouch(&mut self) {
        self.leaps.clear();
        self.leaps_changed = true;
    }
}

impl BlockManager {
    /// Call it once the metadata is loaded.
    pub fn note_absent_nodes(&mut self) {
        let expected = self.nodes.iter().filter(|(_, node)| node.service != ServiceState::Decommissioned);
        self.absent.nodes = expected.map(|(index, _)| index).collect();
    }

    pub(super) fn new_block_id(&mut self) -> BlockId {
        if !self.absent.nodes.is_empty() && !std::mem::replace(&mut self.absent.has_leapt, true) {
            let (from, leaps) = (self.counters.next_id, &mut self.absent.leaps);
            self.counters.next_id += self.random.random_range(LEAP);
            leaps.push(from..self.counters.next_id);
            leaps.drain(..leaps.len().saturating_sub(LEAPS_REMEMBERED));
            self.absent.leaps_changed = true;
        }
        self.counters.next_id += 1;
        BlockId(self.counters.next_id - 1)
    }
}
