//! The administrator's tools, in Hadoop's formats. They hold no logic of their own: each asks the NameNode and prints.

pub mod dfsadmin;
mod fsck;
pub mod getconf;
pub mod metadata;
pub mod nodes;
pub mod oiv;
mod salvage;
pub mod tools;

use minidfs_protocol::{
    DfsPath, Result,
    messages::namenode::{ClusterReport, Inspect, InspectedEntry, Inspection, StorageReport},
};

/// The sum over the live DataNodes.
pub fn total_space(report: &ClusterReport) -> StorageReport {
    let mut total = StorageReport::default();
    for status in report.nodes.iter().filter(|status| status.alive) {
        total.capacity_bytes += status.storage.capacity_bytes;
        total.used_bytes += status.storage.used_bytes;
        total.remaining_bytes += status.storage.remaining_bytes;
    }
    total
}

/// Visits everything at and below `path`, a page at a time, so that the NameNode is never held up for long.
async fn inspect(
    fetch: impl AsyncFn(&Inspect) -> Result<Inspection>,
    path: &DfsPath,
    with_blocks: bool,
    mut visit: impl FnMut(Vec<InspectedEntry>) -> Result<()>,
) -> Result<()> {
    let mut request = Inspect { path: path.clone(), start_after: None, with_blocks };
    loop {
        let page = fetch(&request).await?;
        visit(page.entries)?;
        request.start_after = page.resume_after;
        if request.start_after.is_none() {
            return Ok(());
        }
    }
}
