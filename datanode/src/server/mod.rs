//! The DataNode's one port, which speaks Hadoop's data-transfer protocol, and its RPC too.
//!
//! Each connection has a thread of its own, so it may wait for the disk without holding up another, and a packet is
//! received, checked and stored while it is still in one core's cache. Every operation must show a block token.

mod acknowledge;
mod block_checksum;
mod gather;
mod receive;
mod rpc;
mod send;

use std::{
    cell::RefCell,
    convert::Infallible,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, SystemTime},
};

use minidfs_protocol::{
    ErrorKind, Result, error,
    gate::{Gate, Role},
    limits,
    messages::namenode::Block,
    simulated,
    transfer::{
        BlockAccess, BlockToken, Connection, Operation,
        wire::{self, Response, Stage},
    },
};
use tokio::{
    net::{TcpListener, TcpStream},
    runtime::{Builder, Runtime},
    sync::Semaphore,
};

use crate::{Node, copy};

const MAX_CONNECTIONS: usize = limits::DATANODE_CONNECTIONS.as_usize();
const OPERATION_TIMEOUT: Duration = limits::DATANODE_IDLE.as_duration();
pub const CLIENT_TIMEOUT: Duration = limits::DATANODE_WAIT.as_duration();

/// Starting a thread costs as much as storing a small block, so one that has finished waits a moment for more work.
static THREADS: LazyLock<Runtime> = LazyLock::new(|| {
    let mut pool = Builder::new_current_thread();
    pool.thread_name("transfer").thread_keep_alive(Duration::from_secs(1)).max_blocking_threads(4 * MAX_CONNECTIONS);
    pool.build().expect("a runtime with no driver needs nothing from the system")
});

thread_local! {
    static OWN_RUNTIME: RefCell<Option<Runtime>> = const { RefCell::new(None) };
}

pub async fn accept(node: &Arc<Node>, listener: TcpListener, gate: Gate) -> Infallible {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    loop {
        let place = places.clone().acquire_owned().await;
        match listener.accept().await.and_then(|(socket, _)| socket.into_std()) {
            Ok(socket) => {
                let (shared, gate) = (node.clone(), gate.clone());
                on_own_thread(node, async move || {
                    if let Err(error) = serve(&shared, socket, &gate).await {
                        tracing::debug!("closing a connection: {error}");
                    }
                    drop(place);
                });
            }
            Err(error) => {
                // Most likely there are no file handles left, and some will come back.
                tracing::warn!("cannot accept a connection: {error}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

/// Runs work that both waits for sockets and blocks on the disk, until it ends or the DataNode stops.
pub fn on_own_thread(node: &Node, work: impl AsyncFnOnce() + Send + 'static) {
    if simulated::host().is_some() {
        return drop(tokio::task::spawn_local(simulated::inherit(async move { work().await })));
    }
    let shutdown = node.shutdown.clone();
    let run = move || {
        OWN_RUNTIME.with_borrow_mut(|kept| {
            let runtime = kept.take().map_or_else(|| Builder::new_current_thread().enable_all().build(), Ok);
            match runtime {
                Ok(runtime) => drop(kept.insert(runtime).block_on(shutdown.run_until_cancelled(work()))),
                Err(error) => tracing::warn!("cannot start a transfer: {error}"),
            }
        });
    };
    THREADS.spawn_blocking(run);
}

async fn serve(node: &Arc<Node>, socket: std::net::TcpStream, gate: &Gate) -> Result<()> {
    let (mut socket, mut first_byte) = (TcpStream::from_std(socket)?, [0]);
    let peek = tokio::time::timeout(OPERATION_TIMEOUT, socket.peek(&mut first_byte));
    peek.await.map_err(|_| error!(Io, "the client said nothing"))??;
    if first_byte[0] == minidfs_protocol::rpc::MAGIC[0] {
        let admitted = gate.admit_rpc(&mut socket, Role::DataNode).await;
        return rpc::serve(node, socket, admitted).await;
    }
    serve_transfers(node, Connection::new(socket, CLIENT_TIMEOUT)?).await
}

pub async fn serve_transfers(node: &Arc<Node>, mut connection: Connection) -> Result<()> {
    loop {
        connection.input.timeout = OPERATION_TIMEOUT;
        let operation = connection.input.operation().await?;
        let _counted = Transfer::begin(node);
        let answer = match operation {
            Operation::WriteBlock => {
                let request = connection.input.message().await?;
                return receive::receive_block(node, connection, request).await;
            }
            Operation::ReadBlock => {
                let request = connection.input.message().await?;
                send::send_block(node, &mut connection, request).await?;
                continue;
            }
            Operation::BlockChecksum => block_checksum::answer(node, &connection.input.message().await?),
            Operation::TransferBlock => transfer_block(node, &connection.input.message().await?).await,
            Operation::VisibleLength => visible_length(node, &connection.input.message().await?),
        };
        connection.output.message(&answer.unwrap_or_else(|error| Response::refusal(&error))).await?;
    }
}

/// The block that an operation is about, if its token allows the access.
fn authorize(node: &Node, header: &wire::BaseHeader, access: BlockAccess) -> Result<Block> {
    let block = Block::from(&header.block);
    let token = header.token.as_ref().map(BlockToken::from).unwrap_or_default();
    token.check(&node.secret, block.id, access, SystemTime::now())?;
    Ok(block)
}

async fn transfer_block(node: &Node, request: &wire::TransferBlock) -> Result<Response> {
    let block = authorize(node, &request.header.base, BlockAccess::Write)?;
    let mut targets = Vec::new();
    for target in &request.targets {
        targets.push(node.peer(target).await?);
    }
    copy::send_replica(node, block, &targets, Stage::TransferUnfinished).await?;
    Ok(Response::success())
}

fn visible_length(node: &Node, header: &wire::BaseHeader) -> Result<Response> {
    match node.store.visible_length(authorize(node, header, BlockAccess::Read)?) {
        Err(error) if error.kind == ErrorKind::ReplicaNotFound => Ok(Response::success()),
        length => Ok(Response { visible_length: Some(length?), ..Response::success() }),
    }
}

/// Counts as load for as long as it lives. The NameNode places blocks away from busy nodes.
pub struct Transfer<'a>(&'a AtomicU32);

impl<'a> Transfer<'a> {
    pub fn begin(node: &'a Node) -> Self {
        node.active_transfers.fetch_add(1, Ordering::Relaxed);
        Self(&node.active_transfers)
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
