//! The DataNodes: whether each is alive, and the commands that wait for its next heartbeat.

use std::{
    collections::BTreeMap,
    ops::{Index, IndexMut},
    sync::Arc,
    time::Duration,
};

use minidfs_protocol::{
    ids::{BlockId, GenerationStamp, NodeId},
    messages::namenode::{DataNodeCommand, DataNodeInfo, ServiceState, StorageReport},
};

use crate::placement::Site;

/// Keeps a heartbeat's reply, and the DataNode's burst of disk work, small.
const DELETIONS_PER_COMMAND: usize = 5000;
/// A deletion that is not confirmed in this time is ordered again, since the reply that carried it may be lost.
const DELETION_TIMEOUT: Duration = Duration::from_secs(30);

/// A node's place in [`Nodes`], which is shorter than its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeIndex(u32);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    /// Was alive when the NameNode stopped, and has not yet been heard of.
    Awaited,
    /// Has registered, and is listing its replicas.
    Reporting,
    Alive,
    Dead,
}

pub struct Node {
    pub info: Arc<DataNodeInfo>,
    pub liveness: Liveness,
    pub service: ServiceState,
    pub session: u64,
    /// The number of the session's latest report.
    pub last_report: u64,
    pub last_heard: Duration,
    pub storage: StorageReport,
    pub replica_count: u64,
    pub replica_bytes: u64,
    pub copies_being_sent: usize,
    commands: Vec<DataNodeCommand>,
    deletions_to_send: BTreeMap<BlockId, GenerationStamp>,
    deletions_sent: BTreeMap<BlockId, (GenerationStamp, Duration)>,
}

impl Node {
    pub fn new(info: Arc<DataNodeInfo>, liveness: Liveness, service: ServiceState) -> Self {
        Self {
            info,
            liveness,
            service,
            session: 0,
            last_report: 0,
            last_heard: Duration::ZERO,
            storage: StorageReport::default(),
            replica_count: 0,
            replica_bytes: 0,
            copies_being_sent: 0,
            commands: Vec::new(),
            deletions_to_send: BTreeMap::new(),
            deletions_sent: BTreeMap::new(),
        }
    }

    pub fn site(&self) -> Site<'_> {
        Site { node: &self.info.id, rack: &self.info.rack }
    }

    pub fn is_connected(&self) -> bool {
        matches!(self.liveness, Liveness::Reporting | Liveness::Alive)
    }

    pub fn in_service(&self) -> bool {
        self.service == ServiceState::InService
    }

    pub fn takes_replicas(&self) -> bool {
        self.liveness == Liveness::Alive && self.in_service()
    }

    pub fn is_deleting(&self, block: BlockId) -> bool {
        self.deletions_to_send.contains_key(&block) || self.deletions_sent.contains_key(&block)
    }

    pub fn pending_deletions(&self) -> usize {
        self.deletions_to_send.len() + self.deletions_sent.len()
    }

    pub(super) fn end_deletion(&mut self, block: BlockId) {
        self.deletions_sent.remove(&block);
        self.deletions_to_send.remove(&block);
    }

    /// Whether the replica is doomed. One that is newer than the order will be kept.
    pub(super) fn will_delete(&self, block: BlockId, stamp: GenerationStamp) -> bool {
        let ordered = self.deletions_to_send.get(&block).or(self.deletions_sent.get(&block).map(|(stamp, _)| stamp));
        ordered.is_some_and(|&ordered| stamp <= ordered)
    }

    pub(super) fn drop_commands(&mut self) {
        self.commands.clear();
        self.deletions_to_send.clear();
        self.deletions_sent.clear();
    }

    pub(super) fn take_commands(&mut self, may_delete: bool, uptime: Duration) -> Vec<DataNodeCommand> {
        let mut commands = std::mem::take(&mut self.commands);
        if may_delete && !self.deletions_to_send.is_empty() {
            let batch: Vec<_> =
                std::iter::from_fn(|| self.deletions_to_send.pop_first()).take(DELETIONS_PER_COMMAND).collect();
            self.deletions_sent.extend(batch.iter().map(|&(block, stamp)| (block, (stamp, uptime))));
            commands.push(DataNodeCommand::Delete(batch));
        }
        commands
    }
}

