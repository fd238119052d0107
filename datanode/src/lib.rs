//! The DataNode keeps replicas of blocks on one disk. It knows nothing of files: it stores what clients send, serves
//! what they ask for, tells the NameNode what it has, and does what the NameNode answers.
//!
//! Start reading at `store`, for a replica's life, and at `server::receive`, for the write pipeline.

mod commands;
mod copy;
mod disk;
mod heartbeat;
mod links;
mod peers;
mod reports;
mod scanner;
mod server;
mod simulated;
mod store;
mod threads;

use std::{
    convert::Infallible,
    net::SocketAddr,
    path::PathBuf,
    sync::{Arc, atomic::AtomicU32},
    time::Duration,
};

pub use disk::memory::MemoryDisk;
use minidfs_protocol::{
    Error, ErrorKind, Result, Settings,
    call::{Call, Caller},
    credentials::Secret,
    gate::Gate,
    ids::{NodeId, RackId},
    messages::namenode::{Block, DataNodeInfo, ReportBadBlock},
    settings::storage,
    simulated::{host, inherit},
};
use tokio::{net::TcpListener, runtime::Handle};
use tokio_util::sync::CancellationToken;

use crate::{disk::LocalDisk, links::Links, peers::Peers, reports::Reports, scanner::Scanner, store::Store};

pub struct DataNodeConfig {
    pub id: NodeId,
    pub rack: RackId,
    pub dir: PathBuf,
    pub host_name: String,
    /// Where others reach the listener that [`DataNode::run`] is given.
    pub address: SocketAddr,
    /// The worker's HTTP port, for reports to show.
    pub http_port: u16,
    /// Calls the master with the secret.
    pub master: Caller,
    pub secret: Secret,
    pub settings: Settings,
}

pub struct DataNode {
    config: DataNodeConfig,
    store: Store,
}

/// What all the parts of a running DataNode share.
struct Node {
    info: DataNodeInfo,
    store: Arc<Store>,
    secret: Secret,
    master: Caller,
    /// The runtime that owns the connections to the master.
    runtime: Handle,
    shutdown: CancellationToken,
    reports: Reports,
    peers: Peers,
    links: Links,
    active_transfers: AtomicU32,
    heartbeat_interval: Duration,
    socket_timeout: Duration,
    reserved_bytes: u64,
}

impl DataNode {
    /// Locks the folder and finds the replicas in it.
    pub fn open(config: DataNodeConfig) -> Result<Self> {
        let store = Store::open(&config.dir, Box::new(LocalDisk::lock(&config.dir)?))?;
        Ok(Self { config, store })
    }

    /// Serves until `shutdown`. It waits for a master that is away, and fails if the master refuses it.
    pub async fn run(self, listener: TcpListener, gate: Gate, shutdown: CancellationToken) -> Result<()> {
        self.run_with(async move |node: &Arc<Node>| server::accept(node, listener, gate).await, shutdown).await
    }

    async fn run_with(
        self,
        accept: impl AsyncFnOnce(&Arc<Node>) -> Infallible,
        shutdown: CancellationToken,
    ) -> Result<()> {
        let DataNodeConfig { id, rack, host_name, address, http_port, master, secret, settings, .. } = self.config;
        let node = Arc::new(Node {
            info: DataNodeInfo { id, rack, host_name, address, ipc_port: address.port(), http_port },
            store: Arc::new(self.store),
            secret,
            master: master.with_patience(Duration::ZERO),
            runtime: Handle::current(),
            shutdown: shutdown.child_token(),
            reports: Reports::default(),
            peers: Peers::default(),
            links: Links::new(&settings)?,
            active_transfers: AtomicU32::new(0),
            heartbeat_interval: settings.get(storage::HEARTBEAT_INTERVAL)?,
            socket_timeout: Duration::from_millis(settings.get(storage::SOCKET_TIMEOUT_MS)?.get().into()),
            reserved_bytes: settings.get(storage::RESERVED_BYTES)?.0,
        });
        let _stop_transfers = node.shutdown.clone().drop_guard();
        let scanner = Scanner::new(&settings)?;
        tokio::select! {
            biased;
            outcome = heartbeat::stay_in_cluster(&node) => outcome,
            never = accept(&node) => match never {},
            never = scanner.run(&node) => match never {},
        }
    }
}

impl Node {
    /// Calls the master, from any thread.
    async fn call<C: Call>(&self, message: C) -> Result<C::Reply> {
        let master = self.master.clone();
        let call = self.runtime.spawn(inherit(async move { master.call(&message).await }));
        call.await.unwrap_or_else(|_| Err(stopping()))
    }

    /// Works on the store without holding up the runtime's other tasks.
    async fn on_disk<T: Send + 'static>(&self, work: impl FnOnce(&Arc<Store>) -> T + Send + 'static) -> Result<T> {
        if host().is_some() {
            return Ok(work(&self.store));
        }
        let store = self.store.clone();
        self.runtime.spawn_blocking(move || work(&store)).await.map_err(|_| stopping())
    }

    /// Passes on the outcome of using our own replica, and tells the NameNode if that showed it to be damaged.
    /// Only the NameNode removes it, once a good copy exists.
    fn watch_for_damage<T>(&self, block: Block, outcome: Result<T>) -> Result<T> {
        if let Err(error @ Error { kind: ErrorKind::Corrupt, .. }) = &outcome {
            tracing::warn!("the replica of {} is damaged: {error}", block.id);
            let (master, report) = (self.master.clone(), ReportBadBlock { block, node: self.info.id.clone() });
            self.runtime.spawn(inherit(async move { master.call(&report).await }));
        }
        outcome
    }
}

fn stopping() -> Error {
    Error::new(ErrorKind::Unavailable, "the DataNode is stopping")
}
