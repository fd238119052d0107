//! What an earlier release stored must still open. `tests/stored/make` made the archives, and says what is in them.

use std::fs;

use flate2::read::GzDecoder;
use minidfs_job::prelude::*;
use minidfs_protocol::{call::Caller, messages::namenode::RecoverLease};
use minidfs_tests::{Cluster, files_under, wait_until};
use serde_json::Value;

/// Gives an archive a module with both tests.
macro_rules! archives {
    ($($name:ident: $file:literal,)*) => {$(
        mod $name {
            const ARCHIVE: &[u8] = include_bytes!(concat!("../../stored/", $file));

            #[test]
            fn a_crashed_cluster_opens_whole_and_takes_more() {
                super::open_and_write_more(ARCHIVE);
            }

            #[test]
            fn a_backup_can_be_restored() {
                super::restore_backup(ARCHIVE);
            }
        }
    )*};
}

archives! {
    in_sled_alone: "0.1.0.tar.gz",
    with_a_journal: "0.1.1.tar.gz",
    with_pipelines: "0.2.0.tar.gz",
}

/// Not yet started. The archive has no secret, and the master makes one.
fn unpack(archive: &[u8]) -> Cluster {
    let cluster = Cluster::not_started();
    tar::Archive::new(GzDecoder::new(archive)).unpack(cluster.local("")).unwrap();
    fs::rename(cluster.local("home"), cluster.home()).unwrap();
    cluster
}

/// What `seq LAST` prints.
fn numbers(last: u32) -> Vec<u8> {
    (1..=last).flat_map(|number| format!("{number}\n").into_bytes()).collect()
}

#[track_caller]
fn expect_words(cluster: &Cluster, command: &[&str], words: &str) {
    let printed = Vec::from_iter(cluster.ok(command).split_whitespace()).join(" ");
    assert!(printed.contains(words), "{command:?} printed {printed:?}, without {words:?}");
}

/// All that was done before the backup was taken.
fn check_files(cluster: &Cluster) {
    let whole = ["/files/{crc32c,crc32,joined}", "/guarded/file", "/snap/moved", "/user/ann/.Trash/Current/binned"];
    for (pattern, count) in whole.into_iter().zip([3, 1, 1, 1]) {
        assert!(cluster.cat(pattern) == numbers(1000).repeat(count), "{pattern}");
    }
    assert_eq!(cluster.cat("/files/appended"), numbers(1100));
    assert_eq!(cluster.cat("/files/{empty,数据 1}"), "你好\n".as_bytes());
    expect_words(cluster, &["-stat", "%r %o %b", "/files/crc32", "/files/crc32c"], "2 1024 3893 3 1024 3893");
    expect_words(cluster, &["-checksum", "/files/crc32"], "MD5-of-4MD5-of-256CRC32 ");
    expect_words(cluster, &["-checksum", "/files/crc32c"], "df68770a1a4b3566b0db8b9018b7d3ec");

    expect_words(cluster, &["-stat", "%u %g %a %Y", "/guarded/file"], "bob staff 640 1577934245000");
    expect_words(cluster, &["-getfacl", "/guarded/file"], "user::rw- user:carol:r-- group::r-- mask::r-- other::---");
    expect_words(cluster, &["-getfacl", "/guarded"], "# flags: --T");
    expect_words(cluster, &["-getfacl", "/guarded"], "default:group:staff:r-x");
    expect_words(cluster, &["-getfattr", "-n", "user.colour", "/guarded/file"], "user.colour=\"blue\"");
    expect_words(cluster, &["-getfattr", "-n", "trusted.bytes", "-e", "hex", "/guarded/file"], "=0x00ff");
    expect_words(cluster, &["-count", "-q", "/guarded"], "3 1 1048576 1036897 1 1 3893");

    assert!(cluster.cat("/snap/.snapshot/first/{cut,deleted,grown,renamed}") == numbers(1000).repeat(4));
    assert!(cluster.cat("/snap/.snapshot/second/*") == [numbers(1000), numbers(1100), numbers(1000)].concat());
    for change in ["- ./deleted", "M ./grown", "R ./renamed -> ./moved"] {
        expect_words(cluster, &["snapshotDiff", "/snap", "first", "second"], change);
    }
    assert_eq!(cluster.cat("/jobs/counted/*"), b"a\t2\nb\t2\nc\t2\n");
    expect_words(cluster, &["dfsadmin", "-printTopology"], "(worker4) Decommissioned");
}

record! {
    #[derive(Clone)]
    struct Page { rank: f64, links: Vec<TextBuf> }
}

