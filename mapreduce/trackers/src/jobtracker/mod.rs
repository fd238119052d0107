//! The JobTracker: the scheduler, with sockets, a clock and a disk around it.
//!
//! Every request has one shape: lock, tell the scheduler, carry out what it decides, unlock. Whoever waits for news
//! (a driver, a reduce, a worker) holds a long poll that this wakes, so nothing on a job's path waits for a timer.

mod calls;
mod fence;
mod history;
mod leftovers;
mod sessions;
mod staging;
mod state;

use std::{
    io::ErrorKind,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use history::History;
use minidfs_protocol::{Result, Settings, call::Caller, credentials::Secret, settings::storage};
use parking_lot::Mutex;
use state::State;
use tokio::{net::TcpStream, sync::Notify};
use tokio_util::sync::CancellationToken;

use crate::{scheduler::Time, staged::StagedStore};

/// How often to look for dead workers and stragglers.
const INSPECTION_INTERVAL: Duration = Duration::from_millis(100);
const KNOCK_TIMEOUT: Duration = Duration::from_millis(500);

pub struct JobTrackerConfig {
    /// For history and staged files.
    pub dir: PathBuf,
    /// Also the defaults for jobs' scheduling settings.
    pub settings: Settings,
    pub secret: Secret,
}

#[derive(Clone)]
pub struct JobTracker(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    /// Rung after every change.
    news: Notify,
    /// Rung when the scheduler wants to be woken sooner than it did.
    alarm: Notify,
    stopping: CancellationToken,
    history: History,
    staged: StagedStore,
    to_workers: Caller,
    /// How long a worker's poll is held when there are no orders.
    poll_time: Duration,
    /// Time is counted from here, so that it never runs backwards.
    opened: (Instant, Time),
}

impl JobTracker {
    /// Jobs that were running when the last master stopped carry on.
    pub fn open(config: JobTrackerConfig) -> Result<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let history = History::open(&config.dir)?;
        let dead_after = config.settings.get(storage::DEAD_AFTER)?;
        Ok(Self(Arc::new(Shared {
            staged: StagedStore::open(config.dir.join("staged"), &config.settings)?,
            poll_time: config.settings.get(storage::HEARTBEAT_INTERVAL)?.min(dead_after / 3).min(calls::LONG_POLL),
            state: Mutex::new(State::recover(history.clone(), config.settings, now)?),
            news: Notify::new(),
            alarm: Notify::new(),
            stopping: CancellationToken::new(),
            history,
            to_workers: Caller::new("", "", Some(&config.secret.reveal())),
            opened: (Instant::now(), now),
        })))
    }

    pub fn router(&self) -> axum::Router {
        calls::routes().merge(staging::routes()).with_state(self.clone())
    }

    /// Keeps time for the scheduler until told to stop.
    pub async fn run(&self, shutdown: CancellationToken) {
        let mut next_inspection = self.now() + INSPECTION_INTERVAL;
        loop {
            let wakeup = self.0.state.lock().scheduler.next_wakeup().unwrap_or(Time::MAX);
            tokio::select! {
                () = shutdown.cancelled() => return self.0.stopping.cancel(),
                () = self.0.alarm.notified() => continue,
                () = tokio::time::sleep(wakeup.min(next_inspection).saturating_sub(self.now())) => {}
            }
            self.change(|state, now| {
                if now >= next_inspection {
                    next_inspection = now + INSPECTION_INTERVAL;
                    state.inspect(now);
                    state.sessions.late(now).into_iter().for_each(|url| drop(tokio::spawn(self.clone().knock(url))));
                }
            });
        }
    }

    /// A refused connection proves that a worker's process is gone. Silence proves nothing, and is left to the timer.
    async fn knock(self, url: String) {
        let address = url.rsplit('/').next().unwrap_or_default();
        let answer = tokio::time::timeout(KNOCK_TIMEOUT, TcpStream::connect(address)).await;
        if matches!(answer, Ok(Err(error)) if error.kind() == ErrorKind::ConnectionRefused) {
            self.0.state.lock().sessions.refused(&url, self.now());
        }
    }

    fn now(&self) -> Time {
        self.0.opened.1 + self.0.opened.0.elapsed()
    }

    /// Applies an event, carries out what follows from it, and wakes whoever waits.
    fn change<T>(&self, event: impl FnOnce(&mut State, Time) -> T) -> T {
        let mut state = self.0.state.lock();
        let (now, wakeup) = (self.now(), state.scheduler.next_wakeup());
        let result = event(&mut state, now);
        state.carry_out_decisions(now);
        if state.scheduler.next_wakeup() != wakeup {
            self.0.alarm.notify_one();
        }
        drop(state);
        self.0.news.notify_waiters();
        result
    }

    /// Waits until `look` finds something, looking again whenever `bell` rings. Gives up after `patience`.
    async fn wait_for<T>(
        &self,
        bell: &Notify,
        patience: Duration,
        mut look: impl FnMut(&mut State) -> Option<T>,
    ) -> Option<T> {
        let search = async {
            loop {
                // Listen before looking, or a change between the two would be missed.
                let rung = bell.notified();
                if let Some(found) = look(&mut self.0.state.lock()) {
                    return found;
                }
                rung.await;
            }
        };
        self.0.stopping.run_until_cancelled(tokio::time::timeout(patience, search)).await?.ok()
    }
}
