//! The sending end of a pipeline: a client that writes a block, or a DataNode that copies one.
//!
//! The sender talks to the first node only, yet learns which node failed: an ack lists one status for each node that
//! answered. It keeps each packet until all nodes have it, so that it can send it again down a repaired pipeline.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use super::{
    Connection, Operation, Packet,
    wire::{self, Ack, Response, Status},
};
use crate::{Error, error, messages::namenode::DataNodeInfo};

/// The most packets that may await their ack.
const WINDOW_PACKETS: usize = 16;

/// Each node waits longer than the one after it, so the node next to a silent one is the first to give up and name it.
pub fn pipeline_timeout(socket_timeout: Duration, nodes_ahead: usize) -> Duration {
    socket_timeout + (socket_timeout / 2).min(Duration::from_secs(5)) * nodes_ahead.saturating_sub(1).min(64) as u32
}

/// The node at this position in a pipeline failed.
#[derive(Debug)]
pub struct NodeFailure {
    pub position: usize,
    pub error: Error,
}

impl From<Error> for NodeFailure {
    fn from(error: Error) -> Self {
        Self { position: 0, error }
    }
}

pub struct Pipeline {
    connection: Connection,
    node_count: usize,
    unacknowledged: VecDeque<Packet>,
    next_sequence: i64,
}

impl Pipeline {
    /// Sets a pipeline up through `nodes`, of which there is at least one.
    pub async fn open(
        nodes: &[Arc<DataNodeInfo>],
        mut request: wire::WriteBlock,
        socket_timeout: Duration,
    ) -> Result<Self, NodeFailure> {
        request.targets = nodes[1..].iter().map(|node| node.as_ref().into()).collect();
        request.pipeline_size = nodes.len() as u32;
        let timeout = pipeline_timeout(socket_timeout, nodes.len());
        let mut connection = Connection::request(nodes[0].address, timeout, Operation::WriteBlock, &request).await?;
        let response: Response = connection.input.message().await?;
        if let Err(error) = response.check() {
            let named = request.targets.iter().position(|target| target.link_name() == response.first_bad_link());
            return Err(NodeFailure { position: named.map_or(0, |index| index + 1), error });
        }
        Ok(Self { connection, node_count: nodes.len(), unacknowledged: VecDeque::new(), next_sequence: 0 })
    }

    /// Numbers a packet and sends it. Even if this fails, the packet is among the unacknowledged ones.
    pub async fn send(&mut self, packet: Packet) -> Result<(), NodeFailure> {
        let packet = Packet { sequence: self.next_sequence, ..packet };
        self.next_sequence += 1;
        self.unacknowledged.push_back(packet.clone());
        if let Err(error) = packet.send(&mut self.connection.output).await {
            // The first node may have said who was at fault before it hung up.
            self.connection.input.timeout = Duration::from_millis(100);
            self.await_acks().await?;
            return Err(error.into());
        }
        while self.unacknowledged.len() >= WINDOW_PACKETS {
            self.await_ack().await?;
        }
        Ok(())
    }

    /// Waits until every node has every packet.
    pub async fn await_acks(&mut self) -> Result<(), NodeFailure> {
        while !self.unacknowledged.is_empty() {
            self.await_ack().await?;
        }
        Ok(())
    }

    async fn await_ack(&mut self) -> Result<(), NodeFailure> {
        let ack: Ack = self.connection.input.message().await?;
        let position = ack.replies.iter().take_while(|reply| **reply == Status::Success as i32).count();
        if position < self.node_count {
            return Err(NodeFailure { position, error: error!(Io, "{}", ack.message()) });
        }
        if self.unacknowledged.front().is_none_or(|oldest| oldest.sequence != ack.sequence) {
            return Err(error!(Io, "packet {} was acknowledged out of turn", ack.sequence).into());
        }
        self.unacknowledged.pop_front();
        Ok(())
    }

    /// Hangs up, and gives back what some node may lack.
    pub fn into_unacknowledged(self) -> VecDeque<Packet> {
        self.unacknowledged
    }
}
