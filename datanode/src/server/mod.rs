//! The DataNode's one port, which speaks Hadoop's data-transfer protocol, and its RPC too.
//!
//! Each connection is served on a thread of its own. Every operation must show a block token.

mod acknowledge;
mod block_checksum;
mod gather;
mod receive;
mod rpc;
mod send;

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU32, Ordering},
    },
    time::{Duration, SystemTime},
};

use minidfs_protocol::{
    Error, ErrorKind, Result,
    connections::Room,
    error,
    gate::{Gate, Role},
    limits,
    messages::namenode::Block,
    transfer::{
        BlockAccess, BlockToken, Connection, Operation,
        wire::{self, Response, Stage},
    },
};
use prost::Message;
use tokio::net::{TcpListener, TcpStream};

use crate::{Node, copy, threads};

const OPERATION_TIMEOUT: Duration = limits::DATANODE_IDLE.as_duration();
pub const CLIENT_TIMEOUT: Duration = limits::DATANODE_WAIT.as_duration();

/// A connection takes one file handle for its socket, before it opens any replica, and more for its thread.
static ROOM: Room = Room::new(limits::DATANODE_CONNECTIONS.as_usize(), 1 + threads::HANDLES_EACH);

pub async fn accept(node: &Arc<Node>, listener: TcpListener, gate: Gate) -> Infallible {
    loop {
        let refusal = |error: &Error| Response::refusal(error).encode_length_delimited_to_vec();
        let (socket, _, place) = ROOM.accept(&listener, refusal).await;
        // The socket leaves this runtime for that of its thread.
        let Ok(socket) = socket.into_std() else { continue };
        let (shared, gate) = (node.clone(), gate.clone());
        threads::spawn(node, async move || {
            if let Err(error) = serve(&shared, socket, &gate).await {
                tracing::debug!("closing a connection: {error}");
            }
            drop(place);
        });
    }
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
