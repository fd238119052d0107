//! What a driver says to the JobTracker: here is a job; how is it going; stop it.

use serde::{Deserialize, Serialize};

use super::{AttemptId, Counters, JobId};
use crate::{Settings, calls, ids::NodeId};

/// What every task of a job is told.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobSpec {
    pub name: String,
    pub program: Program,
    /// Files that each task finds in its working folder.
    pub files: Vec<StagedFile>,
    pub settings: Settings,
    /// With none, the maps write the job's output.
    pub reduces: u32,
    /// Whether its abort task may run after the job has ended. A Java job's must not: it works inside the output
    /// folder, which may be another job's by then.
    #[serde(default)]
    pub may_abort_late: bool,
}

/// The command that runs one attempt of any of the job's tasks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Program {
    /// The worker's own `minidfs` binary, with these arguments.
    Minidfs { args: Vec<String> },
    /// An executable that was staged under this digest.
    Staged { digest: String, args: Vec<String> },
}

/// A file that the driver uploaded, with the secret, by `PUT` to [`staged_path`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StagedFile {
    /// The BLAKE3 hash of its contents, in hexadecimal. Workers check it, and keep the file for later jobs.
    pub digest: String,
    /// Its name in the task's folder: one name, with no slash. Every file there is executable.
    pub name: String,
    /// If set, the name is a folder that holds the archive's contents.
    pub archive: Option<ArchiveFormat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ArchiveFormat {
    Tar,
    TarGz,
    Zip,
}

/// Where the master takes and serves a staged file. `HEAD` asks whether it has the file already.
pub fn staged_path(digest: &str) -> String {
    format!("/staged/{digest}")
}

/// One map's share of the input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SplitSpec {
    /// For people: `/input/a.txt:0+1024`.
    pub label: String,
    pub length: u64,
    /// The workers that hold its bytes. With none, the map runs anywhere at once.
    pub workers: Vec<NodeId>,
    /// Only the job's program reads this.
    pub payload: serde_json::Value,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SubmitJob {
    pub spec: JobSpec,
    pub splits: Vec<SplitSpec>,
}

/// A long poll: answered once the job's status has another version than `seen_version`, or after some seconds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WatchJob {
    pub job: JobId,
    /// Zero at first.
    pub seen_version: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KillJob {
    pub job: JobId,
}

/// Asks how many tasks the live workers can run at once.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CountSlots {}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Slots {
    pub map: u32,
    pub reduce: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobState {
    /// Also while its commit or abort task runs.
    Running,
    Succeeded,
    Failed,
    Killed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobStatus {
    pub id: JobId,
    pub version: u64,
    pub state: JobState,
    /// From 0 to 1.
    pub map_progress: f32,
    pub reduce_progress: f32,
    /// The first attempts that failed, in order.
    pub failures: Vec<AttemptFailure>,
    /// Why the job failed or was killed.
    pub diagnosis: Option<String>,
    pub counters: Counters,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptFailure {
    pub attempt: AttemptId,
    pub worker: NodeId,
    /// The label of the split, for a map.
    pub split: Option<String>,
    pub message: String,
    /// The last lines that the attempt wrote to standard error.
    pub stderr: String,
}

calls! {
    SubmitJob => JobId, needs Secret;
    WatchJob => JobStatus, needs Files;
    KillJob => (), needs Secret;
    CountSlots => Slots, needs Files;
}
