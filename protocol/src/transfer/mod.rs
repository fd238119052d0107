//! How block data travels: Hadoop's data-transfer protocol, version 28, which our own client speaks too.
//!
//! A connection to a DataNode starts with an operation and its answer. Data then flows as numbered packets, each
//! with the CRCs of its chunks. In a write, each DataNode passes a packet on to the next before storing it, and an
//! acknowledgement flows back up the pipeline once all of them have it:
//!
//! ```text
//! client ── packets ──▶ worker1 ──▶ worker3 ──▶ worker4
//!        ◀──── acks ───         ◀──         ◀──
//! ```

mod checksum;
mod connection;
mod packet;
mod pipeline;
mod published;
pub mod replica_files;
#[cfg(test)]
mod tests;
mod token;
pub mod wire;

pub use checksum::{CRC_BYTES, Checksum, ChecksumType};
pub use connection::{Connection, Input, Operation, Output};
pub use packet::{PACKET_BYTES, Packet};
pub use pipeline::{NodeFailure, Pipeline, pipeline_timeout};
pub use published::{AddressBook, Published};
pub use token::{BlockAccess, BlockToken};

use crate::{
    ids::{BlockId, GenerationStamp},
    messages::namenode::{Block, DataNodeInfo},
};

impl wire::BaseHeader {
    /// A token is good in one cluster only, so the header need not name the block pool.
    pub fn new(block: Block, token: &BlockToken) -> Self {
        Self { block: wire::ExtendedBlock::new("", block), token: Some(token.into()) }
    }
}

impl wire::ExtendedBlock {
    pub fn new(pool: &str, Block { id, stamp, length }: Block) -> Self {
        Self { pool_id: pool.to_owned(), block_id: id.0, generation_stamp: stamp.0, num_bytes: Some(length) }
    }
}

impl From<&wire::ExtendedBlock> for Block {
    fn from(block: &wire::ExtendedBlock) -> Self {
        Self { id: BlockId(block.block_id), stamp: GenerationStamp(block.generation_stamp), length: block.num_bytes() }
    }
}

impl From<&DataNodeInfo> for wire::DatanodeInfo {
    fn from(node: &DataNodeInfo) -> Self {
        let id = wire::DatanodeId {
            ip_addr: node.address.ip().to_string(),
            host_name: node.host_name.clone(),
            uuid: node.id.to_string(),
            xfer_port: node.address.port().into(),
            info_port: node.http_port.into(),
            ipc_port: node.ipc_port.into(),
        };
        Self { id }
    }
}

impl wire::DatanodeInfo {
    /// How a refusal names this node as the first bad link of a pipeline.
    pub fn link_name(&self) -> String {
        format!("{}:{}", self.id.ip_addr, self.id.xfer_port)
    }
}
