//! Open blocks: choosing the nodes of a pipeline, following it as it changes, and completing the block.
//!
//! Unlike the holders of a complete block, a pipeline is stored. No report could tell a restarted NameNode whether a
//! block that no live node has was never begun, or has its only flushed bytes on a dead one.

use std::collections::BTreeMap;

use minidfs_protocol::{
    Result, bail,
    ids::{BlockId, GenerationStamp, InodeId, NodeId},
    messages::namenode::{Block, PlacementHints, ReplicaState},
};
use rand::seq::SliceRandom;

use super::{BlockInfo, BlockManager, NodeIndex};
use crate::placement::choose_targets;

/// A node needs room for a whole block. Huge block sizes mean "one block for the file", so we ask for no more than this.
const MOST_ROOM_NEEDED: u64 = 128 << 20;

pub struct Pipeline {
    pub nodes: Vec<NodeIndex>,
    /// The newest that each node has said of its replica.
    pub reported: BTreeMap<NodeIndex, (Block, ReplicaState)>,
    /// The nodes are not known for sure, and are learnt from reports: the block comes from the folder of a release
    /// that stored no pipelines, or from an outdated one.
    pub forgotten: bool,
}

impl Pipeline {
    fn new(nodes: Vec<NodeIndex>) -> Self {
        Self { nodes, reported: BTreeMap::new(), forgotten: false }
    }

    pub fn forgotten() -> Self {
        Self { forgotten: true, ..Self::new(Vec::new()) }
    }

    /// All the nodes that may have some version of the block.
    pub fn everyone(&self) -> impl Iterator<Item = NodeIndex> {
        self.nodes.iter().chain(self.reported.keys()).copied()
    }

    pub fn record(&mut self, node: NodeIndex, replica: Block, state: ReplicaState, stamp: GenerationStamp) {
        let age = |(replica, state): (Block, _)| (replica.stamp, replica.length, state == ReplicaState::Finalized);
        let known = self.reported.entry(node).or_insert((replica, state));
        if age((replica, state)) > age(*known) {
            *known = (replica, state);
        }
        if self.forgotten && replica.stamp >= stamp && !self.nodes.contains(&node) {
            self.nodes.push(node);
        }
    }

    pub fn has_finalized(&self, node: NodeIndex, block: Block) -> bool {
        self.reported.get(&node) == Some(&(block, ReplicaState::Finalized))
    }
}

impl BlockManager {
    /// Chooses up to `count` nodes to join `existing`, among those with room that are `allowed`.
    pub(super) fn place(
        &mut self,
        existing: &[NodeIndex],
        near: Option<&NodeId>,
        count: usize,
        bytes: u64,
        allowed: &[NodeIndex],
    ) -> Vec<NodeIndex> {
        let usable = |&&node: &&NodeIndex| {
            let node = &self.nodes[node];
            node.takes_replicas() && node.storage.remaining_bytes >= bytes.min(MOST_ROOM_NEEDED)
        };
        let candidates: Vec<_> = allowed.iter().filter(usable).copied().collect();
        let (sites, existing) = (self.nodes.sites(&candidates), self.nodes.sites(existing));
        choose_targets(&sites, &existing, near, count, &mut self.random).into_iter().map(|n| candidates[n]).collect()
    }

    /// Chooses up to `count` nodes for a writer, to follow the `existing` ones.
    pub fn choose_for_writer(
        &mut self,
        existing: &[NodeIndex],
        hints: &PlacementHints,
        count: usize,
        block_size: u64,
    ) -> Vec<NodeIndex> {
        let everyone: Vec<_> = self.nodes.iter().map(|(index, _)| index).collect();
        let answering = everyone.iter().copied().filter(|node| !self.is_quiet(*node)).collect();
        let mut chosen = existing.to_vec();
        for mut allowed in [self.nodes.find_all(&hints.favoured), answering, everyone] {
            allowed.retain(|&node| !hints.excluded.contains(&self.nodes[node].info.id));
            let wanted = existing.len() + count - chosen.len();
            let more = self.place(&chosen, hints.near.as_ref(), wanted, block_size, &allowed);
            chosen.extend(more);
        }
        chosen.split_off(existing.len())
    }

    pub fn allocate(&mut self, file: InodeId, position: usize, replication: u16, nodes: Vec<NodeIndex>) -> BlockId {
        let id = self.new_block_id();
        let (stamp, holders) = (self.new_stamp(), self.no_holders());
        let info = BlockInfo { file, position: position as u32, stamp, length: 0, replication, open: true, holders };
        self.map.insert(id.0, info);
        self.pipelines.insert(id, Pipeline::new(nodes));
        id
    }

    /// Opens a complete block again. Those who hold it become its pipeline.
    pub fn reopen(&mut self, id: BlockId) {
        let (block, holders) = (self.block(id), self.info(id).holders.to_vec());
        let reported = holders.iter().map(|&node| (node, (block, ReplicaState::Finalized))).collect();
        self.end_copy(id);
        self.edit(id, |info| info.open = true);
        self.edit_holders(id, Vec::clear);
        self.pipelines.insert(id, Pipeline { nodes: holders, reported, forgotten: false });
    }

