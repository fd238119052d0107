//! Attempts that are stuck or slow.
//!
//! A job is as slow as its slowest task, and that task is often slow only because of its worker. So when a job has
//! nothing else to start, it starts a second attempt of the task elsewhere and keeps whichever finishes first.
//! A task that is slow because it has more input, such as the reduce of a hot key, would be as slow anywhere.

use std::time::Duration;

use minidfs_protocol::messages::{
    jobs::{AttemptId, TaskKind},
    trackers::AttemptState,
};

use super::{Scheduler, Time, job::Job};

/// An attempt is slow once it has taken this many times what its finished siblings took for as much input.
const SLOW_FACTOR: f64 = 2.0;
/// At most one in this many of a job's tasks is raced at a time.
const RACE_ONE_IN: usize = 10;

impl Scheduler {
    /// Looks over the running attempts. Call it a few times a second; no healthy job waits for it.
    pub fn inspect(&mut self, now: Time) {
        self.freed_workers.extend(self.workers.pardon(now));
        let mut silent = Vec::new();
        let mut slow = Vec::new();
        for job in self.jobs.values() {
            if let Some(timeout) = job.rules.timeout {
                let attempts = job.running.iter().filter(|id| job.silence(**id, now) > timeout);
                silent.extend(attempts.map(|id| (*id, timeout)));
            }
            slow.extend(job.slowest(now).map(|id| (id.task, job.attempt(id).report.worker.clone())));
        }
        for (task, slow_worker) in slow {
            if let Some(worker) = self.least_busy(task, Some(&slow_worker)) {
                self.launch(task, &worker, now);
            }
        }
        for (id, timeout) in silent {
            let why = format!("timed out after {timeout:?} with no progress; mapreduce.task.timeout sets the limit");
            self.stop(id, AttemptState::Failed, why);
        }
    }
}

impl Job {
    /// How long since `since`, leaving out a reduce's wait for the maps.
    fn time_since(&self, id: AttemptId, since: Time, now: Time) -> Duration {
        match id.task.kind {
            TaskKind::Reduce if !self.stage(TaskKind::Map).is_done() => Duration::ZERO,
            TaskKind::Reduce => now - since.max(self.last_map_completion),
            _ => now - since,
        }
    }

    fn silence(&self, id: AttemptId, now: Time) -> Duration {
        self.time_since(id, self.attempt(id).last_progress, now)
    }

    pub(super) fn time_at_work(&self, id: AttemptId, now: Time) -> Duration {
        self.time_since(id, self.attempt(id).started, now)
    }

    pub(super) fn input_bytes(&self, id: AttemptId) -> u64 {
        let is_map = id.task.kind == TaskKind::Map;
        1.max(if is_map { self.splits[id.task.index as usize].length } else { self.attempt(id).fetched_bytes })
    }

    /// The attempt that a race would help most.
    fn slowest(&self, now: Time) -> Option<AttemptId> {
        let races = self.running.iter().filter(|id| self.attempt(**id).report.speculative).count();
        if !self.is_working() || races > self.splits.len() / RACE_ONE_IN {
            return None;
        }
        let gains = self.running.iter().filter_map(|id| Some((*id, self.gain_from_race(*id, now)?)));
        gains.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id)
    }

    /// How many seconds sooner a fresh attempt should finish than this one, if it is worth starting.
    fn gain_from_race(&self, id: AttemptId, now: Time) -> Option<f64> {
        let kind = id.task.kind;
        let allowed = if kind == TaskKind::Map { self.rules.speculate_maps } else { self.rules.speculate_reduces };
        let (stage, task, attempt) = (self.stage(kind), self.task(id.task), self.attempt(id));
        let raced_before = task.attempts.iter().any(|other| other.report.speculative);
        if !allowed || raced_before || attempt.verdict.is_some() || stage.done == 0 || self.has_waiting(kind) {
            return None;
        }
        let usual = stage.time_taken.as_secs_f64() * self.input_bytes(id) as f64 / stage.input_bytes as f64;
        let taken = self.time_at_work(id, now).as_secs_f64();
        let progress = f64::from(attempt.report.progress).max(0.001);
        // One that read all its input and then hung has nothing left by its progress, so silence counts too.
        let left = (taken / progress - taken).max(self.silence(id, now).as_secs_f64());
        let is_slow = taken > self.rules.speculate_after.as_secs_f64().max(usual * SLOW_FACTOR);
        (is_slow && left > usual).then_some(left - usual)
    }
}
