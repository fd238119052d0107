//! The running NameNode: a lock around the state machine, a clock, a store, and the waiting that the state machine
//! cannot do. Each call locks, decides, unlocks, and only then waits: for the disk, or for word from the DataNodes.

mod committer;
mod http;
#[cfg(test)]
mod tests;
mod users;

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime, UNIX_EPOCH},
};

use committer::Durable;
use minidfs_protocol::{
    Context, Error, Result, Settings,
    call::CallId,
    credentials::Secret,
    error, limits,
    messages::namenode::{ClusterReport, DataNodeCommand, GetClusterReport, Heartbeat, HeartbeatReply},
};
use parking_lot::{Condvar, Mutex};
use tokio::{sync::Notify, sync::watch, time::timeout_at};
use tokio_util::sync::CancellationToken;
use users::Users;

use crate::{
    Config, Namesystem, Now, Operation,
    operations::{Effect, Hold},
    store::{self, Store, backup},
};

const TICK: Duration = Duration::from_millis(200);
/// The longest that any call is held. It is well within the time after which clients give up on a silent server.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub struct NameNodeConfig {
    /// Where the metadata is kept. It is made if it is missing.
    pub dir: PathBuf,
    pub settings: Settings,
    pub secret: Secret,
    pub superuser: String,
}

/// A handle to a NameNode. Changes are answered only while [`NameNode::run`] runs.
#[derive(Clone)]
pub struct NameNode(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    /// `None` once stopped, so that another NameNode can open the folder.
    store: Mutex<Option<Box<dyn Store>>>,
    work_to_do: Condvar,
    durable: watch::Sender<Durable>,
    dir: PathBuf,
    /// Wakes the heartbeats that wait for a command.
    commands: Notify,
    /// Wakes the calls that wait for word from the DataNodes.
    reports: Notify,
    users: Users,
    settings: Settings,
    started: Instant,
    dead_after: Duration,
}

struct State {
    system: Namesystem,
    stopping: bool,
}

fn now_since(started: Instant) -> Now {
    let wall = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Now { wall_ms: wall.as_millis() as u64, uptime: started.elapsed() }
}

fn stopped() -> Error {
    error!(Unavailable, "the NameNode has stopped")
}

fn deadline_in(wait: Duration) -> tokio::time::Instant {
    tokio::time::Instant::now() + wait.min(LONGEST_WAIT)
}

impl Shared {
    /// Wakes whoever the state now has something for.
    fn signal(&self, state: &mut State) {
        self.signal_all_but_changes(state);
        if state.system.has_changes() {
            self.work_to_do.notify_one();
        }
    }

    fn signal_all_but_changes(&self, state: &mut State) {
        if state.system.take_command_signal() {
            self.commands.notify_waiters();
        }
        if state.system.has_work() {
            self.work_to_do.notify_one();
        }
    }
}

impl NameNode {
    /// Loads the metadata, which blocks.
    pub fn open(NameNodeConfig { dir, settings, secret, superuser }: NameNodeConfig) -> Result<Self> {
        let (config, users) = (Config::new(&settings, secret, &superuser)?, Users::new(&settings)?);
        let (mut store, dead_after) = (store::open(&dir)?, config.dead_after);
        let system = Namesystem::open(config, &mut store, now_since(Instant::now()), rand::random())
            .context(|| format!("cannot load {}", dir.display()))?;
        Ok(Self(Arc::new(Shared {
            state: Mutex::new(State { system, stopping: false }),
            store: Mutex::new(Some(Box::new(store))),
            work_to_do: Condvar::new(),
            durable: watch::Sender::default(),
            dir,
            commands: Notify::new(),
            reports: Notify::new(),
            users,
            settings,
            started: Instant::now(),
            dead_after,
        })))
    }

    /// Commits changes and keeps time until `shutdown`. It fails if the last changes cannot be written.
    pub async fn run(&self, shutdown: CancellationToken) -> Result<()> {
        let shared = self.0.clone();
        let mut committer = tokio::task::spawn_blocking(move || {
            let outcome = shared.commit_until_stopped();
            shared.state.lock().stopping = true;
            shared.store.lock().take();
            shared.durable.send_modify(|durable| durable.obstacle = Some(stopped()));
            outcome
        });
        // Also when this future is dropped, or the runtime would wait for the committer for ever.
        let stopper = Stopper(&self.0);
        let outcome = loop {
            tokio::select! {
                outcome = &mut committer => break outcome,
                () = shutdown.cancelled() => {
                    drop(stopper);
                    break committer.await;
                }
                () = tokio::time::sleep(TICK) => {
                    // A tick fails only when we are stopping, and the committer then says why.
                    let _ = self.with_system(|system, now| system.tick(now));
                    self.0.reports.notify_waiters();
                }
            }
        };
        outcome.map_err(|panic| error!(Io, "the NameNode failed: {panic}"))?
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.0.settings
    }

