//! The checksum of a whole file, made from the CRCs that DataNodes already have. It equals HDFS's, so that a copy
//! between the two can be checked.
//!
//! By default it is an MD5 of each block's MD5 of its chunks' CRCs, which depends on the block size. A composite CRC
//! is the plain CRC of the file's bytes, which does not.

use md5::{Digest, Md5};
use minidfs_protocol::{
    Context, DfsPath, Result, bail, error,
    messages::namenode::{GetBlockLocations, LocatedBlock},
    settings::storage::CombineMode,
    transfer::{
        Checksum, ChecksumType, Operation,
        wire::{self, BlockChecksumType},
    },
};

use super::Client;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChecksum {
    /// Such as `MD5-of-0MD5-of-512CRC32C`.
    pub algorithm: String,
    pub bytes: Vec<u8>,
}

struct BlockSum {
    checksum: Checksum,
    length: u64,
    digest: Vec<u8>,
}

impl Client {
    pub async fn file_checksum(&self, path: &DfsPath) -> Result<FileChecksum> {
        let all = GetBlockLocations { path: path.clone(), offset: 0, length: i64::MAX as u64, near: self.local_node() };
        let located = self.call(&all).await?;
        if located.under_construction {
            bail!(Io, "Fail to get checksum, since file {path} is under construction.");
        }
        let kind = match self.shared.combine_mode {
            CombineMode::Md5OfMd5s => BlockChecksumType::Md5OfCrcs,
            CombineMode::CompositeCrc => BlockChecksumType::CompositeCrc,
        };
        let mut sums = Vec::new();
        for block in &located.blocks {
            sums.push(
                self.block_sum(block, kind).await.context(|| format!("no checksum of {} of {path}", block.block.id))?,
            );
        }
        if sums.windows(2).any(|pair| pair[0].checksum != pair[1].checksum) {
            bail!(Io, "{path} has no checksum, because its blocks were written with different kinds; put it again");
        }
        Ok(match kind {
            BlockChecksumType::Md5OfCrcs => md5_of_md5s(&sums),
            BlockChecksumType::CompositeCrc => composite_crc(&sums),
        })
    }

    async fn block_sum(&self, block: &LocatedBlock, kind: BlockChecksumType) -> Result<BlockSum> {
        let request = wire::BlockChecksum {
            header: wire::BaseHeader::new(block.block, &block.token),
            options: Some(wire::BlockChecksumOptions { kind: Some(kind.into()) }),
        };
        let mut outcome = Err(error!(Io, "no live DataNode has it"));
        for node in &block.locations {
            outcome = self.ask(node, Operation::BlockChecksum, &request).await;
            if outcome.is_ok() {
                break;
            }
        }
        let sum = outcome?.block_checksum.unwrap_or_default();
        let checksum = wire::Checksum { kind: sum.crc_type(), bytes_per_checksum: sum.bytes_per_crc }.try_into()?;
        Ok(BlockSum { checksum, length: block.block.length, digest: sum.digest })
    }
}

fn md5_of_md5s(sums: &[BlockSum]) -> FileChecksum {
    let (kind, chunk_bytes) =
        sums.first().map_or((ChecksumType::Crc32, 0), |first| (first.checksum.kind(), first.checksum.chunk_bytes()));
    let crcs_per_block = if sums.len() > 1 { sums[0].length.div_ceil(chunk_bytes) } else { 0 };
    // HDFS digests the whole of a buffer that starts at 32 bytes and doubles, so its unused zeros count too.
    let mut digests: Vec<u8> = sums.iter().flat_map(|sum| &sum.digest).copied().collect();
    digests.resize(digests.len().max(32).next_power_of_two(), 0);
    FileChecksum {
        algorithm: format!("MD5-of-{crcs_per_block}MD5-of-{chunk_bytes}{}", kind.name()),
        bytes: [&(chunk_bytes as u32).to_be_bytes()[..], &crcs_per_block.to_be_bytes(), &Md5::digest(&digests)]
            .concat(),
    }
}

fn composite_crc(sums: &[BlockSum]) -> FileChecksum {
    let kind = sums.first().map_or(ChecksumType::Crc32, |first| first.checksum.kind());
    let crc = sums.iter().fold(0, |crc, sum| {
        kind.combine(crc, u32::from_be_bytes(sum.digest.first_chunk().copied().unwrap_or_default()), sum.length)
    });
    FileChecksum { algorithm: format!("COMPOSITE-{}", kind.name()), bytes: crc.to_be_bytes().to_vec() }
}
