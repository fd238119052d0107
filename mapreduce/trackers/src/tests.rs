//! The two trackers together, over real sockets, with a shell script for the job's program.

use std::{path::Path, time::Duration};

use axum::Router;
use minidfs_protocol::{
    ErrorKind, Settings,
    call::Caller,
    credentials::Secret,
    gate::Gate,
    messages::{jobs::*, trackers::*},
    settings::scheduling,
};
use reqwest::Method;
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{JobTracker, JobTrackerConfig, TaskTracker, TaskTrackerConfig};

const SUCCEED: &str = r#"echo '{"failure":null,"counters":{"mine":{"tasks":1}},"trace":[]}' > ../outcome.json"#;

struct Pair {
    master: Caller,
    worker: Caller,
    shutdown: CancellationToken,
    worker_run: JoinHandle<()>,
}

impl Pair {
    async fn start(dir: &Path) -> Self {
        let (secret, shutdown) = (Secret::generate(), CancellationToken::new());
        let listen = async || {
            let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
            (format!("http://{}", listener.local_addr().unwrap()), listener)
        };
        let gate = Gate::new(secret.clone());
        let serve = |listener, router: Router| {
            let gate = gate.clone();
            tokio::spawn(async move { gate.serve(listener, router, CancellationToken::new()).await })
        };
        let ((master_url, master_listener), (url, worker_listener)) = (listen().await, listen().await);
        let (master, worker) =
            (Caller::new(&master_url, "ann", Some(&secret.reveal())), Caller::new(&url, "ann", Some(&secret.reveal())));
        let config =
            JobTrackerConfig { dir: dir.join("master"), settings: Settings::default(), secret: secret.clone() };
        let job_tracker = JobTracker::open(config).unwrap();
        let task_tracker = TaskTracker::open(TaskTrackerConfig {
            worker: "w".into(),
            rack: "/r".into(),
            dir: dir.join("worker"),
            datanode_dir: dir.join("blocks"),
            settings: Settings::default(),
            secret,
            master_url,
            url,
            program: "/bin/sh".into(),
        })
        .unwrap();
        serve(master_listener, job_tracker.router());
        serve(worker_listener, task_tracker.router());
        let (stop_master, stop_worker) = (shutdown.clone(), shutdown.clone());
        tokio::spawn(async move { job_tracker.run(stop_master).await });
        let worker_run = tokio::spawn(async move { task_tracker.run(stop_worker).await });
        Self { master, worker, shutdown, worker_run }
    }

    async fn stop(self) {
        self.shutdown.cancel();
        self.worker_run.await.unwrap();
    }

    /// A job of one map and one reduce. The script finds its task's letter in `$kind`.
    async fn submit(&self, script: &str, files: Vec<StagedFile>) -> minidfs_protocol::Result<JobId> {
        let script = format!("kind=${{MINIDFS_TASK%_*_*}}; kind=${{kind##*_}}; {script}\n{SUCCEED}");
        let program = Program::Minidfs { args: vec!["-c".to_owned(), script] };
        // A real reduce waits for the maps by itself.
        let mut settings = Settings::default();
        settings.set(scheduling::SLOW_START, 1);
        let spec = JobSpec { name: "test".to_owned(), program, files, settings, reduces: 1, may_abort_late: true };
        let split = SplitSpec { label: "in".to_owned(), length: 1, workers: Vec::new(), payload: ().into() };
        self.master.call(&SubmitJob { spec, splits: vec![split] }).await
    }

    async fn watch(&self, job: JobId, until: impl Fn(&JobStatus) -> bool) -> JobStatus {
        let mut seen_version = 0;
        let watch = async {
            loop {
                let status = self.master.call(&WatchJob { job, seen_version }).await.unwrap();
                if until(&status) {
                    return status;
                }
                seen_version = status.version;
            }
        };
        tokio::time::timeout(Duration::from_secs(60), watch).await.unwrap()
    }

