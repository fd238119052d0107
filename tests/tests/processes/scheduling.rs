//! Jobs that meet trouble: dead workers, a dead master, kills, hangs and stragglers.
//!
//! The mappers are shell scripts. They signal to the test, and wait for it, through files in the folder `$SIGNS`.

use std::{
    fs,
    process::{Child, Command, Stdio},
};

use minidfs_tests::{Cluster, wait_until};
use serde_json::Value;

const LINES: &str = "a\nb\nc\nd\n";
/// Leaves the id of a process that its script started, and waits for ever.
const HANG: &str = "sleep 1000 & echo $! > $SIGNS/$$.tmp; mv $SIGNS/$$.tmp $SIGNS/$$.pid; wait";
/// The last map waits for the test to let it go.
const LAST_MAP_WAITS: &str = "while [ $mapreduce_task_partition = 3 ] && [ ! -e $SIGNS/go ]; do sleep 0.02; done; cat";

/// A job of four maps of one line each, from `/in` to `/out/job`. Its driver is killed when this is dropped.
struct Job<'a> {
    cluster: &'a Cluster,
    driver: Child,
}

impl<'a> Job<'a> {
    fn start(cluster: &'a Cluster, settings: &[&str], mapper: &str) -> Self {
        cluster.put_with(&["-D", "dfs.blocksize=2"], "/in", LINES);
        cluster.ok(&["-mkdir", "-p", "/out"]);
        cluster.write_local("map.sh", mapper);
        let signs = format!("SIGNS={}", cluster.local("").display());
        let mut args = vec!["streaming", "-D", "mapreduce.job.maps=4"];
        args.extend(settings.iter().flat_map(|setting| ["-D", setting]));
        args.extend(["-files", "map.sh", "-cmdenv", &signs, "-mapper", "sh map.sh", "-reducer", "cat"]);
        args.extend(["-input", "/in", "-output", "/out/job"]);
        let log = fs::File::create(cluster.local("driver.log")).unwrap();
        let driver = cluster.command(&args).stdout(Stdio::null()).stderr(log).spawn().unwrap();
        wait_until("the job is submitted", || cluster.run(&["job", "status", "last"]).code == Some(0));
        Self { cluster, driver }
    }

    fn report(&self) -> Value {
        serde_json::from_str(&self.cluster.ok(&["job", "status", "last", "--json"])).unwrap()
    }

    fn attempts(&self, letter: char, state: &str) -> Vec<Value> {
        let mut attempts = self.report()["attempts"].as_array().unwrap().clone();
        attempts
            .retain(|one| one["state"] == state && one["attempt"].as_str().unwrap().contains(&format!("_{letter}_")));
        attempts
    }

    fn hung_processes(&self) -> Vec<String> {
        let files = fs::read_dir(self.cluster.local("")).unwrap().map(|entry| entry.unwrap().path());
        let pids = files.filter(|path| path.extension().is_some_and(|extension| extension == "pid"));
        pids.map(|path| fs::read_to_string(path).unwrap().trim().to_owned()).collect()
    }

    fn ends(&mut self, successfully: bool) -> String {
        wait_until("the driver ends", || self.driver.try_wait().unwrap().is_some());
        let log = fs::read_to_string(self.cluster.local("driver.log")).unwrap();
        assert_eq!(self.driver.wait().unwrap().success(), successfully, "{log}");
        log
    }

    fn succeeds(&mut self) {
        self.ends(true);
        assert_eq!(self.cluster.ok(&["-cat", "/out/job/*"]), LINES.replace('\n', "\t\n"));
        assert_eq!(self.cluster.ok(&["-ls", "-C", "/out"]), "/out/job\n");
        assert_eq!(self.report()["status"]["counters"]["Map-Reduce Framework"]["Map input records"], 4);
    }

    fn leaves_no_process(&self) {
        let pids = self.hung_processes();
        assert!(!pids.is_empty());
        wait_until("the tasks' processes are gone", || !pids.iter().any(|pid| is_running(pid)));
    }

    fn leaves_nothing(&self) {
        self.leaves_no_process();
        assert_eq!(self.cluster.ok(&["-ls", "-C", "/out"]), "");
        for worker in fs::read_dir(self.cluster.home().join("workers")).unwrap() {
            let tracker = worker.unwrap().path().join("tasktracker");
            assert!(tracker.is_dir());
            let jobs = || fs::read_dir(tracker.join("jobs")).into_iter().flatten().count();
            wait_until("the job's scratch files are gone", || jobs() == 0);
        }
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let _ = self.driver.kill();
        let _ = self.driver.wait();
    }
}

