//! Writing one block, whatever happens to its pipeline.
//!
//! When a node fails, the writer drops it, gets a new generation stamp, sets the pipeline up again through the
//! survivors, and sends again what was not acknowledged. The failed node's replica keeps the old stamp, so if that
//! node returns, nobody mistakes its part of the block for the whole. The NameNode makes up the missing replica later.

use std::{collections::VecDeque, sync::Arc};

use bytes::Bytes;
use minidfs_protocol::{
    Error, ErrorKind, Result, error,
    ids::GenerationStamp,
    messages::namenode::{AbandonBlock, Block, GetAdditionalDataNode, LocatedBlock, NewStamp, UpdatePipeline},
    transfer::{
        NodeFailure, Operation, Packet, Pipeline,
        wire::{self, Stage},
    },
};
use tokio::time::Instant;

use super::streamer::Destination;

pub struct BlockWriter {
    /// Its length counts all that was handed to this writer.
    located: LocatedBlock,
    /// `None` only during a recovery, or after one has failed.
    pipeline: Option<Pipeline>,
    /// Packets that are yet to go down the current pipeline.
    unsent: VecDeque<Packet>,
    /// Readers may have seen some of this block, so losing it would take back more than an unfinished write.
    promised: bool,
}

impl BlockWriter {
    /// Opens a new block, or the partly filled last block of a file.
    pub async fn open(to: &mut Destination, located: LocatedBlock) -> Result<Self> {
        let appending = located.block.length > 0;
        let mut writer = Self { located, pipeline: None, unsent: VecDeque::new(), promised: appending };
        if appending {
            writer.reopen(to, Stage::Append, writer.length(), None).await?;
            return Ok(writer);
        }
        let began = Instant::now();
        loop {
            let Err(failure) = writer.connect(to, Stage::Create, 0, writer.located.block.stamp).await else {
                return Ok(writer);
            };
            // Nothing is written yet, so a new block on other nodes is the simplest repair.
            let cause = writer.drop_node(to, failure);
            to.client.call(&AbandonBlock { file: to.file.clone(), block: writer.located.block.id }).await?;
            writer.located = to.add_block(began).await.map_err(|error| match error.kind {
                ErrorKind::Io => no_nodes_left(to, &cause),
                _ => error,
            })?;
        }
    }

    pub fn length(&self) -> u64 {
        self.located.block.length
    }

    pub async fn write(&mut self, to: &mut Destination, mut bytes: Bytes) -> Result<()> {
        let checksum = to.client.shared.checksum;
        while !bytes.is_empty() {
            // After a flush or an append in the middle of a chunk, a short packet first completes that chunk.
            let offset = self.length();
            let room = match offset % checksum.chunk_bytes() {
                0 => Packet::capacity(checksum),
                filled => checksum.chunk_bytes() - filled,
            };
            let packet = Packet::of_data(offset, bytes.split_to(bytes.len().min(room as usize)), checksum);
            self.located.block.length = packet.end_in_block();
            self.unsent.push_back(packet);
            self.deliver(to, false).await?;
        }
        Ok(())
    }

    /// Waits until every node has all that was written.
    pub async fn flush(&mut self, to: &mut Destination) -> Result<()> {
        self.promised = true;
        self.deliver(to, true).await
    }

    /// Sends an empty packet and waits for its ack. With `sync`, each node first puts its replica on disk.
    pub async fn ping(&mut self, to: &mut Destination, sync: bool) -> Result<()> {
        self.promised |= sync;
        self.unsent.push_back(Packet { offset_in_block: self.length(), sync, ..Packet::default() });
        self.deliver(to, true).await
    }

    /// Ends the block. By the last ack, each node has synced its replica and told the NameNode.
    pub async fn finish(mut self, to: &mut Destination) -> Result<Block> {
        self.unsent.push_back(Packet { offset_in_block: self.length(), last: true, ..Packet::default() });
        self.deliver(to, true).await?;
        Ok(self.located.block)
    }

    async fn deliver(&mut self, to: &mut Destination, await_acks: bool) -> Result<()> {
        loop {
            let mut pipeline = self.pipeline.take().expect("a writer is not used after it has failed");
            let sending = async {
                while let Some(packet) = self.unsent.pop_front() {
                    pipeline.send(packet).await?;
                }
                if await_acks { pipeline.await_acks().await } else { Ok(()) }
            };
            let Err(failure) = sending.await else {
                self.pipeline = Some(pipeline);
                return Ok(());
            };
            let mut again = pipeline.into_unacknowledged();
            again.append(&mut self.unsent);
            self.unsent = again;
            let acknowledged = self.unsent.front().map_or(self.length(), |oldest| oldest.offset_in_block);
            self.reopen(to, Stage::StreamingRecovery, acknowledged, Some(failure)).await?;
        }
    }

