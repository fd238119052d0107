//! `-truncate`, `-concat` and `-setrep`: changing a file's blocks without sending any data.

use std::num::NonZero;

use minidfs_client::dfs::new_writer_name;
use minidfs_protocol::{
    Result, error,
    messages::namenode::{Concat, GetClusterReport, IsFileClosed, ServiceState, SetReplication, Truncate},
};

use super::{
    Outcome, Shell,
    args::{Args, number},
    items::{Entry, Side},
    misused, wait_until,
};
use crate::output::{print, say};

pub async fn truncate(shell: &Shell, args: Args) -> Outcome {
    let length = number(&args.operands[0], "length, a non-negative integer expected")?;
    for item in shell.expand(&args.operands[1..], Side::Cluster).await {
        let Some(entry) = shell.check(item.existing().and_then(|entry| entry.require_file().map(|()| entry))) else {
            continue;
        };
        let current = entry.status.length;
        if length > current {
            misused!("Cannot truncate to a larger file size. Current size: {current}, truncate size: {length}.");
        }
        shell.check(cut(shell, &entry, length, args.has("w")).await);
    }
    Ok(())
}

async fn cut(shell: &Shell, entry: &Entry, length: u64, wait: bool) -> Result<()> {
    let (path, shown) = (entry.dfs_path()?, &entry.shown);
    if !shell.call(&Truncate { path: path.clone(), length, client: new_writer_name() }).await? {
        if !wait {
            say!(
                "Truncating {shown} to length: {length}. \
                 Wait for block recovery to complete before further updating this file."
            );
            return Ok(());
        }
        say!("Waiting for {shown} ...");
        wait_until(async || shell.call(&IsFileClosed { path: path.clone() }).await).await?;
    }
    say!("Truncated {shown} to length: {length}");
    Ok(())
}

pub async fn concat(shell: &Shell, args: Args) -> Outcome {
    let mut paths = Vec::new();
    let items = shell.expand(&args.operands, Side::Cluster).await;
    if items.len() < 3 {
        let trouble =
            if items.is_empty() { "Target path not specified" } else { "The number of source paths is less than 2" };
        return Err(error!(Io, "{trouble}. <target path> <src path> <src path> ...").into());
    }
    for item in items {
        if item.status.as_ref().is_none_or(|status| status.is_folder) {
            let role = if paths.is_empty() { "Target path " } else { "" };
            return Err(error!(Io, "{role}{} does not exist or is not file.", item.path).into());
        }
        paths.push(item.existing()?.dfs_path()?);
    }
    // Joining only some of what was asked for could not be undone.
    if !shell.failed.get() {
        shell.call(&Concat { target: paths.remove(0), sources: paths }).await?;
    }
    Ok(())
}

pub async fn setrep(shell: &Shell, args: Args) -> Outcome {
    let replication = number::<NonZero<u16>>(&args.operands[0], "replication, a positive integer expected")?.get();
    let mut changed = Vec::new();
    let work = async |entry: &Entry| {
        if !entry.status.is_folder {
            if !shell.call(&SetReplication { path: entry.dfs_path()?, replication }).await? {
                return Err(error!(Io, "Could not set replication for: {}", entry.shown));
            }
            say!("Replication {replication} set: {}", entry.shown);
            changed.extend(args.has("w").then(|| entry.clone()));
        }
        Ok(())
    };
    shell.walk(&args.operands[1..], true, work).await;
    for entry in changed {
        print(format!("Waiting for {} ...", entry.shown));
        let outcome = wait_until(async || has_replicas(shell, &entry, replication.into()).await).await;
        say!("{}", if outcome.is_ok() { " done" } else { "" });
        outcome?;
    }
    Ok(())
}

/// Fails where waiting would never end.
async fn has_replicas(shell: &Shell, entry: &Entry, wanted: usize) -> Result<bool> {
    let blocks = entry.path().block_locations().await?;
    if blocks.iter().all(|block| block.workers.len() == wanted) {
        return Ok(true);
    }
    let nodes = shell.call(&GetClusterReport::default()).await?.nodes;
    let live = nodes.iter().filter(|node| node.alive && node.service == ServiceState::InService).count();
    if live < wanted {
        return Err(
            entry.error(&format!("{wanted} replicas cannot fit on {live} workers; `minidfs node add` adds one"))
        );
    }
    Ok(false)
}
