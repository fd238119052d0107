//! The trackers: the part of MapReduce that decides where tasks run, and runs them.
//!
//! The [`JobTracker`] lives in the master. It takes jobs from drivers, feeds events to the [`scheduler`], and passes
//! its decisions to the workers. A [`TaskTracker`] lives in each worker. It runs each attempt as a child process and
//! serves the output of its maps. Neither knows what a job computes.

mod jobtracker;
pub mod scheduler;
mod staged;
mod tasktracker;
#[cfg(test)]
mod tests;

pub use jobtracker::{JobTracker, JobTrackerConfig};
use minidfs_protocol::{
    Result, bail,
    call::CallContext,
    credentials::Clearance,
    messages::jobs::{AttemptId, JobId},
};
pub use tasktracker::{TaskTracker, TaskTrackerConfig};

/// Runs file work where it holds up no other request.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await {
        Ok(done) => done,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this future too.
        Err(_) => std::future::pending().await,
    }
}

/// A task's token is good for its own job only.
fn check_belongs_to(context: &CallContext, job: JobId) -> Result<()> {
    match &context.clearance {
        Clearance::Secret => Ok(()),
        Clearance::Task { attempt } if attempt.parse::<AttemptId>()?.task.job == job => Ok(()),
        _ => bail!(Unauthenticated, "only the tasks of {job} may ask for this"),
    }
}
