//! Group commit.
//!
//! A sync costs the same for one change as for a thousand. So calls change the state in memory and wait, while one
//! thread keeps taking all that has changed, writing it and syncing. A lone call waits for one sync, and the more
//! clients there are, the more of them share each.
//!
//! When the disk is full or fails, the NameNode goes into safe mode, and this thread keeps trying until it works again.

use std::time::Duration;

use minidfs_protocol::{Error, ErrorKind, Result, bail, error};
use parking_lot::MutexGuard;

use super::{NameNode, Shared, State};
use crate::store::Change;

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
            let (transaction, changes) = state.system.take_changes();
            let (stored, room) = MutexGuard::unlocked_fair(&mut state, || self.store(transaction, changes));
            self.note_trouble(&mut state, stored.clone().and(room).err());
            // Only now, so that a caller who hears of a failure finds the NameNode in safe mode.
            if let Err(cause) = &stored {
                let error = error!(Io, "{} The change may yet take effect.", self.advice(cause));
                self.durable.send_modify(|durable| durable.obstacle = Some(error));
            }
            if is_last {
                return stored.map_err(|cause| error!(Io, "cannot write to {}: {cause}", self.dir.display()));
            }
        }
    }

    /// Says whether the changes are stored, and whether there is room for more.
    fn store(&self, transaction: u64, changes: Vec<Change>) -> (Result<()>, Result<()>) {
        let mut store = self.store.lock();
        let store = store.as_mut().expect("only the committer's end closes the store");
        let stored = store.commit(changes);
        if stored.is_ok() {
            self.durable.send_replace(Durable { transaction, obstacle: None });
        }
        (stored, store.make_room())
    }

    fn note_trouble(&self, state: &mut State, cause: Option<Error>) {
        let trouble = cause.map(|cause| self.advice(&cause));
        match (&state.system.disk_trouble, &trouble) {
            (None, None) => return,
            (None, Some(advice)) => tracing::error!("entering safe mode. {advice}"),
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
    pub(super) async fn until_durable(&self, transaction: u64) -> Result<()> {
        let mut durable = self.0.durable.subscribe();
        let settled = durable.wait_for(|durable| durable.transaction >= transaction || durable.obstacle.is_some());
        let Ok(durable) = settled.await else { bail!(Unavailable, "the NameNode has stopped") };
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
