//! A DataNode inside a simulation. Only its disk and the way that connections reach it are not the real ones.

use std::convert::Infallible;

use minidfs_protocol::{Result, simulated::Stream, transfer::Connection};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;

use crate::{DataNode, DataNodeConfig, disk::memory::MemoryDisk, server, store::Store, threads};

impl DataNode {
    /// Serves the `callers` for as long as its simulated host runs.
    pub async fn simulate(
        config: DataNodeConfig,
        disk: MemoryDisk,
        mut callers: UnboundedReceiver<Stream>,
    ) -> Result<()> {
        let store = Store::open(&config.dir, Box::new(disk))?;
        let accept = async |node: &std::sync::Arc<crate::Node>| -> Infallible {
            while let Some(stream) = callers.recv().await {
                let (shared, connection) = (node.clone(), Connection::simulated(stream, server::CLIENT_TIMEOUT));
                threads::spawn(node, async move || drop(server::serve_transfers(&shared, connection).await));
            }
            std::future::pending().await
        };
        Self { config, store }.run_with(accept, CancellationToken::new()).await
    }
}
