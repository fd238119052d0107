//! `jar`, `run` and `new`, and what they say when they cannot start a job.

use std::{fs, os::unix::process::CommandExt, path::Path, process::Stdio};

use minidfs_tests::{Cluster, Ran, binary, wait_until};
use nix::{
    sys::signal::{self, SigHandler, Signal},
    unistd::Pid,
};

use crate::messages::assert_one_line;

/// One of the cli crate's examples, which `cargo test` builds.
fn users_program(name: &str) -> String {
    let path = binary().with_file_name("examples").join(name);
    assert!(path.exists(), "{} is missing; run cargo build --examples", path.display());
    path.display().to_string()
}

fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn run_counts_local_files_and_leaves_only_the_output() {
    let cluster = Cluster::not_started();
    fs::create_dir(cluster.local("作业 1")).unwrap();
    cluster.write_local("作业 1/a.txt", "a\na b\na b c\n");
    let job = ["run", "examples", "wordcount", "作业 1/a.txt", "作业 1/out"];
    cluster.ok(&job);
    assert_one_line(&cluster.fails(&job), &["作业 1/out already exists", "remove it"]);
    assert_eq!(fs::read_to_string(cluster.local("作业 1/out/part-r-00000")).unwrap(), "a\t3\nb\t2\nc\t1\n");
    assert_eq!(names_in(&cluster.local("作业 1")), ["a.txt", "out"]);
    assert_eq!(names_in(&cluster.local("作业 1/out")), ["_SUCCESS", "part-r-00000"]);
}

#[test]
fn an_interrupted_run_leaves_nothing() {
    let cluster = Cluster::not_started();
    let folder = cluster.local("work");
    fs::create_dir(&folder).unwrap();
    cluster.write_local("work/in", "a\n");
    let mapper = "sh -c 'seq 1000000; exec sleep 600'";
    let job = ["run", "streaming", "-input", "work/in", "-output", "work/out", "-mapper", mapper, "-reducer", "NONE"];
    for signal in [Signal::SIGINT, Signal::SIGHUP] {
        // Whatever started the tests may ignore hang-ups, and `run` would then do the same.
        let mut command = cluster.command(&job);
        // SAFETY: `signal` may be called between fork and exec, and installs no handler here.
        unsafe { command.pre_exec(move || Ok(signal::signal(signal, SigHandler::SigDfl).map(drop)?)) };
        let mut run = command.stderr(Stdio::null()).spawn().unwrap();
        wait_until("a map has begun to write", || names_in(&folder).iter().any(|name| name.starts_with(".job")));
        signal::kill(Pid::from_raw(run.id() as i32), signal).unwrap();
        assert_eq!(run.wait().unwrap().code(), Some(130));
        assert_eq!(names_in(&folder), ["in"]);
    }
}

#[test]
fn run_outlasts_a_job_in_the_background() {
    let cluster = Cluster::not_started();
    cluster.write_local("in", "a\n");
    cluster.ok(&["run", "streaming", "-background", "-input", "in", "-output", "out", "-mapper", "cat"]);
    assert_eq!(fs::read_to_string(cluster.local("out/part-00000")).unwrap(), "a\t\n");
}

#[test]
fn a_users_program_is_shipped_and_its_failure_is_shown() {
    let cluster = Cluster::start();
    let join = users_program("join");
    cluster.put("/job/users", "1,ann\n2,李\n");
    cluster.put("/job/orders", "10,2,tea\n11,1,ink\n12,3,lost\n");
    let ran = cluster.run(&["-D", "mapreduce.job.reduces=2", "jar", &join, "/job/users", "/job/orders", "/job/out"]);
    assert!(ran.stderr.contains("Orders without a user=1"), "{}", ran.stderr);
    assert_eq!(cluster.cat("/job/out/part-r-00000"), "2\t李\t10\ttea\n".as_bytes());
    assert_eq!(cluster.cat("/job/out/part-r-00001"), b"1\tann\t11\tink\n");

    cluster.put("/job/bad", "id,user,details\n");
    let log = cluster.fails(&["jar", &join, "/job/users", "/job/bad", "/job/failed"]);
    assert!(log.contains("reading /job/bad:0+16: \"id\" is not a valid u64"), "{log}");
    assert_eq!(cluster.ok(&["-ls", "-C", "/job"]), "/job/bad\n/job/orders\n/job/out\n/job/users\n");

    let usage = cluster.run(&["jar", &join]);
    assert_eq!((usage.code, usage.stderr.as_str()), (Some(2), "Usage: <users> <orders> <out>\n"));
}

#[test]
fn a_job_that_cannot_start_says_why_in_one_line() {
    let cluster = Cluster::not_started();
    let count = |options: &[&str]| cluster.fails(&[&["jar", "examples", "wordcount"], options].concat());
    assert_one_line(&count(&["/in", "/out"]), &["minidfs start"]);
    assert_one_line(&cluster.fails(&["jar", "missing.jar"]), &["missing.jar", "does not exist"]);

    cluster.ok(&["start", "--workers", "1", "--http-port", "0", "--rpc-port", "0"]);
    cluster.put("/in", "a");
    assert_one_line(&count(&["/nothing", "/out"]), &["/nothing", "does not exist"]);
    assert_one_line(&count(&["/in", "/in"]), &["/in already exists"]);
    assert_one_line(&count(&["/in", "/in/below/out"]), &["/in/below/out", "/in is a file"]);
    let as_bob =
        Ran::of(cluster.command(&["jar", "examples", "wordcount", "/in", "/out"]).env("HADOOP_USER_NAME", "bob"));
    assert_one_line(&as_bob.stderr, &["/out", "Permission denied"]);
    assert_one_line(&count(&["-Dio.sort.mb=5000", "/in", "/out"]), &["mapreduce.task.io.sort.mb", "2047"]);
    assert_one_line(&count(&["-files", "lost.txt", "/in", "/out"]), &["lost.txt", "No such file"]);
    cluster.ok(&["node", "kill", "worker1"]);
    assert_one_line(&count(&["/in", "/out"]), &["no worker is alive", "minidfs node start"]);
    assert_eq!(cluster.ok(&["-ls", "-C", "/"]).lines().filter(|path| *path != "/user").collect::<Vec<_>>(), ["/in"]);
}

#[test]
fn new_never_writes_over_a_users_files() {
    let cluster = Cluster::not_started();
    cluster.ok(&["new", "my-job"]);
    cluster.write_local("my-job/src/main.rs", "mine");
    assert_one_line(&cluster.fails(&["new", "my-job"]), &["my-job already exists"]);
    assert_eq!(fs::read_to_string(cluster.local("my-job/src/main.rs")).unwrap(), "mine");
    assert_one_line(&cluster.fails(&["new", "my job"]), &["cannot name a crate"]);
}
