//! Reading a range of one replica, and checking each chunk against its CRC.

use std::{fs::File, net::SocketAddr, ops::Range, path::Path};

use bytes::Bytes;
use minidfs_protocol::{
    ErrorKind, Result, bail, error,
    messages::namenode::{Block, DataNodeInfo, LocatedBlock},
    transfer::{
        Checksum, Connection, Operation, Packet,
        replica_files::{FINALIZED_EXTENSION, ReplicaFiles, crc_path, data_path},
        wire,
    },
};

use super::Client;

pub struct BlockReader {
    source: Source,
    /// What is left to read, as offsets in the block.
    range: Range<u64>,
}

enum Source {
    /// The files of the task's own worker, which spares two copies through a socket.
    Files {
        files: ReplicaFiles<File>,
        spare: Bytes,
    },
    DataNode {
        address: SocketAddr,
        connection: Connection,
        checksum: Checksum,
    },
}

impl BlockReader {
    /// Finds only a finalized replica.
    pub fn local(datanode_dir: &Path, block: Block, range: Range<u64>) -> Result<Self> {
        let crcs = File::open(crc_path(datanode_dir, block.id, block.stamp, FINALIZED_EXTENSION))?;
        let data = File::open(data_path(datanode_dir, block.id))?;
        let length = data.metadata()?.len();
        if length < range.end {
            bail!(Io, "the replica has only {length} bytes");
        }
        let files = ReplicaFiles::new(data.into(), crcs.into(), length)?;
        Ok(Self { source: Source::Files { files, spare: Bytes::new() }, range })
    }

    pub async fn remote(client: &Client, node: &DataNodeInfo, block: &LocatedBlock, range: Range<u64>) -> Result<Self> {
        let request = wire::ReadBlock {
            header: wire::ClientHeader {
                base: wire::BaseHeader::new(block.block, &block.token),
                client_name: client.caller.user().to_owned(),
            },
            offset: range.start,
            length: range.end - range.start,
            reader_node: client.local_node().map(|node| node.to_string()),
        };
        let address = client.addresses.address_of(node);
        let mut kept = client.shared.idle.take(address);
        let (connection, response) = loop {
            let is_new = kept.is_none();
            let attempt = async {
                let mut connection = match kept.take() {
                    Some(connection) => connection,
                    None => Connection::connect(address, client.shared.socket_timeout).await?,
                };
                connection.ask(Operation::ReadBlock, &request).await?;
                connection.input.response().await.map(|response| (connection, response))
            };
            match attempt.await {
                // A kept connection may have been closed meanwhile, which says nothing about its node.
                Err(error) if error.kind == ErrorKind::Unavailable && !is_new => {}
                outcome => break outcome?,
            }
        };
        let info = response.read_info;
        let checksum = info.ok_or_else(|| error!(Io, "the answer names no checksum"))?.checksum.try_into()?;
        Ok(Self { source: Source::DataNode { address, connection, checksum }, range })
    }

    pub fn is_local(&self) -> bool {
        matches!(self.source, Source::Files { .. })
    }

    /// Gives the reader back if it has more to read. If not, its connection is kept for another read.
    pub async fn unless_done(self, client: &Client) -> Option<Self> {
        if !self.range.is_empty() {
            return Some(self);
        }
        if let Source::DataNode { address, mut connection, .. } = self.source
            && Packet::receive(&mut connection.input).await.is_ok_and(|packet| packet.last)
            && connection.output.message(&wire::ReadStatus { status: wire::Status::ChecksumOk.into() }).await.is_ok()
        {
            client.shared.idle.keep(address, connection);
        }
        None
    }

    /// The next bytes, at least one. Data comes in whole chunks, so what lies outside the range is cut off here.
    pub async fn next(&mut self) -> Result<Bytes> {
        let Range { start, end } = self.range;
        let (offset, data) = match &mut self.source {
            Source::Files { files, spare } => {
                let offset = files.checksum.chunk_start(start);
                (offset, files.read(offset, files.packet_end(offset, end), spare)?.0)
            }
            Source::DataNode { connection, checksum, .. } => {
                let packet = Packet::receive(&mut connection.input).await?;
                if !(packet.offset_in_block..packet.end_in_block()).contains(&start) {
                    bail!(Io, "byte {start} was due, but a packet came for byte {}", packet.offset_in_block);
                }
                checksum.verify(&packet.data, &packet.crcs, packet.offset_in_block)?;
                (packet.offset_in_block, packet.data)
            }
        };
        self.range.start = end.min(offset + data.len() as u64);
        Ok(data.slice((start - offset) as usize..(self.range.start - offset) as usize))
    }
}
