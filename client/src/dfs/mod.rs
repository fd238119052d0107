//! Reading and writing files in the cluster.
//!
//! The NameNode says where blocks are or should go, and the bytes travel straight to and from DataNodes. DataNodes
//! fail, and hiding that is the client's work: a [`FileReader`] moves on to another replica, and a [`FileWriter`]
//! rebuilds its pipeline around the failed node.

mod block_reader;
mod block_writer;
mod file_checksum;
mod idle;
mod locate;
mod reader;
mod streamer;
mod writer;

use std::{
    ops::Range,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

pub use file_checksum::FileChecksum;
use minidfs_protocol::{
    DfsPath, Result, Settings,
    call::{Call, Caller},
    ids::{NodeId, RackId},
    messages::namenode::{Append, Create, DataNodeInfo, FILE_MODE, GetClusterReport, PlacementHints},
    settings::storage::{self, CombineMode},
    simulated,
    transfer::{AddressBook, Checksum, Connection, Operation, wire},
};
pub use reader::FileReader;
use tokio::sync::OnceCell;
pub use writer::FileWriter;

/// The worker on which a task runs.
#[derive(Clone, Debug)]
pub struct LocalWorker {
    pub node: NodeId,
    pub datanode_dir: PathBuf,
}

/// The bytes that a client on a worker has read, by how far they came.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BytesRead {
    pub local: u64,
    pub same_rack: u64,
    /// A client that is on no worker counts everything here.
    pub other_rack: u64,
}

#[derive(Clone, Copy)]
enum Distance {
    Local,
    SameRack,
    OtherRack,
}

/// How to create a file. What is `None` comes from the client's settings, or else from the cluster's.
#[derive(Clone, Debug)]
pub struct CreateOptions {
    pub overwrite: bool,
    pub create_parents: bool,
    pub mode: u16,
    pub umask: Option<u16>,
    pub replication: Option<u16>,
    pub block_size: Option<u64>,
    /// Takes the first block with the same call. Turn it off for a file that will stay empty.
    pub expect_data: bool,
}

impl Default for CreateOptions {
    fn default() -> Self {
        Self {
            overwrite: false,
            create_parents: true,
            mode: FILE_MODE,
            umask: None,
            replication: None,
            block_size: None,
            expect_data: true,
        }
    }
}

/// A client of one cluster. Clones share their connections and their count of bytes read.
#[derive(Clone)]
pub struct Client {
    caller: Caller,
    addresses: Arc<AddressBook>,
    shared: Arc<Shared>,
}

struct Shared {
    local: Option<LocalWorker>,
    local_rack: OnceCell<Option<RackId>>,
    replication: Option<u16>,
    block_size: Option<u64>,
    umask: u16,
    checksum: Checksum,
    combine_mode: CombineMode,
    socket_timeout: Duration,
    idle: idle::IdleConnections,
    bytes_read: [AtomicU64; 3],
}

impl Client {
    pub fn new(caller: Caller, settings: &Settings, local: Option<LocalWorker>) -> Result<Self> {
        let shared = Shared {
            local,
            local_rack: OnceCell::new(),
            replication: settings.is_set(storage::REPLICATION).then_some(settings.get(storage::REPLICATION)?.get()),
            block_size: settings.is_set(storage::BLOCK_SIZE).then_some(settings.get(storage::BLOCK_SIZE)?.0),
            umask: settings.get(storage::UMASK)?.0,
            checksum: Checksum::new(settings.get(storage::CHECKSUM_TYPE)?, settings.get(storage::BYTES_PER_CHECKSUM)?)?,
            combine_mode: settings.get(storage::CHECKSUM_COMBINE_MODE)?,
            socket_timeout: Duration::from_millis(settings.get(storage::SOCKET_TIMEOUT_MS)?.get().into()),
            idle: Default::default(),
            bytes_read: Default::default(),
        };
        Ok(Self { caller, addresses: Arc::default(), shared: Arc::new(shared) })
    }

