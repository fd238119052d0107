//! Keeps the latest status of each of a driver's jobs, by a long poll, so that Hadoop's polling costs no calls.

use std::{
    collections::BTreeMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use minidfs_engine::driver::{Finished, InterruptNotice, explain_failure};
use minidfs_formats::Files;
use minidfs_protocol::{
    Result, Settings,
    call::Caller,
    messages::{
        jobs::{JobId, JobState, JobStatus, TaskLaunch, WatchJob},
        trackers::GetJobReport,
    },
    settings::engine,
};
use parking_lot::{Condvar, Mutex};

use crate::wire::{Message, Tag};

pub struct Watcher {
    files: Files,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: BTreeMap<JobId, Job>,
    changes: i64,
}

struct Job {
    name: String,
    status: Result<JobStatus>,
    start_millis: i64,
    end_millis: i64,
}

/// The file that `minidfs.job.report` names, and the job's output.
type Report = Option<(String, String)>;

impl Watcher {
    pub fn new(files: Files) -> Self {
        Self { files, shared: Arc::default() }
    }

    pub fn follow(&self, job: JobId, name: String, settings: &Settings) -> Result<()> {
        let caller = self.files.session().caller()?.clone();
        let report = settings.get(engine::REPORT_FILE)?.zip(settings.get(engine::OUTPUT_FOLDER)?);
        let status = self.files.block_on(next_status(&caller, job, 0, &report));
        self.shared.state.lock().jobs.insert(job, Job { name, status, start_millis: now(), end_millis: 0 });
        let (shared, notice) = (self.shared.clone(), InterruptNotice::about(job));
        self.files.handle().spawn(async move {
            let _notice = notice;
            while let Some(version) = shared.running_version(job) {
                shared.update(job, next_status(&caller, job, version, &report).await);
            }
        });
        Ok(())
    }

    pub fn await_change(&self, seen: i64, timeout: Duration) -> i64 {
        let mut state = self.shared.state.lock();
        self.shared.changed.wait_while_for(&mut state, |state| state.changes == seen, timeout);
        state.changes
    }

    pub fn describe(&self, id: JobId, out: &mut Message) -> Result<()> {
        let caller = self.files.session().caller()?;
        if !self.shared.state.lock().jobs.contains_key(&id) {
            let name = self.files.block_on(caller.call(&GetJobReport { job: id }))?.summary.name;
            self.follow(id, name, &Settings::default())?;
        }
        let state = self.shared.state.lock();
        state.jobs[&id].describe(caller, out)
    }
}

/// The job's status at this moment, for one of its reduces.
pub fn describe_once(files: &Files, launch: &TaskLaunch, out: &mut Message) -> Result<()> {
    let caller = files.session().caller()?;
    let status = files.block_on(next_status(caller, launch.attempt.task.job, 0, &None));
    Job { name: launch.spec.name.clone(), status, start_millis: 0, end_millis: 0 }.describe(caller, out)
}

impl Job {
    /// In the order in which `Status.java` reads it.
    fn describe(&self, caller: &Caller, out: &mut Message) -> Result<()> {
        let status = self.status.as_ref().map_err(Clone::clone)?;
        out.fraction(status.map_progress).fraction(status.reduce_progress);
        out.text(format!("{:?}", status.state).to_uppercase()).text(caller.user()).text(&self.name).text(caller.url());
        out.number(self.start_millis).number(self.end_millis).text(status.diagnosis.as_deref().unwrap_or_default());
        out.list(status.failures.iter().enumerate(), |out, (index, failure)| {
            out.attempt(failure.attempt).text(explain_failure(failure, &status.failures[..index]).unwrap_or_default())
        });
        out.bytes(Message::new(Tag::Reply).counters(&status.counters).body());
        Ok(())
    }
}

impl Shared {
    fn running_version(&self, job: JobId) -> Option<u64> {
        let state = self.state.lock();
        state.jobs[&job].status.as_ref().ok().filter(|status| status.state == JobState::Running).map(|it| it.version)
    }

    fn update(&self, id: JobId, status: Result<JobStatus>) {
        let mut state = self.state.lock();
        state.changes += 1;
        state.jobs.entry(id).and_modify(|job| {
            job.end_millis = if status.as_ref().is_ok_and(|it| it.state == JobState::Running) { 0 } else { now() };
            job.status = status;
        });
        self.changed.notify_all();
    }
}

async fn next_status(caller: &Caller, job: JobId, seen_version: u64, report: &Report) -> Result<JobStatus> {
    let status = caller.call(&WatchJob { job, seen_version }).await?;
    if let (JobState::Succeeded, Some((file, output))) = (status.state, report) {
        Finished { id: job, output: output.clone(), counters: status.counters.clone() }.append_to(file)?;
    }
    Ok(status)
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as i64)
}
