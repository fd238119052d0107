//! The soak: clients and jobs keep working while real processes are killed and frozen at random.
//!
//! At most one worker and the master are out at a time, which three replicas and patient clients must hide
//! completely. So no operation may fail, and the model needs no "maybe". The seed fixes what each client and the
//! faults do, but not how they interleave. `scripts/soak` runs the long form.

mod faults;
mod files;
mod gauges;
mod jobs;

use std::{
    env, fs, thread,
    time::{Duration, Instant},
};

use minidfs_client::{Session, home::Home};
use minidfs_protocol::Settings;
use minidfs_tests::{Cluster, files_under, wait_until};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use tokio::runtime::Runtime;
use tokio_util::sync::CancellationToken;

const WORKERS: [&str; 4] = ["worker1", "worker2", "worker3", "worker4"];
const CLIENTS: u64 = 3;
const REPLICAS: u64 = 3;
/// Timers short enough that some pauses outlast them, and a history short enough to fill.
const SETTINGS: [&str; 4] = [
    "-Dminidfs.worker.dead-after=3s",
    "-Ddfs.client.socket-timeout=5000",
    "-Ddfs.blocksize=32k",
    "-Dmapreduce.jobhistory.joblist.cache.size=20",
];

struct Soak {
    cluster: Cluster,
    seed: u64,
    began: Instant,
    length: Duration,
    /// Cancelled when any thread ends, so that the first failure ends the run.
    over: CancellationToken,
}

impl Soak {
    fn random(&self, stream: u64) -> SmallRng {
        SmallRng::seed_from_u64(self.seed ^ (stream << 48))
    }

    /// From 0 to 1.
    fn progress(&self) -> f64 {
        self.began.elapsed().div_duration_f64(self.length)
    }

    fn goes_on(&self) -> bool {
        self.progress() < 1.0 && !self.over.is_cancelled()
    }

    /// Sleeps for a random time up to `most`. This is all that keeps the soak from taking every core.
    fn rest(&self, random: &mut SmallRng, most: Duration) {
        thread::sleep(most.mul_f64(random.random()));
    }

    fn note(&self, event: impl std::fmt::Display) {
        eprintln!("{} {event}", jiff::Timestamp::now());
    }

    fn part<T>(&self, work: impl FnOnce() -> T) -> T {
        let _ends_the_run = self.over.clone().drop_guard();
        work()
    }

    fn worker_files(&self, name_part: &str) -> Vec<std::path::PathBuf> {
        let mut files = files_under(&self.cluster.home().join("workers"));
        files.retain(|file| file.to_string_lossy().contains(name_part));
        files
    }

    /// The workers must come to hold exactly the replicas of these bytes, and nothing of any job.
    fn await_disks_holding(&self, bytes: u64) {
        wait_until(&format!("the workers hold {REPLICAS} replicas of {bytes} bytes"), || {
            let replicas = self.worker_files("/blk_").into_iter().filter(|file| file.extension().is_none());
            replicas.filter_map(|file| Some(fs::metadata(file).ok()?.len())).sum::<u64>() == bytes * REPLICAS
        });
        wait_until("the tasks' files are gone", || self.worker_files("/tasktracker/jobs/").is_empty());
    }
}

fn number_from(variable: &str, default: u64) -> u64 {
    env::var(variable).map_or(default, |text| text.parse().expect("a whole number"))
}

#[test]
fn work_goes_on_while_processes_are_killed_and_frozen() {
    let (seed, length) = (number_from("SOAK_SEED", 1), Duration::from_secs(number_from("SOAK_SECONDS", 12)));
    let cluster = Cluster::start_with(&SETTINGS);
    let (runtime, home) = (Runtime::new().unwrap(), Home::at(cluster.home()));
    let session = runtime.block_on(Session::in_home(&home, Settings::default())).unwrap();
    let mut jobs = jobs::Jobs::prepare(&cluster, seed);
    let soak = Soak { cluster, seed, began: Instant::now(), length, over: CancellationToken::new() };
    soak.note(format_args!("SOAK_SEED={seed} SOAK_SECONDS={}", length.as_secs()));

    let (soak, client) = (&soak, session.dfs().unwrap());
    let mut folders = Vec::from_iter((0..CLIENTS).map(|number| files::Folder::new(soak, client, number)));
    let (faults, samples) = thread::scope(|scope| {
        for folder in &mut folders {
            scope.spawn(|| soak.part(|| runtime.block_on(folder.work())));
        }
        scope.spawn(|| soak.part(|| jobs.work(soak)));
        let samples = scope.spawn(|| soak.part(|| gauges::watch(soak)));
        (soak.part(|| faults::inflict(soak)), samples.join().unwrap())
    });

    let cluster = &soak.cluster;
    folders.iter().for_each(|folder| runtime.block_on(folder.check_all()));
    jobs.check_nothing_is_left(cluster);
    soak.await_disks_holding(folders.iter().map(files::Folder::bytes).sum::<u64>() + jobs.input_bytes());
    cluster.ok(&["fsck", "/"]);
    assert!(!cluster.ok(&["dfsadmin", "-listOpenFiles"]).contains("minidfs_"));
    let operations: u64 = folders.iter().map(|folder| folder.operations).sum();
    soak.note(format_args!("{operations} operations and {} jobs, through {faults:?}", jobs.done));
    gauges::assert_flat(soak, samples);

    cluster.ok(&["-rm", "-r", "/*"]);
    wait_until("every replica is gone", || soak.worker_files("/blk_").is_empty());
}
