//! Group commit.
//!
//! A sync costs the same for one change as for a thousand. So calls change the state in memory and wait, while one
//! thread keeps taking all that has changed, writing it and syncing. The more clients there are, the more of them
//! share each sync. A call that finds itself alone commits by itself, since on a quick disk waking that thread and being
//! woken by it take as long as the sync.
//!
//! When the disk is full or fails, the NameNode goes into safe mode, and this thread keeps trying until it works again.

use std::time::Duration;

use minidfs_protocol::{Error, ErrorKind, Result, error};
use parking_lot::MutexGuard;
use tokio::runtime::{Handle, RuntimeFlavor};

use super::{AbortOnPanic, NameNode, Shared, State, stopped};
use crate::store::Store;

const RETRY_PAUSE: Duration = Duration::from_millis(250);

/// How far the disk has come.
#[derive(Default)]
pub(super) struct Durable {
    pub transaction: u64,
    /// Why no later transaction is coming, for now or for good.
    pub obstacle: Option<Error>,
}

impl Shared {
    /// Runs on a thread of its own. It fails only if it is stopped with changes that it cannot store.
    pub(super) fn commit_until_stopped(&self) -> Result<()> {
        let mut state = self.state.lock();
        loop {
            if state.system.disk_trouble.is_some() && !state.stopping {
                self.work_to_do.wait_for(&mut state, RETRY_PAUSE);
            } else if state.system.has_work() && !state.stopping {
                state.system.work();
                self.signal(&mut state);
            } else if !state.system.has_changes() && !state.stopping {
                self.work_to_do.wait(&mut state);
                continue;
            }
            let is_last = state.stopping;
            let stored = MutexGuard::unlocked_fair(&mut state, || self.commit(&mut self.store.lock()));
            if is_last {
                return stored.map_err(|cause| error!(Io, "cannot write to {}: {cause}", self.dir.display()));
            }
        }
    }

    /// Stores all that has changed. Whoever holds the store's lock may do so, which keeps commits in order.
    fn commit(&self, store: &mut Option<Box<dyn Store>>) -> Result<()> {
        let Some(store) = store else { return Ok(()) };
        let (transaction, changes) = {
            let (mut state, _abort) = (self.state.lock(), AbortOnPanic);
            state.system.take_changes()
        };
        let stored = store.commit(changes);
        if stored.is_ok() {
            self.durable.send_replace(Durable { transaction, obstacle: None });
        }
        let trouble = stored.clone().and(store.make_room()).err();
        self.note_trouble(&mut self.state.lock(), trouble);
        // Only now, so that a caller who hears of a failure finds the NameNode in safe mode.
        if let Err(cause) = &stored {
            let error = error!(Io, "{} The change may yet take effect.", self.advice(cause));
            self.durable.send_modify(|durable| durable.obstacle = Some(error));
        }
        stored
    }

    fn note_trouble(&self, state: &mut State, cause: Option<Error>) {
        let trouble = cause.map(|cause| self.advice(&cause));
        match (&state.system.disk_trouble, &trouble) {
            (None, None) => return,
            (None, Some(advice)) => {
                tracing::error!("entering safe mode. {advice}");
                self.work_to_do.notify_one();
            }
            (Some(_), None) => tracing::info!("the metadata can be written again"),
            (Some(_), Some(_)) => {}
        }
        state.system.set_disk_trouble(trouble);
        self.signal(state);
    }

    fn advice(&self, cause: &Error) -> String {
        let dir = self.dir.display();
        format!("The master cannot write to {dir}: {cause}. Free or mend that disk, and it goes on by itself.")
    }
}

impl NameNode {
    /// Sees to it that a call's own change is stored.
    pub(super) async fn make_durable(&self, transaction: u64) -> Result<()> {
        let durable = self.0.durable.subscribe();
        if durable.borrow().transaction >= transaction {
            return Ok(());
        }
        // Calls that have arrived already make their changes first, and then count among those who wait.
        tokio::task::yield_now().await;
        let is_alone = self.0.durable.receiver_count() == 1;
        let may_block = Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread;
        match self.0.store.try_lock().filter(|_| is_alone && may_block) {
            // The runtime moves its other tasks to another thread meanwhile. We learn the outcome below, as all do.
            Some(mut store) => drop(tokio::task::block_in_place(|| self.0.commit(&mut store))),
            None => self.0.signal(&mut self.0.state.lock()),
        }
        self.until_durable(transaction).await
    }

    async fn until_durable(&self, transaction: u64) -> Result<()> {
        let mut durable = self.0.durable.subscribe();
        let settled = durable.wait_for(|durable| durable.transaction >= transaction || durable.obstacle.is_some());
        let durable = settled.await.map_err(|_| stopped())?;
        durable.obstacle.clone().filter(|_| durable.transaction < transaction).map_or(Ok(()), Err)
    }

    /// For calls that go on while the disk fails. They are then given the last transaction that was stored.
    pub(super) async fn until_durable_or_failed(&self, transaction: u64) -> Result<Option<u64>> {
        match self.until_durable(transaction).await {
            Err(error) if error.kind == ErrorKind::Io => Ok(Some(self.0.durable.borrow().transaction)),
            outcome => outcome.map(|()| None),
        }
    }
}
