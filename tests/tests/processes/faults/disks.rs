//! Disks that refuse writes. A limit on a process's file size stands in for one, since any user may set it;
//! `tests/interop/test_full_disks.py` fills real ones.

use std::ptr;

use minidfs_tests::{Cluster, noise, wait_until};
use nix::libc;

use super::{assert_says, await_no_running_job, replicas};

const NO_LIMIT: u64 = libc::RLIM_INFINITY;

/// No file of the process can then be written past this many bytes. That goes for its log too.
fn limit_files(cluster: &Cluster, name: &str, bytes: u64) {
    let limit = libc::rlimit { rlim_cur: bytes, rlim_max: NO_LIMIT };
    // SAFETY: the call only reads `limit`.
    assert_eq!(unsafe { libc::prlimit(cluster.pid(name) as i32, libc::RLIMIT_FSIZE, &limit, ptr::null_mut()) }, 0);
}

#[test]
fn work_goes_around_a_worker_that_cannot_write_and_it_then_catches_up() {
    let cluster = Cluster::start_with(&["--workers", "3", "-Ddfs.blocksize=8"]);
    cluster.put("/in/old", "a b\na c\n");
    let pid = cluster.pid("worker1");
    limit_files(&cluster, "worker1", 0);
    cluster.put("/in/new", "b c\nc c\nd\n");
    cluster.ok(&["jar", "examples", "wordcount", "-Dmapreduce.job.reduces=3", "/in", "/out"]);
    assert_eq!(cluster.cat("/out/*"), b"b\t2\nc\t4\na\t2\nd\t1\n");
    cluster.ok(&["-rm", "-r", "/out"]);

    limit_files(&cluster, "worker1", NO_LIMIT);
    wait_until("each block has three replicas", || {
        let lengths = replicas(&cluster).into_iter().filter_map(|file| Some(file.metadata().ok()?.len()));
        lengths.sum::<u64>() == 3 * 18
    });
    assert_eq!(cluster.pid("worker1"), pid);
    ["worker2", "worker3"].into_iter().for_each(|name| cluster.kill(name));
    assert_eq!(cluster.cat("/in/*"), b"b c\nc c\nd\na b\na c\n");
}

#[test]
fn when_no_worker_can_write_the_cause_is_named_and_nothing_is_lost() {
    let cluster = Cluster::start_with(&["--workers", "1", "-Dminidfs.worker.dead-after=3s"]);
    let (old, more) = (noise(1, 5000), noise(2, 5000));
    cluster.put("/a", &old);
    cluster.write_local("more", &more);
    let job = ["jar", "examples", "wordcount", "/a", "/out"];
    limit_files(&cluster, "worker1", 0);
    for command in [&["-put", "more", "/b"][..], &["-appendToFile", "more", "/a"], &job] {
        assert_says(&cluster.fails(command), &["worker1", "File too large"]);
        assert!(cluster.cat("/a") == old);
    }

    limit_files(&cluster, "worker1", NO_LIMIT);
    // Far sooner than the failed writer's lease would run out, which is twenty minutes.
    wait_until("no file is open", || !cluster.ok(&["dfsadmin", "-listOpenFiles"]).contains("/a"));
    cluster.ok(&["-put", "more", "/b"]);
    cluster.ok(&["-appendToFile", "more", "/a"]);
    cluster.ok(&job);
    assert!(cluster.cat("/{a,b}") == [old, more.clone(), more].concat());
}

#[test]
fn a_master_that_cannot_write_serves_reads_and_resumes() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/in", "a\n");
    let waiting = format!("sh -c 'until [ -e {} ]; do sleep 0.05; done; cat'", cluster.local("go").display());
    let local_output = format!("file://{}", cluster.local("out").display());
    cluster.ok(&["streaming", "-background", "-input", "/in", "-output", &local_output, "-mapper", &waiting]);
    let pid = cluster.pid("master");

    limit_files(&cluster, "master", 0);
    for folder in ["/maybe", "/refused"] {
        assert_says(&cluster.fails(&["-mkdir", folder]), &["master/namenode", "File too large", "that disk"]);
    }
    assert_eq!(cluster.cat("/in"), b"a\n");
    let refusal = cluster.fails(&["jar", "examples", "wordcount", "/in", &format!("{local_output}2")]);
    assert_says(&refusal, &["master/jobtracker", "File too large", "that disk"]);
    cluster.write_local("go", "");
    await_no_running_job(&cluster);
    assert_says(&cluster.ok(&["job", "status", "last"]), &["SUCCEEDED"]);

    limit_files(&cluster, "master", NO_LIMIT);
    wait_until("changes are taken", || cluster.run(&["-mkdir", "/after"]).code == Some(0));
    let history = cluster.process_dir("master");
    wait_until("the history is written", || {
        minidfs_tests::files_under(&history).iter().any(|file| file.ends_with("summary.json"))
    });
    assert_eq!(cluster.pid("master"), pid);
    cluster.kill("master");
    cluster.revive();
    assert_eq!(cluster.ok(&["-ls", "-C", "-d", "/{after,in,refused}"]), "/after\n/in\n");
    assert_says(&cluster.ok(&["job", "status", "last"]), &["SUCCEEDED"]);
    assert!(!cluster.log("master").contains("damaged"));
}

#[test]
fn a_long_log_is_set_aside_while_its_process_runs() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let log = cluster.home().join("logs/master.log");
    std::fs::File::options().write(true).open(&log).unwrap().set_len(17 << 20).unwrap();
    wait_until("the log is new", || log.metadata().is_ok_and(|log| log.len() < 1 << 20));
    cluster.kill("worker1");
    wait_until("the master writes to it", || cluster.log("master").contains("worker1 is lost"));
    assert!(log.with_extension("log.1").exists());
}