    fn with_system<T>(&self, action: impl FnOnce(&mut Namesystem, Now) -> T) -> Result<T> {
        self.act(Shared::signal, action)
    }

    fn act<T>(&self, then: fn(&Shared, &mut State), action: impl FnOnce(&mut Namesystem, Now) -> T) -> Result<T> {
        let mut state = self.0.state.lock();
        if state.stopping {
            return Err(stopped());
        }
        let _abort = AbortOnPanic;
        let outcome = action(&mut state.system, now_since(self.0.started));
        then(&self.0, &mut state);
        Ok(outcome)
    }

    /// Answers a call from the user of this name. Every door leads here.
    pub async fn call<O: Operation>(&self, user: &str, id: Option<CallId>, call: &O) -> Result<O::Reply> {
        limits::USER_NAME.check(user.len())?;
        let user = self.0.users.get(user);
        let mut deadline = None;
        let commits = matches!(O::EFFECT, Effect::Changes | Effect::ChangesOnce);
        let signal = if commits { Shared::signal_all_but_changes } else { Shared::signal };
        loop {
            let reported = self.0.reports.notified();
            let (reply, transaction, disk_was_working) = self.act(signal, |system, now| {
                (system.execute(call, &user, id, now), system.pending_transaction(), system.disk_trouble.is_none())
            })?;
            match O::EFFECT.hold(&reply) {
                Hold::ForReports => {
                    // By then the DataNodes have either spoken or been given up.
                    let deadline = *deadline.get_or_insert_with(|| deadline_in(self.0.dead_after + 2 * TICK));
                    if timeout_at(deadline, reported).await.is_ok() {
                        continue;
                    }
                }
                Hold::No => {}
                Hold::ToWakeOthers => self.0.reports.notify_waiters(),
                Hold::ForWorkingDisk => {
                    // This reply tells of a transaction that may never be stored. The next will know better.
                    if self.until_durable_or_failed(transaction).await?.is_some() && disk_was_working {
                        continue;
                    }
                }
                Hold::ForDisk => self.make_durable(transaction).await?,
            }
            return reply;
        }
    }

    pub async fn heartbeat(&self, call: &Heartbeat) -> Result<HeartbeatReply> {
        self.with_system(|system, now| system.heartbeat(call, now))?;
        // The node must be heard of again well before it would be thought dead.
        let deadline = deadline_in(call.wait.min(self.0.dead_after / 3));
        loop {
            let ordered = self.0.commands.notified();
            let mut reply = self.with_system(|system, _| system.commands_for(call))?;
            if !reply.commands.is_empty() || timeout_at(deadline, ordered).await.is_err() {
                if let Some(stored) = self.until_durable_or_failed(reply.transaction).await? {
                    // The node stays in the cluster, but must not act on changes that a crash would undo.
                    reply.commands.retain(|command| *command == DataNodeCommand::Register);
                    reply.transaction = stored;
                }
                return Ok(reply);
            }
        }
    }

    pub async fn cluster_report(&self, call: &GetClusterReport) -> Result<ClusterReport> {
        let deadline = deadline_in(call.wait);
        loop {
            let reported = self.0.reports.notified();
            let report = self.with_system(|system, _| system.cluster_report())?;
            let live = report.nodes.iter().filter(|node| node.alive).count();
            if live >= call.min_live || timeout_at(deadline, reported).await.is_err() {
                return Ok(report);
            }
        }
    }

    /// All the metadata as of one commit, for [`crate::restore`].
    pub async fn backup(&self) -> Result<Vec<u8>> {
        self.until_durable_or_failed(self.with_system(|system, _| system.pending_transaction())?).await?;
        let shared = self.0.clone();
        let read = move || backup(shared.store.lock().as_deref_mut().ok_or_else(stopped)?);
        tokio::task::spawn_blocking(read).await.map_err(|panic| error!(Io, "the backup failed: {panic}"))?
    }
}

struct Stopper<'a>(&'a Shared);

impl Drop for Stopper<'_> {
    fn drop(&mut self) {
        self.0.state.lock().stopping = true;
        self.0.work_to_do.notify_one();
    }
}

/// A panic in the middle of a change leaves the state half changed. Ending the process keeps that off the disk.
struct AbortOnPanic;

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        if std::thread::panicking() {
            std::process::abort();
        }
    }
}
