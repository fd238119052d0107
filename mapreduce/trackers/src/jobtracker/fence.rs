//! Keeping out attempts that the JobTracker has given up on.
//!
//! A worker that was frozen or cut off cannot be told to stop its tasks. When they wake, their job may be over, and a
//! file that they then made would stay for ever. So a task's token is good only while its attempt is running.

use axum::{
    Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
};
use minidfs_protocol::{Result, bail, credentials::Clearance};

use super::JobTracker;

impl JobTracker {
    /// Applies that rule to all the calls of a router, which must stand behind a gate.
    pub fn fence(&self, router: Router) -> Router {
        router.layer(middleware::from_fn_with_state(self.clone(), check))
    }
}

async fn check(State(tracker): State<JobTracker>, request: Request, next: Next) -> Result<Response> {
    if let Some(Clearance::Task { attempt }) = request.extensions().get() {
        let (attempt, state) = (attempt.parse()?, tracker.0.state.lock());
        if !state.scheduler.is_running(attempt) && !state.leftovers.includes(attempt) {
            bail!(Unauthenticated, "{attempt} is no longer wanted");
        }
    }
    Ok(next.run(request).await)
}