fn check_records(sequence_file: Vec<u8>) {
    fn show(name: &Text, page: &Page, out: &mut Out<Text, f64>) -> Result {
        out.emit(name, &page.rank);
        page.links.iter().for_each(|link| out.emit(link, &0.5));
        Ok(())
    }
    let job = Job::named("show").map(show).reading(SequenceFileInput).map_only();
    let read = job.in_memory().input(sequence_file).run();
    let mut lines = Vec::from_iter(read.unwrap().text().lines().map(str::to_owned));
    lines.sort();
    assert_eq!(lines, ["a\t1.0", "b\t0.5", "b\t1.0", "c\t0.5", "c\t0.5", "c\t1.0"]);
}

fn check_jobs(cluster: &Cluster) {
    wait_until("the interrupted jobs end", || cluster.ok(&["job", "list", "--running", "--json"]).trim() == "[]");
    let jobs: Vec<Value> = serde_json::from_str(&cluster.ok(&["job", "list", "--json"])).unwrap();
    let states = Vec::from_iter(jobs.iter().map(|job| job["state"].as_str().unwrap().to_lowercase()));
    assert_eq!(states, ["succeeded", "failed", "succeeded", "succeeded", "killed"]);
    expect_words(cluster, &["job", "status", "1", "--attempts"], "Map input records=3");
    expect_words(cluster, &["job", "trace", "1"], "/jobs/in");
    expect_words(cluster, &["job", "logs", "2"], "last words");
    assert_eq!(cluster.cat("/jobs/resumed/*"), b"a b\t\na c\t\nb c\t\n");
    assert_eq!(cluster.ok(&["-ls", "-C", "/jobs"]), "/jobs/counted\n/jobs/graph\n/jobs/in\n/jobs/resumed\n");
}

/// The write, the truncation and the delete that the crash cut short.
fn check_unfinished_changes(cluster: &Cluster) {
    expect_words(cluster, &["dfsadmin", "-listOpenFiles"], "/open");
    assert!(cluster.fails(&["-appendToFile", "-", "/open"]).contains("lease"));
    let (master, runtime) = (Caller::new(&cluster.http(), "ann", None), tokio::runtime::Runtime::new().unwrap());
    let recover = RecoverLease { path: "/open".parse().unwrap() };
    wait_until("the open file is closed", || runtime.block_on(master.call(&recover)).unwrap());
    assert!(cluster.cat("/open") == b"y\n".repeat(1 << 19));

    wait_until("the truncation ends", || !cluster.ok(&["dfsadmin", "-listOpenFiles"]).contains("/snap/cut"));
    assert_eq!(cluster.cat("/snap/cut"), numbers(1000)[..1500]);
    cluster.fails(&["-ls", "/doomed"]);
}

fn open_and_write_more(archive: &[u8]) {
    let cluster = unpack(archive);
    cluster.ok(&["start"]);
    check_files(&cluster);
    check_records(cluster.cat("/jobs/graph"));
    check_jobs(&cluster);
    check_unfinished_changes(&cluster);
    assert_eq!(cluster.ok(&["-ls", "-C", "hdfs://lab/guarded"]), "hdfs://lab/guarded/file\n");

    cluster.write_local("more", &numbers(1200)[numbers(1000).len()..]);
    cluster.ok(&["-appendToFile", "more", "/snap/moved"]);
    cluster.ok(&["-D", "dfs.checksum.type=CRC32C", "-appendToFile", "more", "/files/crc32"]);
    cluster.put("/guarded/new", "new");
    assert!(cluster.fails(&["-mkdir", "/guarded/too-many"]).contains("quota"));
    cluster.ok(&["jar", "examples", "wordcount", "/jobs/resumed", "/jobs/again"]);
    cluster.ok(&["stop"]);
    cluster.ok(&["start"]);
    assert!(cluster.cat("/{files/crc32,snap/moved}") == numbers(1200).repeat(2));
    assert_eq!(cluster.cat("/snap/.snapshot/second/moved"), numbers(1000));
    assert_eq!(cluster.cat("/{guarded/new,jobs/again/*}"), b"newa\t2\nb\t2\nc\t2\n");
    cluster.ok(&["fsck", "/"]);

    // With all else deleted, no block may stay for the sake of the half-reclaimed tree.
    for snapshot in ["first", "second"] {
        cluster.ok(&["-deleteSnapshot", "/snap", snapshot]);
    }
    cluster.ok(&["-rm", "-r", "-skipTrash", "/*"]);
    let is_replica = |path: &std::path::PathBuf| path.to_string_lossy().contains("/blk_");
    wait_until("every replica is gone", || !files_under(&cluster.home().join("workers")).iter().any(is_replica));
}

fn restore_backup(archive: &[u8]) {
    let cluster = unpack(archive);
    expect_words(&cluster, &["oiv", "-i", "metadata.backup"], "/guarded/file");
    cluster.ok(&["namenode", "-restore", "metadata.backup"]);
    cluster.ok(&["start"]);
    assert_eq!(cluster.ok(&["dfsadmin", "-safemode", "get"]), "Safe mode is ON\n");
    check_files(&cluster);
}
