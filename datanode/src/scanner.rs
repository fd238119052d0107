//! Disks rot, and a block that nobody reads could lose all its replicas unnoticed. So each DataNode slowly reads all
//! that it holds, again and again, and reports what fails its checksums while good copies still exist.

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use minidfs_protocol::{
    Result, Settings,
    messages::namenode::{Block, ReplicaState},
    settings::storage,
    simulated,
};
use rand::{SeedableRng, rngs::SmallRng, seq::SliceRandom};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{Node, links::Link};

/// The first pass waits for this long, or for one period, so that a short-lived cluster never scans.
const FIRST_PASS_DELAY: Duration = Duration::from_mins(10);
/// Opening a replica costs a disk about as much as reading this.
const OPENING_BYTES: u64 = 4096;

pub struct Scanner {
    period: Option<Duration>,
    pace: Option<Link>,
}

impl Scanner {
    pub fn new(settings: &Settings) -> Result<Self> {
        // As in HDFS, 0 means three weeks.
        let hours = Some(settings.get(storage::SCAN_PERIOD_HOURS)?).filter(|hours| *hours != 0.0).unwrap_or(504.0);
        let period = Duration::try_from_secs_f64(hours * 3600.0).ok();
        Ok(Self { period, pace: Link::new(settings.get(storage::SCAN_BYTES_PER_SECOND)?.0) })
    }

    pub async fn run(&self, node: &Node) -> Infallible {
        let (Some(period), Some(pace)) = (self.period, &self.pace) else { return std::future::pending().await };
        sleep(period.min(FIRST_PASS_DELAY)).await;
        loop {
            let began = Instant::now();
            let mut replicas = node.on_disk(|store| store.report_all()).await.unwrap_or_default();
            // In a fixed order, a DataNode that is often restarted would never reach the last ones.
            replicas.shuffle(&mut SmallRng::seed_from_u64(simulated::random()));
            for (block, _) in replicas.into_iter().filter(|(_, state)| *state == ReplicaState::Finalized) {
                let _ = node.watch_for_damage(block, scan(node, block, pace).await);
            }
            sleep(period.saturating_sub(began.elapsed())).await;
        }
    }
}

/// The report names the stamp that the scan began with, so a replica that is truncated meanwhile is not condemned.
async fn scan(node: &Node, block: Block, pace: &Link) -> Result<()> {
    sleep_until(pace.book(OPENING_BYTES, Instant::now())).await;
    let replica = Arc::new(node.on_disk(move |store| store.read(block)).await??);
    let mut offset = 0;
    while offset < replica.end.length {
        let (files, end) = (replica.clone(), replica.packet_end(offset, replica.end.length));
        node.on_disk(move |_| files.read(offset, end, &mut Bytes::new())).await??;
        sleep_until(pace.book(end - offset, Instant::now())).await;
        offset = end;
    }
    Ok(())
}