    /// Sets up a pipeline under a new stamp, through nodes that each have at least `acknowledged` bytes of the block.
    async fn reopen(
        &mut self,
        to: &mut Destination,
        stage: Stage,
        acknowledged: u64,
        mut failure: Option<NodeFailure>,
    ) -> Result<()> {
        let (client, old) = (to.file.client.clone(), Block { length: acknowledged, ..self.located.block });
        loop {
            let cause = failure.take().map(|failure| self.drop_node(to, failure));
            // This comes first because, if the lease was lost, that is the error worth telling.
            let renewed = to.client.call(&NewStamp { client: client.clone(), block: old }).await?;
            self.located.token = renewed.token;
            if self.located.locations.is_empty() {
                return Err(no_nodes_left(to, &cause.unwrap_or_else(|| format!("no live DataNode has {}", old.id))));
            }
            let count = self.located.locations.len();
            let is_short = count < usize::from(to.replication);
            if is_short && to.replication >= 3 && (self.promised || count <= usize::from(to.replication / 2)) {
                // HDFS's rule for when a pipeline is too thin. Without a spare node, the write still goes on.
                if let Err(error) = self.add_node(to, old).await {
                    tracing::debug!("{} goes on with {count} replicas: {error}", old.id);
                }
            }
            match self.connect(to, stage, acknowledged, renewed.block.stamp).await {
                Ok(()) => {
                    self.located.block.stamp = renewed.block.stamp;
                    let new = Block { stamp: renewed.block.stamp, ..old };
                    let nodes = self.located.locations.iter().map(|node| node.id.clone()).collect();
                    return to.client.call(&UpdatePipeline { client, old, new, nodes }).await;
                }
                Err(next) => failure = Some(next),
            }
        }
    }

    /// Has a survivor copy what it has of the block to a new node, which then joins the end of the pipeline.
    async fn add_node(&mut self, to: &Destination, block: Block) -> Result<()> {
        let existing: Vec<_> = self.located.locations.iter().map(|node| node.id.clone()).collect();
        let ask = GetAdditionalDataNode {
            file: to.file.clone(),
            block,
            existing: existing.clone(),
            excluded: to.excluded(),
            count: 1,
        };
        let offered = to.client.call(&ask).await?.locations;
        let Some(new) = offered.into_iter().find(|node| !existing.contains(&node.id)) else { return Ok(()) };
        let request = wire::TransferBlock { header: self.header(to, block), targets: vec![new.as_ref().into()] };
        to.client.ask(&self.located.locations[0], Operation::TransferBlock, &request).await?;
        self.located.locations.push(new);
        Ok(())
    }

    async fn connect(
        &mut self,
        to: &Destination,
        stage: Stage,
        acknowledged: u64,
        stamp: GenerationStamp,
    ) -> Result<(), NodeFailure> {
        let request = wire::WriteBlock {
            header: self.header(to, Block { length: acknowledged, ..self.located.block }),
            stage: stage.into(),
            min_bytes_received: acknowledged,
            max_bytes_received: self.length(),
            latest_generation_stamp: stamp.0,
            checksum: to.client.shared.checksum.into(),
            // Three cached copies of a job's output would push its input out of memory.
            cache_first_only: to.client.local_node().map(|_| true),
            ..Default::default()
        };
        let mut nodes = self.located.locations.clone();
        Arc::make_mut(&mut nodes[0]).address = to.client.addresses.address_of(&self.located.locations[0]);
        self.pipeline = Some(Pipeline::open(&nodes, request, to.client.shared.socket_timeout).await?);
        Ok(())
    }

    fn header(&self, to: &Destination, block: Block) -> wire::ClientHeader {
        wire::ClientHeader {
            base: wire::BaseHeader::new(block, &self.located.token),
            client_name: to.file.client.clone(),
        }
    }

    /// Takes the failed node out of this pipeline and of later ones, and says what happened to it.
    fn drop_node(&mut self, to: &mut Destination, NodeFailure { position, error }: NodeFailure) -> String {
        let node = self.located.locations.remove(position);
        tracing::debug!("dropping {} from the pipeline of {}: {error}", node.id, self.located.block.id);
        to.failed.push((node.id.clone(), Instant::now()));
        format!("{}: {error}", node.id)
    }
}

fn no_nodes_left(to: &Destination, last_cause: &str) -> Error {
    error!(Io, "no DataNode is left to take {} ({last_cause}); see `minidfs status`, and start a worker", to.file.path)
}
