//! Keeping each block at its number of replicas.
//!
//! Whenever something about a block changes, it is *reviewed*, and joins a queue if it has too few replicas, too
//! many, bad ones, or all in one rack. The queue is ordered by the good replicas left: a block with one is a single
//! failure from being lost, so it is copied before any that has two. Each node sends only a few copies at a time.
//! A block that cannot be helped leaves the queue, and is found again by a *survey* of all blocks when a node comes
//! or goes.
//!
//! Nothing is deleted while a block has no good replica, since a damaged copy is better than none.

use std::time::Duration;

use minidfs_protocol::{
    ids::BlockId,
    messages::namenode::{DataNodeCommand, ServiceState},
};

use super::{BlockInfo, BlockManager, Liveness, Node, NodeIndex};
use crate::placement::replicas_in_rack;

/// How many blocks one round of planning looks at, so that clients never wait long for it.
const BLOCKS_PER_ROUND: usize = 1000;
/// A survey at this interval finds the blocks that were waiting for disk space.
const SURVEY_INTERVAL: Duration = Duration::from_secs(30);

/// A copy that has been ordered.
pub struct Copy {
    source: NodeIndex,
    /// Those that have not yet reported it.
    targets: Vec<NodeIndex>,
    deadline: Duration,
    /// It is a move: once it has arrived, the source's replica is removed.
    pub is_move: bool,
}

impl BlockManager {
    /// The holders that count: a node that is being decommissioned will not be there for long.
    pub fn holders_in_service(&self, info: &BlockInfo) -> Vec<NodeIndex> {
        info.holders.iter().copied().filter(|&node| self.nodes[node].in_service()).collect()
    }

    /// Whether losing one rack would lose the block, though the cluster has another.
    pub fn is_misplaced(&self, info: &BlockInfo) -> bool {
        let nodes = info.holders.iter().map(|&node| &self.nodes[node]);
        let mut racks = nodes.filter(|node| node.in_service()).map(|node| &node.info.rack);
        let Some(rack) = racks.next().filter(|_| info.replication > 1) else { return false };
        racks.all(|other| other == rack) && self.nodes.iter().any(|(_, n)| n.takes_replicas() && n.info.rack != *rack)
    }

    /// The block's place in the queue, if it belongs there.
    fn urgency(&self, id: BlockId, info: &BlockInfo) -> Option<usize> {
        if info.open || info.holders.is_empty() {
            return None;
        }
        let good = info.holders.iter().filter(|&&node| self.nodes[node].in_service()).count();
        let wanted = usize::from(info.replication);
        let can_grow = || self.nodes.iter().filter(|(_, node)| node.takes_replicas()).count() > good;
        let needy = good > wanted || (good < wanted && can_grow()) || self.bad.contains_key(&id);
        (needy || self.is_misplaced(info)).then_some(good)
    }

    pub(super) fn review(&mut self, id: BlockId) {
        if !self.survey_is_due
            && let Some(urgency) = self.get(id).and_then(|info| self.urgency(id, info))
        {
            self.needy.insert((urgency, id));
            self.plan_is_due = true;
        }
    }

    fn survey(&mut self) {
        let urgent = |(id, info)| Some((self.urgency(BlockId(id), info)?, BlockId(id)));
        self.needy = self.map.iter().filter_map(urgent).collect();
        (self.survey_is_due, self.plan_is_due, self.last_survey) = (false, true, self.uptime);
        self.lacks_targets = false;
    }

    pub fn has_work(&self) -> bool {
        (self.plan_is_due || self.survey_is_due) && !self.paused && !self.nodes.are_settling()
    }

