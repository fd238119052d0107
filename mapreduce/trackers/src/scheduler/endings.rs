//! What follows when an attempt, a worker or a job comes to an end.
//!
//! An attempt that *fails* counts against its task and its worker. One that is *killed*, because its worker died or
//! another attempt won, counts against nobody. A map's output lives only on its worker's disk, so losing the worker
//! undoes maps that had finished; a reduce's output is in the file system, and is safe.

use minidfs_protocol::{
    ids::NodeId,
    limits,
    messages::{
        jobs::{AttemptFailure, AttemptId, Counter, Counters, JobId, JobState, TaskId, TaskKind},
        trackers::AttemptState,
    },
};

use super::{
    Action, Scheduler, Time,
    job::{Job, Phase},
    workers::{Workers, count},
};

/// A job's status lists this many failures, and the one that ended it.
const MAX_LISTED_FAILURES: usize = 20;
/// A map whose output could not be fetched this many times will never be, wherever it runs.
const MAX_FETCH_FAILURES: u32 = 10;

/// How a worker says that an attempt ended.
pub enum Ending {
    Succeeded(Counters),
    Failed { message: String, stderr: String },
}

impl Scheduler {
    /// A late or repeated report changes nothing.
    pub fn attempt_ended(&mut self, id: AttemptId, ending: Ending, now: Time) {
        let Some(job) = self.jobs.get_mut(&id.task.job) else { return };
        let Some(attempt) = job.running_attempt(id) else { return };
        let (state, note) = match (attempt.verdict.take(), &ending) {
            (Some(verdict), _) => verdict,
            (None, Ending::Succeeded(_)) => (AttemptState::Succeeded, std::mem::take(&mut attempt.report.note)),
            (None, Ending::Failed { message, .. }) => (AttemptState::Failed, message.clone()),
        };
        attempt.report.state = state;
        attempt.report.note = note;
        attempt.report.end_micros = Some(now.as_micros() as u64);
        let worker = attempt.report.worker.clone();
        job.running.remove(&id);
        count(&mut job.busy, id.task.kind, -1);
        self.workers.occupy(&worker, id.task.kind, -1);

        match (state, ending) {
            (AttemptState::Succeeded, Ending::Succeeded(counters)) => succeed(job, id, &counters, now),
            (AttemptState::Failed, Ending::Failed { stderr, .. }) => fail(job, id, stderr),
            (AttemptState::Failed, Ending::Succeeded(_)) => fail(job, id, String::new()),
            _ => {}
        }
        retry_if_needed(job, id.task, &self.workers);
        job.last_worker = Some(worker.clone());
        if state == AttemptState::Succeeded {
            let rivals: Vec<_> = job.task(id.task).contenders().map(|rival| rival.report.attempt).collect();
            for rival in rivals {
                self.stop(rival, AttemptState::Killed, format!("{id} finished first"));
            }
        }
        self.changed_jobs.insert(id.task.job);
        self.freed_workers.push(worker);
    }

    pub fn worker_lost(&mut self, worker: &NodeId, now: Time) {
        self.workers.remove(worker);
        let why = format!("{worker} was lost");
        let mut interrupted = Vec::new();
        for job in self.jobs.values_mut() {
            let there = job.attempts().map(|attempt| &attempt.report).filter(|report| report.worker == *worker);
            let there: Vec<_> = there.map(|report| (report.attempt, report.state)).collect();
            let has_shuffle = !job.stage(TaskKind::Reduce).tasks.is_empty();
            for (id, state) in there {
                if state == AttemptState::Running {
                    job.attempt_mut(id).verdict.get_or_insert((AttemptState::Killed, why.clone()));
                    interrupted.push(id);
                } else if state == AttemptState::Succeeded && id.task.kind == TaskKind::Map && has_shuffle {
                    lose_output(job, id, why.clone(), &self.workers);
                }
            }
            job.wants_offers = true;
            self.changed_jobs.insert(job.id);
        }
        for id in interrupted {
            self.attempt_ended(id, Ending::Failed { message: why.clone(), stderr: String::new() }, now);
        }
    }

    /// A reduce could not get a map's output. Running the map again costs less than finding out why.
    pub fn fetch_failed(&mut self, reduce: AttemptId, map: AttemptId, message: &str) {
        let Some(job) = self.jobs.get_mut(&reduce.task.job).filter(|job| job.is_working()) else { return };
        let winner = job.stage(TaskKind::Map).tasks.get(map.task.index as usize).and_then(|task| task.winner);
        if winner != Some(map) || !job.running.contains(&reduce) {
            return;
        }
        let why = format!("{reduce} could not fetch the output of {map}: {message}");
        let worker = job.attempt(map).report.worker.clone();
        job.blame(map.task, &worker);
        lose_output(job, map, why.clone(), &self.workers);
        job.task_mut(map.task).fetch_failures += 1;
        if job.task(map.task).fetch_failures >= MAX_FETCH_FAILURES {
            job.give_up(JobState::Failed, why);
        }
        self.changed_jobs.insert(job.id);
    }

