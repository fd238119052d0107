//! The scheduler: which attempt runs where, and what follows when one ends.
//!
//! It does no I/O and reads no clock. Its caller tells it what happened (a worker joined, a job came, an attempt
//! ended), then calls [`Scheduler::decide`] and carries out the [`Action`]s. The JobTracker and the locality simulator
//! are two such callers, so what the simulator measures is what a cluster does.
//!
//! A job goes through three steps: its maps and reduces; a wait until none of its attempts is left running; and one
//! last task, which commits the output or, if the job failed or was killed, removes it.
//!
//! - `assign` fills free slots, sharing them fairly, and asks a [`Policy`] about locality.
//! - `endings` handles success, failure and loss.
//! - `stragglers` times out silent attempts and races slow ones.

mod assign;
mod checkpoint;
mod endings;
mod job;
mod pending;
mod policy;
mod report;
mod rules;
#[cfg(test)]
mod stories;
mod stragglers;
mod workers;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

pub use checkpoint::Checkpoint;
pub use endings::Ending;
use job::{Job, Phase};
use minidfs_protocol::{
    ids::{NodeId, RackId},
    messages::{
        jobs::{AttemptId, Counter, JobId, JobState, ReportProgress, Slots, SplitSpec, TaskWork},
        trackers::JobReport,
    },
};
pub use policy::{Blind, Candidate, Choice, Delay, Greedy, Offer, Policy};
use rand::rngs::StdRng;
pub use rules::Rules;
use workers::Workers;

/// Time since some fixed moment. The JobTracker counts from 1970, and the simulator from its start.
pub type Time = Duration;

/// A job, as far as scheduling goes.
pub struct NewJob {
    pub id: JobId,
    pub name: String,
    pub user: String,
    pub splits: Vec<SplitSpec>,
    pub reduces: u32,
    pub rules: Rules,
    /// The number of each task's first attempt. It is above zero when a job starts over after the master restarted.
    pub first_attempt: u32,
}

/// What the scheduler wants done.
#[derive(Debug)]
pub enum Action {
    Launch {
        worker: NodeId,
        attempt: AttemptId,
        work: TaskWork,
    },
    /// The attempt keeps its slot until its end is reported.
    Kill {
        worker: NodeId,
        attempt: AttemptId,
    },
    /// The job is over, and the scheduler has forgotten it.
    JobEnded(Box<JobReport>),
}

pub struct Scheduler {
    workers: Workers,
    jobs: BTreeMap<JobId, Box<Job>>,
    random: StdRng,
    actions: Vec<Action>,
    /// The jobs with a map to run, by how many they have running. The first has the best claim to a free slot.
    map_queue: BTreeSet<(u32, JobId)>,
    /// The jobs with a split on each worker. One that waits for a local slot leaves the queue, and is found here.
    jobs_by_holder: foldhash::HashMap<NodeId, BTreeSet<JobId>>,
    /// The jobs with a reduce that may start.
    reduce_queue: BTreeSet<JobId>,
    /// When to offer the free slots again to a job that chose to wait.
    wakeups: BTreeSet<(Time, JobId)>,
    /// What has changed since the last decision, so that a decision costs no more in a cluster of thousands.
    changed_jobs: BTreeSet<JobId>,
    freed_workers: Vec<NodeId>,
}

impl Scheduler {
    pub fn new(random: StdRng) -> Self {
        Self {
            workers: Workers::default(),
            jobs: BTreeMap::new(),
            random,
            actions: Vec::new(),
            map_queue: BTreeSet::new(),
            jobs_by_holder: Default::default(),
            reduce_queue: BTreeSet::new(),
            wakeups: BTreeSet::new(),
            changed_jobs: BTreeSet::new(),
            freed_workers: Vec::new(),
        }
    }

    /// Adds a worker, or changes its slots.
    pub fn set_worker(&mut self, worker: &NodeId, rack: &RackId, slots: Slots) {
        self.workers.set(worker, rack, slots);
        self.freed_workers.push(worker.clone());
        self.changed_jobs.extend(self.jobs.keys());
    }

    pub fn submit(&mut self, new: NewJob, now: Time) {
        let id = new.id;
        for holder in new.splits.iter().flat_map(|split| &split.workers) {
            self.jobs_by_holder.entry(holder.clone()).or_default().insert(id);
        }
        self.jobs.insert(id, Box::new(Job::new(new, &self.workers, now)));
        self.changed_jobs.insert(id);
    }

    /// Stops a job, unless it is already committing its output.
    pub fn kill(&mut self, id: JobId, reason: String) {
        if let Some(job) = self.jobs.get_mut(&id).filter(|job| job.is_working()) {
            job.give_up(JobState::Killed, reason);
            self.changed_jobs.insert(id);
        }
    }

    /// Ends every job at once, for when no worker is left to run even an abort task.
    pub fn abandon_all(&mut self, reason: &str) {
        for job in self.jobs.values_mut() {
            if !matches!(job.phase, Phase::Aborting(_)) {
                job.give_up(JobState::Failed, reason.to_owned());
            }
            job.end_without_abort(reason);
            self.changed_jobs.insert(job.id);
        }
    }

    /// An attempt got somewhere.
    pub fn progress(&mut self, report: ReportProgress, now: Time) {
        let id = report.attempt;
        if let Some(attempt) = self.jobs.get_mut(&id.task.job).and_then(|job| job.running_attempt(id)) {
            attempt.last_progress = now;
            attempt.fetched_bytes = report.counters.value(Counter::ReduceShuffleBytes);
            attempt.report.progress = report.progress.clamp(0.0, 1.0);
            attempt.report.note = report.status;
        }
    }

    /// What to do about everything that has happened since the last call.
    pub fn decide(&mut self, now: Time) -> Vec<Action> {
        while let Some(&(_, id)) = self.wakeups.first().filter(|(due, _)| *due <= now) {
            self.wakeups.pop_first();
            if let Some(job) = self.jobs.get_mut(&id) {
                job.local_only_until.take_if(|until| *until <= now);
                job.wants_offers = true;
                self.changed_jobs.insert(id);
            }
        }
        let changed = std::mem::take(&mut self.changed_jobs);
        for &id in &changed {
            self.requeue(id);
            self.wind_up(id, now);
        }
        for worker in std::mem::take(&mut self.freed_workers) {
            self.fill_map_slots(&worker, now);
        }
        for &id in &changed {
            self.offer_idle_slots(id, now);
        }
        self.assign_reduces(now);
        std::mem::take(&mut self.actions)
    }

    /// When [`Self::decide`] must be called even if nothing happens: the end of some job's wait for locality.
    pub fn next_wakeup(&self) -> Option<Time> {
        self.wakeups.first().map(|(due, _)| *due)
    }
}
