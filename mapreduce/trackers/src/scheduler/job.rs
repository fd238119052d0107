//! A running job: its tasks, their attempts, and which of them wait to run.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use minidfs_protocol::{
    ids::NodeId,
    messages::{
        jobs::{AttemptFailure, AttemptId, Counters, JobId, JobState, Slots, SplitSpec, TaskId, TaskKind, TaskWork},
        trackers::{AttemptReport, AttemptState},
    },
};

use super::{NewJob, Rules, Time, pending::PendingMaps, workers::Workers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Working,
    Committing,
    /// The job will end in this state, once its output is removed.
    Aborting(JobState),
    Ended(JobState),
}

pub struct Job {
    pub id: JobId,
    pub name: String,
    pub user: String,
    pub rules: Rules,
    pub splits: Vec<SplitSpec>,
    pub first_attempt: u32,
    pub started: Time,
    pub phase: Phase,
    pub diagnosis: Option<String>,
    pub failures: Vec<AttemptFailure>,
    pub counters: Counters,
    /// One for each [`TaskKind`].
    stages: [Stage; 4],
    /// Maps that wait for the policy to place them.
    pub pending_maps: PendingMaps,
    pub running: BTreeSet<AttemptId>,
    pub busy: Slots,
    /// Every success of a map, in order. Reduces follow this list.
    pub map_completions: Vec<AttemptId>,
    pub last_map_completion: Time,
    /// Where an attempt last ended: that worker has the job's program at hand.
    pub last_worker: Option<NodeId>,
    failures_by_worker: BTreeMap<NodeId, u32>,
    pub set_aside: BTreeSet<NodeId>,
    pub passing_since: Option<Time>,
    pub wakeup: Option<Time>,
    /// While set, its policy wants only node-local slots.
    pub local_only_until: Option<Time>,
    /// It may now take a slot that it was not offered, or let pass.
    pub wants_offers: bool,
    /// Its key in the map queue, while it is there.
    pub queued_with: Option<u32>,
}

/// All of a job's tasks of one kind.
#[derive(Default)]
pub struct Stage {
    pub tasks: Vec<Task>,
    /// Tasks that take the first slot that they may: reduces, retries, and maps with no data to be near.
    pub ready: BTreeSet<u32>,
    pub done: u32,
    /// The time and the input that successful attempts took, to tell what is slow.
    pub time_taken: Duration,
    pub input_bytes: u64,
}

#[derive(Clone, Default)]
pub struct Task {
    pub attempts: Vec<Attempt>,
    pub winner: Option<AttemptId>,
    pub failures: u32,
    pub fetch_failures: u32,
    /// A map that runs again adds nothing more to the job's counters.
    pub counted: bool,
    pub failed_on: BTreeSet<NodeId>,
}

#[derive(Clone)]
pub struct Attempt {
    pub report: AttemptReport,
    pub started: Time,
    pub last_progress: Time,
    /// For a reduce, the size of its input so far.
    pub fetched_bytes: u64,
    /// Once told to stop: how its end will be judged, and why.
    pub verdict: Option<(AttemptState, String)>,
}

impl Task {
    /// The attempts that may yet succeed.
    pub fn contenders(&self) -> impl Iterator<Item = &Attempt> {
        self.attempts
            .iter()
            .filter(|attempt| attempt.report.state == AttemptState::Running && attempt.verdict.is_none())
    }
}

impl Stage {
    pub fn is_done(&self) -> bool {
        self.done as usize == self.tasks.len()
    }
}

impl Job {
    pub fn new(new: NewJob, workers: &Workers, now: Time) -> Self {
        let stage = |tasks| Stage { tasks: vec![Task::default(); tasks], ..Stage::default() };
        let mut job = Self {
            stages: [new.splits.len(), new.reduces as usize, 1, 1].map(stage),
            id: new.id,
            name: new.name,
            user: new.user,
            rules: new.rules,
            splits: new.splits,
            first_attempt: new.first_attempt,
            started: now,
            phase: Phase::Working,
            diagnosis: None,
            failures: Vec::new(),
            counters: Counters::default(),
            pending_maps: PendingMaps::default(),
            running: BTreeSet::new(),
            busy: Slots::default(),
            map_completions: Vec::new(),
            last_map_completion: now,
            last_worker: None,
            failures_by_worker: BTreeMap::new(),
            set_aside: BTreeSet::new(),
            passing_since: None,
            wakeup: None,
            local_only_until: None,
            wants_offers: true,
            queued_with: None,
        };
        for kind in [TaskKind::Map, TaskKind::Reduce] {
            for index in 0..job.stage(kind).tasks.len() as u32 {
                job.enqueue(job.task_id(kind, index), workers);
            }
        }
        job
    }

    pub fn is_working(&self) -> bool {
        self.phase == Phase::Working
    }

    pub fn give_up(&mut self, state: JobState, diagnosis: String) {
        self.phase = Phase::Aborting(state);
        self.diagnosis = Some(diagnosis);
    }

    pub fn end_without_abort(&mut self, cause: &str) {
        if let (Phase::Aborting(state), Some(diagnosis)) = (self.phase, &mut self.diagnosis) {
            let cause = if diagnosis == cause { String::new() } else { format!(": {cause}") };
            diagnosis.push_str(&format!("; a hidden folder of unfinished output may remain{cause}"));
            self.phase = Phase::Ended(state);
        }
    }

