//! The TaskTracker: obeys the JobTracker's orders on one worker.
//!
//! It decides nothing, and remembers nothing across a restart. When it loses touch with the master it stops all its
//! attempts, removes their files and joins afresh, because by then the master has given its work to others.
//!
//! ```text
//! staged/DIGEST            programs and side files, kept for later jobs
//! jobs/JOB/files/          what the job's tasks share on this worker
//! jobs/JOB/ATTEMPT/        an attempt's scratch folder: spills, and a map's output
//! jobs/JOB/ATTEMPT/work/   the folder that it runs in
//! ```

mod attempt;
mod child;
mod job_files;
mod machine;
mod shuffle;
mod tail;

use std::{
    collections::BTreeMap,
    fs,
    num::NonZero,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use attempt::Attempt;
use child::Janitor;
use job_files::LocalJob;
use minidfs_protocol::{
    Context, Result, Settings, bail,
    call::{CallContext, CallRouter, Caller},
    credentials::Secret,
    ids::{NodeId, RackId},
    messages::{
        jobs::{AttemptId, JobId},
        trackers::{AttemptLogs, AwaitOrders, Order, PeekLogs, RegisterTracker},
    },
    settings::{scheduling, storage},
};
use parking_lot::Mutex;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::{blocking, staged::StagedStore};

/// Keeps a master that refuses us from being asked without pause.
const REJOIN_PAUSE: Duration = Duration::from_secs(1);

pub struct TaskTrackerConfig {
    pub worker: NodeId,
    pub rack: RackId,
    pub dir: PathBuf,
    pub datanode_dir: PathBuf,
    pub settings: Settings,
    pub secret: Secret,
    pub master_url: String,
    /// Where others reach [`TaskTracker::router`].
    pub url: String,
    /// The `minidfs` binary, which runs the built-in and Streaming jobs.
    pub program: PathBuf,
}

#[derive(Clone)]
pub struct TaskTracker(Arc<Shared>);

struct Shared {
    config: TaskTrackerConfig,
    registration: RegisterTracker,
    master: Caller,
    staged: StagedStore,
    janitor: Janitor,
    attempts: Mutex<BTreeMap<AttemptId, Arc<Attempt>>>,
}

/// What the worker does for one session with the master.
#[derive(Default)]
struct Session {
    jobs: BTreeMap<JobId, Arc<LocalJob>>,
    work: JoinSet<()>,
    over: CancellationToken,
}

impl TaskTracker {
    pub fn open(mut config: TaskTrackerConfig) -> Result<Self> {
        // Tasks run in folders of their own, so the paths that they are given must be absolute.
        for path in [&mut config.dir, &mut config.datanode_dir, &mut config.program] {
            *path = std::path::absolute(&path)?;
        }
        let staged = StagedStore::open(config.dir.join("staged"), &config.settings)?;
        // Tasks' tokens and users' data lie below.
        fs::set_permissions(&config.dir, fs::Permissions::from_mode(0o700))
            .context(|| format!("cannot protect {}", config.dir.display()))?;
        let registration = RegisterTracker {
            worker: config.worker.clone(),
            rack: config.rack.clone(),
            url: config.url.clone(),
            machine: machine::describe(),
            map_slots: config.settings.get(scheduling::MAP_SLOTS)?.map(NonZero::get),
            reduce_slots: config.settings.get(scheduling::REDUCE_SLOTS)?.map(NonZero::get),
        };
        let master = Caller::new(&config.master_url, &config.worker.0, Some(&config.secret.reveal()))
            .with_patience(config.settings.get(storage::DEAD_AFTER)?);
        let (janitor, attempts) = Default::default();
        Ok(Self(Arc::new(Shared { config, registration, master, staged, janitor, attempts })))
    }

    pub fn router(&self) -> axum::Router {
        shuffle::routes().answer(peek_logs).with_state(self.clone())
    }

    /// Works until told to stop, and leaves no process or scratch file behind.
    pub async fn run(&self, shutdown: CancellationToken) {
        self.remove(self.jobs_dir()).await;
        while !shutdown.is_cancelled() {
            let mut session = Session::default();
            if let Some(Err(error)) = shutdown.run_until_cancelled(self.serve(&mut session)).await {
                tracing::warn!("the TaskTracker will join again: {error}");
            }
            session.over.cancel();
            while session.work.join_next().await.is_some() {}
            self.remove(self.jobs_dir()).await;
        }
    }

    async fn serve(&self, session: &mut Session) -> Result<()> {
        let registered = self.0.master.call(&self.0.registration).await;
        if registered.is_err() {
            tokio::time::sleep(REJOIN_PAUSE).await;
        }
        let mut poll = AwaitOrders { worker: self.0.config.worker.clone(), session: registered?, obeyed: 0 };
        while let Some(orders) = session.over.run_until_cancelled(self.0.master.call(&poll)).await {
            for order in orders? {
                self.obey(order, session)?;
                poll.obeyed += 1;
            }
            while let Some(ended) = session.work.try_join_next() {
                if let Err(panic) = ended {
                    bail!(Io, "{panic}");
                }
            }
        }
        bail!(Unavailable, "the master did not hear of an attempt's end")
    }

    fn obey(&self, order: Order, session: &mut Session) -> Result<()> {
        match order {
            Order::AddJob { job, user, spec } => {
                session.jobs.insert(job, Arc::new(LocalJob::new(self.job_dir(job), user, spec)));
            }
            Order::Launch { attempt: id, work } => {
                let Some(job) = session.jobs.get(&id.task.job) else { bail!(NotFound, "{id} belongs to no known job") };
                let attempt = Arc::new(Attempt::new(id, job.clone(), &self.0.config.settings, &session.over));
                self.0.attempts.lock().insert(id, attempt.clone());
                let (tracker, over) = (self.clone(), session.over.clone());
                session.work.spawn(async move {
                    let report = attempt.run(&tracker, work).await;
                    // The master would wait for an unreported attempt until its time-out. Joining afresh tells it all.
                    if let Some(Err(_)) = over.run_until_cancelled(tracker.0.master.call(&report)).await {
                        over.cancel();
                    }
                    tracker.0.attempts.lock().remove(&id);
                });
            }
            Order::Kill { attempt } => {
                if let Some(attempt) = self.0.attempts.lock().get(&attempt) {
                    attempt.kill();
                }
            }
            Order::RemoveJob { job } => {
                session.jobs.remove(&job);
                let tracker = self.clone();
                session.work.spawn(async move { tracker.remove(tracker.job_dir(job)).await });
            }
        }
        Ok(())
    }

    fn jobs_dir(&self) -> PathBuf {
        self.0.config.dir.join("jobs")
    }

    fn job_dir(&self, job: JobId) -> PathBuf {
        self.jobs_dir().join(job.to_string())
    }

    async fn remove(&self, dir: PathBuf) {
        blocking(move || remove_tree(&dir)).await;
    }
}

/// Removes a folder, even one that a task or an archive made read-only.
fn remove_tree(dir: &Path) {
    fn unlock(dir: &Path) {
        let _ = fs::set_permissions(dir, fs::Permissions::from_mode(0o700));
        let entries = fs::read_dir(dir).into_iter().flatten().flatten();
        entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).for_each(|dir| unlock(&dir.path()));
    }
    if fs::remove_dir_all(dir).is_err() && dir.exists() {
        unlock(dir);
        if let Err(error) = fs::remove_dir_all(dir) {
            tracing::warn!("cannot remove {}: {error}", dir.display());
        }
    }
}

async fn peek_logs(tracker: TaskTracker, _: CallContext, PeekLogs { attempt }: PeekLogs) -> Result<AttemptLogs> {
    match tracker.0.attempts.lock().get(&attempt) {
        Some(running) => Ok(running.logs()),
        None => bail!(NotFound, "{attempt} is not running here"),
    }
}
