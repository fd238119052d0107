//! Serving a read. The data goes from the page cache to the socket untouched, beside its stored CRCs: checking is
//! the reader's work, since only there does it cover the network too.

use minidfs_protocol::{
    Result, bail,
    messages::namenode::Block,
    transfer::{
        BlockAccess, Connection, Packet,
        wire::{self, Response},
    },
};
use prost::Message;
use tokio::time::{Instant, sleep_until};

use super::authorize;
use crate::{Node, store::OpenReplica};

/// Up to this much is copied, so that a small read is answered with one write to the socket.
const COPY_BYTES: usize = 16 << 10;

pub async fn send_block(node: &Node, connection: &mut Connection, request: wire::ReadBlock) -> Result<()> {
    let Connection { input, output } = connection;
    let (block, replica) = match open(node, &request) {
        Ok(opened) => opened,
        Err(error) => return output.message(&Response::refusal(&error)).await.and(Err(error)),
    };
    let links = node.links_to(request.reader_node.as_deref()).await?;
    let (mut offset, stop) = (replica.checksum.chunk_start(request.offset), request.offset + request.length);
    let read_info = Some(wire::ReadInfo { checksum: replica.checksum.into(), chunk_offset: offset });
    let mut unsent = Response { read_info, ..Response::success() }.encode_length_delimited_to_vec();
    let mut sequence = 0;
    while offset < stop {
        let end = replica.packet_end(offset, stop);
        let length = (end - offset) as usize;
        if let Some(crossed) = links.iter().map(|link| link.book(end - offset, Instant::now())).max() {
            sleep_until(crossed).await;
        }
        // Java's reader expects CRCs even when it asked for none, unless the answer names no checksum.
        let crcs = node.watch_for_damage(block, replica.read_crcs(offset, end))?.into();
        unsent.extend(Packet { offset_in_block: offset, sequence, crcs, ..Packet::default() }.head(length));
        match replica.data.as_file() {
            Some(file) if length > COPY_BYTES => {
                output.send_file(&std::mem::take(&mut unsent), file, offset, length).await?;
            }
            _ => {
                let start = unsent.len();
                unsent.resize(start + length, 0);
                replica.data.read_exact_at(&mut unsent[start..], offset)?;
                if end < stop {
                    output.send(&std::mem::take(&mut unsent)[..]).await?;
                }
            }
        }
        (offset, sequence) = (end, sequence + 1);
    }
    unsent.extend(Packet { offset_in_block: offset, sequence, last: true, ..Packet::default() }.head(0));
    output.send(&unsent[..]).await?;
    // A reader that wants to use the connection again says so. Any other hangs up.
    input.message::<wire::ReadStatus>().await.map(drop)
}

fn open(node: &Node, request: &wire::ReadBlock) -> Result<(Block, OpenReplica)> {
    let block = authorize(node, &request.header.base, BlockAccess::Read)?;
    let replica = node.watch_for_damage(block, node.store.read(block))?;
    let wire::ReadBlock { offset, length, .. } = *request;
    if offset.saturating_add(length) > replica.end.length {
        bail!(Io, "cannot read {length} bytes at {offset} of {}: it has {}", block.id, replica.end.length);
    }
    Ok((block, replica))
}
