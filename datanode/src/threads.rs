//! A thread for each transfer and each command.
//!
//! Such work both waits for sockets and blocks on the disk. On its own thread it holds up no other, and a packet is
//! received, checked and stored while it is still in one core's cache.

use std::{cell::RefCell, sync::LazyLock, time::Duration};

use minidfs_protocol::{limits, simulated};
use tokio::runtime::{Builder, Runtime};

use crate::Node;

/// The file handles that a thread's runtime holds.
pub const HANDLES_EACH: u32 = 4;
/// Enough that the NameNode's commands never wait for connections to end.
const MOST_THREADS: usize = 4 * limits::DATANODE_CONNECTIONS.as_usize();

/// Starting a thread costs as much as storing a small block, so one that has finished waits a moment for more work.
static POOL: LazyLock<Runtime> = LazyLock::new(|| {
    let mut pool = Builder::new_current_thread();
    pool.thread_name("transfer").thread_keep_alive(Duration::from_secs(1)).max_blocking_threads(MOST_THREADS);
    pool.build().expect("a runtime with no driver needs nothing from the system")
});

thread_local! {
    static OWN_RUNTIME: RefCell<Option<Runtime>> = const { RefCell::new(None) };
}

/// Runs `work` until it ends or the DataNode stops.
pub fn spawn(node: &Node, work: impl AsyncFnOnce() + Send + 'static) {
    if simulated::host().is_some() {
        return drop(tokio::task::spawn_local(simulated::inherit(async move { work().await })));
    }
    let shutdown = node.shutdown.clone();
    POOL.spawn_blocking(move || {
        match OWN_RUNTIME.take().map_or_else(|| Builder::new_current_thread().enable_all().build(), Ok) {
            Ok(runtime) => {
                runtime.block_on(shutdown.run_until_cancelled(work()));
                OWN_RUNTIME.set(Some(runtime));
            }
            Err(error) => tracing::warn!("cannot start a transfer: {error}"),
        }
    });
}
