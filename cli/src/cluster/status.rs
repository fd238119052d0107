//! `minidfs status`: what the master believes, beside what this machine can see of its own processes.

use std::{collections::BTreeMap, path::PathBuf};

use minidfs_client::{Session, home::Home};
use minidfs_protocol::{
    Result, Settings,
    messages::{
        jobs::Slots,
        namenode::{ClusterReport, GetClusterReport, ServiceState},
        trackers::ListTrackers,
    },
    units,
};
use serde::Serialize;

use super::{local, plan::Plan};
use crate::output::{print_table, say};

#[derive(clap::Args)]
pub struct Args {
    /// Print it for a program to read
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Cluster {
    http: String,
    hdfs: String,
    master: Master,
    workers: Vec<Worker>,
    safe_mode: Option<String>,
    files: u64,
    blocks: u64,
    under_replicated_blocks: u64,
    blocks_with_corrupt_replicas: u64,
    missing_blocks: u64,
}

#[derive(Serialize)]
struct Master {
    pid: Option<u32>,
}

#[derive(Default, Serialize)]
struct Worker {
    name: String,
    rack: String,
    /// These two are known only for a worker on this machine.
    pid: Option<u32>,
    dir: Option<PathBuf>,
    alive: bool,
    state: &'static str,
    slots: Option<Slots>,
    busy_slots: Option<Slots>,
    replicas: u64,
    used_bytes: u64,
}

pub async fn status(home: &Home, args: Args, settings: Settings) -> Result<()> {
    let session = Session::in_home(home, settings).await?;
    let master = session.caller()?;
    let report = master.call(&GetClusterReport::default()).await?;
    let master_pid = home.endpoint()?.filter(|endpoint| endpoint.http == master.url()).map(|endpoint| endpoint.pid);
    let mut workers = workers(master_pid.and(Some(home)), &report)?;
    for tracker in master.call(&ListTrackers {}).await? {
        if let Some(worker) = workers.iter_mut().find(|worker| worker.alive && worker.name == *tracker.worker.0) {
            (worker.slots, worker.busy_slots) = (Some(tracker.slots), Some(tracker.busy));
        }
    }
    let cluster = Cluster {
        http: master.url().to_owned(),
        hdfs: session.cluster_uri()?.to_owned(),
        master: Master { pid: master_pid },
        workers,
        safe_mode: report.safe_mode,
        files: report.files,
        blocks: report.blocks,
        under_replicated_blocks: report.under_replicated_blocks,
        blocks_with_corrupt_replicas: report.blocks_with_corrupt_replicas,
        missing_blocks: report.missing_blocks,
    };
    if args.json {
        say!("{}", serde_json::to_string_pretty(&cluster)?)
    } else {
        describe(&cluster)
    }
    Ok(())
}

fn workers(home: Option<&Home>, report: &ClusterReport) -> Result<Vec<Worker>> {
    let mut workers = BTreeMap::new();
    for planned in home.map(Plan::load).transpose()?.flatten().into_iter().flat_map(|plan| plan.workers) {
        workers.insert(
            planned.name.clone(),
            Worker { name: planned.name, rack: planned.rack, state: "joining", ..Worker::default() },
        );
    }
    for status in &report.nodes {
        let state = match status.service {
            _ if !status.alive => "dead",
            ServiceState::InService => "alive",
            ServiceState::Decommissioning => "decommissioning",
            ServiceState::Decommissioned => "decommissioned",
        };
        let (name, rack) = (status.node.id.to_string(), status.node.rack.to_string());
        let (alive, replicas, used_bytes) = (status.alive, status.replica_count, status.storage.used_bytes);
        // One that has been retired and switched off is no longer part of the cluster.
        if status.service != ServiceState::Decommissioned || workers.contains_key(&name) || alive {
            workers
                .insert(name.clone(), Worker { name, rack, alive, state, replicas, used_bytes, ..Worker::default() });
        }
    }
    let mut workers: Vec<Worker> = workers.into_values().collect();
    // So that worker10 follows worker9.
    workers.sort_by_key(|worker| worker.name.len());
    for worker in &mut workers {
        let Some(home) = home.filter(|home| local::process_dir(home, &worker.name).is_dir()) else { continue };
        worker.dir = Some(local::process_dir(home, &worker.name));
        worker.pid = local::pid_of(home, &worker.name)?;
        if worker.pid.is_none() {
            worker.state = if worker.alive { "stopped (not missed yet)" } else { "stopped" };
            worker.alive = false;
        }
    }
    Ok(workers)
}

fn describe(cluster: &Cluster) {
    let pid = |pid: Option<u32>| pid.map_or("-".to_owned(), |pid| pid.to_string());
    say!("Dashboard  {}\nHDFS       {}\nMaster     pid {}", cluster.http, cluster.hdfs, pid(cluster.master.pid));
    say!(
        "Stored     {} files in {} blocks: {} under-replicated, {} with a corrupt replica, {} missing",
        cluster.files,
        cluster.blocks,
        cluster.under_replicated_blocks,
        cluster.blocks_with_corrupt_replicas,
        cluster.missing_blocks
    );
    if let Some(reason) = &cluster.safe_mode {
        say!("Safe mode  {reason}");
    }
    let header = ["WORKER", "RACK", "STATE", "PID", "MAP SLOTS", "REDUCE SLOTS", "REPLICAS", "USED"].map(str::to_owned);
    let rows = cluster.workers.iter().map(|worker| {
        let slots = |kind: fn(Slots) -> u32| match (worker.busy_slots, worker.slots) {
            (Some(busy), Some(all)) => format!("{} of {} busy", kind(busy), kind(all)),
            _ => "-".to_owned(),
        };
        [
            worker.name.clone(),
            worker.rack.clone(),
            worker.state.to_owned(),
            pid(worker.pid),
            slots(|slots| slots.map),
            slots(|slots| slots.reduce),
            worker.replicas.to_string(),
            units::described(worker.used_bytes),
        ]
    });
    say!("");
    print_table(&[header].into_iter().chain(rows).collect::<Vec<_>>());
}
