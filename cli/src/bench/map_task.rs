//! The program of the benchmark's jobs. A map really reads its block, and then sleeps in place of computing, so that
//! one machine can stand in for many. It is also the smallest example of the task protocol.

use std::{collections::BTreeMap, fs, time::Duration};

use minidfs_client::Session;
use minidfs_locality::Traffic;
use minidfs_protocol::{
    Result, error,
    ids::NodeId,
    messages::jobs::{
        Counters, OUTCOME_FILE, SplitSpec, TASK_VARIABLE, TaskFailure, TaskLaunch, TaskOutcome, TaskWork,
    },
};
use serde::{Deserialize, Serialize};

pub const COMMAND: &str = "locality-task";
const GROUP: &str = "Locality";
const ACROSS_NODES: &str = "Bytes read from other nodes";
const ACROSS_RACKS: &str = "Bytes read from other racks";

/// The payload of a split.
#[derive(Serialize, Deserialize)]
pub struct Block {
    pub path: String,
    pub offset: u64,
    pub seconds: f64,
    /// Those of the workers whose speed is not 1.
    pub speeds: BTreeMap<NodeId, f64>,
}

pub fn traffic(counters: &Counters) -> Traffic {
    let [across_nodes, across_racks] = [ACROSS_NODES, ACROSS_RACKS].map(|name| counters.get(GROUP, name) as u64);
    Traffic { across_nodes, across_racks }
}

pub fn main() -> Result<()> {
    let file = std::env::var_os(TASK_VARIABLE).ok_or_else(|| error!(InvalidArgument, "only a worker runs this"))?;
    let launch: TaskLaunch = serde_json::from_slice(&fs::read(file)?)?;
    let mut outcome = TaskOutcome::default();
    if let TaskWork::Map { split } = &launch.work {
        let done = crate::block_on(map(&launch, split, &mut outcome.counters));
        outcome.failure = done.err().map(|error| TaskFailure { message: error.message });
    }
    Ok(fs::write(launch.scratch_dir.join(OUTCOME_FILE), serde_json::to_vec(&outcome)?)?)
}

async fn map(launch: &TaskLaunch, split: &SplitSpec, counters: &mut Counters) -> Result<()> {
    let block = Block::deserialize(&split.payload)?;
    let session = Session::for_task(launch)?;
    let mut reader = session.path(&block.path)?.open_range(block.offset..block.offset + split.length).await?;
    let mut bytes = 0;
    while bytes < split.length {
        let chunk = reader.read_chunk().await?.ok_or_else(|| error!(Io, "{} ends early", block.path))?;
        bytes += chunk.len() as u64;
    }
    let read = session.dfs()?.bytes_read();
    counters.add(GROUP, ACROSS_NODES, (read.same_rack + read.other_rack) as i64);
    counters.add(GROUP, ACROSS_RACKS, read.other_rack as i64);
    let speed = block.speeds.get(&launch.worker).unwrap_or(&1.0);
    tokio::time::sleep(Duration::from_secs_f64(block.seconds / speed)).await;
    Ok(())
}
