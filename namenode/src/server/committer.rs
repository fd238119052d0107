//! Group commit.
//!
//! A sync costs the same for one change as for a thousand. So calls change the state in memory and wait, while one
//! thread keeps taking all that has changed, writing it and syncing. A lone call waits for one sync, and the more
//! clients there are, the more of them share each.

use minidfs_protocol::{Result, error};
use parking_lot::MutexGuard;

use super::{NameNode, Shared};

impl Shared {
    /// Runs on a thread of its own. After a failed write, memory is ahead of the disk, so the NameNode must stop.
    pub(super) fn commit_until_stopped(&self) -> Result<()> {
        let mut state = self.state.lock();
        loop {
            if state.system.has_work() && !state.stopping {
                state.system.work();
                self.signal(&mut state);
            } else if !state.system.has_changes() {
                if state.stopping {
                    return Ok(());
                }
                self.work_to_do.wait(&mut state);
                continue;
            }
            let (transaction, changes) = state.system.take_changes();
            MutexGuard::unlocked_fair(&mut state, || {
                if let Some(store) = self.store.lock().as_mut().filter(|_| !changes.is_empty()) {
                    store.commit(changes)?;
                }
                self.durable.send_replace(Some(transaction));
                Ok::<_, minidfs_protocol::Error>(())
            })?;
        }
    }
}

impl NameNode {
    pub(super) async fn until_durable(&self, transaction: u64) -> Result<()> {
        let mut durable = self.0.durable.subscribe();
        let reached = durable.wait_for(|durable| durable.is_none_or(|durable| durable >= transaction)).await;
        reached
            .ok()
            .and_then(|durable| *durable)
            .map(drop)
            .ok_or_else(|| error!(Unavailable, "the NameNode has stopped"))
    }
}
