//! Sending a replica to other DataNodes, through the same kind of pipeline as a client's.
//!
//! Each chunk is checked on its way out, so that damage is found here and never spreads.

use std::{sync::Arc, time::SystemTime};

use minidfs_protocol::{
    Result, bail, error,
    messages::namenode::{Block, DataNodeInfo},
    transfer::{
        BlockAccess, BlockToken, NodeFailure, Packet, Pipeline,
        wire::{self, Stage},
    },
};

use crate::{Node, server::Transfer, store::packets};

/// `Stage::Create` copies exactly `block`. `Stage::TransferUnfinished` copies all that has been written so far.
pub async fn send_replica(node: &Node, mut block: Block, targets: &[Arc<DataNodeInfo>], stage: Stage) -> Result<()> {
    let _counted = Transfer::begin(node);
    let replica = node.watch_for_damage(block, node.store.read(block))?;
    if stage == Stage::TransferUnfinished {
        block.length = replica.end.length;
    } else if node.store.report(block.id).is_none_or(|(held, _)| held != block) {
        node.reports.changed([block.id]);
        bail!(Io, "cannot copy {}: the replica here is of another version", block.id);
    }
    if targets.is_empty() {
        bail!(InvalidArgument, "a copy of {} needs a target", block.id);
    }
    let token = BlockToken::issue(&node.secret, block.id, BlockAccess::Write, SystemTime::now());
    let request = wire::WriteBlock {
        header: wire::ClientHeader { base: wire::BaseHeader::new(block, &token), client_name: String::new() },
        stage: stage.into(),
        checksum: replica.checksum.into(),
        ..Default::default()
    };
    let blame =
        |NodeFailure { position, error }| error!(Io, "cannot copy {} to {}: {error}", block.id, targets[position].id);
    let mut pipeline = Pipeline::open(targets, request, node.socket_timeout).await.map_err(blame)?;
    for packet in packets(&replica, block.length) {
        pipeline.send(node.watch_for_damage(block, packet)?).await.map_err(blame)?;
    }
    pipeline.send(Packet { offset_in_block: block.length, last: true, ..Packet::default() }).await.map_err(blame)?;
    pipeline.await_acks().await.map_err(blame)
}
