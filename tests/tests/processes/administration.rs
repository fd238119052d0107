//! `fsck`, `dfsadmin`, the balancer, and backing up and restoring the metadata.

use std::fs;

use minidfs_tests::{Cluster, noise, wait_until};

#[test]
fn fsck_finds_lost_blocks_and_saves_the_rest() {
    let cluster = Cluster::start_with(&["--workers", "1", "-D", "dfs.blocksize=5"]);
    cluster.put("/d/hurt", "kept lost tail");
    cluster.put("/d/whole", "whole");
    let report = cluster.ok(&["fsck", "/d", "-files", "-blocks", "-locations"]);
    assert!(report.contains("/d/hurt 14 bytes") && report.ends_with("'/d' is HEALTHY\n"), "{report}");
    let second = report.lines().find(|line| line.starts_with("1. ")).unwrap();
    assert!(second.contains("len=5 Live_repl=1") && second.contains("worker1"), "{second}");
    let block = second.split(':').nth(1).unwrap().rsplit_once("_1").unwrap().0;
    assert!(cluster.ok(&["fsck", "-blockId", block]).contains("belongs to: /d/hurt"));

    cluster.kill("worker1");
    let mut remove = cluster.program("find");
    assert!(
        remove
            .arg(cluster.datanode_dir("worker1"))
            .args(["-name", &format!("{block}*"), "-delete"])
            .status()
            .unwrap()
            .success()
    );
    cluster.revive();
    let listed = cluster.run(&["fsck", "-list-corruptfileblocks"]).stdout;
    assert!(listed.contains("\t/d/hurt\n") && listed.ends_with("has 1 CORRUPT files\n"), "{listed}");
    assert!(cluster.ok(&["dfsadmin", "-report"]).contains("Missing blocks: 1"));
    assert!(cluster.run(&["fsck", "/", "-move", "-delete"]).stdout.ends_with("is CORRUPT\n"));
    assert_eq!(cluster.cat("/lost+found/d/hurt/{0,1}"), b"kept tail");
    assert_eq!(cluster.ok(&["-ls", "-C", "/d"]), "/d/whole\n");
    cluster.ok(&["fsck", "/"]);
}

#[test]
fn the_balancer_fills_a_new_worker() {
    let cluster = Cluster::start_with(&["--workers", "1", "--racks", "1", "-D", "dfs.replication=1"]);
    cluster.put_with(&["-D", "dfs.blocksize=100k"], "/a", noise(4, 2 << 20));
    cluster.ok(&["node", "add"]);
    wait_until("the space is reported", || cluster.status()["workers"][0]["used_bytes"].as_u64() > Some(2 << 20));
    // Two blocks' worth, as a percentage of this machine's disk.
    let capacity: f64 = cluster.ok(&["-df"]).split_whitespace().nth(6).unwrap().parse().unwrap();
    let threshold = 100.0 * 200_000.0 / (capacity / 2.0);
    assert!(cluster.ok(&["balancer", "-threshold", &threshold.to_string()]).contains("The cluster is balanced"));
    assert!(cluster.status()["workers"][1]["replicas"].as_u64() >= Some(7));
    assert_eq!(cluster.cat("/a"), noise(4, 2 << 20));
}

#[test]
fn a_backup_is_readable_and_brings_lost_metadata_back() {
    let cluster = Cluster::start();
    cluster.put("/d/a<b", "kept");
    cluster.ok(&["dfsadmin", "-backup", "image"]);
    let dump = cluster.ok(&["oiv", "-i", "image", "-p", "Delimited", "-delimiter", ","]);
    assert!(dump.lines().last().unwrap().starts_with("/d/a<b,3,"), "{dump}");
    assert!(cluster.ok(&["oiv", "-i", "image", "-p", "XML"]).contains("<name>a&#60;b</name>"));
    assert!(cluster.fails(&["namenode", "-restore", "image"]).contains("minidfs stop"));

    cluster.ok(&["stop"]);
    fs::remove_dir_all(cluster.home().join("master")).unwrap();
    let image = fs::read(cluster.local("image")).unwrap();
    cluster.write_local("cut", &image[..image.len() - 1]);
    assert!(cluster.fails(&["namenode", "-restore", "cut"]).contains("damaged"));
    cluster.ok(&["namenode", "-restore", "image"]);
    cluster.ok(&["start"]);
    assert_eq!(cluster.cat("/d/a<b"), b"kept");
}

#[test]
fn an_older_backup_deletes_no_newer_block_until_told() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/old", "old");
    cluster.ok(&["dfsadmin", "-backup", "before"]);
    cluster.put("/new", "new");
    cluster.ok(&["dfsadmin", "-backup", "after"]);
    let restore =
        |image| [&["stop"][..], &["namenode", "-restore", image], &["start"]].map(|command| cluster.ok(command));
    restore("before");
    assert_eq!(cluster.ok(&["dfsadmin", "-safemode", "get"]), "Safe mode is ON\n");
    assert_eq!(cluster.cat("/*"), b"old");
    restore("after");
    assert_eq!(cluster.cat("/*"), b"newold");
}

#[test]
fn a_format_needs_a_yes_and_even_then_destroys_nothing() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/a", "a");
    cluster.ok(&["stop"]);
    assert!(cluster.fails(&["namenode", "-format"]).contains("aborted"));
    cluster.ok(&["namenode", "-format", "-force"]);
    cluster.ok(&["start"]);
    assert_eq!(cluster.ok(&["-ls", "/"]), "");

    cluster.ok(&["stop"]);
    let aside = fs::read_dir(cluster.home().join("set-aside")).unwrap().next().unwrap().unwrap().path();
    for folder in ["master", "workers"] {
        fs::remove_dir_all(cluster.home().join(folder)).unwrap();
        fs::rename(aside.join(folder), cluster.home().join(folder)).unwrap();
    }
    cluster.ok(&["start"]);
    assert_eq!(cluster.cat("/a"), b"a");

    cluster.ok(&["stop"]);
    fs::remove_dir_all(cluster.process_dir("master")).unwrap();
    cluster.ok(&["namenode", "-format", "-force"]);
    cluster.ok(&["start"]);
}

#[test]
fn the_exclude_file_decommissions_the_workers_in_it() {
    let cluster = Cluster::start();
    cluster.put("/a", "a");
    let refresh = ["-D", "dfs.hosts.exclude=excluded", "dfsadmin", "-refreshNodes"];
    cluster.write_local("excluded", "\u{feff}worker2\r\n# worker3\r\n");
    cluster.ok(&refresh);
    wait_until("it is empty", || cluster.ok(&["dfsadmin", "-printTopology"]).contains("(worker2) Decommissioned"));
    cluster.write_local("excluded", "");
    cluster.ok(&refresh);
    assert_eq!(cluster.ok(&["dfsadmin", "-printTopology"]).matches("In Service").count(), 4);
}

#[test]
fn a_backup_does_not_replace_a_pipe() {
    let cluster = Cluster::start_with(&["--workers", "0"]);
    nix::unistd::mkfifo(&cluster.local("pipe"), nix::sys::stat::Mode::S_IRWXU).unwrap();
    assert!(cluster.fails(&["dfsadmin", "-backup", "pipe"]).contains("is a device or a pipe"));
    assert!(!cluster.local("pipe").is_file());
}
