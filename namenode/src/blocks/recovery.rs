//! Completing a block whose writer is gone.
//!
//! The replicas of such a block differ in length, since each packet reached the first node before the last. Recovery
//! takes two steps. First each node stops its replica and says how long it is. Then all are cut to one length and
//! given a new stamp, which shuts out the old writer and any node that took no part. The length is the shortest among
//! the nodes that were still writing: a byte was acknowledged only once all of them had it, so no flushed byte is lost.
//!
//! The new stamp also numbers the attempt, so that a late answer to an earlier one is ignored. Truncating a file in
//! the middle of a block is the same procedure, with the length known in advance. HDFS leaves the coordination to one
//! of the DataNodes; here the NameNode does it, and the DataNodes need not call each other.

use std::{collections::BTreeMap, time::Duration};

use minidfs_protocol::{
    ids::{BlockId, GenerationStamp},
    messages::namenode::{Block, DataNodeCommand, ReplicaState, ReplicaStopped},
};

use super::{BlockManager, NodeIndex};

pub struct Recovery {
    /// The open block. Only a truncation that must spare a snapshot's block makes it from another.
    pub result: BlockId,
    truncating: bool,
    stamp: GenerationStamp,
    /// When the present step goes on without those who have not answered.
    deadline: Duration,
    step: Step,
}

enum Step {
    /// For a node that has the block to be alive.
    Waiting,
    Stopping {
        asked: Vec<NodeIndex>,
        answers: BTreeMap<NodeIndex, Option<(Block, ReplicaState)>>,
    },
    Finishing {
        nodes: Vec<NodeIndex>,
        block: Block,
    },
}

/// The end of a recovery. The block is complete, or else it is still open and no byte of it was ever written.
pub struct Recovered {
    pub id: BlockId,
    /// What its file has counted for it so far.
    pub former_length: u64,
}

/// The length that replicas can agree on, given the length that the NameNode already knew.
fn agreed_length(replicas: &[(Block, ReplicaState)], known_length: u64) -> Option<u64> {
    let lengths = |wanted| replicas.iter().filter(move |(_, state)| *state == wanted).map(|(block, _)| block.length);
    // A replica that is finalized at the known length may just have missed an append.
    let finalized = lengths(ReplicaState::Finalized).max();
    (finalized.filter(|&length| length > known_length))
        .or(lengths(ReplicaState::BeingWritten).min())
        .or(lengths(ReplicaState::AwaitingRecovery).max())
        .or(finalized)
}

impl BlockManager {
    /// Starts recovering an open block, unless that is under way. With `cut_from`, it gets the first bytes of that block.
    pub fn recover(&mut self, id: BlockId, cut_from: Option<BlockId>) {
        let (stamp, deadline) = (GenerationStamp(0), self.uptime);
        let recovery = Recovery { result: id, truncating: cut_from.is_some(), stamp, deadline, step: Step::Waiting };
        self.recoveries.entry(cut_from.unwrap_or(id)).or_insert(recovery);
        self.advance_recoveries();
    }

    /// Whether DataNodes are at work on the block's recovery, so that it should end in a moment.
    pub fn is_recovering(&self, id: BlockId) -> bool {
        self.recoveries.values().any(|recovery| recovery.result == id && !matches!(recovery.step, Step::Waiting))
    }

    pub fn replica_stopped(&mut self, message: &ReplicaStopped) {
        if let Some(recovery) = self.recoveries.get_mut(&message.block)
            && recovery.stamp == message.recovery
            && let Step::Stopping { asked, answers } = &mut recovery.step
            && let Some(node) = self.nodes.find(&message.node).filter(|node| asked.contains(node))
        {
            answers.insert(node, message.replica);
            self.advance_recoveries();
        }
    }