    /// Orders copies and deletions for the most urgent blocks.
    pub fn plan(&mut self) {
        if !self.has_work() {
            return;
        }
        if self.survey_is_due {
            self.survey();
        }
        let round: Vec<_> = self.needy.iter().take(BLOCKS_PER_ROUND).copied().collect();
        let mut progress = false;
        for entry in round {
            if self.nodes.iter().all(|(_, node)| !node.is_connected() || self.is_busy(node.copies_being_sent)) {
                break;
            }
            self.needy.remove(&entry);
            if self.repair(entry.1) {
                progress = true;
            } else {
                self.needy.insert(entry);
            }
        }
        self.plan_is_due = progress && !self.needy.is_empty();
    }

    fn is_busy(&self, copies_being_sent: usize) -> bool {
        copies_being_sent >= self.config.copies_per_node
    }

    /// Returns `false` if the block must wait for one of its holders to finish other copies.
    fn repair(&mut self, id: BlockId) -> bool {
        let Some(info) = self.get(id).filter(|info| self.urgency(id, info).is_some()) else { return true };
        if self.copies.contains_key(&id) {
            return true;
        }
        let (good, wanted, length) = (self.holders_in_service(info), usize::from(info.replication), info.length);
        let misplaced = self.is_misplaced(info);
        let lacking = wanted.saturating_sub(good.len()).max(misplaced.into());
        let mut targets = Vec::new();
        if lacking > 0 {
            let source = info.holders.iter().copied().min_by_key(|&node| self.nodes[node].copies_being_sent);
            let source = source.expect("a needy block has a holder");
            if self.is_busy(self.nodes[source].copies_being_sent) {
                return false;
            }
            let mut allowed: Vec<_> = self.nodes.iter().map(|(n, _)| n).filter(|&n| self.may_receive(n, id)).collect();
            if good.len() >= wanted {
                allowed.retain(|&node| self.nodes[node].info.rack != self.nodes[good[0]].info.rack);
            }
            targets = self.place(&good, None, lacking, length, &allowed);
            self.lacks_targets |= targets.len() < lacking;
            if !targets.is_empty() {
                self.order_copy(id, source, targets.clone(), false);
            }
        }
        // A corrupt replica stays until its replacement is made, unless it is in the replacement's way.
        for (node, bad) in self.bad.get(&id).cloned().unwrap_or_default() {
            if !bad.corrupt || targets.is_empty() {
                self.forget_bad(id, node);
                self.nodes.order_deletion(node, id, bad.stamp);
            }
        }
        if targets.is_empty() {
            self.remove_surplus(id, good, wanted);
        }
        true
    }

    pub(super) fn may_receive(&self, node: NodeIndex, id: BlockId) -> bool {
        let has_bad_replica = self.bad.get(&id).is_some_and(|bad| bad.contains_key(&node));
        !has_bad_replica && !self.info(id).holders.contains(&node) && !self.nodes[node].is_deleting(id)
    }

    /// Takes replicas from the rack that has most, so that no rack is given up, and there from the fullest node.
    fn remove_surplus(&mut self, id: BlockId, mut good: Vec<NodeIndex>, wanted: usize) {
        while good.len() > wanted {
            let sites = self.nodes.sites(&good);
            let crowding = |&n: &usize| (replicas_in_rack(&sites, sites[n].rack), self.nodes[good[n]].replica_bytes);
            let surplus = (0..good.len()).max_by_key(crowding).expect("there are more than wanted");
            self.remove_replica(id, good.swap_remove(surplus));
        }
    }

    fn remove_replica(&mut self, id: BlockId, node: NodeIndex) {
        self.nodes.order_deletion(node, id, self.info(id).stamp);
        self.remove_holder(id, node);
    }

    pub(super) fn order_copy(&mut self, id: BlockId, source: NodeIndex, targets: Vec<NodeIndex>, is_move: bool) {
        assert!(targets.iter().all(|&target| self.may_receive(target, id)), "a copy's target lacks the block");
        self.nodes.order(source, DataNodeCommand::Copy { block: self.block(id), targets: self.nodes.infos(&targets) });
        self.nodes[source].copies_being_sent += 1;
        self.copies.insert(id, Copy { source, targets, deadline: self.uptime + self.config.copy_timeout, is_move });
    }

