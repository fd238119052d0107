//! All that the JobTracker holds in memory, and the carrying out of the scheduler's decisions.

use std::{
    collections::{BTreeMap, VecDeque},
    num::NonZero,
    time::Duration,
};

use minidfs_protocol::{
    Result, Settings, bail,
    call::CallId,
    ids::NodeId,
    messages::{
        jobs::{JobId, JobSpec, JobStatus, TaskKind},
        trackers::{JobReport, Order, RegisterTracker},
    },
    settings::{scheduling, storage},
};

use super::{
    history::{History, Submission, Summary},
    leftovers::{self, Leftovers},
    sessions::Sessions,
};
use crate::scheduler::{Action, NewJob, Rules, Scheduler, Time};

/// A job that starts over numbers its attempts from the next multiple of this, as Hadoop does.
const ATTEMPTS_PER_RUN: u32 = 1000;
/// So many of the latest jobs' drivers are answered from memory.
const RECENT_JOBS: usize = 32;
/// Jobs wait this many times `minidfs.worker.dead-after` for a worker, when there is none.
const PATIENCE_WITHOUT_WORKERS: u32 = 3;
/// How often to try again to write history that the disk did not take.
const SAVE_AGAIN_AFTER: Duration = Duration::from_secs(1);

pub struct State {
    pub scheduler: Scheduler,
    pub sessions: Sessions,
    pub running: BTreeMap<JobId, RunningJob>,
    pub finished: BTreeMap<JobId, Summary>,
    pub recent: VecDeque<JobStatus>,
    /// Reports that wait for room on the disk. They cannot pile up, since no job is accepted meanwhile.
    pub unsaved: BTreeMap<JobId, JobReport>,
    pub leftovers: Leftovers,
    last_save: Time,
    last_inspection: Time,
    last_id: JobId,
    last_had_worker: Time,
    settings: Settings,
    history: History,
    history_jobs: NonZero<usize>,
}

pub struct RunningJob {
    pub user: String,
    pub spec: JobSpec,
    call: Option<CallId>,
}

impl State {
    pub fn recover(history: History, settings: Settings, now: Time) -> Result<Self> {
        let (finished, interrupted) = history.load()?;
        let mut state = Self {
            scheduler: Scheduler::new(rand::make_rng()),
            sessions: Sessions::new(settings.get(storage::DEAD_AFTER)?),
            running: BTreeMap::new(),
            leftovers: Leftovers::load(&history, &finished),
            finished,
            recent: VecDeque::new(),
            unsaved: BTreeMap::new(),
            last_save: now,
            last_inspection: now,
            last_id: JobId { epoch: now.as_millis() as u64, number: 0 },
            last_had_worker: now,
            history_jobs: settings.get(scheduling::HISTORY_JOBS)?,
            settings,
            history,
        };
        for (id, submission) in interrupted {
            tracing::info!("{id} was running when the master stopped, and carries on");
            let submission = Submission { restarts: submission.restarts + 1, ..submission };
            warn_if_failed(id, state.history.save_submission(id, &submission));
            state.start(id, state.rules_of(&submission)?, submission, now);
            if let Some(checkpoint) = state.history.checkpoint(id) {
                state.scheduler.restore(id, checkpoint);
            }
        }
        Ok(state)
    }

    /// A retried call gets the job that its first try started.
    pub fn submit(&mut self, submission: Submission, now: Time) -> Result<JobId> {
        let running = self.running.iter().map(|(id, job)| (job.call, *id));
        let mut known = running.chain(self.finished.iter().map(|(id, summary)| (summary.call, *id)));
        if let Some((_, id)) = known.find(|(call, _)| call.is_some() && *call == submission.call) {
            return Ok(id);
        }
        let rules = self.rules_of(&submission)?;
        self.last_id.number += 1;
        if let Err(error) = self.history.save_submission(self.last_id, &submission) {
            let _ = self.history.remove(self.last_id);
            bail!(Io, "the master {error}. Free or mend that disk, and submit the job again");
        }
        self.start(self.last_id, rules, submission, now);
        Ok(self.last_id)
    }

    fn rules_of(&self, submission: &Submission) -> Result<Rules> {
        let mut settings = self.settings.clone();
        settings.extend(&submission.spec.settings);
        Rules::from_settings(&settings)
    }

    fn start(&mut self, id: JobId, rules: Rules, submission: Submission, now: Time) {
        let Submission { user, spec, splits, call, restarts } = submission;
        tracing::info!("{id} starts, with {} maps and {} reduces", splits.len(), spec.reduces);
        let (name, reduces, first_attempt) = (spec.name.clone(), spec.reduces, restarts * ATTEMPTS_PER_RUN);
        self.scheduler.submit(NewJob { id, name, user: user.clone(), splits, reduces, rules, first_attempt }, now);
        self.running.insert(id, RunningJob { user, spec, call });
    }

