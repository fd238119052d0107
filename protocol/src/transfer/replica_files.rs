//! A replica on disk: the block's bytes in one file, exactly as they were written, and their CRCs in another. The
//! DataNode writes them; a task on the same worker also reads them, which is why their layout is here.
//!
//! ```text
//! blocks/00/blk_1073741825            the data
//! blocks/00/blk_1073741825_1001.meta  the header below, then 4 bytes for each chunk
//!
//!  0  "MDFS"              12  u32  CRC of the checkpoint's last chunk
//!  4  u16  version, 1     16  u64  the checkpoint's length
//!  6  u16  checksum type  24  u32  zero
//!  8  u32  chunk bytes    28  u32  CRC32 of the 28 bytes above
//! ```
//!
//! The second file's name also holds the generation stamp and, as its extension, the replica's state. So one rename
//! changes either, and a crash cannot leave half a change.

use std::{
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use bytes::{Buf, BufMut, Bytes, BytesMut};

use super::{CRC_BYTES, Checksum, wire};
use crate::{
    Result, bail, error,
    ids::{BlockId, GenerationStamp},
};

pub const BLOCKS_FOLDER: &str = "blocks";
pub const FINALIZED_EXTENSION: &str = "meta";
const MAGIC: &[u8; 4] = b"MDFS";
const VERSION: u16 = 1;

/// Blocks with neighbouring ids share one of 256 folders, so a small cluster has one, and none grows huge.
pub fn replica_folder(datanode_dir: &Path, block: BlockId) -> PathBuf {
    datanode_dir.join(format!("{BLOCKS_FOLDER}/{:02x}", (block.0 >> 12) & 0xff))
}

pub fn data_path(datanode_dir: &Path, block: BlockId) -> PathBuf {
    replica_folder(datanode_dir, block).join(block.to_string())
}

pub fn crc_path(datanode_dir: &Path, block: BlockId, stamp: GenerationStamp, extension: &str) -> PathBuf {
    replica_folder(datanode_dir, block).join(format!("{block}_{stamp}.{extension}"))
}

/// A length of a replica, with the CRC that the last chunk had at that length.
///
/// A short last chunk's CRC is overwritten as the chunk grows. So a reader takes a checkpoint when it starts, and a
/// writer stores one when it syncs: after a power cut, the newer CRC may be on disk without the newer bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub length: u64,
    pub last_crc: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CrcHeader {
    pub checksum: Checksum,
    pub synced: Checkpoint,
}

impl CrcHeader {
    pub const BYTES: u64 = 32;

    pub fn encode(&self) -> Vec<u8> {
        let mut bytes = MAGIC.to_vec();
        bytes.put_u16(VERSION);
        bytes.put_u16(self.checksum.kind() as u16);
        bytes.put_u32(self.checksum.chunk_bytes() as u32);
        bytes.put_u32(self.synced.last_crc);
        bytes.put_u64(self.synced.length);
        bytes.put_u32(0);
        bytes.put_u32(crc32fast::hash(&bytes));
        bytes
    }

    pub fn read(crc_file: &(impl FileExt + ?Sized)) -> Result<Self> {
        let mut bytes = [0; Self::BYTES as usize];
        read_exactly(crc_file, &mut bytes, 0)?;
        Self::decode(&bytes)
    }

    pub fn decode(bytes: &[u8; Self::BYTES as usize]) -> Result<Self> {
        let (fields, crc) = bytes.split_at(bytes.len() - CRC_BYTES);
        let Some(mut fields) = fields.strip_prefix(MAGIC).filter(|_| crc == crc32fast::hash(fields).to_be_bytes())
        else {
            bail!(Corrupt, "the header of the checksum file is damaged");
        };
        let version = fields.get_u16();
        if version != VERSION {
            bail!(Unsupported, "the checksum file has version {version}; it needs a newer minidfs");
        }
        let checksum = wire::Checksum { kind: fields.get_u16().into(), bytes_per_checksum: fields.get_u32() };
        let synced = Checkpoint { last_crc: fields.get_u32(), length: fields.get_u64() };
        Ok(Self { checksum: checksum.try_into()?, synced })
    }

    /// Where in the file the CRC of the chunk that holds this offset is.
    pub fn crc_position(checksum: Checksum, offset_in_block: u64) -> u64 {
        Self::BYTES + checksum.crc_bytes(checksum.chunk_start(offset_in_block))
    }
}

/// A file that ends early is damaged. Any other failure may pass, and condemns nothing.
fn read_exactly(file: &(impl FileExt + ?Sized), bytes: &mut [u8], position: u64) -> Result<()> {
    file.read_exact_at(bytes, position).map_err(|cause| match cause.kind() {
        io::ErrorKind::UnexpectedEof => error!(Corrupt, "a file of the replica is cut short"),
        _ => cause.into(),
    })
}

/// The first bytes of a replica, which stay the same however much is appended.
pub struct ReplicaFiles<F: ?Sized> {
    pub data: Box<F>,
    pub crcs: Box<F>,
    pub checksum: Checksum,
    pub end: Checkpoint,
}

impl<F: FileExt + ?Sized> ReplicaFiles<F> {
    /// `length` is that of the whole replica, which must not change during this call.
    pub fn new(data: Box<F>, crcs: Box<F>, length: u64) -> Result<Self> {
        let checksum = CrcHeader::read(&*crcs)?.checksum;
        let mut last_crc = [0; CRC_BYTES];
        if length > 0 {
            read_exactly(&*crcs, &mut last_crc, CrcHeader::crc_position(checksum, length - 1))?;
        }
        Ok(Self { data, crcs, checksum, end: Checkpoint { length, last_crc: u32::from_be_bytes(last_crc) } })
    }

    /// Where a packet that starts at `offset` ends, for a reader that stops at `stop`: on a chunk's boundary.
    pub fn packet_end(&self, offset: u64, stop: u64) -> u64 {
        let stop = stop.min(offset + super::Packet::capacity(self.checksum));
        stop.next_multiple_of(self.checksum.chunk_bytes()).min(self.end.length)
    }

    /// The CRCs of the whole chunks from `offset` to `end`.
    pub fn read_crcs(&self, offset: u64, end: u64) -> Result<Vec<u8>> {
        let mut crcs = vec![0; self.checksum.crc_bytes(end - offset) as usize];
        read_exactly(&*self.crcs, &mut crcs, CrcHeader::crc_position(self.checksum, offset))?;
        if let Some(last) = crcs.last_chunk_mut().filter(|_| end == self.end.length) {
            *last = self.end.last_crc.to_be_bytes();
        }
        Ok(crcs)
    }

    /// The checked data of the whole chunks from `offset` to `end`, and their CRCs. `spare` is memory to use again.
    pub fn read(&self, offset: u64, end: u64, spare: &mut Bytes) -> Result<(Bytes, Vec<u8>)> {
        let mut data = std::mem::take(spare).try_into_mut().unwrap_or_else(|_| BytesMut::new());
        data.resize((end - offset) as usize, 0);
        read_exactly(&*self.data, &mut data, offset)?;
        let crcs = self.read_crcs(offset, end)?;
        self.checksum.verify(&data, &crcs, offset)?;
        *spare = data.freeze();
        Ok((spare.clone(), crcs))
    }
}
