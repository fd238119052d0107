//! `minidfs bench locality`: one workload under three ways to place maps, on a real cluster or a simulated one.

mod map_task;
mod real;

use std::{ffi::OsString, path::PathBuf, process::ExitCode, time::Duration};

use clap::{Args, Parser};
use minidfs_locality::{Results, Row, Workload, simulate};
use minidfs_protocol::{
    Context, Result, Settings,
    settings::scheduling::{self, PolicyName},
};
use minidfs_trackers::scheduler::Rules;

use crate::output::say;

/// A built-in workload has at least this many jobs for each of its users, so that it is busy for most of its run.
const JOBS_PER_USER: usize = 5;

/// Measure how minidfs behaves.
#[derive(Parser)]
#[command(name = "minidfs bench", bin_name = "minidfs bench")]
enum Command {
    /// Compare three ways to place maps: blind to locality, greedy, and delay scheduling
    Locality(Box<Options>),
    #[command(name = map_task::COMMAND, hide = true)]
    MapTask,
}

#[derive(Args)]
struct Options {
    /// Simulate the cluster, by default of 100 nodes, instead of starting a real one of 12
    #[arg(long)]
    simulate: bool,
    /// Run on a real cluster, and simulate the same workload beside it
    #[arg(long, conflicts_with = "simulate")]
    compare: bool,
    /// A JSON file that describes the cluster and its jobs; the options below override it
    #[arg(long, value_name = "FILE")]
    workload: Option<PathBuf>,
    #[arg(long)]
    nodes: Option<u32>,
    #[arg(long)]
    racks: Option<u32>,
    /// Map slots on each node
    #[arg(long)]
    slots: Option<u32>,
    /// How many jobs to run
    #[arg(long, conflicts_with = "workload")]
    jobs: Option<u32>,
    /// Maps in each job; a list, such as 1,4,16, runs each in turn
    #[arg(long, value_delimiter = ',', conflicts_with = "workload")]
    maps: Vec<u32>,
    /// Replicas of each block; may be a list
    #[arg(long, value_delimiter = ',')]
    replication: Vec<u32>,
    /// Seconds that delay scheduling waits; may be a list
    #[arg(long, value_delimiter = ',')]
    delay: Vec<f64>,
    /// How many times to repeat each run
    #[arg(long)]
    seeds: Option<u64>,
    /// Print JSON instead of a table
    #[arg(long)]
    json: bool,
    /// Also draw a chart
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

/// A built-in policy: its name in the results, and the job settings that choose it.
struct Contender {
    name: String,
    settings: Settings,
}

pub fn main(args: Vec<OsString>, settings: Settings) -> Result<ExitCode> {
    match Command::parse_from([OsString::from("bench")].into_iter().chain(args)) {
        Command::Locality(options) => locality(&options, &settings)?,
        Command::MapTask => map_task::main()?,
    }
    Ok(ExitCode::SUCCESS)
}

fn locality(options: &Options, settings: &Settings) -> Result<()> {
    let workloads = options.workloads()?;
    let contenders = contenders(&workloads[0], &options.delay)?;
    let mut rows = Vec::new();
    for workload in &workloads {
        let real = if options.simulate { Vec::new() } else { real::run(workload, &contenders, settings)? };
        let simulated = if options.simulate || options.compare { simulate_all(workload, &contenders)? } else { vec![] };
        for contender in &contenders {
            rows.extend(real.iter().chain(&simulated).filter(|row| row.policy == contender.name).cloned());
        }
    }
    let results = Results::new(workloads[0].clone(), rows);
    say!("{}", if options.json { serde_json::to_string_pretty(&results)? } else { results.to_string() });
    match &options.svg {
        Some(path) => std::fs::write(path, results.svg()).context(|| format!("cannot write {}", path.display())),
        None => Ok(()),
    }
}

/// Each policy gets a thread.
fn simulate_all(workload: &Workload, contenders: &[Contender]) -> Result<Vec<Row>> {
    let run =
        |contender: &Contender| simulate(workload, &contender.name, Rules::from_settings(&contender.settings)?.policy);
    std::thread::scope(|scope| {
        let threads: Vec<_> = contenders.iter().map(|contender| scope.spawn(move || run(contender))).collect();
        let rows = threads.into_iter().map(|thread| thread.join().expect("a simulation does not panic"));
        Ok(rows.collect::<Result<Vec<_>>>()?.concat())
    })
}

fn contenders(workload: &Workload, delays: &[f64]) -> Result<Vec<Contender>> {
    let contender = |name: String, policy: PolicyName, delay: Duration| {
        let mut settings = Settings::default();
        settings.set(scheduling::POLICY, policy);
        settings.set(scheduling::LOCALITY_DELAY_MILLIS, delay.as_millis());
        settings.set(scheduling::MAP_SPECULATION, false);
        Contender { name, settings }
    };
    let at_once = [PolicyName::Blind, PolicyName::Greedy];
    let mut all = Vec::from(at_once.map(|policy| contender(policy.to_string(), policy, Duration::ZERO)));
    for delay_seconds in or_default(delays, workload.delay_seconds) {
        let workload = Workload { delay_seconds, ..workload.clone() };
        workload.check()?;
        all.push(contender(format!("delay {delay_seconds} s"), PolicyName::Delay, workload.delay()));
    }
    Ok(all)
}

/// The values given, in order and each once.
fn or_default<T: Copy + PartialOrd>(given: &[T], default: T) -> Vec<T> {
    let mut values = if given.is_empty() { vec![default] } else { given.to_vec() };
    values.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    values.dedup();
    values
}

impl Options {
    /// One for each size of job and each replication.
    fn workloads(&self) -> Result<Vec<Workload>> {
        let mut base = match &self.workload {
            Some(path) => Workload::read(path)?,
            None if self.simulate => Workload::busy(),
            None => Workload::small(),
        };
        if let Some(nodes) = self.nodes {
            // Racks keep their size.
            base.racks = nodes.div_ceil(base.nodes.div_ceil(base.racks)).max(2).min(nodes);
            base.replication = base.replication.min(nodes);
            base.nodes = nodes;
        }
        base.racks = self.racks.unwrap_or(base.racks);
        base.slots = self.slots.unwrap_or(base.slots);
        base.seeds = self.seeds.unwrap_or(base.seeds);

        let mut workloads = Vec::new();
        for maps in or_default(&self.maps, base.jobs[0].maps) {
            for replication in or_default(&self.replication, base.replication) {
                let mut workload = Workload { replication, ..base.clone() };
                if self.workload.is_none() {
                    let as_much_work = (base.total_maps() / u64::from(maps.max(1))) as u32;
                    (workload.jobs[0].maps, workload.jobs[0].count) = (maps, 1);
                    workload.check()?;
                    let enough = (workload.users() * JOBS_PER_USER) as u32;
                    workload.jobs[0].count = self.jobs.unwrap_or(as_much_work.max(enough));
                }
                workload.check()?;
                workloads.push(workload);
            }
        }
        Ok(workloads)
    }
}