    pub fn register(&mut self, tracker: RegisterTracker, now: Time) -> u64 {
        self.lose(&tracker.worker, now);
        let worker = tracker.worker.clone();
        let session = self.sessions.open(tracker, now);
        self.share_machines();
        self.leftovers.hand_to(&worker, &mut self.sessions);
        session
    }

    pub fn inspect(&mut self, now: Time) {
        // If it was the master that stood still, the workers' silence says nothing about them.
        let pause = now - std::mem::replace(&mut self.last_inspection, now);
        if pause > self.sessions.dead_after.max(Duration::from_secs(1)) / 3 {
            self.sessions.excuse(pause);
            self.last_had_worker = now;
        }
        if now - self.last_save > SAVE_AGAIN_AFTER {
            self.last_save = now;
            self.unsaved.retain(|id, report| {
                self.history.save_end(&self.finished[id], report, self.leftovers.of(*id)).is_err()
            });
        }
        let patience = self.sessions.dead_after.saturating_mul(PATIENCE_WITHOUT_WORKERS);
        if !self.sessions.live.is_empty() {
            self.last_had_worker = now;
        } else if now - self.last_had_worker > patience {
            self.scheduler
                .abandon_all(&format!("no worker was alive for {patience:?} (`minidfs node start` starts them)"));
        }
        for worker in self.sessions.overdue(now) {
            self.lose(&worker, now);
            self.share_machines();
        }
        self.scheduler.inspect(now);
    }

    fn lose(&mut self, worker: &NodeId, now: Time) {
        if self.sessions.close(worker) {
            tracing::warn!("the TaskTracker of {worker} is lost; its tasks will run elsewhere");
            self.scheduler.worker_lost(worker, now);
        }
    }

    fn share_machines(&mut self) {
        for (tracker, slots) in self.sessions.slots() {
            self.scheduler.set_worker(&tracker.worker, &tracker.rack, slots);
        }
    }

    pub fn save_checkpoint(&self, id: JobId) {
        if let Some(checkpoint) = self.scheduler.checkpoint(id) {
            warn_if_failed(id, self.history.save_checkpoint(id, &checkpoint));
        }
    }

    pub fn carry_out_decisions(&mut self, now: Time) {
        for action in self.scheduler.decide(now) {
            match action {
                Action::Launch { worker, attempt, work } => {
                    let id = attempt.task.job;
                    if matches!(attempt.task.kind, TaskKind::Commit | TaskKind::Abort) {
                        self.save_checkpoint(id);
                    }
                    let session = self.sessions.live.get_mut(&worker).expect("the scheduler knows only live workers");
                    if session.jobs.insert(id) {
                        let RunningJob { user, spec, .. } = &self.running[&id];
                        session.send(Order::AddJob { job: id, user: user.clone(), spec: spec.clone() });
                    }
                    session.send(Order::Launch { attempt, work });
                }
                Action::Kill { worker, attempt } => {
                    if let Some(session) = self.sessions.live.get_mut(&worker) {
                        session.send(Order::Kill { attempt });
                    }
                }
                Action::JobEnded(report) => self.retire(*report),
            }
        }
    }

    fn retire(&mut self, mut report: JobReport) {
        let id = report.summary.id;
        tracing::info!("{id} ended: {:?}", report.summary.state);
        let job = self.running.remove(&id).expect("a job ends once");
        report.settings = job.spec.settings.clone();
        if leftovers::may_remain(&report, &job.spec) {
            self.leftovers.add(id, job.user, job.spec);
        }
        let summary = Summary { job: report.summary.clone(), call: job.call };
        let saved = self.history.save_end(&summary, &report, self.leftovers.of(id));
        self.sessions.remove_job(id);
        while self.finished.len() >= self.history_jobs.get() {
            let (oldest, _) = self.finished.pop_first().expect("the limit is above zero");
            warn_if_failed(oldest, self.history.remove(oldest));
            self.unsaved.remove(&oldest);
            self.leftovers.forget(oldest);
        }
        self.finished.insert(id, summary);
        self.recent.truncate(RECENT_JOBS - 1);
        self.recent.push_front(report.status.clone());
        self.unsaved.extend(saved.is_err().then_some((id, report)));
        warn_if_failed(id, saved);
    }
}

/// A job goes on though its history cannot be written.
pub fn warn_if_failed(job: JobId, result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!("cannot keep the history of {job}: {error}");
    }
}