    /// Tells an attempt to stop, and fixes how its end will be judged.
    pub(super) fn stop(&mut self, id: AttemptId, verdict: AttemptState, why: String) {
        let attempt = self.jobs.get_mut(&id.task.job).expect("it is running").attempt_mut(id);
        if attempt.verdict.is_none() {
            attempt.verdict = Some((verdict, why));
            self.actions.push(Action::Kill { worker: attempt.report.worker.clone(), attempt: id });
        }
    }

    /// Takes a job whose work is over through its last steps.
    pub(super) fn wind_up(&mut self, id: JobId, now: Time) {
        let Some(job) = self.jobs.get_mut(&id) else { return };
        if job.is_working() && job.last_stage().is_done() {
            job.phase = Phase::Committing;
            self.requeue(id);
        }
        let job = &self.jobs[&id];
        let last = match job.phase {
            Phase::Working => return,
            Phase::Committing => job.task_id(TaskKind::Commit, 0),
            Phase::Aborting(_) => job.task_id(TaskKind::Abort, 0),
            Phase::Ended(state) => {
                if state == JobState::Succeeded {
                    job.set_aside.iter().for_each(|worker| self.workers.strike(worker, now));
                }
                let job = self.jobs.remove(&id).expect("it was just there");
                for holder in job.splits.iter().flat_map(|split| &split.workers) {
                    self.jobs_by_holder.entry(holder.clone()).or_default().remove(&id);
                }
                return self.actions.push(Action::JobEnded(Box::new(job.into_report(now))));
            }
        };
        // The last task starts only when nothing else runs, or a straggler could write files after it has tidied up.
        if job.running.is_empty() {
            let usable = |name: &NodeId| self.workers.live.contains_key(name) && job.may_run(last, name, &self.workers);
            if let Some(worker) = job.last_worker.clone().filter(usable).or_else(|| self.least_busy(last, None)) {
                self.launch(last, &worker, now);
            }
        } else {
            let others: Vec<_> = job.running.iter().copied().filter(|attempt| attempt.task != last).collect();
            for attempt in others {
                self.stop(attempt, AttemptState::Killed, "its job is over".to_owned());
            }
        }
    }
}

fn succeed(job: &mut Job, id: AttemptId, counters: &Counters, now: Time) {
    job.attempt_mut(id).report.progress = 1.0;
    job.attempt_mut(id).fetched_bytes = counters.value(Counter::ReduceShuffleBytes);
    let (time, input_bytes) = (job.time_at_work(id, now), job.input_bytes(id));
    let stage = job.stage_mut(id.task.kind);
    stage.done += 1;
    stage.time_taken += time;
    stage.input_bytes = stage.input_bytes.saturating_add(input_bytes);
    let task = job.task_mut(id.task);
    task.winner = Some(id);
    if !std::mem::replace(&mut task.counted, true) {
        job.counters.merge(counters);
        if let Err(refusal) = limits::JOB_COUNTERS.check(job.counters.how_many_of_user())
            && job.is_working()
        {
            job.counters = Counters::default();
            job.give_up(JobState::Failed, refusal.message);
        }
    }
    match (id.task.kind, job.phase) {
        (TaskKind::Map, _) => {
            job.map_completions.push(id);
            job.last_map_completion = now;
        }
        (TaskKind::Commit, _) => job.phase = Phase::Ended(JobState::Succeeded),
        (TaskKind::Abort, Phase::Aborting(state)) => job.phase = Phase::Ended(state),
        _ => {}
    }
}

fn fail(job: &mut Job, id: AttemptId, stderr: String) {
    let report = &job.attempt(id).report;
    let (worker, message) = (report.worker.clone(), report.note.clone());
    job.blame(id.task, &worker);
    job.task_mut(id.task).failures += 1;
    let failures = job.task(id.task).failures;
    let is_fatal = failures >= job.rules.max_failures(id.task.kind);
    match job.phase {
        Phase::Aborting(_) if is_fatal && id.task.kind == TaskKind::Abort => job.end_without_abort(&message),
        Phase::Working | Phase::Committing if is_fatal => {
            let times = if failures == 1 { "once".to_owned() } else { format!("{failures} times") };
            job.give_up(JobState::Failed, format!("{} failed {times}: {message}", id.task));
        }
        _ => {}
    }
    if id.task.kind != TaskKind::Abort && (is_fatal || job.failures.len() < MAX_LISTED_FAILURES) {
        let split = (id.task.kind == TaskKind::Map).then(|| job.splits[id.task.index as usize].label.clone());
        job.failures.push(AttemptFailure { attempt: id, worker, split, message, stderr });
    }
}

fn lose_output(job: &mut Job, map: AttemptId, why: String, workers: &Workers) {
    if job.is_working() {
        let report = &mut job.attempt_mut(map).report;
        report.state = AttemptState::Lost;
        report.note = why;
        job.task_mut(map.task).winner = None;
        job.stage_mut(TaskKind::Map).done -= 1;
        retry_if_needed(job, map.task, workers);
    }
}

fn retry_if_needed(job: &mut Job, id: TaskId, workers: &Workers) {
    let task = job.task(id);
    let is_running = task.attempts.iter().any(|attempt| attempt.report.state == AttemptState::Running);
    if job.is_working() && task.winner.is_none() && !is_running {
        job.enqueue(id, workers);
    }
}
