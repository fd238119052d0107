//! Adding up finished jobs, and showing the sums as a table.

use std::{collections::BTreeMap, fmt, time::Duration};

use minidfs_protocol::messages::{jobs::TaskKind, trackers::JobReport};
use serde::{Deserialize, Serialize};

use crate::Workload;

/// The bytes that a job's maps read from other nodes, and how many of those came from other racks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub across_nodes: u64,
    pub across_racks: u64,
}

/// The jobs of all the runs of one workload under one policy.
#[derive(Default)]
pub struct Tally {
    by_size: BTreeMap<u32, Sums>,
    map_micros: u64,
    runs: u64,
    elapsed: Duration,
}

#[derive(Default)]
struct Sums {
    job_seconds: Vec<f64>,
    /// By locality, best first.
    maps: [u64; 3],
    traffic: Traffic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Real,
    Simulated,
}

/// How jobs of one size fared under one policy. Shares run from 0 to 1, and bytes are those of a mean run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub policy: String,
    pub source: Source,
    pub maps: u32,
    pub replication: u32,
    pub jobs: usize,
    pub node_local: f64,
    pub rack_local: f64,
    pub off_rack: f64,
    pub bytes_across_nodes: u64,
    pub bytes_across_racks: u64,
    /// From a job's submission to its end.
    pub mean_seconds: f64,
    pub p95_seconds: f64,
    /// The share of the cluster's slots in use, by jobs of any size, from the first submission to the last end.
    pub slots_busy: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub workload: Workload,
    pub rows: Vec<Row>,
}

impl Tally {
    pub fn add(&mut self, job: &JobReport, traffic: Traffic) {
        let micros = |start: u64, end: Option<u64>| end.map_or(0, |end| end - start);
        let sums = self.by_size.entry(job.summary.maps).or_default();
        sums.job_seconds.push(micros(job.summary.start_micros, job.summary.end_micros) as f64 / 1e6);
        sums.traffic.across_nodes = sums.traffic.across_nodes.saturating_add(traffic.across_nodes);
        sums.traffic.across_racks = sums.traffic.across_racks.saturating_add(traffic.across_racks);
        for map in job.attempts.iter().filter(|report| report.attempt.task.kind == TaskKind::Map) {
            self.map_micros = self.map_micros.saturating_add(micros(map.start_micros, map.end_micros));
            if let Some(locality) = map.locality {
                sums.maps[locality as usize] += 1;
            }
        }
    }

    pub fn end_run(&mut self, elapsed: Duration) {
        self.runs += 1;
        self.elapsed += elapsed;
    }

    pub fn into_rows(self, workload: &Workload, policy: &str, source: Source) -> Vec<Row> {
        let slot_micros = self.elapsed.as_micros() as f64 * f64::from(workload.nodes * workload.slots);
        let row = |(maps, mut sums): (u32, Sums)| {
            sums.job_seconds.sort_by(f64::total_cmp);
            let jobs = sums.job_seconds.len();
            let [node_local, rack_local, off_rack] =
                sums.maps.map(|count| count as f64 / sums.maps.iter().sum::<u64>() as f64);
            Row {
                policy: policy.to_owned(),
                source,
                maps,
                replication: workload.replication,
                jobs,
                node_local,
                rack_local,
                off_rack,
                bytes_across_nodes: sums.traffic.across_nodes / self.runs,
                bytes_across_racks: sums.traffic.across_racks / self.runs,
                mean_seconds: sums.job_seconds.iter().sum::<f64>() / jobs as f64,
                p95_seconds: sums.job_seconds[(jobs * 95).div_ceil(100) - 1],
                slots_busy: self.map_micros as f64 / slot_micros,
            }
        };
        self.by_size.into_iter().map(row).collect()
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if *self == Self::Real { "real" } else { "simulated" })
    }
}

impl Results {
    /// Puts side by side the rows that differ only in their policy.
    pub fn new(workload: Workload, mut rows: Vec<Row>) -> Self {
        rows.sort_by_key(|row| (row.maps, row.replication));
        Self { workload, rows }
    }

    /// What was run, in two lines.
    pub(crate) fn conditions(&self) -> [String; 2] {
        let Workload { nodes, racks, slots, block_mib, seeds, demand, speeds, .. } = &self.workload;
        let speeds = if speeds.is_empty() { String::new() } else { format!(", speeds {speeds:?}") };
        let (node_link, rack_link) = (self.workload.node_link_mib_per_second, self.workload.rack_link_mib_per_second);
        [
            format!(
                "{nodes} nodes in {racks} racks, {slots} map slots each{speeds}; demand {demand} maps a slot; seeds: {seeds}"
            ),
            format!(
                "Blocks of {block_mib} MiB. A node sends {node_link} MiB/s to other nodes, and {rack_link} MiB/s to other racks"
            ),
        ]
    }

    pub(crate) fn groups(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| (a.maps, a.replication) == (b.maps, b.replication))
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [cluster, links] = self.conditions();
        let width = self.rows.iter().map(|row| row.policy.chars().count()).fold("policy".len(), usize::max);
        write!(f, "{cluster}\n{links}\n\nmaps  replicas  {:width$}  run        ", "policy")?;
        write!(f, "node-local  rack-local  off-rack  across nodes  across racks   mean job    p95 job  busy")?;
        for (position, group) in self.groups().enumerate() {
            f.write_str(if position == 0 { "" } else { "\n" })?;
            for row in group {
                let Row { maps, replication, policy, source, mean_seconds, p95_seconds, .. } = row;
                let [node, rack, off, busy] =
                    [row.node_local, row.rack_local, row.off_rack, row.slots_busy].map(|share| share * 100.0);
                let [nodes, racks] = [row.bytes_across_nodes, row.bytes_across_racks].map(size);
                write!(
                    f,
                    "\n{maps:4}  {replication:8}  {policy:width$}  {source:9}  {node:9.1}%  {rack:9.1}%  {off:7.1}%"
                )?;
                write!(f, "  {nodes:>12}  {racks:>12}  {mean_seconds:7.2} s  {p95_seconds:7.2} s  {busy:3.0}%")?;
            }
        }
        Ok(())
    }
}

fn size(bytes: u64) -> String {
    let mib = bytes as f64 / f64::from(1 << 20);
    if mib < 1024.0 { format!("{mib:.1} MiB") } else { format!("{:.1} GiB", mib / 1024.0) }
}
