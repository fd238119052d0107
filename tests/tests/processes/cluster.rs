//! Starting, stopping and reshaping a cluster, and the one line that each usual mistake gets.

use std::{fs, net::TcpListener};

use minidfs_tests::{Cluster, noise, wait_until};
use serde_json::Value;

use crate::messages::assert_one_line;

fn workers(cluster: &Cluster, field: &str) -> Vec<Value> {
    cluster.status()["workers"].as_array().unwrap().iter().map(|worker| worker[field].clone()).collect()
}

#[test]
fn a_cluster_comes_back_as_it_was() {
    let cluster = Cluster::start_with(&["--workers", "3", "--racks", "3", "-D", "dfs.blocksize=1k"]);
    cluster.put("/a", noise(1, 5000));
    let pids = workers(&cluster, "pid");
    assert!(cluster.ok(&["start"]).starts_with("Already running"));
    assert_eq!(workers(&cluster, "pid"), pids);
    assert_one_line(&cluster.fails(&["start", "--racks", "1"]), &["other options", "minidfs stop"]);

    cluster.ok(&["stop"]);
    assert_one_line(&cluster.fails(&["start", "--workers", "2"]), &["3 workers", "node remove"]);
    cluster.ok(&["start"]);
    assert_eq!(cluster.cat("/a"), noise(1, 5000));
    assert_eq!(workers(&cluster, "rack"), ["/rack1", "/rack2", "/rack3"]);
    assert!(workers(&cluster, "slots").iter().all(|slots| slots["map"].as_u64() > Some(0)));
    cluster.put("/b", "b");
    assert_eq!(cluster.ok(&["-stat", "%o", "/b"]), "1024\n");
}

#[test]
fn workers_are_killed_started_added_and_removed() {
    let cluster = Cluster::start_with(&["--workers", "2"]);
    cluster.put_with(&["-D", "dfs.replication=1", "-D", "dfs.blocksize=100"], "/a", noise(2, 2000));
    cluster.kill("worker2");
    assert_eq!(workers(&cluster, "alive"), [true, false]);
    assert_one_line(&cluster.fails(&["node", "kill", "worker7"]), &["no node worker7", "worker1"]);
    cluster.revive();
    cluster.ok(&["node", "add", "--rack", "lab"]);
    assert_eq!(workers(&cluster, "rack"), ["/rack1", "/rack2", "/lab"]);
    cluster.ok(&["node", "remove", "worker1"]);
    cluster.ok(&["node", "remove", "worker2"]);
    assert_one_line(&cluster.fails(&["node", "remove", "worker3"]), &["no other worker", "node add"]);
    assert_eq!(workers(&cluster, "name"), ["worker3"]);
    assert_eq!(cluster.cat("/a"), noise(2, 2000));
    cluster.ok(&["node", "add"]);
    assert_eq!(workers(&cluster, "state"), ["alive", "alive"]);
}

#[test]
fn workers_find_a_master_that_was_killed_and_started_again() {
    let cluster = Cluster::start();
    cluster.put("/a", "kept");
    let (http, pids) = (cluster.http(), workers(&cluster, "pid"));
    cluster.kill("master");
    cluster.revive();
    assert_eq!(cluster.cat("/a"), b"kept");
    wait_until("all have rejoined", || workers(&cluster, "alive") == [true; 4]);
    assert_eq!((cluster.http(), workers(&cluster, "pid")), (http, pids));
}

#[test]
fn a_port_in_use_is_named_and_nothing_is_left_running() {
    let cluster = Cluster::not_started();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    for (option, other) in [("--http-port", "--rpc-port"), ("--rpc-port", "--http-port")] {
        assert_one_line(&cluster.fails(&["start", option, &port, other, "0"]), &[&port, "in use", option]);
    }
    assert!(cluster.ok(&["stop"]).starts_with("No cluster"));
}

#[test]
fn with_no_cluster_each_command_says_how_to_start_one() {
    let cluster = Cluster::not_started();
    for command in [&["-ls", "/"][..], &["status"], &["fsck", "/"], &["node", "add"], &["dfsadmin", "-report"]] {
        assert_one_line(&cluster.fails(command), &["no cluster is running", "minidfs start"]);
    }
    let file = cluster.write_local("a", "local files need none");
    assert_eq!(cluster.ok(&["-cat", &format!("file://{}", file.display())]), "local files need none");
}

#[test]
fn with_no_live_datanode_a_put_leaves_nothing() {
    let cluster = Cluster::start_with(&["--workers", "0"]);
    cluster.write_local("a", "a");
    assert_one_line(&cluster.fails(&["-put", "a", "/"]), &["DataNode", "minidfs"]);
    cluster.ok(&["node", "add"]);
    cluster.kill("worker1");
    assert_one_line(&cluster.fails(&["-put", "a", "/"]), &["DataNode", "minidfs"]);
    assert_eq!(cluster.ok(&["-ls", "/"]), "");
}

#[test]
fn a_second_master_and_a_worker_with_the_wrong_secret_are_refused() {
    let cluster = Cluster::start_with(&["--workers", "0"]);
    assert_one_line(&cluster.fails(&["master", "--http-port", "0", "--rpc-port", "0"]), &["in use by process"]);

    let stranger = Cluster::not_started();
    let join = ["worker", "--master", &cluster.http(), "--name", "stranger"];
    assert_one_line(&stranger.fails(&join), &["secret"]);
    fs::create_dir(stranger.home()).unwrap();
    fs::write(stranger.home().join("secret"), "0".repeat(64)).unwrap();
    assert!(stranger.fails(&join).lines().last().unwrap().contains("secret"));
    assert!(workers(&cluster, "name").is_empty());
}

#[test]
fn a_worker_with_its_own_home_joins_by_url_and_secret() {
    let cluster = Cluster::start_with(&["--workers", "0"]);
    let other_host = Cluster::not_started();
    fs::create_dir(other_host.home()).unwrap();
    fs::write(other_host.home().join("secret"), cluster.secret() + "\r\n").unwrap();
    let mut worker = other_host.command(&["worker", "--master", &cluster.http(), "--name", "far"]);
    let mut worker = worker.stderr(std::process::Stdio::null()).spawn().unwrap();
    wait_until("it has joined", || workers(&cluster, "alive") == [true]);
    other_host.write_local("a", "from afar");
    other_host.ok(&["-fs", &cluster.http(), "-put", "a", "/"]);
    assert_eq!(cluster.cat("/a"), b"from afar");
    other_host.ok(&["stop"]);
    assert!(worker.wait().unwrap().success());
}
