//! However a job is cut short, its hidden folder goes in the end, and its user knows what became of it.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::TcpListener,
    os::unix::process::ExitStatusExt,
    process::Stdio,
};

use minidfs_protocol::{
    ErrorKind,
    call::Caller,
    credentials::Secret,
    messages::{
        namenode::Delete,
        trackers::{ListTrackers, Machine, RegisterTracker},
    },
};
use minidfs_tests::{Cluster, files_under, wait_until};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tokio::runtime::Runtime;

use super::{assert_says, await_no_running_job};

/// Its maps write some output, and then never end.
const STALLING_JOB: [&str; 9] = [
    "streaming",
    "-numReduceTasks",
    "0",
    "-input",
    "in",
    "-output",
    "results/out",
    "-mapper",
    "sh -c 'seq 200000; sleep 600'",
];

#[test]
fn a_killed_run_leaves_nothing_beside_its_output() {
    let cluster = Cluster::not_started();
    cluster.write_local("in", "a\n");
    fs::create_dir(cluster.local("temporary")).unwrap();
    let mut run = cluster.command(&[&["run"][..], &STALLING_JOB].concat());
    let mut run = run.env("TMPDIR", cluster.local("temporary")).stderr(Stdio::null()).spawn().unwrap();
    wait_until("a map has written", || !files_under(&cluster.local("results")).is_empty());
    run.kill().unwrap();
    run.wait().unwrap();
    let is_empty = |name| fs::read_dir(cluster.local(name)).unwrap().count() == 0;
    wait_until("the cluster is gone", || is_empty("temporary"));
    assert!(is_empty("results"));
}

#[test]
fn a_job_that_lost_every_worker_is_tidied_up_when_one_returns() {
    let cluster = Cluster::start_with(&["--workers", "1", "-Dminidfs.worker.dead-after=1s"]);
    cluster.put("in", "a\n");
    cluster.ok(&[&STALLING_JOB[..], &["-background"]].concat());
    wait_until("a map has written", || cluster.run(&["-ls", "results"]).stdout.contains("/.job_"));
    cluster.kill("worker1");
    await_no_running_job(&cluster);
    assert_says(&cluster.ok(&["job", "status", "last"]), &["no worker was alive"]);
    cluster.kill("master");
    cluster.revive();
    wait_until("the hidden folder is gone", || cluster.ok(&["-ls", "results"]).is_empty());
}

#[test]
fn ctrl_c_says_how_to_stop_the_job() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("in", "a\n");
    let mut command = cluster.command(&STALLING_JOB);
    // SAFETY: `signal` may be called after a fork. Tests that run in the background inherit an ignored SIGINT.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            nix::libc::signal(nix::libc::SIGINT, nix::libc::SIG_DFL);
            Ok(())
        })
    };
    let mut driver = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(driver.stderr.take().unwrap()).lines().map(Result::unwrap);
    let job = lines.find_map(|line| Some(line.split_once("Running job: ")?.1.to_owned())).unwrap();
    kill(Pid::from_raw(driver.id() as i32), Signal::SIGINT).unwrap();
    assert_says(&lines.last().unwrap(), &["still running", &format!("`minidfs job kill {job}`")]);
    assert_eq!(driver.wait().unwrap().signal(), Some(Signal::SIGINT as i32));
    cluster.ok(&["job", "kill", &job]);
}

#[test]
fn an_attempt_that_outlives_its_job_can_change_nothing() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/in", "a\n");
    cluster.ok(&["jar", "examples", "wordcount", "/in", "/out"]);
    let report: serde_json::Value = serde_json::from_str(&cluster.ok(&["job", "status", "last", "--json"])).unwrap();
    let token =
        cluster.secret().parse::<Secret>().unwrap().task_token(report["attempts"][0]["attempt"].as_str().unwrap());
    let late = Caller::new(&cluster.http(), &minidfs_protocol::os::login_name(), Some(&token));
    let delete = Delete { path: "/out".parse().unwrap(), recursive: true };
    let refusal = Runtime::new().unwrap().block_on(late.call(&delete)).unwrap_err();
    assert_eq!(refusal.kind, ErrorKind::Unauthenticated);
    assert_says(&refusal.message, &["no longer wanted"]);
}

/// A worker that dies between two polls leaves no connection to break.
#[test]
fn a_silent_worker_is_given_up_at_once_only_if_its_port_is_closed() {
    let cluster = Cluster::start_with(&["--workers", "1", "-Dminidfs.worker.dead-after=1h"]);
    let (master, runtime) = (Caller::new(&cluster.http(), "", Some(&cluster.secret())), Runtime::new().unwrap());
    let [_frozen, dead] = ["frozen", "dead"].map(|name| {
        let port = TcpListener::bind("127.0.0.1:0").unwrap();
        let register = RegisterTracker {
            worker: name.into(),
            rack: "/rack1".into(),
            url: format!("http://{}", port.local_addr().unwrap()),
            machine: Machine { name: name.to_owned(), cores: 1, memory_bytes: 1 << 30 },
            map_slots: None,
            reduce_slots: None,
        };
        runtime.block_on(master.call(&register)).unwrap();
        port
    });
    drop(dead);
    wait_until("only the dead one is given up", || {
        let trackers = runtime.block_on(master.call(&ListTrackers {})).unwrap();
        trackers.iter().map(|tracker| &*tracker.worker.0).eq(["frozen", "worker1"])
    });
}
