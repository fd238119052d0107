//! Asking where a file's blocks are. If the file is still being written, its length is a question too.

use std::{ops::Range, time::Duration};

use minidfs_protocol::{
    Context, DfsPath, Result, bail,
    messages::namenode::{GetBlockLocations, GetClusterReport, LocatedBlock, LocatedBlocks},
    transfer::{Operation, wire},
};

use super::Client;

/// The most of a file whose blocks one call looks up.
const LOOKUP_BYTES: u64 = 8 << 30;
/// How long to ask after an open block's length. A restarting DataNode is back by then, and a dead one is given up.
const LENGTH_PATIENCE: Duration = Duration::from_secs(15);
const LENGTH_PAUSE: Duration = Duration::from_millis(250);

pub async fn locate(client: &Client, path: &DfsPath, range: Range<u64>) -> Result<LocatedBlocks> {
    let length = range.end.saturating_sub(range.start).clamp(1, LOOKUP_BYTES);
    client.call(&GetBlockLocations { path: path.clone(), offset: range.start, length, near: client.local_node() }).await
}

/// Also gives the last block, with its visible length, if it is still being written.
pub async fn locate_with_growing_block(
    client: &Client,
    path: &DfsPath,
    range: &Range<u64>,
) -> Result<(LocatedBlocks, Option<LocatedBlock>)> {
    let deadline = tokio::time::Instant::now() + LENGTH_PATIENCE;
    loop {
        let mut located = locate(client, path, range.clone()).await?;
        let Some(mut last) = located.last_block.take().filter(|_| !located.last_block_complete) else {
            return Ok((located, None));
        };
        match visible_length(client, &last).await {
            Err(_) if tokio::time::Instant::now() < deadline => tokio::time::sleep(LENGTH_PAUSE).await,
            length => {
                last.block.length = length.context(|| format!("cannot open {path}"))?;
                return Ok((located, Some(last)));
            }
        }
    }
}

/// The NameNode does not hear of each flush, so only a DataNode knows how much of an open block may be read.
async fn visible_length(client: &Client, block: &LocatedBlock) -> Result<u64> {
    let request = wire::BaseHeader::new(block.block, &block.token);
    let mut failures = Vec::new();
    for node in &block.locations {
        match client.ask(node, Operation::VisibleLength, &request).await {
            Ok(wire::Response { visible_length: Some(length), .. }) => return Ok(length),
            Ok(_) => {}
            Err(error) => failures.push(format!("{}: {error}", node.id)),
        }
    }
    if !failures.is_empty() {
        bail!(Io, "no DataNode can tell the length of its last block ({})", failures.join("; "));
    }
    if block.locations.is_empty() && client.call(&GetClusterReport::default()).await?.nodes.iter().any(|it| !it.alive) {
        bail!(Io, "no live DataNode has its last block, which is still open; start the dead workers");
    }
    // Its pipeline is not yet set up.
    Ok(block.block.length)
}
