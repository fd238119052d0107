//! Taking staged files from drivers, and giving them to workers. Both need the secret: these files are run.

use axum::{
    Router,
    body::Body,
    extract::{Path, State},
    routing::get,
};
use futures_util::TryStreamExt;
use minidfs_protocol::{
    Result,
    call::{CallContext, Needs},
    error,
    messages::jobs::staged_path,
};
use tokio_util::io::ReaderStream;

use super::JobTracker;
use crate::{blocking, staged::digests};

const CHUNK_BYTES: usize = 1 << 20;

/// `GET` answers `HEAD` too.
pub fn routes() -> Router<JobTracker> {
    Router::new().route(&staged_path("{digest}"), get(download).put(upload))
}

async fn download(State(tracker): State<JobTracker>, Path(digest): Path<String>, context: CallContext) -> Result<Body> {
    Needs::Secret.check(&context.clearance, "reading a job's files")?;
    let file = tokio::fs::File::open(tracker.0.staged.find(&digest)?).await?;
    Ok(Body::from_stream(ReaderStream::with_capacity(file, CHUNK_BYTES)))
}

async fn upload(
    State(tracker): State<JobTracker>,
    Path(digest): Path<String>,
    context: CallContext,
    body: Body,
) -> Result<()> {
    Needs::Secret.check(&context.clearance, "submitting a job")?;
    let chunks = body.into_data_stream().map_err(|cause| error!(Io, "the upload was cut short: {cause}"));
    tracker.0.staged.receive(&digest, chunks).await?;
    let in_use = tracker.0.state.lock().running.values().flat_map(|job| digests(&job.spec)).cloned().collect();
    if let Err(error) = blocking(move || tracker.0.staged.trim(&in_use)).await {
        tracing::warn!("cannot remove old staged files: {error}");
    }
    Ok(())
}
