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

/// What each node had of the block when it stopped.
type Answers = BTreeMap<NodeIndex, Option<(Block, ReplicaState)>>;

enum Step {
    /// For a node that has the block to be alive.
    Waiting,
    Stopping {
        asked: Vec<NodeIndex>,
        answers: Answers,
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
                    let was_never_begun = self.was_never_begun(id, answers);
                    let replicas = answers.iter().filter_map(|(&node, &replica)| Some((node, replica?))).collect();
                    self.finish_replicas(source, &mut recovery, replicas, was_never_begun)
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

    /// For a block of which no node has offered a replica. A byte is acknowledged only once the whole pipeline has it,
    /// so one node's "I have nothing" proves that none was, unless its disk has failed it. So we want the word of all.
    /// Only for a node that has been away as long as a silent writer may be do we make do with that of the others.
    fn was_never_begun(&self, id: BlockId, answers: &Answers) -> bool {
        let (pipeline, has_answered) = (&self.pipelines[&id], |node: &NodeIndex| answers.contains_key(node));
        if pipeline.forgotten {
            return self.nodes.dead_count() == 0 && self.nodes.connected().iter().all(has_answered);
        }
        let is_long_gone = |node: &NodeIndex| self.uptime - self.nodes[*node].last_heard > self.config.lease_hard_limit;
        let has_left_no_trace = pipeline.reported.is_empty() && answers.values().all(Option::is_none);
        pipeline.nodes.iter().any(has_answered)
            && pipeline.nodes.iter().all(|node| has_answered(node) || (is_long_gone(node) && has_left_no_trace))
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
        was_never_begun: bool,
    ) -> Option<Step> {
        let (oldest_stamp, known_length) = (self.info(source).stamp, self.info(recovery.result).length);
        replicas.retain(|_, (replica, _)| replica.stamp >= oldest_stamp && replica.length >= known_length);
        let length = match agreed_length(&replicas.values().copied().collect::<Vec<_>>(), known_length) {
            Some(_) if recovery.truncating => known_length,
            Some(0) => return None,
            Some(length) => length,
            None if was_never_begun && known_length == 0 => return None,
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
