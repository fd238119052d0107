//! A whole cluster on one thread, with faults drawn from a seed, after FoundationDB and TigerBeetle.
//!
//! A run has two halves. In the first, users and jobs work while `faults` breaks things. In the second the faults have
//! passed, and everything that was acknowledged must be there, right and fully replicated. `docs/faults.md` says which
//! code is real and which is modelled.
//!
//! `MINIDFS_SEEDS=0..10000` picks the seeds. A single one, as in `MINIDFS_SEEDS=17`, is replayed with its log.
//! A batch stops at the first seed that fails, or after `MINIDFS_FAILURES` of them.

mod cluster;
mod faults;
mod jobs;
mod master;
mod model;
mod network;
mod process;
mod replicas;
mod stories;
mod users;
mod world;

use std::{collections::BTreeSet, fmt, ops::Range, rc::Rc, time::Duration};

use minidfs_client::dfs::Client;
use minidfs_protocol::messages::namenode::{Delete, GetListing};
use tokio::task::spawn_local;
use tracing_subscriber::fmt::format::Writer;

use crate::{
    cluster::Cluster,
    process::{Machine, Process},
    users::{Files, User, read_and_check},
    world::{Outcome, between, note, pick, simulate},
};

const QUICK_BATCH: Range<u64> = 0..40;
const TROUBLED_TIME: Duration = Duration::from_secs(45);
const USERS: usize = 3;

async fn random_run() {
    let (cluster, files) = (Cluster::start(between(3..6), pick(&[3, 3, 200])).await, Files::default());
    cluster.is_calm.set(false);
    let users: Vec<_> = (0..USERS).map(|user| spawn_local(User::work(cluster.clone(), user, files.clone()))).collect();
    let jobs = spawn_local(jobs::run_jobs(cluster.clone(), Machine::Client(USERS)));
    faults::make_trouble(&cluster, TROUBLED_TIME).await;
    note!("the faults have passed");
    cluster.is_calm.set(true);
    for user in users {
        user.await.unwrap();
    }
    let (jobs, client) = (jobs.await.unwrap(), cluster.client());
    let checks = async {
        give_up_files_beyond_saving(&cluster, &client, &files).await;
        replicas::await_healing(&cluster, &client).await;
        check_files(&cluster, &client, &files).await;
        for job in jobs {
            job.check(&client).await;
        }
    };
    Process::start(Machine::Client(0), None).run(checks).await;
}

/// Only a file that [is at risk](model::File::is_at_risk) may go, and only if it stays unreadable.
async fn give_up_files_beyond_saving(cluster: &Rc<Cluster>, client: &Client, files: &Files) {
    let at_risk: Vec<_> = files.borrow().iter().filter(|file| file.borrow().is_at_risk).cloned().collect();
    'files: for file in at_risk {
        for _ in 0..3 {
            if read_and_check(cluster, client, &file).await.is_ok() {
                continue 'files;
            }
            world::pause(20_000..20_001).await;
        }
        let path = file.borrow().path.clone();
        note!("excused: {path}");
        client.call(&Delete { path, recursive: false }).await.unwrap();
        files.borrow_mut().retain(|other| !Rc::ptr_eq(other, &file));
    }
}

async fn check_files(cluster: &Cluster, client: &Client, files: &Files) {
    let files = files.borrow().clone();
    let list = GetListing { path: "/files".parse().unwrap(), start_after: String::new(), with_locations: false };
    let listed = client.call(&list).await.into_iter().flat_map(|listing| listing.entries).map(|entry| entry.path);
    let expected: BTreeSet<_> = files.iter().map(|file| file.borrow().path.clone()).collect();
    assert_eq!(listed.collect::<BTreeSet<_>>(), expected);
    for file in files {
        let read = read_and_check(cluster, client, &file).await;
        assert_eq!(read, Ok(file.borrow().bytes.len()), "{}", file.borrow().path);
    }
}

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("MINIDFS_SEEDS") else { return QUICK_BATCH };
    let number = |text: &str| text.parse::<u64>().expect("MINIDFS_SEEDS is a number, or a range such as 0..100");
    text.split_once("..").map_or_else(|| number(&text)..number(&text) + 1, |(from, to)| number(from)..number(to))
}

/// Prints the simulation's events and the product's own log, with the simulated time.
fn show_log() -> tracing::subscriber::DefaultGuard {
    let clock: fn(&mut Writer) -> fmt::Result = |line| write!(line, "{:.3}", world::elapsed().as_secs_f64());
    let log = tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_timer(clock).with_test_writer();
    tracing::subscriber::set_default(log.finish())
}

#[test]
fn whatever_the_seed_nothing_is_lost_and_everything_heals() {
    let (seeds, mut failures) = (chosen_seeds(), 0);
    let most_failures = std::env::var("MINIDFS_FAILURES").map_or(1, |text| text.parse().expect("it is a number"));
    let _log = (seeds.end == seeds.start + 1).then(show_log);
    let mut tally = ["the writer of", "job ended: Succeeded", "job ended: Failed", "excused"].map(|event| (event, 0));
    for seed in seeds {
        let Outcome { trace, failure } = simulate(seed, random_run);
        tally.iter_mut().for_each(|(event, count)| *count += trace.matches(*event).count());
        if let Some(failure) = failure {
            println!("MINIDFS_SEEDS={seed}: {}", failure.replace('\n', " "));
            failures += 1;
        }
        if failures == most_failures {
            break;
        }
    }
    println!("{tally:?}");
    assert_eq!(failures, 0, "some seeds failed");
}

#[test]
fn a_seed_replays_the_same_run() {
    let traces = [1, 2, 3].map(|seed| {
        let [first, second] = [(); 2].map(|()| simulate(seed, random_run).trace);
        let difference = first.lines().zip(second.lines()).find(|(one, other)| one != other);
        assert!(first == second, "seed {seed} left something to chance: {difference:?}");
        first
    });
    assert!(traces[0] != traces[1] && traces[0].lines().count() > 100);
}
