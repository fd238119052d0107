//! Jobs: the real scheduler and the real commit, with small models of the trackers and of a job's code around them.
//!
//! The job counts how often each byte value occurs in a file. Its tasks read and write through the real client.

mod jobtracker;
mod tasks;
mod tasktracker;

use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

pub use jobtracker::{JobHistory, JobTracker};
use minidfs_client::dfs::{Client, CreateOptions};
use minidfs_protocol::{
    DfsPath, Result, calls,
    ids::{NodeId, RackId},
    messages::{
        jobs::{AttemptId, JobId, JobState, SplitSpec, TaskWork},
        namenode::{GetBlockLocations, GetListing},
    },
};
use serde::{Deserialize, Serialize};
pub use tasktracker::track_tasks;

use crate::{
    cluster::{BLOCK_BYTES, Cluster},
    process::{Machine, Process},
    world::{between, note, pause, random_bytes},
};

/// How often each byte value occurs.
type Counts = BTreeMap<u8, u64>;
/// What the maps that ran on one worker have left there.
pub type MapOutputs = RefCell<BTreeMap<AttemptId, Counts>>;

#[derive(Clone, Serialize, Deserialize)]
struct Plan {
    id: JobId,
    input: DfsPath,
    output: DfsPath,
    splits: Vec<SplitSpec>,
    reduces: u32,
}

#[derive(Clone, Serialize, Deserialize)]
enum Order {
    Launch(AttemptId, TaskWork, Plan),
    Kill(AttemptId),
}

#[derive(Serialize, Deserialize)]
struct AskVerdict(JobId);

#[derive(Serialize, Deserialize)]
struct Join(NodeId, RackId);

#[derive(Serialize, Deserialize)]
struct AskOrders {
    worker: NodeId,
    session: u64,
    obeyed: usize,
}

#[derive(Serialize, Deserialize)]
struct Ended(AttemptId, Result<()>);

#[derive(Serialize, Deserialize)]
struct AskMaps(JobId, usize);

#[derive(Serialize, Deserialize)]
struct FetchFailed {
    reduce: AttemptId,
    map: AttemptId,
}

calls! {
    Plan => (), needs Secret;
    AskVerdict => Option<(JobState, Option<String>)>, needs Secret;
    Join => u64, needs Secret;
    AskOrders => Vec<Order>, needs Secret;
    Ended => (), needs Secret;
    AskMaps => Vec<(AttemptId, NodeId)>, needs Secret;
    FetchFailed => (), needs Secret;
}

/// A job that has ended, and what it should have counted.
pub struct Finished {
    plan: Plan,
    counts: Counts,
    succeeded: bool,
}

fn count(bytes: &[u8]) -> Counts {
    let mut counts = Counts::new();
    bytes.iter().for_each(|byte| *counts.entry(byte % 16).or_default() += 1);
    counts
}

/// Runs one job after another, until the cluster is calm.
pub async fn run_jobs(cluster: Rc<Cluster>, machine: Machine) -> Vec<Finished> {
    let (process, client, mut finished) = (Process::start(machine, None), cluster.client(), Vec::new());
    let work = async {
        for number in (1..).take_while(|_| !cluster.is_calm.get()) {
            let input = random_bytes(between(1..BLOCK_BYTES * 4));
            if let Ok(plan) = prepare(&client, JobId { epoch: 1, number }, &input).await {
                let succeeded = run(&client, &plan).await;
                finished.push(Finished { plan, counts: count(&input), succeeded });
            }
            pause(0..15_000).await;
        }
    };
    process.run(work).await;
    finished
}

async fn prepare(client: &Client, id: JobId, bytes: &[u8]) -> Result<Plan> {
    let (input, output): (DfsPath, _) = (format!("/jobs/in{}", id.number).parse()?, format!("/jobs/out{}", id.number));
    let mut writer = client.create(&input, &CreateOptions::default()).await?;
    writer.write(bytes).await?;
    writer.close().await?;
    let locate = GetBlockLocations { path: input.clone(), offset: 0, length: u64::MAX, near: None };
    let splits = client.call(&locate).await?.blocks.into_iter().map(|block| SplitSpec {
        label: format!("{input}:{}", block.offset),
        length: block.block.length,
        workers: block.locations.iter().map(|node| node.id.clone()).collect(),
        payload: block.offset.into(),
    });
    let splits = splits.collect();
    Ok(Plan { id, input, output: output.parse()?, splits, reduces: between(0..3) as u32 })
}

async fn run(client: &Client, plan: &Plan) -> bool {
    client.call(plan).await.unwrap();
    loop {
        pause(500..3000).await;
        if let Some((state, diagnosis)) = client.call(&AskVerdict(plan.id)).await.unwrap() {
            note!("job ended: {state:?} {diagnosis:?}");
            // Maps and reduces have attempts to spare here, but these two limits are fixed, and faults can reach them.
            let is_excused = |why: &str| why.contains("could not fetch") || why.contains("cannot write");
            assert!(diagnosis.as_deref().is_none_or(is_excused), "{} failed: {diagnosis:?}", plan.id);
            return state == JobState::Succeeded;
        }
    }
}

impl Finished {
    /// The output is whole and right. Only a job that failed may have none.
    pub async fn check(&self, client: &Client) {
        let Plan { output, splits, reduces, .. } = &self.plan;
        let list = GetListing { path: output.clone(), start_after: String::new(), with_locations: false };
        let Ok(listing) = client.call(&list).await else { return assert!(!self.succeeded, "{output} is missing") };
        let parts = if *reduces == 0 { splits.len() } else { *reduces as usize };
        let expected = ["_SUCCESS".to_owned()].into_iter().chain((0..parts).map(|part| format!("part-{part}")));
        let names: Vec<_> = listing.entries.iter().map(|entry| entry.path.name().to_owned()).collect();
        assert_eq!(names, expected.collect::<Vec<_>>(), "in {output}");
        let mut total = Counts::new();
        for part in &listing.entries[1..] {
            let text = client.open(&part.path).await.unwrap().read_to_end().await.unwrap();
            tasks::add(&mut total, serde_json::from_slice(&text).expect("a part file is whole"));
        }
        assert_eq!(total, self.counts, "in {output}");
    }
}
