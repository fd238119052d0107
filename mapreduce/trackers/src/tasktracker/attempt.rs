//! One attempt, from its folder being made to its last process being gone.

use std::{ffi::OsStr, fs, io, path::PathBuf, process::Command, sync::Arc, time::Duration};

use minidfs_protocol::{
    Context, Result, Settings, bail, limits,
    messages::{
        jobs::{
            AttemptId, Counter, LAUNCH_VARIABLE, OUTCOME_FILE, TASK_PROTOCOL_VERSION, TASK_VARIABLE, TaskFailure,
            TaskKind, TaskLaunch, TaskOutcome, TaskWork,
        },
        trackers::{AttemptLogs, ReportAttemptEnd},
    },
    settings::scheduling,
};
use tokio_util::sync::CancellationToken;

use super::{
    TaskTracker,
    child::{Exit, ProcessGroup},
    job_files::LocalJob,
    tail::Tail,
};
use crate::blocking;

const LAUNCH_FILE: &str = "launch.json";
const WORK_FOLDER: &str = "work";
const MAX_LOG_KIB: u32 = (limits::TASK_LOG.most >> 10) as u32;
/// A process that left the attempt's group may hold its pipes open for ever.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Attempt {
    id: AttemptId,
    job: Arc<LocalJob>,
    killed: CancellationToken,
    stdout: Tail,
    stderr: Tail,
}

impl Attempt {
    pub fn new(id: AttemptId, job: Arc<LocalJob>, defaults: &Settings, session_over: &CancellationToken) -> Self {
        let settings = if job.spec.settings.is_set(scheduling::LOG_LIMIT_KIB) { &job.spec.settings } else { defaults };
        let kib = settings.get(scheduling::LOG_LIMIT_KIB).ok().filter(|kib| (1..MAX_LOG_KIB).contains(kib));
        let tail = || Tail::new((kib.unwrap_or(MAX_LOG_KIB) as usize) << 10);
        Self { id, job, killed: session_over.child_token(), stdout: tail(), stderr: tail() }
    }

    pub fn kill(&self) {
        self.killed.cancel();
    }

    pub fn logs(&self) -> AttemptLogs {
        AttemptLogs { attempt: self.id, stdout: self.stdout.text(), stderr: self.stderr.text() }
    }

    pub async fn run(&self, tracker: &TaskTracker, work: TaskWork) -> ReportAttemptEnd {
        let outcome = self.execute(tracker, work).await.unwrap_or_else(|error| failure(error.message));
        // The reduces have yet to fetch a map's output. Anything else can go now.
        let holds_output = self.id.task.kind == TaskKind::Map && self.job.spec.reduces > 0 && outcome.failure.is_none();
        let scratch = self.scratch_dir();
        tracker.remove(if holds_output { scratch.join(WORK_FOLDER) } else { scratch }).await;
        ReportAttemptEnd { outcome, logs: self.logs() }
    }

    fn scratch_dir(&self) -> PathBuf {
        self.job.dir.join(self.id.to_string())
    }

    async fn execute(&self, tracker: &TaskTracker, work: TaskWork) -> Result<TaskOutcome> {
        let command = self.prepare(tracker, work).await?;
        if self.killed.is_cancelled() {
            bail!(Io, "killed before it started");
        }
        let spawned = ProcessGroup::spawn(command, &tracker.0.janitor).await;
        let (group, [stdout, stderr]) = spawned.context(|| "cannot start the job's program")?;
        let mut reading = std::pin::pin!(futures_util::future::maybe_done(async {
            let _ = tokio::join!(self.stdout.follow(stdout), self.stderr.follow(stderr));
        }));
        let mut exited = std::pin::pin!(group.wait(&self.killed));
        let exit = tokio::select! {
            exit = &mut exited => exit?,
            () = &mut reading => exited.await?,
        };
        let _ = tokio::time::timeout(DRAIN_TIMEOUT, reading).await;

        let mut outcome = self.read_outcome(&exit)?;
        let peak = match self.id.task.kind {
            TaskKind::Map => Counter::PeakMapMemoryBytes,
            TaskKind::Reduce => Counter::PeakReduceMemoryBytes,
            TaskKind::Commit | TaskKind::Abort => return Ok(outcome),
        };
        outcome.counters.count(peak, exit.peak_memory_bytes);
        outcome.counters.count(Counter::CpuMillis, exit.cpu_time.as_millis() as u64);
        Ok(outcome)
    }

    async fn prepare(&self, tracker: &TaskTracker, work: TaskWork) -> Result<Command> {
        let config = &tracker.0.config;
        let (program, args) = self.job.program(tracker).await?;
        // A bad archive fails a job's maps. It must not fail the abort that follows.
        let wants_files = !matches!(work, TaskWork::Abort);
        if wants_files {
            self.job.fetch_files(tracker).await?;
        }
        let scratch = self.scratch_dir();
        let mut command = Command::new(program);
        command.args(args).current_dir(scratch.join(WORK_FOLDER)).env_clear();
        let secret = config.secret.reveal();
        command.envs(std::env::vars_os().filter(|(name, value)| may_inherit(name, value, &secret)));
        command.envs([TASK_VARIABLE, LAUNCH_VARIABLE].map(|name| (name, scratch.join(LAUNCH_FILE))));
        command.env("PWD", scratch.join(WORK_FOLDER));

        let launch = serde_json::to_vec(&TaskLaunch {
            version: TASK_PROTOCOL_VERSION,
            attempt: self.id,
            spec: self.job.spec.clone(),
            work,
            user: self.job.user.clone(),
            master_url: config.master_url.clone(),
            token: config.secret.task_token(&self.id.to_string()),
            worker: config.worker.clone(),
            datanode_dir: config.datanode_dir.clone(),
            scratch_dir: scratch.clone(),
        })?;
        let job = self.job.clone();
        let made = blocking(move || {
            fs::create_dir_all(scratch.join(WORK_FOLDER))?;
            fs::write(scratch.join(LAUNCH_FILE), launch)?;
            if wants_files { job.lay_out(&scratch.join(WORK_FOLDER)) } else { Ok(()) }
        });
        made.await.context(|| format!("cannot make the task's folder on {}", config.worker))?;
        Ok(command)
    }

    fn read_outcome(&self, exit: &Exit) -> Result<TaskOutcome> {
        let written = match fs::read(self.scratch_dir().join(OUTCOME_FILE)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            bytes => Some(serde_json::from_slice::<TaskOutcome>(&bytes?).context(|| "the task's outcome is garbled")?),
        };
        Ok(match written {
            Some(outcome) if outcome.failure.is_some() || exit.status.success() => outcome,
            _ if exit.status.success() => failure("the job's program exited without running its task".to_owned()),
            _ => failure(format!("the task's process ended with {}", exit.status)),
        })
    }
}

fn failure(message: String) -> TaskOutcome {
    TaskOutcome { failure: Some(TaskFailure { message }), ..TaskOutcome::default() }
}

/// A task needs the worker's `PATH` and locale, but not the secret, nor the way to the folder that holds it.
fn may_inherit(name: &OsStr, value: &OsStr, secret: &str) -> bool {
    !name.as_encoded_bytes().starts_with(b"MINIDFS_") && !value.to_string_lossy().contains(secret)
}