    pub fn stage(&self, kind: TaskKind) -> &Stage {
        &self.stages[kind as usize]
    }

    pub fn stage_mut(&mut self, kind: TaskKind) -> &mut Stage {
        &mut self.stages[kind as usize]
    }

    pub fn task_id(&self, kind: TaskKind, index: u32) -> TaskId {
        TaskId { job: self.id, kind, index }
    }

    pub fn task(&self, id: TaskId) -> &Task {
        &self.stage(id.kind).tasks[id.index as usize]
    }

    pub fn task_mut(&mut self, id: TaskId) -> &mut Task {
        &mut self.stage_mut(id.kind).tasks[id.index as usize]
    }

    pub fn attempt(&self, id: AttemptId) -> &Attempt {
        &self.task(id.task).attempts[(id.number - self.first_attempt) as usize]
    }

    pub fn attempt_mut(&mut self, id: AttemptId) -> &mut Attempt {
        let position = id.number - self.first_attempt;
        &mut self.task_mut(id.task).attempts[position as usize]
    }

    /// The way in for an id from outside, which may be stale or repeated.
    pub fn running_attempt(&mut self, id: AttemptId) -> Option<&mut Attempt> {
        self.running.contains(&id).then(|| self.attempt_mut(id))
    }

    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.stages.iter().flat_map(|stage| &stage.tasks).flat_map(|task| &task.attempts)
    }

    /// The tasks that write the job's output.
    pub fn last_stage(&self) -> &Stage {
        let reduces = self.stage(TaskKind::Reduce);
        if reduces.tasks.is_empty() { self.stage(TaskKind::Map) } else { reduces }
    }

    pub fn winners(&self) -> Vec<AttemptId> {
        let tasks = [TaskKind::Map, TaskKind::Reduce].into_iter().flat_map(|kind| &self.stage(kind).tasks);
        // A map's worker may be lost after the reduces have what they need. Any files that the map wrote still count.
        let last_lost = |task: &Task| {
            let mut reports = task.attempts.iter().map(|attempt| &attempt.report);
            reports.rfind(|report| report.state == AttemptState::Lost).map(|report| report.attempt)
        };
        tasks.filter_map(|task| task.winner.or_else(|| last_lost(task))).collect()
    }

    pub fn work(&self, task: TaskId) -> TaskWork {
        match task.kind {
            TaskKind::Map => TaskWork::Map { split: self.splits[task.index as usize].clone() },
            TaskKind::Reduce => TaskWork::Reduce { maps: self.splits.len() as u32 },
            TaskKind::Commit => TaskWork::Commit { winners: self.winners() },
            TaskKind::Abort => TaskWork::Abort,
        }
    }

    /// Makes a task wait for a slot. A map that has failed does not wait for locality too: the user wants the verdict.
    pub fn enqueue(&mut self, task: TaskId, workers: &Workers) {
        let holders = match task.kind {
            TaskKind::Map if self.task(task).failed_on.is_empty() => {
                workers.locate(&self.splits[task.index as usize].workers)
            }
            _ => Vec::new(),
        };
        if holders.is_empty() {
            self.stage_mut(task.kind).ready.insert(task.index);
        } else {
            self.pending_maps.insert(task.index, holders);
        }
        self.wants_offers = true;
    }

    pub fn has_waiting(&self, kind: TaskKind) -> bool {
        let for_policy = kind == TaskKind::Map && !self.pending_maps.is_empty();
        self.is_working() && (for_policy || !self.stage(kind).ready.is_empty())
    }

    /// Whether every free map slot is worth offering to it.
    pub fn wants_any_slot(&self) -> bool {
        self.has_waiting(TaskKind::Map)
            && (self.local_only_until.is_none() || !self.stage(TaskKind::Map).ready.is_empty())
    }

    pub fn reduces_may_start(&self) -> bool {
        self.stage(TaskKind::Map).done >= (self.rules.slow_start * self.splits.len() as f64) as u32
    }

    /// Holds a failure against the worker where it happened.
    pub fn blame(&mut self, task: TaskId, worker: &NodeId) {
        self.task_mut(task).failed_on.insert(worker.clone());
        let failures = self.failures_by_worker.entry(worker.clone()).or_default();
        *failures += 1;
        if *failures >= self.rules.failures_per_worker {
            self.set_aside.insert(worker.clone());
        }
    }

    /// Whether the job keeps off a worker. If over half seem bad, the fault is the job's, and none is avoided.
    pub fn avoids(&self, worker: &NodeId, workers: &Workers) -> bool {
        (self.set_aside.contains(worker) || workers.set_aside.contains_key(worker))
            && (self.set_aside.len() + workers.set_aside.len()) * 2 <= workers.live.len()
    }

    /// A task goes back to a worker where it failed only when it has failed on all.
    pub fn may_run(&self, task: TaskId, worker: &NodeId, workers: &Workers) -> bool {
        let failed_on = &self.task(task).failed_on;
        let tried = |name| failed_on.contains(name) || self.avoids(name, workers);
        !self.avoids(worker, workers) && (!failed_on.contains(worker) || workers.live.keys().all(tried))
    }
}