    pub fn copies_in_flight(&self) -> usize {
        self.copies.len()
    }

    pub(super) fn is_receiving(&self, node: NodeIndex, id: BlockId) -> bool {
        self.copies.get(&id).is_some_and(|copy| copy.targets.contains(&node))
    }

    pub(super) fn copy_arrived(&mut self, id: BlockId, node: NodeIndex) {
        let Some(copy) = self.copies.get_mut(&id) else { return };
        copy.targets.retain(|&target| target != node);
        if copy.targets.is_empty() {
            let (source, is_move) = (copy.source, copy.is_move);
            self.end_copy(id);
            if is_move && self.holders_in_service(self.info(id)).len() > self.info(id).replication.into() {
                self.remove_replica(id, source);
            }
        }
    }

    /// It is tried again at the next tick, and not at once, lest a lasting fault keep two nodes spinning.
    pub(super) fn copy_failed(&mut self, id: BlockId, source: NodeIndex) {
        if let Some(copy) = self.copies.get_mut(&id).filter(|copy| copy.source == source) {
            copy.deadline = Duration::ZERO;
        }
    }

    pub(super) fn end_copy(&mut self, id: BlockId) {
        if let Some(copy) = self.copies.remove(&id) {
            self.nodes[copy.source].copies_being_sent -= 1;
            self.plan_is_due = true;
            self.review(id);
        }
    }

    fn end_copies_where(&mut self, over: impl Fn(&Copy) -> bool) {
        for id in self.copies.iter().filter(|(_, copy)| over(copy)).map(|(&id, _)| id).collect::<Vec<_>>() {
            self.end_copy(id);
        }
    }

    pub(super) fn end_copies_of(&mut self, node: NodeIndex) {
        self.end_copies_where(|copy| copy.source == node || copy.targets.contains(&node));
    }

    pub(super) fn expire_copies(&mut self) {
        let uptime = self.uptime;
        self.end_copies_where(|copy| copy.deadline <= uptime);
        self.survey_is_due |= self.lacks_targets && uptime > self.last_survey + SURVEY_INTERVAL;
    }

    pub fn set_leaving(&mut self, node: NodeIndex, leave: bool) {
        let node = &mut self.nodes[node];
        if leave == node.in_service() {
            node.service = if leave { ServiceState::Decommissioning } else { ServiceState::InService };
            (self.nodes.changed, self.survey_is_due) = (true, true);
        }
    }

    /// A node may go once each of its blocks has as many replicas elsewhere as the remaining nodes allow.
    /// What a dead one holds is not known, so it may go only when no block at all is missing or in doubt.
    pub(super) fn finish_decommissioning(&mut self) {
        let leaving = self.nodes.iter().filter(|(_, node)| node.service == ServiceState::Decommissioning);
        let may_go = |node: &Node| match node.liveness {
            Liveness::Dead => self.missing == 0 && self.pipelines.values().all(|pipeline| !pipeline.forgotten),
            liveness => liveness == Liveness::Alive,
        };
        let leaving: Vec<_> = leaving.filter(|(_, node)| may_go(node)).map(|(index, _)| index).collect();
        let remaining = self.nodes.iter().filter(|(_, node)| node.takes_replicas()).count().max(1);
        for node in leaving {
            let needs_node = |info: &BlockInfo| {
                info.holders.contains(&node)
                    && self.holders_in_service(info).len() < remaining.min(info.replication.into())
            };
            let writing = self.pipelines.values().any(|pipeline| pipeline.nodes.contains(&node));
            if !writing && !self.map.iter().any(|(_, info)| needs_node(info)) {
                tracing::info!("DataNode {} is decommissioned", self.nodes[node].info.id);
                self.nodes[node].service = ServiceState::Decommissioned;
                self.nodes.changed = true;
            }
        }
    }
}
