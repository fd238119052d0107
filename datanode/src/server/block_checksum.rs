//! One block's share of a file's checksum.

use md5::{Digest, Md5};
use minidfs_protocol::{
    Result,
    transfer::{
        BlockAccess,
        wire::{self, BlockChecksumType, Response},
    },
};

use super::authorize;
use crate::{
    Node,
    store::{OpenReplica, checkpoint_at, packets},
};

/// The block's length in the request may be less than the replica's: in a snapshot, or for the start of a file.
pub fn answer(node: &Node, request: &wire::BlockChecksum) -> Result<Response> {
    let block = authorize(node, &request.header, BlockAccess::Read)?;
    let kind = request.options.map_or(BlockChecksumType::Md5OfCrcs, |options| options.kind());
    let sum = node.store.read(block).and_then(|replica| {
        let digest = match kind {
            BlockChecksumType::Md5OfCrcs => md5_of_crcs(&replica, block.length)?,
            BlockChecksumType::CompositeCrc => crc_of_data(&replica, block.length)?.to_be_bytes().to_vec(),
        };
        let wire::Checksum { kind: crc_type, bytes_per_checksum } = replica.checksum.into();
        Ok(wire::BlockChecksumResult {
            bytes_per_crc: bytes_per_checksum,
            crcs_per_block: replica.end.length.div_ceil(bytes_per_checksum.into()),
            digest,
            crc_type: Some(crc_type),
            options: Some(wire::BlockChecksumOptions { kind: Some(kind.into()) }),
        })
    });
    Ok(Response { block_checksum: Some(node.watch_for_damage(block, sum)?), ..Response::success() })
}

fn md5_of_crcs(replica: &OpenReplica, length: u64) -> Result<Vec<u8>> {
    let last_crc = checkpoint_at(replica, length)?.last_crc;
    let whole_chunks = replica.checksum.chunk_start(length);
    let (mut md5, mut offset) = (Md5::new(), 0);
    while offset < whole_chunks {
        let end = replica.packet_end(offset, whole_chunks);
        md5.update(replica.read_crcs(offset, end)?);
        offset = end;
    }
    if whole_chunks < length {
        md5.update(last_crc.to_be_bytes());
    }
    Ok(md5.finalize().to_vec())
}

fn crc_of_data(replica: &OpenReplica, length: u64) -> Result<u32> {
    packets(replica, length).try_fold(0, |crc, packet| Ok(replica.checksum.kind().extend(crc, &packet?.data)))
}
