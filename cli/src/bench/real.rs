//! A workload on a real, throw-away cluster: real processes, blocks and sockets, with links slowed to a set bandwidth.

use std::{collections::BTreeMap, time::Instant};

use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use minidfs_client::{Session, dfs::CreateOptions};
use minidfs_locality::{PlannedJob, Row, Source, Tally, Workload};
use minidfs_protocol::{
    Result, Settings, bail,
    call::Caller,
    messages::{
        jobs::{JobSpec, JobState, Program, SplitSpec, SubmitJob},
        trackers::{GetJobReport, JobReport, ListTrackers},
    },
    settings::{scheduling, storage},
};

use super::{Contender, map_task};
use crate::{cluster::Throwaway, job::end_of};

/// Past these, one machine would measure itself and not the policies.
const MAX_NODES: u32 = 64;
const MAX_STORED_BYTES: u64 = 8 << 30;
const INPUT: &str = "/blocks";
static ZEROS: [u8; 1 << 20] = [0; 1 << 20];

pub fn run(workload: &Workload, contenders: &[Contender], settings: &Settings) -> Result<Vec<Row>> {
    let stored_bytes = (workload.total_maps() * u64::from(workload.replication)).saturating_mul(workload.block_bytes());
    if workload.nodes > MAX_NODES || stored_bytes > MAX_STORED_BYTES {
        let gib = MAX_STORED_BYTES >> 30;
        bail!(InvalidArgument, "a real cluster may have {MAX_NODES} nodes and {gib} GiB of replicas; add --simulate");
    }
    let mut settings = settings.clone();
    let [to_nodes, to_racks] = workload.link_bandwidths();
    settings.set(storage::NODE_LINK_BANDWIDTH, to_nodes);
    settings.set(storage::RACK_LINK_BANDWIDTH, to_racks);
    settings.set(scheduling::MAP_SLOTS, workload.slots);
    settings.set(scheduling::TASK_TIMEOUT_MILLIS, 0);
    let cluster = Throwaway::start_in_racks(workload.nodes as usize, workload.racks as usize, &settings)?;

    crate::block_on(async {
        let session = cluster.session(settings).await?;
        let mut tallies: Vec<_> = contenders.iter().map(|_| Tally::default()).collect();
        for seed in 0..workload.seeds {
            let jobs = write_input(&session, workload, workload.plan(seed)).await?;
            for (contender, tally) in contenders.iter().zip(&mut tallies) {
                eprintln!("running {} jobs on {} real workers: {}", jobs.len(), workload.nodes, contender.name);
                run_jobs(session.caller()?, &jobs, workload.users(), &contender.settings, tally).await?;
            }
        }
        let named = tallies.into_iter().zip(contenders);
        Ok(named.flat_map(|(tally, contender)| tally.into_rows(workload, &contender.name, Source::Real)).collect())
    })
}

/// Writes one file with a block for each map, and gives each job its splits.
async fn write_input(
    session: &Session,
    workload: &Workload,
    plan: Vec<PlannedJob>,
) -> Result<Vec<(PlannedJob, Vec<SplitSpec>)>> {
    let (path, block_bytes) = (session.path(INPUT)?, workload.block_bytes());
    let (replication, block_size) = (Some(workload.replication as u16), Some(block_bytes));
    let options = CreateOptions { overwrite: true, replication, block_size, ..CreateOptions::default() };
    let mut writer = path.create_with(&options).await?;
    let total_bytes = (workload.total_maps() * block_bytes) as usize;
    for written in (0..total_bytes).step_by(ZEROS.len()) {
        writer.write(ZEROS[..ZEROS.len().min(total_bytes - written)].into()).await?;
    }
    writer.close().await?;

    // Workers are `worker1`, `worker2` and so on, which puts them in the order in which racks were dealt to them.
    let mut workers = session.caller()?.call(&ListTrackers {}).await?;
    workers.sort_by_key(|tracker| (tracker.worker.0.len(), tracker.worker.clone()));
    let speeds = workers.into_iter().enumerate().map(|(node, tracker)| (tracker.worker, workload.speed(node)));
    let speeds: BTreeMap<_, _> = speeds.filter(|(_, speed)| *speed != 1.0).collect();

    let mut blocks = path.block_locations().await?.into_iter();
    let mut jobs = Vec::new();
    for job in plan {
        let mut splits = Vec::new();
        for (&seconds, block) in job.map_seconds.iter().zip(&mut blocks) {
            let (offset, length) = (block.offset, block.length);
            let payload = map_task::Block { path: INPUT.to_owned(), offset, seconds, speeds: speeds.clone() };
            let (label, payload) = (format!("{INPUT}:{offset}+{length}"), serde_json::to_value(payload)?);
            splits.push(SplitSpec { label, length, workers: block.workers, payload });
        }
        jobs.push((job, splits));
    }
    Ok(jobs)
}

async fn run_jobs(
    master: &Caller,
    jobs: &[(PlannedJob, Vec<SplitSpec>)],
    users: usize,
    settings: &Settings,
    tally: &mut Tally,
) -> Result<()> {
    let start = Instant::now();
    let run = async |(job, splits): &(PlannedJob, Vec<SplitSpec>)| {
        if let Some(at) = job.at {
            tokio::time::sleep_until((start + at).into()).await;
        }
        run_job(master, splits.clone(), settings.clone()).await
    };
    let timed = try_join_all(jobs.iter().filter(|(job, _)| job.at.is_some()).map(run));
    let of_users =
        stream::iter(jobs.iter().filter(|(job, _)| job.at.is_none())).map(run).buffer_unordered(users.max(1));
    let (timed, of_users): (_, Vec<_>) = tokio::try_join!(timed, of_users.try_collect())?;
    tally.end_run(start.elapsed());
    timed.iter().chain(&of_users).for_each(|report| tally.add(report, map_task::traffic(&report.status.counters)));
    Ok(())
}

async fn run_job(master: &Caller, splits: Vec<SplitSpec>, settings: Settings) -> Result<JobReport> {
    let program = Program::Minidfs { args: vec!["bench".to_owned(), map_task::COMMAND.to_owned()] };
    let spec =
        JobSpec { name: "locality".to_owned(), program, files: Vec::new(), settings, reduces: 0, may_abort_late: true };
    let job = master.call(&SubmitJob { spec, splits }).await?;
    let status = end_of(master, job).await?;
    if status.state != JobState::Succeeded {
        bail!(Io, "a job of the benchmark failed: {}", status.diagnosis.unwrap_or_default());
    }
    master.call(&GetJobReport { job }).await
}