#[derive(Default)]
pub struct Nodes {
    list: Vec<Node>,
    by_name: BTreeMap<NodeId, NodeIndex>,
    /// Something that is stored has changed: a node's addresses, its service, or whether it is dead.
    pub changed: bool,
    /// Some node's heartbeat has a reason to be answered.
    pub have_commands: bool,
}

impl Nodes {
    pub fn add(&mut self, node: Node) -> NodeIndex {
        let index = NodeIndex(self.list.len() as u32);
        self.by_name.insert(node.info.id.clone(), index);
        self.list.push(node);
        index
    }

    pub fn find(&self, id: &NodeId) -> Option<NodeIndex> {
        self.by_name.get(id).copied()
    }

    pub fn find_all(&self, ids: &[NodeId]) -> Vec<NodeIndex> {
        let mut found = Vec::new();
        for node in ids.iter().filter_map(|id| self.find(id)) {
            if !found.contains(&node) {
                found.push(node);
            }
        }
        found
    }

    /// In name order.
    pub fn iter(&self) -> impl Iterator<Item = (NodeIndex, &Node)> + Clone {
        self.by_name.values().map(|&index| (index, &self[index]))
    }

    pub fn connected(&self) -> Vec<NodeIndex> {
        self.iter().filter(|(_, node)| node.is_connected()).map(|(index, _)| index).collect()
    }

    /// Leaves out the decommissioned, which hold nothing that is needed and may never return.
    pub fn dead_count(&self) -> usize {
        let dead = self.list.iter().filter(|node| node.liveness == Liveness::Dead);
        dead.filter(|node| node.service != ServiceState::Decommissioned).count()
    }

    pub fn infos(&self, nodes: &[NodeIndex]) -> Vec<Arc<DataNodeInfo>> {
        nodes.iter().map(|&node| self[node].info.clone()).collect()
    }

    pub(super) fn sites(&self, nodes: &[NodeIndex]) -> Vec<Site<'_>> {
        nodes.iter().map(|&node| self[node].site()).collect()
    }

    /// Whether reports are still expected, so that a block which seems lost may yet turn up.
    pub fn are_settling(&self) -> bool {
        self.list.iter().any(|node| matches!(node.liveness, Liveness::Awaited | Liveness::Reporting))
    }

    pub(super) fn silent_for(&self, limit: Duration, uptime: Duration) -> Vec<NodeIndex> {
        let silent = |node: &Node| node.liveness != Liveness::Dead && uptime.saturating_sub(node.last_heard) > limit;
        self.iter().filter(|(_, node)| silent(node)).map(|(index, _)| index).collect()
    }

    /// Does not hold a silence against the nodes when it was the NameNode that was not listening.
    pub fn excuse(&mut self, pause: Duration, uptime: Duration) {
        for node in self.list.iter_mut().filter(|node| node.liveness != Liveness::Dead) {
            node.last_heard = uptime.min(node.last_heard + pause);
        }
    }

    pub(super) fn order(&mut self, node: NodeIndex, command: DataNodeCommand) {
        self[node].commands.push(command);
        self.have_commands = true;
    }

    /// A node that is away needs no order: the replica will be found unwanted in its next report.
    pub(super) fn order_deletion(&mut self, node: NodeIndex, block: BlockId, stamp: GenerationStamp) {
        if self[node].is_connected() {
            self[node].deletions_to_send.insert(block, stamp);
            self.have_commands = true;
        }
    }

    pub(super) fn repeat_lost_deletions(&mut self, uptime: Duration) {
        for node in &mut self.list {
            let lost = node.deletions_sent.extract_if(.., |_, (_, sent)| uptime > *sent + DELETION_TIMEOUT);
            node.deletions_to_send.extend(lost.map(|(block, (stamp, _))| (block, stamp)));
            self.have_commands |= !node.deletions_to_send.is_empty();
        }
    }
}

impl Index<NodeIndex> for Nodes {
    type Output = Node;

    fn index(&self, index: NodeIndex) -> &Node {
        &self.list[index.0 as usize]
    }
}

impl IndexMut<NodeIndex> for Nodes {
    fn index_mut(&mut self, index: NodeIndex) -> &mut Node {
        &mut self.list[index.0 as usize]
    }
}
