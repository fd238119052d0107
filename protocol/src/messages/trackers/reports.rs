//! What the JobTracker tells of its workers, and of jobs both running and past.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{
    Settings, calls,
    ids::{NodeId, RackId},
    messages::jobs::{AttemptId, Counters, JobId, JobState, JobStatus, Slots, SplitSpec, TraceStep},
};

/// Lists the live TaskTrackers, by name.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListTrackers {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrackerReport {
    pub worker: NodeId,
    pub rack: RackId,
    pub slots: Slots,
    pub busy: Slots,
    /// It kept failing tasks that succeeded elsewhere, and gets none for a while.
    pub set_aside: bool,
}

/// Lists the jobs, newest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ListJobs {}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobSummary {
    pub id: JobId,
    pub name: String,
    pub user: String,
    pub state: JobState,
    pub start_micros: u64,
    pub end_micros: Option<u64>,
    pub maps: u32,
    pub reduces: u32,
    pub maps_done: u32,
    pub reduces_done: u32,
    /// From 0 to 1.
    pub map_progress: f32,
    pub reduce_progress: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GetJobReport {
    pub job: JobId,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobReport {
    pub summary: JobSummary,
    pub status: JobStatus,
    pub settings: Settings,
    /// One for each map, by its index.
    pub splits: Vec<SplitSpec>,
    /// Maps, reduces, commit and abort; each by task and then by number.
    pub attempts: Vec<AttemptReport>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptReport {
    pub attempt: AttemptId,
    pub worker: NodeId,
    pub rack: RackId,
    pub state: AttemptState,
    /// For a map whose split lies on some worker.
    pub locality: Option<Locality>,
    /// It was started to race a slow attempt.
    pub speculative: bool,
    pub start_micros: u64,
    pub end_micros: Option<u64>,
    pub progress: f32,
    /// The status that the task last set, or why it did not succeed.
    pub note: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum AttemptState {
    Running,
    /// A task has at most one attempt in this state.
    Succeeded,
    Failed,
    /// Stopped through no fault of its own.
    Killed,
    /// A map that succeeded, but whose output then could not be had.
    Lost,
}

/// How near a map is to its split, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Locality {
    NodeLocal,
    RackLocal,
    OffRack,
}

/// Asks for the counters and traces of attempts that have ended: those named, or else all.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GetTraces {
    pub job: JobId,
    pub attempts: Option<Vec<AttemptId>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptTrace {
    pub attempt: AttemptId,
    pub counters: Counters,
    pub trace: Vec<TraceStep>,
}

/// Asks what attempts printed: those named, or else all. Attempts that printed nothing are left out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GetLogs {
    pub job: JobId,
    pub attempts: Option<Vec<AttemptId>>,
}

/// The end of each stream, up to `mapreduce.task.userlog.limit.kb`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AttemptLogs {
    pub attempt: AttemptId,
    pub stdout: String,
    pub stderr: String,
}

impl AttemptLogs {
    pub fn is_empty(&self) -> bool {
        self.stdout.is_empty() && self.stderr.is_empty()
    }
}

impl fmt::Display for Locality {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::NodeLocal => "node-local",
            Self::RackLocal => "rack-local",
            Self::OffRack => "off-rack",
        })
    }
}

calls! {
    ListTrackers => Vec<TrackerReport>, needs Files;
    ListJobs => Vec<JobSummary>, needs Files;
    GetJobReport => JobReport, needs Files;
    GetTraces => Vec<AttemptTrace>, needs Files;
    GetLogs => Vec<AttemptLogs>, needs Files;
}
