//! Learning from the DataNodes: who is there, and what each holds.
//!
//! A reported replica is one of four things. *Good*: it is finalized, with the block's stamp and length. *Part of an
//! open block*: judged when the block is completed. *Stale*: it missed a write while its node was away, which shows
//! in its stamp or, since some writers append without a new stamp, in its length. *Orphaned*: its file is gone.

use std::sync::Arc;

use minidfs_protocol::{
    ids::{BlockId, NodeId},
    messages::namenode::{
        Block, BlockReport, DataNodeCommand, DataNodeInfo, Heartbeat, ReplicaState, ServiceState, StorageReport,
    },
};
use rand::RngExt;

use super::{BadReplica, BlockManager, Liveness, Node, NodeIndex};

impl BlockManager {
    /// Returns the number of the new session.
    pub fn register(&mut self, info: &DataNodeInfo, storage: StorageReport) -> u64 {
        let info = Arc::new(info.clone());
        let index = match self.nodes.find(&info.id) {
            Some(index) => index,
            None => self.nodes.add(Node::new(info.clone(), Liveness::Dead, ServiceState::InService)),
        };
        tracing::info!("DataNode {} registered from {}, in rack {}", info.id, info.address, info.rack);
        self.nodes.changed |= self.nodes[index].liveness == Liveness::Dead || self.nodes[index].info != info;
        self.nodes[index].liveness = Liveness::Reporting;
        self.forget_replicas(index);
        let node = &mut self.nodes[index];
        (node.info, node.storage, node.last_heard, node.last_report) = (info, storage, self.uptime, 0);
        // It stays within the whole numbers that every reader of JSON can hold.
        node.session = self.random.random_range(1..1 << 53);
        node.session
    }

    pub fn declare_dead(&mut self, node: NodeIndex) {
        if self.nodes[node].liveness != Liveness::Dead {
            tracing::warn!("DataNode {} is dead", self.nodes[node].info.id);
            self.nodes[node].liveness = Liveness::Dead;
            self.nodes.changed = true;
            self.forget_replicas(node);
            self.advance_recoveries();
        }
    }

    fn forget_replicas(&mut self, node: NodeIndex) {
        self.survey_is_due = true;
        if self.nodes[node].replica_count > 0 {
            self.remove_holder_everywhere(node);
        }
        self.bad.retain(|_, replicas| {
            replicas.remove(&node);
            !replicas.is_empty()
        });
        for pipeline in self.pipelines.values_mut() {
            pipeline.reported.remove(&node);
        }
        self.end_copies_of(node);
        self.nodes[node].drop_commands();
        self.nodes.have_commands = true;
    }

    fn in_session(&self, id: &NodeId, session: u64) -> Option<NodeIndex> {
        self.nodes.find(id).filter(|&node| self.nodes[node].is_connected() && self.nodes[node].session == session)
    }

    pub fn heartbeat(&mut self, heartbeat: &Heartbeat) {
        let Some(index) = self.in_session(&heartbeat.node, heartbeat.session) else { return };
        let node = &mut self.nodes[index];
        node.storage = heartbeat.storage;
        // Repairs wait for a node that is reporting, so one that never finishes must time out.
        if node.liveness == Liveness::Alive {
            node.last_heard = self.uptime;
        }
    }

    pub fn take_commands(&mut self, node: &NodeId, session: u64) -> Vec<DataNodeCommand> {
        let Some(node) = self.in_session(node, session) else { return vec![DataNodeCommand::Register] };
        let may_delete = !self.paused && !self.nodes.are_settling();
        self.nodes[node].take_commands(may_delete, self.uptime)
    }

    /// Returns whether the session is the current one.
    pub fn report(&mut self, report: &BlockReport) -> bool {
        let Some(node) = self.in_session(&report.node, report.session) else { return false };
        if report.number < self.nodes[node].last_report {
            return true;
        }
        (self.nodes[node].last_heard, self.nodes[node].last_report) = (self.uptime, report.number);
        for &id in &report.deleted {
            self.replica_deleted(node, id);
        }
        for &(replica, state) in &report.replicas {
            self.replica_reported(node, replica, state);
        }
        for &id in &report.failed_copies {
            self.copy_failed(id, node);
        }
        if report.completes_full_report && self.nodes[node].liveness == Liveness::Reporting {
            self.nodes[node].liveness = Liveness::Alive;
            self.absent.reported(node);
            self.survey_is_due = true;
            self.nodes.have_commands = true;
        }
        self.advance_recoveries();
        true
    }

