//! A packet is a numbered run of a block's bytes, with their CRCs. All numbers are big-endian:
//!
//! ```text
//! u32  4 + bytes of CRCs + bytes of data
//! u16  bytes of header
//!      header (protobuf), then the CRCs, then the data
//! ```
//!
//! An empty packet marked `last` ends a block, or the part of it that a reader asked for.

use bytes::{Buf, BufMut, Bytes};
use prost::Message;

use super::{Checksum, Input, Output, wire::PacketHeader};
use crate::{Result, bail, error, limits};

/// The data in one of our packets: enough to make system calls rare, and little enough to stay in the CPU's cache.
pub const PACKET_BYTES: usize = 256 << 10;
const MAX_PACKET_BYTES: usize = limits::PACKET.as_usize();
const LENGTHS_BYTES: usize = 6;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Packet {
    pub offset_in_block: u64,
    pub sequence: i64,
    pub last: bool,
    /// Acknowledge this packet only once the replica is on disk.
    pub sync: bool,
    pub crcs: Bytes,
    pub data: Bytes,
}

impl Packet {
    /// The sequence number of the empty packet with which an idle writer keeps its pipeline alive.
    pub const HEARTBEAT: i64 = -1;

    pub fn of_data(offset_in_block: u64, data: Bytes, checksum: Checksum) -> Self {
        Self { offset_in_block, crcs: checksum.compute(&data).into(), data, ..Self::default() }
    }

    /// How much data a full packet holds: whole chunks.
    pub fn capacity(checksum: Checksum) -> u64 {
        checksum.chunk_start(PACKET_BYTES as u64).max(checksum.chunk_bytes())
    }

    pub fn end_in_block(&self) -> u64 {
        self.offset_in_block + self.data.len() as u64
    }

    /// All that precedes `data_length` bytes of data.
    pub fn head(&self, data_length: usize) -> Vec<u8> {
        let header = PacketHeader {
            offset_in_block: self.offset_in_block as i64,
            sequence: self.sequence,
            last: self.last,
            data_length: data_length as i32,
            // Java's readers expect a header of fixed size, which has no room for this field.
            sync: self.sync.then_some(true),
        };
        let mut head = Vec::with_capacity(LENGTHS_BYTES + header.encoded_len() + self.crcs.len());
        head.put_u32((4 + self.crcs.len() + data_length) as u32);
        head.put_u16(header.encoded_len() as u16);
        header.encode(&mut head).expect("a vector grows");
        head.extend_from_slice(&self.crcs);
        head
    }

    pub async fn send(&self, output: &mut Output) -> Result<()> {
        output.send(Buf::chain(&self.head(self.data.len())[..], &self.data[..])).await
    }

    /// Cancelling this loses nothing: no byte is taken from `input` until the packet is whole.
    pub async fn receive(input: &mut Input) -> Result<Self> {
        let mut lengths = input.peek(LENGTHS_BYTES).await?;
        let (payload_bytes, header_bytes) = (lengths.get_u32() as usize, lengths.get_u16() as usize);
        if !(4..=MAX_PACKET_BYTES).contains(&payload_bytes) {
            bail!(Io, "a packet of {payload_bytes} bytes is refused: the limit is {MAX_PACKET_BYTES}");
        }
        let mut frame = input.take(LENGTHS_BYTES + header_bytes + payload_bytes - 4).await?;
        frame.advance(LENGTHS_BYTES);
        let header = PacketHeader::decode(frame.split_to(header_bytes))
            .map_err(|cause| error!(Io, "malformed packet header: {cause}"))?;
        let crc_bytes = usize::try_from(header.data_length).ok().and_then(|length| frame.len().checked_sub(length));
        let (Some(crc_bytes), Ok(offset_in_block)) = (crc_bytes, header.offset_in_block.try_into()) else {
            bail!(Io, "malformed packet: {} bytes at {}", header.data_length, header.offset_in_block);
        };
        Ok(Self {
            offset_in_block,
            sequence: header.sequence,
            last: header.last,
            sync: header.sync == Some(true),
            crcs: frame.split_to(crc_bytes),
            data: frame,
        })
    }
}
