//! Which clusters the files in `HADOOP_CONF_DIR` reach, and which they must not.

use minidfs_tests::{Cluster, Ran};

/// Runs a command that must succeed, with a site file that is named by a relative path.
#[track_caller]
fn with_site(cluster: &Cluster, settings: &[(&str, &str)], line: &str) -> String {
    let property = |(name, value): &(_, _)| format!("<property><name>{name}</name><value>{value}</value></property>");
    let properties: String = settings.iter().map(property).collect();
    cluster.write_local("conf/core-site.xml", format!("<configuration>{properties}</configuration>"));
    let ran = Ran::of(cluster.command(&line.split(' ').collect::<Vec<_>>()).env("HADOOP_CONF_DIR", "conf"));
    assert_eq!(ran.code, Some(0), "{ran:?}");
    ran.stdout
}

#[test]
fn relative_paths_given_to_start_reach_the_servers() {
    let (cluster, secret) = (Cluster::not_started(), "ab".repeat(32));
    cluster.write_local("key", &secret);
    let start = "start --workers 1 --http-port 0 --rpc-port 0 -D minidfs.secret.file=key";
    with_site(&cluster, &[("dfs.replication.max", "7")], start);
    assert_eq!(cluster.ok(&["getconf", "-confKey", "dfs.replication.max"]), "7\n");
    assert_eq!(cluster.secret(), secret);
}

#[test]
fn a_throwaway_cluster_leaves_the_one_in_the_site_files_alone() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    cluster.put("/blocks", "mine");
    cluster.ok(&["streaming", "-background", "-input", "/blocks", "-output", "/out", "-mapper", "sleep 600"]);
    let (http, secret) = (cluster.http(), cluster.home().join("secret"));
    let site = [("fs.defaultFS", http.as_str()), ("minidfs.secret.file", secret.to_str().unwrap())];
    cluster.write_local("in", "a");
    with_site(&cluster, &site, "run examples wordcount in counts");
    with_site(&cluster, &site, "bench locality --nodes 2 --jobs 1 --maps 1");

    assert_eq!(cluster.cat("/blocks"), b"mine");
    let jobs = cluster.ok(&["job", "-fs", &http, "-list", "all"]);
    assert!(jobs.starts_with("Total jobs:1\n") && jobs.contains("RUNNING"), "{jobs}");
}

#[test]
fn a_lesson_has_three_replicas_whatever_the_course_asks_for() {
    let said = with_site(&Cluster::not_started(), &[("dfs.replication", "1")], "lesson blocks --lang en");
    assert!(said.contains("44  132"), "{said}");
}
