//! A block is cut into chunks, 512 bytes unless the writer chose otherwise, and each has a 4-byte CRC. The writer
//! computes them, they are stored beside the data, and the reader checks them: damage anywhere between is caught.
//!
//! Chunks are counted from the start of the block, so only a block's last chunk can be short.

use serde::{Deserialize, Serialize};

use super::wire;
use crate::{Error, Result, bail, limits, settings::SettingValue};

pub const CRC_BYTES: usize = 4;
const MAX_CHUNK_BYTES: u32 = limits::CHECKSUM_CHUNK.most as u32;

/// The numbers are Hadoop's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChecksumType {
    Crc32 = 1,
    Crc32c = 2,
}

impl ChecksumType {
    pub fn crc(self, bytes: &[u8]) -> u32 {
        match self {
            Self::Crc32 => crc32fast::hash(bytes),
            Self::Crc32c => crc_fast::crc32_iscsi(bytes),
        }
    }

    /// The CRC of some bytes followed by `more`, from the CRC of the former.
    pub fn extend(self, crc: u32, more: &[u8]) -> u32 {
        let mut digest = crc_fast::Digest::new_with_init_state(self.algorithm(), (!crc).into());
        digest.update(more);
        digest.finalize() as u32
    }

    /// The CRC of two runs of bytes, one after the other, from the CRC of each.
    pub fn combine(self, first: u32, second: u32, second_length: u64) -> u32 {
        crc_fast::checksum_combine(self.algorithm(), first.into(), second.into(), second_length) as u32
    }

    fn algorithm(self) -> crc_fast::CrcAlgorithm {
        match self {
            Self::Crc32 => crc_fast::CrcAlgorithm::Crc32IsoHdlc,
            Self::Crc32c => crc_fast::CrcAlgorithm::Crc32Iscsi,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Crc32 => "CRC32",
            Self::Crc32c => "CRC32C",
        }
    }
}

impl SettingValue for ChecksumType {
    fn parse(text: &str) -> Result<Self, String> {
        let named = [Self::Crc32, Self::Crc32c].into_iter().find(|kind| kind.name().eq_ignore_ascii_case(text.trim()));
        named.ok_or_else(|| "CRC32C or CRC32".to_owned())
    }
}

/// How one replica is checksummed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checksum {
    kind: ChecksumType,
    chunk_bytes: u32,
}

impl Default for Checksum {
    fn default() -> Self {
        Self { kind: ChecksumType::Crc32c, chunk_bytes: 512 }
    }
}

impl Checksum {
    pub fn new(kind: ChecksumType, chunk_bytes: u32) -> Result<Self> {
        if !(1..=MAX_CHUNK_BYTES).contains(&chunk_bytes) {
            bail!(InvalidArgument, "dfs.bytes-per-checksum must be from 1 to {MAX_CHUNK_BYTES}, not {chunk_bytes}");
        }
        Ok(Self { kind, chunk_bytes })
    }

    pub fn kind(self) -> ChecksumType {
        self.kind
    }

    pub fn chunk_bytes(self) -> u64 {
        self.chunk_bytes.into()
    }

    /// Where the chunk that holds this offset begins.
    pub fn chunk_start(self, offset: u64) -> u64 {
        offset - offset % self.chunk_bytes()
    }

    /// The bytes of CRCs that this many bytes of data have.
    pub fn crc_bytes(self, data_bytes: u64) -> u64 {
        data_bytes.div_ceil(self.chunk_bytes()) * CRC_BYTES as u64
    }

    /// The CRC of one chunk, as it is sent and stored.
    pub fn of_chunk(self, chunk: &[u8]) -> [u8; CRC_BYTES] {
        self.kind.crc(chunk).to_be_bytes()
    }

    pub fn compute(self, data: &[u8]) -> Vec<u8> {
        let crcs: Vec<_> = data.chunks(self.chunk_bytes as usize).map(|chunk| self.of_chunk(chunk)).collect();
        crcs.into_flattened()
    }

    /// The offset in `data` of the first chunk whose CRC is wrong or missing.
    pub fn first_mismatch(self, data: &[u8], crcs: &[u8]) -> Option<usize> {
        let mut crcs = crcs.as_chunks().0.iter();
        let bad = data.chunks(self.chunk_bytes as usize).position(|chunk| crcs.next() != Some(&self.of_chunk(chunk)));
        bad.map(|index| index * self.chunk_bytes as usize)
    }

    /// Checks `data`, which lies at `offset_in_block`.
    pub fn verify(self, data: &[u8], crcs: &[u8], offset_in_block: u64) -> Result<()> {
        if crcs.len() as u64 != self.crc_bytes(data.len() as u64) {
            bail!(Io, "{} bytes of data came with {} bytes of checksums", data.len(), crcs.len());
        }
        match self.first_mismatch(data, crcs) {
            Some(offset) => bail!(Corrupt, "checksum error at byte {}", offset_in_block + offset as u64),
            None => Ok(()),
        }
    }
}

impl From<Checksum> for wire::Checksum {
    fn from(checksum: Checksum) -> Self {
        Self { kind: checksum.kind as i32, bytes_per_checksum: checksum.chunk_bytes }
    }
}

impl TryFrom<wire::Checksum> for Checksum {
    type Error = Error;

    fn try_from(checksum: wire::Checksum) -> Result<Self> {
        let kind = match checksum.kind {
            1 => ChecksumType::Crc32,
            2 => ChecksumType::Crc32c,
            other => {
                bail!(Unsupported, "checksum type {other} is not served; set dfs.checksum.type to CRC32C or CRC32")
            }
        };
        Self::new(kind, checksum.bytes_per_checksum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_crcs_are_the_standard_ones_and_combine() {
        for (kind, expected) in [(ChecksumType::Crc32, 0xcbf4_3926), (ChecksumType::Crc32c, 0xe306_9283)] {
            assert_eq!(kind.crc(b"123456789"), expected);
            assert_eq!(kind.combine(kind.crc(b"1234"), kind.crc(b"56789"), 5), expected);
            assert_eq!(kind.extend(kind.crc(b"1234"), b"56789"), expected);
        }
    }

    #[test]
    fn a_flipped_bit_is_traced_to_its_chunk() {
        let (checksum, mut data) = (Checksum::default(), vec![7; 1100]);
        let crcs = checksum.compute(&data);
        assert_eq!(checksum.verify(&data, &crcs, 0), Ok(()));
        assert!(checksum.verify(&data, &crcs[..8], 0).is_err());
        data[1099] ^= 1;
        assert_eq!(checksum.first_mismatch(&data, &crcs), Some(1024));
    }
}