    fn replica_deleted(&mut self, node: NodeIndex, id: BlockId) {
        self.nodes[node].end_deletion(id);
        if self.get(id).is_some() {
            self.forget_bad(id, node);
            if let Some(pipeline) = self.pipelines.get_mut(&id) {
                pipeline.reported.remove(&node);
            }
            self.remove_holder(id, node);
        }
    }

    pub(super) fn replica_reported(&mut self, node: NodeIndex, replica: Block, state: ReplicaState) {
        let id = replica.id;
        // A writer states its own stamp. No NameNode handed out one this large, and following it would overflow ours.
        let is_absurd = replica.stamp.0 >= 1 << 62;
        if is_absurd || self.nodes[node].will_delete(id, replica.stamp) {
            return;
        }
        self.nodes[node].end_deletion(id);
        self.counters.next_stamp = self.counters.next_stamp.max(replica.stamp.0.saturating_add(1));
        let Some(info) = self.map.get(id.0) else {
            self.saw_future_block |= id.0 >= self.counters.next_id || self.absent.is_from_another_past(id);
            self.counters.next_id = self.counters.next_id.max(id.0.saturating_add(1));
            return self.nodes.order_deletion(node, id, replica.stamp);
        };
        if let Some(pipeline) = self.pipelines.get_mut(&id) {
            return pipeline.record(node, replica, state, info.stamp);
        }
        let is_newer = (replica.stamp, replica.length) > (info.stamp, info.length);
        if self.outdated && is_newer && state == ReplicaState::Finalized {
            return self.adopt(node, replica);
        }
        // From a node that is known to have the block, anything else is a report that was overtaken on the way.
        let bad = self.bad.get(&id).and_then(|bad| bad.get(&node));
        let known_corrupt = bad.is_some_and(|bad| bad.corrupt && bad.stamp >= replica.stamp);
        if info.holders.contains(&node) || known_corrupt {
            return;
        }
        if state == ReplicaState::Finalized && (replica.stamp, replica.length) == (info.stamp, info.length) {
            self.forget_bad(id, node);
            self.edit_holders(id, |holders| holders.push(node));
            self.copy_arrived(id, node);
        } else if state == ReplicaState::Finalized || !self.is_receiving(node, id) {
            self.bad.entry(id).or_default().insert(node, BadReplica { stamp: replica.stamp, corrupt: false });
            self.review(id);
        }
    }

    /// The block was appended to or truncated after this metadata was saved, and its old version exists no more.
    fn adopt(&mut self, node: NodeIndex, replica: Block) {
        let old = self.block(replica.id);
        for &holder in self.info(old.id).holders.clone().iter().filter(|&&holder| holder != node) {
            self.bad.entry(old.id).or_default().insert(holder, BadReplica { stamp: old.stamp, corrupt: false });
        }
        self.forget_bad(old.id, node);
        self.edit(old.id, |info| (info.stamp, info.length) = (replica.stamp, replica.length));
        self.edit_holders(old.id, |holders| *holders = vec![node]);
        self.adopted.push((old.id, old.length));
    }

    /// Only a complaint about the present version of a complete block counts: a reader who raced an append may have
    /// paired new bytes with an old checksum.
    pub fn mark_corrupt(&mut self, block: Block, node: &NodeId) {
        let (Some(node), Some(info)) = (self.nodes.find(node), self.get(block.id)) else { return };
        if info.stamp == block.stamp && info.holders.contains(&node) {
            tracing::warn!("the replica of {} on {} is corrupt", block.id, self.nodes[node].info.id);
            self.bad.entry(block.id).or_default().insert(node, BadReplica { stamp: block.stamp, corrupt: true });
            self.end_copy(block.id);
            self.remove_holder(block.id, node);
        }
    }

    pub(super) fn forget_bad(&mut self, id: BlockId, node: NodeIndex) {
        if let Some(replicas) = self.bad.get_mut(&id)
            && replicas.remove(&node).is_some()
            && replicas.is_empty()
        {
            self.bad.remove(&id);
        }
    }
}
