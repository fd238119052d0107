//! What passes between a TaskTracker and the JobTracker.
//!
//! A worker always has one [`AwaitOrders`] open. It is the heartbeat, and its reply is how the JobTracker pushes work.
//! Orders are numbered and kept until acknowledged, so a lost reply loses nothing and none is obeyed twice.

use serde::{Deserialize, Serialize};

use super::AttemptLogs;
use crate::{
    calls,
    ids::{NodeId, RackId},
    messages::jobs::{AttemptId, JobId, JobSpec, TaskOutcome, TaskWork},
};

/// Starts a session, whose number is the reply. Whatever the worker ran or held before is taken as lost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RegisterTracker {
    pub worker: NodeId,
    pub rack: RackId,
    /// Where it serves the shuffle.
    pub url: String,
    pub machine: Machine,
    /// When unset, the worker gets its share of the machine.
    pub map_slots: Option<u32>,
    pub reduce_slots: Option<u32>,
}

/// The computer that a worker runs on, perhaps beside others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    pub name: String,
    pub cores: u32,
    pub memory_bytes: u64,
}

/// A long poll for the orders that follow the first `obeyed` of this session.
/// `NotFound` means that the session is over, and the worker must register again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AwaitOrders {
    pub worker: NodeId,
    pub session: u64,
    pub obeyed: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Order {
    /// Comes before the worker's first attempt of a job.
    AddJob {
        job: JobId,
        user: String,
        spec: JobSpec,
    },
    Launch {
        attempt: AttemptId,
        work: TaskWork,
    },
    Kill {
        attempt: AttemptId,
    },
    /// The job is over: its files and map outputs can go.
    RemoveJob {
        job: JobId,
    },
}

/// An attempt's processes are all gone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ReportAttemptEnd {
    pub outcome: TaskOutcome,
    pub logs: AttemptLogs,
}

/// Asks a worker what an attempt that still runs has printed so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PeekLogs {
    pub attempt: AttemptId,
}

calls! {
    RegisterTracker => u64, needs Secret;
    AwaitOrders => Vec<Order>, needs Secret;
    ReportAttemptEnd => (), needs Secret;
    PeekLogs => AttemptLogs, needs Secret;
}
