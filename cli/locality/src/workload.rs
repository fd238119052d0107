//! A cluster and the jobs that it is given.
//!
//! Jobs have maps only. A map reads one block, over a link if need be, and then computes. The cluster is kept busy by
//! users who each submit their next job when their last one ends, so no policy is buried under an ever longer queue.

use std::{path::Path, time::Duration};

use minidfs_protocol::{Context, Result, bail};
use rand::prelude::*;
use serde::{Deserialize, Serialize};

const MIB: f64 = (1 << 20) as f64;
const MAX_NODES: u32 = 20_000;
const MAX_MAPS: u64 = 5_000_000;
/// Every quantity is kept in a range where sums of times cannot overflow.
const SMALLEST: f64 = 0.001;
const LARGEST: f64 = 100_000.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workload {
    pub nodes: u32,
    /// Nodes are dealt to the racks in turn.
    pub racks: u32,
    /// Map slots on each node.
    pub slots: u32,
    /// How fast nodes compute, dealt to them in turn: at 0.5 a map takes twice as long. With none, all are at 1.
    #[serde(default)]
    pub speeds: Vec<f64>,
    pub replication: u32,
    pub block_mib: f64,
    /// What one node can send to all other nodes together.
    pub node_link_mib_per_second: f64,
    /// How much of that can go to other racks.
    pub rack_link_mib_per_second: f64,
    /// For delay scheduling.
    pub delay_seconds: f64,
    /// The users' jobs in progress have this many maps for each slot of the cluster.
    pub demand: f64,
    /// How many times to run it, each with other placements and times.
    pub seeds: u64,
    pub jobs: Vec<JobGroup>,
}

/// Jobs that are alike.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct JobGroup {
    pub count: u32,
    pub maps: u32,
    /// The mean time that a map computes. Each takes from half of it to one and a half times it.
    pub map_seconds: f64,
    /// If set, these jobs are submitted then, on top of the users' jobs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub at_seconds: Option<f64>,
}

/// One job of one run.
#[derive(Clone, Debug)]
pub struct PlannedJob {
    pub at: Option<Duration>,
    pub map_seconds: Vec<f64>,
}

impl Workload {
    /// Small jobs on a busy cluster of 100 nodes.
    pub fn busy() -> Self {
        Self::parse(include_str!("../workloads/busy.json")).expect("a test reads it")
    }

    /// The same, scaled down until one computer can run it for real in seconds.
    pub fn small() -> Self {
        Self::parse(include_str!("../workloads/small.json")).expect("a test reads it")
    }

    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let doing = || format!("cannot read the workload {}", path.as_ref().display());
        Self::parse(&std::fs::read_to_string(&path).context(doing)?).context(doing)
    }

    fn parse(text: &str) -> Result<Self> {
        let workload: Self = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        workload.check().map(|()| workload)
    }

    pub fn check(&self) -> Result<()> {
        let mut ranges = vec![
            ("nodes", self.nodes.into(), 1.0, MAX_NODES.into()),
            ("racks", self.racks.into(), 1.0, self.nodes.into()),
            ("slots", self.slots.into(), 1.0, 1000.0),
            ("replication", self.replication.into(), 1.0, self.nodes.min(512).into()),
            ("block_mib", self.block_mib, SMALLEST, LARGEST),
            ("node_link_mib_per_second", self.node_link_mib_per_second, SMALLEST, LARGEST),
            ("rack_link_mib_per_second", self.rack_link_mib_per_second, SMALLEST, LARGEST),
            ("delay_seconds", self.delay_seconds, 0.0, LARGEST),
            ("demand", self.demand, SMALLEST, 100.0),
            ("seeds", self.seeds as f64, 1.0, 1000.0),
        ];
        ranges.extend(self.speeds.iter().map(|speed| ("a speed", *speed, SMALLEST, LARGEST)));
        for group in &self.jobs {
            ranges.push(("the count of jobs", group.count.into(), 1.0, MAX_MAPS as f64));
            ranges.push(("maps", group.maps.into(), 1.0, MAX_MAPS as f64));
            ranges.push(("map_seconds", group.map_seconds, SMALLEST, LARGEST));
            ranges.extend(group.at_seconds.map(|at| ("at_seconds", at, 0.0, LARGEST * 100.0)));
        }
        ranges.push(("the number of maps in all", self.total_maps() as f64, 1.0, MAX_MAPS as f64));
        for (name, value, least, most) in ranges {
            if !(least..=most).contains(&value) {
                bail!(InvalidArgument, "{name} must be from {least} to {most}, not {value}");
            }
        }
        Ok(())
    }

    pub fn total_maps(&self) -> u64 {
        self.jobs.iter().map(JobGroup::total_maps).fold(0, u64::saturating_add)
    }

    pub fn block_bytes(&self) -> u64 {
        (self.block_mib * MIB) as u64
    }

    /// The bytes a second that a node can send to other nodes, and to other racks.
    pub fn link_bandwidths(&self) -> [u64; 2] {
        [self.node_link_mib_per_second, self.rack_link_mib_per_second].map(|mib| (mib * MIB) as u64)
    }

    pub fn delay(&self) -> Duration {
        Duration::from_secs_f64(self.delay_seconds)
    }

    pub fn speed(&self, node: usize) -> f64 {
        if self.speeds.is_empty() { 1.0 } else { self.speeds[node % self.speeds.len()] }
    }

    /// How many of the jobs without a set time are in progress at once.
    pub fn users(&self) -> usize {
        let groups = self.jobs.iter().filter(|group| group.at_seconds.is_none());
        let (jobs, maps) = groups.fold((0, 0), |(jobs, maps), all| (jobs + all.count, maps + all.total_maps()));
        let wanted_maps = self.demand * f64::from(self.nodes * self.slots);
        (wanted_maps * f64::from(jobs) / maps.max(1) as f64).ceil() as usize
    }

    /// The jobs of one run, in the order that users take them. Every policy gets the same for a seed.
    pub fn plan(&self, seed: u64) -> Vec<PlannedJob> {
        let mut random = StdRng::seed_from_u64(seed);
        let mut jobs = Vec::new();
        for group in &self.jobs {
            for _ in 0..group.count {
                let map_seconds = (0..group.maps).map(|_| group.map_seconds * random.random_range(0.5..1.5)).collect();
                jobs.push(PlannedJob { at: group.at_seconds.map(Duration::from_secs_f64), map_seconds });
            }
        }
        jobs.shuffle(&mut random);
        jobs
    }
}

impl JobGroup {
    fn total_maps(&self) -> u64 {
        u64::from(self.count) * u64::from(self.maps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_from_windows_is_read_and_a_bad_one_is_explained() {
        let text = include_str!("../workloads/small.json");
        let saved = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(Workload::parse(&saved).unwrap().nodes, Workload::small().nodes);
        let error = |from, to| Workload::parse(&text.replace(from, to)).unwrap_err().message;
        assert_eq!(error("\"racks\": 4", "\"racks\": 40"), "racks must be from 1 to 12, not 40");
        assert!(error("\"slots\"", "\"slot\"").starts_with("unknown field `slot`"));
    }
}
