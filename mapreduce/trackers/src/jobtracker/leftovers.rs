//! Removing the unfinished output of a job that ended without its abort task.
//!
//! Only a job's own program knows what it has left behind, and only a worker can run that program. A job that has lost
//! every worker must still end, since its driver waits. So its abort task is kept for the next worker that joins.

use std::collections::BTreeMap;

use minidfs_protocol::{
    ids::NodeId,
    messages::{
        jobs::{AttemptId, JobId, JobSpec, TaskId, TaskKind, TaskWork},
        trackers::{AttemptState, JobReport, Order},
    },
};

use super::{
    history::{History, Submission, Summary},
    sessions::Sessions,
};

/// No attempt that the scheduler starts has this number.
const LATE_ATTEMPT: u32 = 999;

pub struct Leftovers {
    jobs: BTreeMap<JobId, Submission>,
    history: History,
}

pub fn may_remain(report: &JobReport, spec: &JobSpec) -> bool {
    let mut succeeded = report.attempts.iter().filter(|attempt| attempt.state == AttemptState::Succeeded);
    spec.may_abort_late && !succeeded.any(|it| matches!(it.attempt.task.kind, TaskKind::Commit | TaskKind::Abort))
}

fn late_abort(job: JobId) -> AttemptId {
    AttemptId { task: TaskId { job, kind: TaskKind::Abort, index: 0 }, number: LATE_ATTEMPT }
}

impl Leftovers {
    pub fn load(history: &History, finished: &BTreeMap<JobId, Summary>) -> Self {
        let jobs = finished.keys().filter_map(|&id| Some((id, history.leftovers(id)?))).collect();
        Self { jobs, history: history.clone() }
    }

    pub fn add(&mut self, id: JobId, user: String, spec: JobSpec) {
        self.jobs.insert(id, Submission { user, spec, splits: Vec::new(), call: None, restarts: 0 });
    }

    pub fn of(&self, id: JobId) -> Option<&Submission> {
        self.jobs.get(&id)
    }

    pub fn forget(&mut self, id: JobId) {
        if self.jobs.remove(&id).is_some() {
            self.history.forget_leftovers(id);
        }
    }

    /// Gives a worker that has just joined the abort tasks that no other is running.
    pub fn hand_to(&self, worker: &NodeId, sessions: &mut Sessions) {
        for (&job, Submission { user, spec, .. }) in &self.jobs {
            if sessions.live.values().all(|session| !session.jobs.contains(&job)) {
                let session = sessions.live.get_mut(worker).expect("it has just joined");
                session.jobs.insert(job);
                session.send(Order::AddJob { job, user: user.clone(), spec: spec.clone() });
                session.send(Order::Launch { attempt: late_abort(job), work: TaskWork::Abort });
            }
        }
    }

    pub fn includes(&self, attempt: AttemptId) -> bool {
        attempt == late_abort(attempt.task.job) && self.jobs.contains_key(&attempt.task.job)
    }

    /// One that failed is tried again when the next worker joins.
    pub fn attempt_ended(&mut self, attempt: AttemptId, succeeded: bool, sessions: &mut Sessions) {
        sessions.remove_job(attempt.task.job);
        if succeeded {
            self.forget(attempt.task.job);
        }
    }
}
