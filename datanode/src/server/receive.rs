//! One node's part in a write pipeline. Two loops run side by side.
//!
//! The first takes a packet from upstream, checks its CRCs, passes it downstream and stores it. Passing it on comes
//! first, so all the nodes write, and at the end sync, at the same time. The second is in `acknowledge`.
//!
//! A node that fails, or sees the next one fail, says so in an ack and stops. Repair is the writer's work.

use std::{convert::Infallible, future::pending, sync::Arc, time::Duration};

use minidfs_protocol::{
    Error, Result, bail,
    ids::{BlockId, GenerationStamp},
    messages::namenode::Block,
    transfer::{
        BlockAccess, Checksum, Connection, Input, Operation, Output, Packet, pipeline_timeout,
        wire::{self, Response, Stage},
    },
};
use tokio::{sync::mpsc, time::timeout};

use super::{
    CLIENT_TIMEOUT,
    acknowledge::{Handled, acknowledge},
    authorize,
    gather::{Gathered, Run},
};
use crate::{
    Node,
    store::{ReplicaWriter, State},
};

/// The most stored packets that may await their ack. Java's writer has 80 on their way.
const MAX_UNACKNOWLEDGED: usize = 256;
/// After a smaller packet, its writer is most likely waiting for the ack.
const STREAMING_BYTES: usize = 16 << 10;
/// How long gathered packets wait for the next one. It matters only if a flush comes just as a packet is full.
const GATHER_WAIT: Duration = Duration::from_millis(1);
/// How long the last ack waits for the NameNode to hear of the replica. One that is away hears of it later.
const REPORT_WAIT: Duration = Duration::from_secs(3);

struct Receiver<'a> {
    node: &'a Node,
    id: BlockId,
    writer: ReplicaWriter,
    checksum: Checksum,
    gathered: Gathered,
    /// The replica's state after the last packet.
    final_state: State,
}

pub async fn receive_block(node: &Arc<Node>, mut upstream: Connection, request: wire::WriteBlock) -> Result<()> {
    let (mut receiver, downstream) = match set_up(node, &request).await {
        Ok(ready) => ready,
        Err(refusal) => return upstream.output.message(&*refusal).await,
    };
    upstream.input.timeout = CLIENT_TIMEOUT;
    let (id, claim) = (receiver.id, receiver.writer.claim());
    let outcome = async {
        upstream.output.message(&Response::success()).await?;
        if request.stage == Stage::CloseRecovery as i32 {
            return Ok(());
        }
        let (down_input, down_output) = downstream.map(|down| (down.input, down.output)).unzip();
        let (handled, awaiting_ack) = mpsc::channel(MAX_UNACKNOWLEDGED);
        tokio::select! {
            biased;
            Err(error) = receiver.receive(&mut upstream.input, down_output, handled) => Err(error),
            outcome = acknowledge(&claim, awaiting_ack, down_input, &mut upstream.output) => outcome,
        }
    }
    .await;
    drop(receiver);
    if let Err(error) = &outcome {
        tracing::info!("the pipeline of {id} broke: {error}");
        // If the writer never comes back for the replica, the NameNode must know that it is here to delete it.
        node.reports.changed([id]);
        // Hanging up on a sender could discard the ack that tells it who failed.
        upstream.input.timeout = Duration::from_secs(1);
        while Packet::receive(&mut upstream.input).await.is_ok() {}
    }
    outcome
}

/// Opens the replica, and the rest of the pipeline. The error is the refusal to send upstream.
async fn set_up<'a>(
    node: &'a Node,
    request: &wire::WriteBlock,
) -> Result<(Receiver<'a>, Option<Connection>), Box<Response>> {
    let own_fault = |error: Error| Response::refusal(&error);
    let next_fault = |mut refusal: Response| {
        if refusal.first_bad_link().is_empty() {
            refusal.first_bad_link = Some(request.targets[0].link_name());
        }
        refusal
    };
    let block = authorize(node, &request.header.base, BlockAccess::Write).map_err(own_fault)?;
    let mut downstream = call_next(node, request).await.map_err(own_fault).map_err(next_fault)?;
    let receiver = Receiver::open(node, block, request).await.map_err(own_fault);
    if let (Ok(_), Some(downstream)) = (&receiver, &mut downstream) {
        let response: Response = downstream.input.message().await.unwrap_or_else(own_fault);
        if response.check().is_err() {
            node.reports.changed([block.id]);
            return Err(next_fault(response).into());
        }
    }
    Ok((receiver.inspect_err(|_| drop(node.reports.changed([block.id])))?, downstream))
}