    pub(super) fn advance_recoveries(&mut self) {
        for (source, mut recovery) in std::mem::take(&mut self.recoveries) {
            let Recovery { result: id, deadline, .. } = recovery;
            let former_length = self.info(id).length;
            let gave_up_on = |node: NodeIndex| self.uptime >= deadline || !self.nodes[node].is_connected();
            let next = match &recovery.step {
                Step::Waiting if self.uptime >= deadline && !self.paused && !self.nodes.are_settling() => {
                    Some(self.stop_replicas(source, &mut recovery))
                }
                Step::Stopping { asked, answers }
                    if asked.iter().all(|&n| answers.contains_key(&n) || gave_up_on(n)) =>
                {
                    let has_answered = |node: &NodeIndex| answers.contains_key(node);
                    let everyone_answered = self.pipelines[&id].nodes.iter().all(has_answered)
                        && (!self.is_forgotten(id)
                            || (self.nodes.connected().iter().all(has_answered) && self.has_waited_for_the_dead(id)));
                    let replicas = answers.iter().filter_map(|(&node, &replica)| Some((node, replica?))).collect();
                    self.finish_replicas(source, &mut recovery, replicas, everyone_answered)
                }
                &Step::Finishing { ref nodes, block }
                    if nodes.iter().all(|&node| self.pipelines[&id].has_finalized(node, block) || gave_up_on(node)) =>
                {
                    // Nobody else will report this version, so whatever the others have is stale.
                    let pipeline = self.pipelines.get_mut(&id).expect("an open block has a pipeline");
                    let members = std::mem::take(&mut pipeline.nodes);
                    self.complete(block).is_err().then(|| {
                        self.pipelines.get_mut(&id).expect("it is still open").nodes = members;
                        Step::Waiting
                    })
                }
                _ => {
                    self.recoveries.insert(source, recovery);
                    continue;
                }
            };
            match next {
                Some(step) => drop(self.recoveries.insert(source, Recovery { step, ..recovery })),
                None => self.recovered.push(Recovered { id, former_length }),
            }
        }
    }

    /// Whether a forgotten pipeline is unlikely to lie among the dead nodes. It may have shrunk to one node, so even
    /// one is waited for, as long as a silent writer would be.
    fn has_waited_for_the_dead(&self, id: BlockId) -> bool {
        let pipeline_length = self.nodes.iter().count().min(self.info(id).replication.into());
        let dead = self.nodes.dead_count();
        dead == 0 || (dead < pipeline_length && self.uptime > self.config.lease_hard_limit)
    }

    fn stop_replicas(&mut self, source: BlockId, recovery: &mut Recovery) -> Step {
        let asked = if self.is_forgotten(source) { self.nodes.connected() } else { self.locations(source) };
        if asked.is_empty() {
            return Step::Waiting;
        }
        (recovery.stamp, recovery.deadline) = (self.new_stamp(), self.uptime + self.config.dead_after);
        for &node in &asked {
            self.nodes.order(node, DataNodeCommand::StopReplica { block: source, recovery: recovery.stamp });
        }
        Step::Stopping { asked, answers: BTreeMap::new() }
    }

    /// Returns the next step, or `None` if there is nothing to recover.
    fn finish_replicas(
        &mut self,
        source: BlockId,
        recovery: &mut Recovery,
        mut replicas: BTreeMap<NodeIndex, (Block, ReplicaState)>,
        everyone_answered: bool,
    ) -> Option<Step> {
        let (oldest_stamp, known_length) = (self.info(source).stamp, self.info(recovery.result).length);
        // A node that answers "I have nothing" proves that no packet was ever acknowledged, unless it lost its disk.
        // So only the word of the whole pipeline lets us drop the block.
        replicas.retain(|_, (replica, _)| replica.stamp >= oldest_stamp && replica.length >= known_length);
        let length = match agreed_length(&replicas.values().copied().collect::<Vec<_>>(), known_length) {
            Some(_) if recovery.truncating => known_length,
            Some(0) => return None,
            Some(length) => length,
            None if everyone_answered && known_length == 0 => return None,
            None => return Some(Step::Waiting),
        };
        let block = Block { id: recovery.result, stamp: recovery.stamp, length };
        let nodes: Vec<_> =
            replicas.iter().filter(|(_, (replica, _))| replica.length >= length).map(|(&n, _)| n).collect();
        for &node in &nodes {
            self.nodes.order(node, DataNodeCommand::FinishRecovery { source, result: block });
        }
        if source == block.id {
            let pipeline = self.pipelines.get_mut(&source).expect("an open block has a pipeline");
            for (node, (replica, state)) in replicas {
                pipeline.record(node, replica, state, oldest_stamp);
            }
        }
        recovery.deadline = self.uptime + self.config.dead_after;
        Some(Step::Finishing { nodes, block })
    }
}