/// A zombie has ended, though in a container nobody may reap it.
fn is_running(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn the_finished_maps_of_a_killed_worker_run_again() {
    let cluster = Cluster::start();
    let mut job = Job::start(&cluster, &["mapreduce.job.reduce.slowstart.completedmaps=1"], LAST_MAP_WAITS);
    wait_until("three maps have finished", || job.attempts('m', "Succeeded").len() == 3);
    cluster.kill(job.attempts('m', "Succeeded")[0]["worker"].as_str().unwrap());
    cluster.write_local("go", "");
    job.succeeds();
    assert!(!job.attempts('m', "Lost").is_empty());
}

#[test]
fn the_reduce_of_a_killed_worker_runs_again() {
    let cluster = Cluster::start();
    let mut job = Job::start(&cluster, &[], LAST_MAP_WAITS);
    cluster.kill(job.attempts('r', "Running")[0]["worker"].as_str().unwrap());
    cluster.write_local("go", "");
    job.succeeds();
    assert_eq!(job.attempts('r', "Killed").len(), 1);
}

#[test]
fn tasks_die_with_their_worker_and_a_job_with_no_worker_left_fails() {
    let cluster = Cluster::start_with(&["--workers", "1", "-D", "minidfs.worker.dead-after=2s"]);
    let mut job = Job::start(&cluster, &[], HANG);
    wait_until("a map hangs", || !job.hung_processes().is_empty());
    assert!(is_running(&job.hung_processes()[0]));
    cluster.kill("worker1");
    job.leaves_no_process();
    assert!(job.ends(false).contains("no worker was alive for 6s"));
}

/// A frozen worker breaks no connection, so only its silence tells.
#[test]
fn a_reduce_does_not_wait_for_a_frozen_worker() {
    struct Frozen(String);
    impl Drop for Frozen {
        fn drop(&mut self) {
            let _ = Command::new("sh").args(["-c", "kill -s CONT $0", &self.0]).status();
        }
    }
    // The last map may be reading from the worker as it freezes. That timeout does not apply to the shuffle.
    let cluster = Cluster::start_with(&["-D", "minidfs.worker.dead-after=3s", "-D", "dfs.client.socket-timeout=3000"]);
    let mut job = Job::start(&cluster, &["mapreduce.job.reduce.slowstart.completedmaps=1"], LAST_MAP_WAITS);
    wait_until("three maps have finished", || job.attempts('m', "Succeeded").len() == 3);
    let (name, status) = (job.attempts('m', "Succeeded")[0]["worker"].clone(), cluster.status());
    let worker = status["workers"].as_array().unwrap().iter().find(|worker| worker["name"] == name).unwrap();
    let frozen = Frozen(worker["pid"].to_string());
    assert!(Command::new("sh").args(["-c", "kill -s STOP $0", &frozen.0]).status().unwrap().success());
    cluster.write_local("go", "");
    job.ends(true);
    drop(frozen);
    job.succeeds();
    assert!(!job.attempts('m', "Lost").is_empty());
}

#[test]
fn a_job_outlives_its_master_and_so_does_its_history() {
    let cluster = Cluster::start();
    let mut job = Job::start(&cluster, &[], &format!("echo I am $mapreduce_task_partition >&2; {LAST_MAP_WAITS}"));
    wait_until("a running map's log shows", || cluster.ok(&["job", "logs", "last"]).contains("I am 3"));
    cluster.kill("master");
    cluster.revive();
    cluster.write_local("go", "");
    job.succeeds();

    let history = || {
        ["list", "status 1 --attempts", "logs 1"]
            .map(|words| cluster.ok(&["job"].into_iter().chain(words.split(' ')).collect::<Vec<_>>()))
    };
    let before = history();
    assert!(
        before[0].contains("SUCCEEDED") && before[1].contains("Map input records=4") && before[2].contains("I am 2")
    );
    cluster.kill("master");
    cluster.revive();
    assert_eq!(history(), before);
}

#[test]
fn a_killed_job_leaves_nothing() {
    let cluster = Cluster::start();
    let mapper = format!("cat; if [ $mapreduce_task_partition = 3 ]; then {HANG}; fi");
    let mut job = Job::start(&cluster, &["mapreduce.job.reduces=0"], &mapper);
    wait_until("three maps have written output", || job.attempts('m', "Succeeded").len() == 3);
    wait_until("the last hangs", || !job.hung_processes().is_empty());
    let id = job.report()["summary"]["id"].as_str().unwrap().to_owned();
    assert!(cluster.ok(&["job", "-list"]).contains(&id));
    assert_eq!(cluster.ok(&["job", "-kill", &id]), format!("Killed job {id}\n"));
    job.leaves_nothing();
    assert!(job.ends(false).contains("killed"));
    assert!(cluster.ok(&["job", "-list"]).starts_with("Total jobs:0\n"));
    assert!(cluster.ok(&["job", "-status", &id]).contains("Job state: KILLED"));
    assert!(cluster.fails(&["job", "kill", "job_1_0001"]).contains("there is no job job_1_0001"));
}

#[test]
fn a_job_whose_map_times_out_fails_and_leaves_nothing() {
    let cluster = Cluster::start();
    let mapper = format!("cat; if [ $mapreduce_task_partition = 3 ]; then echo stuck here >&2; {HANG}; fi");
    let mut job = Job::start(&cluster, &["mapreduce.task.timeout=3000", "mapreduce.map.maxattempts=1"], &mapper);
    let log = job.ends(false);
    assert!(log.contains("timed out after 3s") && log.contains("stuck here"), "{log}");
    job.leaves_nothing();
}

#[test]
fn a_straggler_loses_its_race() {
    let cluster = Cluster::start();
    let await_hang = "until [ -e $SIGNS/*.pid ]; do sleep 0.02; done";
    let mapper = format!("cat; case $mapreduce_task_attempt_id in *3_0) {HANG};; *3_1) {await_hang};; esac");
    let mut job = Job::start(&cluster, &["minidfs.speculative.after=500ms"], &mapper);
    job.succeeds();
    job.leaves_no_process();
    assert_eq!(job.attempts('m', "Succeeded")[3]["speculative"], true);
}

#[test]
fn a_task_is_not_told_the_secret() {
    let cluster = Cluster::start_with(&["--workers", "1"]);
    let mut job = Job::start(&cluster, &[], "env >&2; cat");
    job.succeeds();
    let logs = cluster.ok(&["job", "logs", "last"]);
    assert!(logs.contains("\nPATH=") && !logs.contains("MINIDFS_HOME") && !logs.contains(&cluster.secret()));
}