async fn call_next(node: &Node, request: &wire::WriteBlock) -> Result<Option<Connection>> {
    let Some((next, rest)) = request.targets.split_first() else { return Ok(None) };
    let mut onward = wire::WriteBlock { targets: rest.to_vec(), ..request.clone() };
    if request.cache_first_only() {
        onward.caching = Some(wire::Caching { drop_behind: Some(true) });
    }
    let timeout = pipeline_timeout(node.socket_timeout, request.targets.len());
    Connection::request(node.peer(next).await?.address, timeout, Operation::WriteBlock, &onward).await.map(Some)
}

impl<'a> Receiver<'a> {
    async fn open(node: &'a Node, block: Block, request: &wire::WriteBlock) -> Result<Self> {
        let Ok(stage) = Stage::try_from(request.stage) else { bail!(Unsupported, "unknown stage {}", request.stage) };
        let checksum = Checksum::try_from(request.checksum)?;
        let new_stamp = GenerationStamp(request.latest_generation_stamp);
        // The block's own length is no guide: Java's writer puts the block size there.
        let (least, most) = (request.min_bytes_received, request.max_bytes_received);
        let reopen = |lengths| node.watch_for_damage(block, node.store.reopen(block, new_stamp, lengths));
        let mut writer = match stage {
            Stage::Create if !request.header.client_name.is_empty() => {
                node.store.create(block, checksum, State::BeingWritten)
            }
            Stage::Create | Stage::TransferUnfinished => node.store.create(block, checksum, State::Temporary),
            Stage::Append | Stage::AppendRecovery | Stage::CloseRecovery => reopen(least..=least),
            Stage::StreamingRecovery => reopen(least..=most),
        }?;
        writer.drops_behind = request.caching.is_some_and(|caching| caching.drop_behind());
        let final_state = if stage == Stage::TransferUnfinished { State::BeingWritten } else { State::Finalized };
        let mut receiver =
            Self { node, id: block.id, writer, checksum, gathered: Gathered::new(checksum), final_state };
        if stage == Stage::CloseRecovery {
            // All the data had been acknowledged, so no packet follows.
            receiver.finish().await?;
        }
        Ok(receiver)
    }

    /// Ends only if upstream fails. After the last packet or a fault here, the other loop has the last word.
    async fn receive(
        &mut self,
        upstream: &mut Input,
        mut downstream: Option<Output>,
        handled: mpsc::Sender<Handled>,
    ) -> Result<Infallible> {
        loop {
            let arrival = if self.gathered.is_empty() {
                Some(Packet::receive(upstream).await?)
            } else {
                timeout(GATHER_WAIT, Packet::receive(upstream)).await.ok().transpose()?
            };
            let verify = |packet: &Packet| self.checksum.verify(&packet.data, &packet.crcs, packet.offset_in_block);
            let checked = arrival.as_ref().map_or(Ok(()), verify);
            let is_gathered = checked.is_ok() && arrival.as_ref().is_some_and(|packet| self.gathered.add(packet));
            let run = if is_gathered { self.gathered.take_run() } else { self.gathered.take_all() };
            let run = run.map(|run| (run, Ok(())));
            let lone = arrival.filter(|_| !is_gathered).map(|packet| (Run::from(packet), checked));
            for (Run { packet, completes }, mut outcome) in run.into_iter().chain(lone) {
                let mut go_on = !packet.last;
                if outcome.is_ok() {
                    if let Some(downstream) = &mut downstream {
                        go_on &= packet.send(downstream).await.is_ok();
                    }
                    outcome = self.store(&packet).await;
                }
                go_on &= outcome.is_ok();
                let Packet { sequence, last, .. } = packet;
                let end_in_block = packet.end_in_block();
                let _ = handled.send(Handled { sequence, completes, end_in_block, last, outcome }).await;
                if !go_on {
                    return pending().await;
                }
                if packet.data.len() >= STREAMING_BYTES {
                    // Packets may be waiting without end, and the acks need their turn.
                    tokio::task::yield_now().await;
                }
            }
        }
    }

    async fn store(&mut self, packet: &Packet) -> Result<()> {
        if packet.sequence == Packet::HEARTBEAT {
            return Ok(());
        }
        self.writer.write(packet, self.checksum)?;
        match packet {
            Packet { last: true, .. } => self.finish().await,
            Packet { sync: true, .. } => self.writer.sync(),
            _ => Ok(()),
        }
    }

    /// Reporting before the last ack means that the writer can close its file at once.
    async fn finish(&mut self) -> Result<()> {
        self.writer.finish(self.final_state)?;
        let told = self.node.reports.changed([self.id]);
        let _ = timeout(REPORT_WAIT.min(self.node.socket_timeout / 2), told).await;
        Ok(())
    }
}