    /// The same client, outside the cluster's container.
    pub fn through(self, addresses: AddressBook) -> Self {
        Self { addresses: Arc::new(addresses), ..self }
    }

    /// The same client, speaking for another user.
    pub fn as_user(&self, user: &str) -> Self {
        Self { caller: self.caller.as_user(user), ..self.clone() }
    }

    pub fn caller(&self) -> &Caller {
        &self.caller
    }

    pub fn umask(&self) -> u16 {
        self.shared.umask
    }

    pub async fn call<C: Call>(&self, message: &C) -> Result<C::Reply> {
        self.caller.call(message).await
    }

    pub async fn open(&self, path: &DfsPath) -> Result<FileReader> {
        self.open_range(path, 0..u64::MAX).await
    }

    /// Opens a file at the start of `range`, and looks up only its blocks. The reader may still go anywhere.
    pub async fn open_range(&self, path: &DfsPath, range: Range<u64>) -> Result<FileReader> {
        FileReader::open(self.clone(), path.clone(), range).await
    }

    pub async fn create(&self, path: &DfsPath, options: &CreateOptions) -> Result<FileWriter> {
        let create = Create {
            path: path.clone(),
            client: new_writer_name(),
            mode: options.mode,
            umask: options.umask.unwrap_or(self.shared.umask),
            overwrite: options.overwrite,
            create_parents: options.create_parents,
            replication: options.replication.or(self.shared.replication),
            block_size: options.block_size.or(self.shared.block_size),
            first_block: options.expect_data.then(|| self.placement(Vec::new())),
        };
        let opened = self.call(&create).await?;
        Ok(FileWriter::start(self.clone(), create.client, opened))
    }

    /// With `new_block`, a partly filled last block is left as it is.
    pub async fn append(&self, path: &DfsPath, new_block: bool) -> Result<FileWriter> {
        let append = Append { path: path.clone(), client: new_writer_name(), new_block };
        let opened = self.call(&append).await?;
        Ok(FileWriter::start(self.clone(), append.client, opened))
    }

    pub fn bytes_read(&self) -> BytesRead {
        let [local, same_rack, other_rack] = self.shared.bytes_read.each_ref().map(|sum| sum.load(Ordering::Relaxed));
        BytesRead { local, same_rack, other_rack }
    }

    /// An operation on a DataNode that has one answer, and no packets.
    async fn ask(
        &self,
        node: &DataNodeInfo,
        operation: Operation,
        request: &impl wire::Message,
    ) -> Result<wire::Response> {
        // A node that copies a replica may itself have to wait for another.
        let timeout = self.shared.socket_timeout * if operation == Operation::TransferBlock { 2 } else { 1 };
        Connection::request(self.addresses.address_of(node), timeout, operation, request).await?.input.response().await
    }

    fn local_node(&self) -> Option<NodeId> {
        self.shared.local.as_ref().map(|worker| worker.node.clone())
    }

    fn placement(&self, excluded: Vec<NodeId>) -> PlacementHints {
        PlacementHints { near: self.local_node(), excluded, favoured: Vec::new() }
    }

    async fn distance_to(&self, node: &DataNodeInfo) -> Result<Distance> {
        let Some(worker) = &self.shared.local else { return Ok(Distance::OtherRack) };
        if worker.node == node.id {
            return Ok(Distance::Local);
        }
        let look_up = async || -> Result<_> {
            let nodes = self.call(&GetClusterReport::default()).await?.nodes;
            Ok(nodes.iter().find(|status| status.node.id == worker.node).map(|status| status.node.rack.clone()))
        };
        let rack = self.shared.local_rack.get_or_try_init(look_up).await?;
        Ok(if rack.as_ref() == Some(&node.rack) { Distance::SameRack } else { Distance::OtherRack })
    }
}

/// Each writer has a lease of its own, so that one which is dropped lets go of its file while the others go on.
pub fn new_writer_name() -> String {
    format!("minidfs_{}_{:016x}", std::process::id(), simulated::random())
}
