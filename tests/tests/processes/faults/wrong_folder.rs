//! A master on an empty or an older folder must never make the workers delete their blocks.

use std::fs;

use minidfs_tests::{Cluster, wait_until};

use super::{assert_says, replicas};

const OPTIONS: [&str; 4] = ["--workers", "2", "-Ddfs.replication=1", "-Dminidfs.worker.dead-after=2s"];

fn copy_master(cluster: &Cluster, name: &str) {
    let mut copy = cluster.program("cp");
    assert!(copy.arg("-R").arg(cluster.process_dir("master")).arg(name).status().unwrap().success());
}

fn put_master_back(cluster: &Cluster, name: &str) {
    fs::remove_dir_all(cluster.process_dir("master")).unwrap();
    fs::rename(cluster.local(name), cluster.process_dir("master")).unwrap();
}

fn crash(cluster: &Cluster) {
    ["worker1", "worker2", "master"].into_iter().for_each(|name| cluster.kill(name));
}

#[track_caller]
fn assert_refuses_changes(cluster: &Cluster) {
    assert_says(&cluster.fails(&["-mkdir", "/refused"]), &["safe mode", "newest folder", "forceExit"]);
}

#[test]
fn an_empty_folder_turns_the_workers_away() {
    let cluster = Cluster::start_with(&OPTIONS);
    cluster.put("/a", "kept");
    cluster.ok(&["stop"]);
    let before = replicas(&cluster);
    fs::rename(cluster.process_dir("master"), cluster.local("right")).unwrap();
    for _ in 0..2 {
        assert_says(&cluster.fails(&["start"]), &["no block was deleted", "namenode -restore", "namenode -format"]);
    }
    assert_eq!(replicas(&cluster), before);
    put_master_back(&cluster, "right");
    cluster.ok(&["start"]);
    assert_eq!(cluster.cat("/a"), b"kept");
}

#[test]
fn an_older_folder_deletes_nothing_and_the_newest_then_works_at_once() {
    let cluster = Cluster::start_with(&OPTIONS);
    cluster.put("/old", "old");
    cluster.ok(&["stop"]);
    copy_master(&cluster, "older");
    cluster.ok(&["start"]);
    // No new block gives the older folder away, and the crash leaves the workers no time to take notes.
    cluster.write_local("more", " and more");
    cluster.ok(&["-appendToFile", "more", "/old"]);
    crash(&cluster);
    let before = replicas(&cluster);

    copy_master(&cluster, "newest");
    put_master_back(&cluster, "older");
    for _ in 0..2 {
        let started = cluster.run(&["start"]);
        assert_says(&(started.stdout + &started.stderr), &["safe mode", "forceExit"]);
        assert_refuses_changes(&cluster);
        assert_says(&cluster.fails(&["dfsadmin", "-safemode", "leave"]), &["forceExit"]);
        cluster.ok(&["stop"]);
    }
    assert_eq!(replicas(&cluster), before);

    put_master_back(&cluster, "newest");
    cluster.ok(&["start"]);
    cluster.put("/other", "!");
    assert_eq!(cluster.cat("/*"), b"old and more!");
}

/// The older metadata gives out block ids, and makes more transactions than the newer ever did, while the one worker
/// that knows better is away.
fn move_ahead_without_worker2(cluster: &Cluster, newer_file: &str) {
    let before = replicas(cluster);
    cluster.ok(&["node", "start", "worker1"]);
    let same_length = "x".repeat(newer_file.len());
    for number in 0..5 {
        cluster.put(&format!("/ahead/{number}"), &same_length);
    }
    cluster.ok(&["node", "start", "worker2"]);
    assert_refuses_changes(cluster);
    assert!(replicas(cluster).is_superset(&before));
    assert!(!cluster.ok(&["fsck", "/ahead", "-files", "-blocks", "-locations"]).contains("worker2"));

    cluster.ok(&["dfsadmin", "-safemode", "forceExit"]);
    wait_until("the newer blocks are given up", || replicas(cluster).is_disjoint(&before));
    assert_eq!(cluster.cat("/ahead/*"), same_length.repeat(5).as_bytes());
}

#[test]
fn an_older_folder_that_moves_ahead_deletes_nothing() {
    let cluster = Cluster::start_with(&OPTIONS);
    cluster.ok(&["stop"]);
    copy_master(&cluster, "older");
    cluster.ok(&["node", "start", "worker2"]);
    cluster.put("/new", "newer");
    cluster.ok(&["stop"]);
    put_master_back(&cluster, "older");
    move_ahead_without_worker2(&cluster, "newer");
}

#[test]
fn a_restored_backup_that_moves_ahead_deletes_nothing() {
    let cluster = Cluster::start_with(&OPTIONS);
    cluster.kill("worker1");
    cluster.ok(&["dfsadmin", "-backup", "backup"]);
    cluster.put("/new", "newer");
    // At once, so that worker2 has stored no transaction that the backup lacks.
    ["worker2", "master"].into_iter().for_each(|name| cluster.kill(name));
    cluster.ok(&["namenode", "-restore", "backup"]);
    move_ahead_without_worker2(&cluster, "newer");
}
