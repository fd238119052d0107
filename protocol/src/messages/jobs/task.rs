//! The task protocol: what passes between the trackers and the child process that runs one attempt.
//!
//! The TaskTracker writes a [`TaskLaunch`] to a file, names that file in [`TASK_VARIABLE`], and starts the job's
//! program in a folder that holds the job's files. While it runs, the child calls the JobTracker with its token. It
//! writes a [`TaskOutcome`] to [`OUTCOME_FILE`] and exits. A child that exits without one has failed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{AttemptId, Counters, JobSpec, SplitSpec, TraceStep};
use crate::{calls, ids::NodeId};

/// A program built against another version refuses to run, and says that it must be rebuilt.
pub const TASK_PROTOCOL_VERSION: u32 = 1;
pub const TASK_VARIABLE: &str = "MINIDFS_TASK";
/// Names the same file, and is passed on to scripts, so that a command which one runs can use the task's token.
pub const LAUNCH_VARIABLE: &str = "MINIDFS_LAUNCH";

/// In the scratch folder: the [`TaskOutcome`], as JSON.
pub const OUTCOME_FILE: &str = "outcome.json";
/// In the scratch folder: a map's segments, one for each reduce, end to end.
pub const MAP_OUTPUT_FILE: &str = "map.out";
/// In the scratch folder: where each segment of [`MAP_OUTPUT_FILE`] starts, and then where the last one ends.
/// Each offset is eight bytes, little-endian.
pub const MAP_INDEX_FILE: &str = "map.index";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskLaunch {
    pub version: u32,
    pub attempt: AttemptId,
    pub spec: JobSpec,
    pub work: TaskWork,
    /// Who submitted the job. The task reads and writes files as this user.
    pub user: String,
    pub master_url: String,
    pub token: String,
    pub worker: NodeId,
    /// The folder of this worker's DataNode, whose replicas the task may read directly.
    pub datanode_dir: PathBuf,
    /// For spills and the map's output. It is named after the attempt, and those of the job's other attempts on this
    /// worker are beside it, so a reduce reads local map outputs directly. A map's is kept until the job ends.
    pub scratch_dir: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum TaskWork {
    Map {
        split: SplitSpec,
    },
    Reduce {
        maps: u32,
    },
    /// `winners` has the chosen attempt of each map and each reduce. A map may write files even if there are reduces.
    Commit {
        winners: Vec<AttemptId>,
    },
    Abort,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TaskOutcome {
    pub failure: Option<TaskFailure>,
    pub counters: Counters,
    pub trace: Vec<TraceStep>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskFailure {
    pub message: String,
}

/// Sent about once a second, but only if the attempt got somewhere: silence for too long is a time-out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReportProgress {
    pub attempt: AttemptId,
    /// From 0 to 1.
    pub progress: f32,
    pub status: String,
    pub counters: Counters,
}

/// A reduce's long poll. The JobTracker keeps a list of map completions that only grows; the reply is that list from
/// `from` on, once there is any of it, or empty after some seconds. A map that ran again is listed again.
/// A reduce is not timed out while it waits here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AwaitMapOutputs {
    pub reduce: AttemptId,
    pub from: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MapOutput {
    pub attempt: AttemptId,
    pub worker: NodeId,
    /// The worker's HTTP address. `GET` on [`shuffle_path`] there streams a segment, with its `Content-Length`.
    pub url: String,
}

pub fn shuffle_path(map: AttemptId, partition: u32) -> String {
    format!("/shuffle/{map}/{partition}")
}

/// A reduce could not get a map's output, or found it damaged. Unless it has already, the map runs again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReportFetchFailure {
    pub reduce: AttemptId,
    pub map: AttemptId,
    pub message: String,
}

calls! {
    ReportProgress => (), needs Task;
    AwaitMapOutputs => Vec<MapOutput>, needs Task;
    ReportFetchFailure => (), needs Task;
}
