//! The shuffle service: gives a reduce its segment of a map's output, long after the map's process has gone.
//!
//! The map's index says where each segment starts, so a fetch is one small read and then one run of bytes.

use std::{fs::File, io, ops::Range, os::unix::fs::FileExt, path::Path, sync::Arc};

use axum::{
    Router,
    body::Body,
    extract::{self, State},
    http::header::CONTENT_LENGTH,
    response::IntoResponse,
    routing::get,
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use minidfs_protocol::{
    Context, Result,
    call::CallContext,
    messages::jobs::{AttemptId, MAP_INDEX_FILE, MAP_OUTPUT_FILE},
};

use super::TaskTracker;
use crate::{blocking, check_belongs_to};

const CHUNK_BYTES: u64 = 512 << 10;
const OFFSET_BYTES: usize = size_of::<u64>();

pub fn routes() -> Router<TaskTracker> {
    Router::new().route("/shuffle/{map}/{partition}", get(serve_segment))
}

async fn serve_segment(
    State(tracker): State<TaskTracker>,
    extract::Path((map, partition)): extract::Path<(AttemptId, u32)>,
    context: CallContext,
) -> Result<impl IntoResponse> {
    check_belongs_to(&context, map.task.job)?;
    let scratch = tracker.job_dir(map.task.job).join(map.to_string());
    let opened = blocking(move || {
        let segment = find_segment(&scratch, partition)?;
        let file = File::open(scratch.join(MAP_OUTPUT_FILE))?;
        read_chunk(&file, segment.clone()).map(|first| (Arc::new(file), segment, first))
    });
    let worker = &tracker.0.config.worker;
    let (file, segment, first) = opened.await.context(|| format!("{worker} cannot read the output of {map}"))?;
    let end = segment.end;
    let rest = stream::iter(segment.clone().step_by(CHUNK_BYTES as usize).skip(1)).then(move |start| {
        let file = file.clone();
        blocking(move || read_chunk(&file, start..end))
    });
    Ok(([(CONTENT_LENGTH, end - segment.start)], Body::from_stream(stream::iter([Ok(first)]).chain(rest))))
}

fn find_segment(scratch: &Path, partition: u32) -> io::Result<Range<u64>> {
    let mut offsets = [[0; OFFSET_BYTES]; 2];
    let position = u64::from(partition) * OFFSET_BYTES as u64;
    File::open(scratch.join(MAP_INDEX_FILE))?.read_exact_at(offsets.as_flattened_mut(), position)?;
    let [start, end] = offsets.map(u64::from_le_bytes);
    if start <= end { Ok(start..end) } else { Err(io::Error::other("its index is damaged")) }
}

/// The first chunk of `range`.
fn read_chunk(file: &File, range: Range<u64>) -> io::Result<Bytes> {
    let mut chunk = vec![0; CHUNK_BYTES.min(range.end - range.start) as usize];
    file.read_exact_at(&mut chunk, range.start)?;
    Ok(chunk.into())
}