    async fn outcome(&self, job: JobId) -> JobStatus {
        self.watch(job, |status| status.state != JobState::Running).await
    }
}

#[tokio::test]
async fn a_job_finds_its_files_and_its_history_outlives_the_master() {
    let dir = tempfile::tempdir().unwrap();
    let pair = Pair::start(dir.path()).await;
    let digest = blake3::hash(b"hello").to_string();
    let file = |name: &str| vec![StagedFile { digest: digest.clone(), name: name.to_owned(), archive: None }];
    assert_eq!(pair.submit("", file("side")).await.unwrap_err().kind, ErrorKind::NotFound);
    pair.master.send(pair.master.request(Method::PUT, &staged_path(&digest)).body("hello")).await.unwrap();
    assert_eq!(pair.submit("", file("../side")).await.unwrap_err().kind, ErrorKind::InvalidArgument);

    let job = pair.submit("cat side; echo changed > side", file("side")).await.unwrap();
    let status = pair.outcome(job).await;
    assert_eq!((status.state, status.counters.get("mine", "tasks")), (JobState::Succeeded, 3), "{status:?}");
    pair.stop().await;

    let pair = Pair::start(dir.path()).await;
    let logs = pair.master.call(&GetLogs { job, attempts: None }).await.unwrap();
    assert_eq!(logs.iter().map(|logs| logs.stdout.as_str()).collect::<Vec<_>>(), ["hello"; 3]);
    assert_eq!(pair.outcome(job).await.counters, status.counters);
    assert_eq!(pair.master.call(&ListJobs {}).await.unwrap()[0].user, "ann");
    pair.stop().await;
}

#[tokio::test]
async fn a_failure_carries_the_end_of_standard_error() {
    let dir = tempfile::tempdir().unwrap();
    let pair = Pair::start(dir.path()).await;
    let job = pair.submit("if [ $kind = m ]; then seq 100000 >&2; exit 37; fi", Vec::new()).await.unwrap();
    let status = pair.outcome(job).await;
    assert_eq!((status.state, status.failures.len()), (JobState::Failed, 4));
    assert!(status.failures[0].message.contains("37"));
    assert!(status.failures[0].stderr.starts_with("99971\n") && status.failures[0].stderr.ends_with("100000\n"));
    pair.stop().await;
}

#[tokio::test]
async fn segments_are_served_and_an_interrupted_job_carries_on() {
    let dir = tempfile::tempdir().unwrap();
    let pair = Pair::start(dir.path()).await;
    // Two segments: 2 bytes, and the rest of 0x100000.
    let script = r"case $kind$MINIDFS_TASK in
        m*) seq 200000 > ../map.out; printf '\0\0\0\0\0\0\0\0\2\0\0\0\0\0\0\0\0\0\20\0\0\0\0\0' > ../map.index;;
        r*_0/launch.json) sleep 100;;
        esac";
    let job = pair.submit(script, Vec::new()).await.unwrap();
    pair.watch(job, |status| status.map_progress == 1.0).await;
    let map = AttemptId { task: TaskId { job, kind: TaskKind::Map, index: 0 }, number: 0 };
    let fetch =
        async |partition| pair.worker.send(pair.worker.request(Method::GET, &shuffle_path(map, partition))).await;
    let whole: String = (1..=200_000).map(|number| format!("{number}\n")).collect();
    assert_eq!(fetch(0).await.unwrap().text().await.unwrap(), "1\n");
    assert!(fetch(1).await.unwrap().text().await.unwrap() == whole[2..0x100000]);
    assert!(fetch(2).await.is_err());
    pair.stop().await;
    assert!(!dir.path().join("worker/jobs").exists());

    let pair = Pair::start(dir.path()).await;
    assert_eq!(pair.outcome(job).await.state, JobState::Succeeded);
    assert_eq!(pair.master.call(&GetJobReport { job }).await.unwrap().attempts[0].attempt.number, 1000);
    pair.stop().await;
}
