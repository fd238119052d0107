//! What the scheduler tells of its jobs and workers.

use minidfs_protocol::{
    Settings,
    ids::NodeId,
    messages::{
        jobs::{AttemptId, Counter, Counters, JobId, JobState, JobStatus, TaskKind},
        trackers::{AttemptReport, AttemptState, JobReport, JobSummary, Locality, TrackerReport},
    },
};

use super::{
    Scheduler, Time,
    job::{Job, Phase},
};

/// A running job's version is made of its two percentages and its number of failures.
const FINAL_VERSION: u64 = u32::MAX as u64;

impl Scheduler {
    pub fn trackers(&self) -> Vec<TrackerReport> {
        let workers = self.workers.live.iter().map(|(name, worker)| TrackerReport {
            worker: name.clone(),
            rack: worker.rack.clone(),
            slots: worker.slots,
            busy: worker.busy,
            set_aside: self.workers.set_aside.contains_key(name),
        });
        let mut workers: Vec<_> = workers.collect();
        workers.sort_by(|a, b| a.worker.cmp(&b.worker));
        workers
    }

    pub fn summaries(&self) -> impl Iterator<Item = JobSummary> {
        self.jobs.values().map(|job| job.summary())
    }

    /// Changes whenever a job's status has something new for a person to read.
    pub fn version(&self, id: JobId) -> Option<u64> {
        self.jobs.get(&id).map(|job| job.version())
    }

    pub fn status(&self, id: JobId) -> Option<JobStatus> {
        self.jobs.get(&id).map(|job| job.status())
    }

    /// The report has no settings: the scheduler does not keep them.
    pub fn report(&self, id: JobId) -> Option<JobReport> {
        self.jobs.get(&id).map(|job| JobReport { splits: job.splits.clone(), ..job.report_without_splits() })
    }

    pub fn running_attempts(&self, id: JobId) -> impl Iterator<Item = &AttemptReport> {
        self.jobs.get(&id).into_iter().flat_map(|job| job.running.iter().map(|id| &job.attempt(*id).report))
    }

    pub fn is_running(&self, id: AttemptId) -> bool {
        self.jobs.get(&id.task.job).is_some_and(|job| job.running.contains(&id))
    }

    /// The successes of a job's maps, from the given position on, and where each ran.
    pub fn map_completions(&self, id: JobId, from: usize) -> impl Iterator<Item = (AttemptId, &NodeId)> {
        self.jobs.get(&id).into_iter().flat_map(move |job| {
            let completions = job.map_completions.get(from..).unwrap_or_default();
            completions.iter().map(|map| (*map, &job.attempt(*map).report.worker))
        })
    }
}

impl Job {
    fn state(&self) -> JobState {
        if let Phase::Ended(state) = self.phase { state } else { JobState::Running }
    }

    fn progress(&self, kind: TaskKind) -> f32 {
        let stage = self.stage(kind);
        if stage.tasks.is_empty() {
            return if kind == TaskKind::Map { 1.0 } else { 0.0 };
        }
        let running = self.running.iter().filter(|id| id.task.kind == kind).map(|id| self.attempt(*id));
        let counted = running.filter(|attempt| attempt.verdict.is_none() && !attempt.report.speculative);
        (stage.done as f32 + counted.map(|attempt| attempt.report.progress).sum::<f32>()) / stage.tasks.len() as f32
    }

    fn version(&self) -> u64 {
        let percent = |kind| (self.progress(kind) * 100.0) as u64;
        match self.phase {
            Phase::Ended(_) => FINAL_VERSION,
            _ => 1 + percent(TaskKind::Map) + (percent(TaskKind::Reduce) << 8) + ((self.failures.len() as u64) << 16),
        }
    }

    fn summary(&self) -> JobSummary {
        let (maps, reduces) = (self.stage(TaskKind::Map), self.stage(TaskKind::Reduce));
        JobSummary {
            id: self.id,
            name: self.name.clone(),
            user: self.user.clone(),
            state: self.state(),
            start_micros: self.started.as_micros() as u64,
            end_micros: None,
            maps: maps.tasks.len() as u32,
            reduces: reduces.tasks.len() as u32,
            maps_done: maps.done,
            reduces_done: reduces.done,
            map_progress: self.progress(TaskKind::Map),
            reduce_progress: self.progress(TaskKind::Reduce),
        }
    }

    fn status(&self) -> JobStatus {
        JobStatus {
            id: self.id,
            version: self.version(),
            state: self.state(),
            map_progress: self.progress(TaskKind::Map),
            reduce_progress: self.progress(TaskKind::Reduce),
            failures: self.failures.clone(),
            diagnosis: self.diagnosis.clone(),
            counters: self.counters.clone(),
        }
    }

    fn report_without_splits(&self) -> JobReport {
        let attempts: Vec<_> = self.attempts().map(|attempt| attempt.report.clone()).collect();
        let mut status = self.status();
        attempts.iter().for_each(|attempt| count_attempt(attempt, &mut status.counters));
        JobReport { summary: self.summary(), status, settings: Settings::default(), splits: Vec::new(), attempts }
    }

    pub(super) fn into_report(self, now: Time) -> JobReport {
        let mut report = self.report_without_splits();
        report.summary.end_micros = Some(now.as_micros() as u64);
        JobReport { splits: self.splits, ..report }
    }
}

/// Adds an attempt to the "Job Counters".
fn count_attempt(attempt: &AttemptReport, counters: &mut Counters) {
    use Counter::*;
    let (launched, failed, killed, millis) = match attempt.attempt.task.kind {
        TaskKind::Map => (LaunchedMaps, FailedMaps, KilledMaps, MapMillis),
        TaskKind::Reduce => (LaunchedReduces, FailedReduces, KilledReduces, ReduceMillis),
        TaskKind::Commit | TaskKind::Abort => return,
    };
    counters.count(launched, 1);
    counters.count(millis, attempt.end_micros.map_or(0, |end| (end - attempt.start_micros).div_ceil(1000)));
    match attempt.state {
        AttemptState::Failed => counters.count(failed, 1),
        AttemptState::Killed | AttemptState::Lost => counters.count(killed, 1),
        AttemptState::Running | AttemptState::Succeeded => {}
    }
    match attempt.locality {
        Some(Locality::NodeLocal) => counters.count(DataLocalMaps, 1),
        Some(Locality::RackLocal) => counters.count(RackLocalMaps, 1),
        _ if launched == LaunchedMaps => counters.count(OtherLocalMaps, 1),
        _ => {}
    }
}