    /// The nodes of an open block, whether they are alive or not.
    pub fn pipeline(&self, id: BlockId) -> &[NodeIndex] {
        &self.pipelines[&id].nodes
    }

    pub fn load_pipeline(&mut self, id: BlockId, nodes: &[NodeId]) {
        self.pipelines.insert(id, Pipeline::new(self.nodes.find_all(nodes)));
    }

    /// For metadata that has proved outdated. Its open blocks may have been closed since, and moved anywhere.
    pub fn forget_pipelines(&mut self) {
        for (id, pipeline) in self.pipelines.iter_mut().filter(|(_, pipeline)| !pipeline.forgotten) {
            pipeline.forgotten = true;
            self.map.mark_changed(id.0);
        }
    }

    pub fn widen_forgotten_pipeline(&mut self, id: BlockId, nodes: Vec<NodeIndex>) {
        self.pipelines.get_mut(&id).expect("an open block has a pipeline").nodes.extend(nodes);
    }

    /// For a node that has come back with an empty folder. Its having no replica says nothing of what the others have.
    pub fn leave_pipelines(&mut self, node: NodeIndex) {
        for (id, pipeline) in &mut self.pipelines {
            if pipeline.nodes.contains(&node) && pipeline.nodes.len() > 1 {
                pipeline.nodes.retain(|&member| member != node);
                self.map.mark_changed(id.0);
            }
        }
    }

    pub fn update_pipeline(&mut self, new: Block, nodes: Vec<NodeIndex>) {
        let old = self.block(new.id);
        let pipeline = self.pipelines.get_mut(&new.id).expect("an open block has a pipeline");
        // The nodes that are left behind have a partial replica, to be removed once the block is complete.
        for node in std::mem::replace(&mut pipeline.nodes, nodes) {
            pipeline.reported.entry(node).or_insert((old, ReplicaState::BeingWritten));
        }
        pipeline.forgotten = false;
        self.edit(new.id, |info| info.stamp = new.stamp);
    }

    /// Completes an open block with the stamp and length that its writer names.
    pub fn complete(&mut self, block: Block) -> Result<()> {
        let pipeline = &self.pipelines[&block.id];
        if !pipeline.everyone().any(|node| pipeline.has_finalized(node, block)) {
            bail!(Unavailable, "no DataNode has reported {} with {} bytes; are they alive?", block.id, block.length);
        }
        let pipeline = self.pipelines.remove(&block.id).expect("it was just read");
        self.edit(block.id, |info| (info.stamp, info.length, info.open) = (block.stamp, block.length, false));
        for (node, (replica, state)) in pipeline.reported {
            // A member whose last report is still on its way is not stale.
            let member = !pipeline.forgotten && pipeline.nodes.contains(&node);
            let late = member && replica.stamp <= block.stamp && (replica, state) != (block, ReplicaState::Finalized);
            if self.nodes[node].is_connected() && !late {
                self.replica_reported(node, replica, state);
            }
        }
        Ok(())
    }

    pub fn open_blocks(&self) -> impl Iterator<Item = BlockId> {
        self.pipelines.keys().copied()
    }

    /// Whether the block is open, and we do not know its pipeline. Any node may then have it unbeknown to us, since
    /// a writer can begin a block after the nodes have listed their replicas.
    pub fn is_forgotten(&self, id: BlockId) -> bool {
        self.pipelines.get(&id).is_some_and(|pipeline| pipeline.forgotten)
    }

    /// The live nodes that have the block or are writing it.
    pub fn locations(&self, id: BlockId) -> Vec<NodeIndex> {
        match self.pipelines.get(&id) {
            Some(pipeline) => pipeline.nodes.iter().copied().filter(|&node| self.nodes[node].is_connected()).collect(),
            None => self.info(id).holders.to_vec(),
        }
    }

    /// The reader's own node first, then its rack. Equals are shuffled, which spreads the load.
    pub fn sort_for_reader(&mut self, nodes: &mut [NodeIndex], near: Option<&NodeId>) {
        let reader = near.and_then(|near| self.nodes.find(near));
        let rack = reader.map(|reader| &self.nodes[reader].info.rack);
        nodes.shuffle(&mut self.random);
        nodes.sort_by_key(|&index| {
            let node = &self.nodes[index];
            (self.is_quiet(index), !node.in_service(), Some(index) != reader, Some(&node.info.rack) != rack)
        });
    }

    /// A node that is close to being declared dead is a last resort: if it froze, a transfer waits a minute for it.
    /// HDFS calls such a node stale.
    fn is_quiet(&self, node: NodeIndex) -> bool {
        self.uptime.saturating_sub(self.nodes[node].last_heard) > self.config.dead_after * 2 / 3
    }
}
