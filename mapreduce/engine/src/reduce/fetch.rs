//! The shuffle: a reduce hears of each finished map from the JobTracker, and fetches its segment at once.
//!
//! Several requests are under way together, but their bodies are taken one at a time, once their size is known and
//! there is room. A map that ran on this worker is read from its file, with no request.

use std::{
    io::Write,
    time::{Duration, Instant},
};

use futures_util::{StreamExt, TryFutureExt, stream};
use minidfs_formats::Files;
use minidfs_protocol::{
    Error, Result,
    call::Caller,
    error,
    messages::jobs::{
        AwaitMapOutputs, Counter, MapOutput, ReportFetchFailure, Stage, TaskLaunch, TraceStep, shuffle_path,
    },
    settings::engine,
};
use reqwest::{Method, Response};

use super::Gatherer;
use crate::{
    Spill,
    sort::{PieceWriter, create_scratch_file},
    trace::Tally,
};

/// A local segment below this size is loaded, so that it takes no file handle in the merge.
const SMALL_SEGMENT_BYTES: u64 = 1 << 20;
/// A fetch that takes longer starts to listen for news of its map.
const SLOW_FETCH: Duration = Duration::from_millis(200);

/// A segment whose size is known and whose bytes are yet to be read.
enum Offer {
    Local(Spill),
    Remote(Response),
}

enum Failure {
    /// The map's output is lost or damaged, so the map must run again.
    OfMap(Error),
    /// Such as a full disk here.
    OfReduce(Error),
}

pub fn fetch_all(files: &Files, launch: &TaskLaunch, maps: u32, gatherer: &mut Gatherer) -> Result<()> {
    let (task, caller, reduce) = (gatherer.spiller.task.clone(), files.session().caller()?, launch.attempt);
    let parallel = task.settings.get(engine::PARALLEL_FETCHES)?.get();
    let (mut is_fetched, mut fetched, mut heard) = (vec![false; maps as usize], 0, 0);
    task.count(Counter::FailedShuffles, 0);
    while fetched < maps {
        let mut outputs = files.block_on(caller.call(&AwaitMapOutputs { reduce, from: heard }))?;
        heard += outputs.len();
        // Of a map that ran again, only the latest output is worth asking for.
        outputs.reverse();
        outputs.sort_by_key(|output| output.attempt.task.index);
        outputs.dedup_by_key(|output| output.attempt.task.index);
        outputs.retain(|output| !is_fetched[output.attempt.task.index as usize]);

        let fetch = |output| Fetch { files, caller, launch, output, heard };
        let requests = outputs.iter().map(fetch).map(|fetch| async move { (fetch, Instant::now(), fetch.ask().await) });
        let mut offers = stream::iter(requests).buffer_unordered(parallel);
        while let Some((fetch, start, offer)) = files.block_on(offers.next()) {
            let map = fetch.output.attempt;
            match offer.and_then(|offer| fetch.take(offer, gatherer)) {
                Ok((segment, records)) => {
                    let moved = Tally::of(records, segment.bytes());
                    let note = if segment.is_in_memory() { "in memory" } else { "on disk" }.to_owned();
                    let step = task.trace.step(Stage::Fetch, start, &moved, &moved);
                    task.trace.note(TraceStep { note, from: Some(map), ..step });
                    gatherer.add(map.task.index, segment);
                    is_fetched[map.task.index as usize] = true;
                    fetched += 1;
                }
                Err(Failure::OfMap(cause)) => {
                    task.count(Counter::FailedShuffles, 1);
                    files.block_on(caller.call(&ReportFetchFailure { reduce, map, message: cause.message }))?;
                }
                Err(Failure::OfReduce(cause)) => return Err(cause),
            }
            task.advance(|| fetched as f32 / maps as f32 / 3.0);
        }
    }
    Ok(())
}

/// Of one map's segment.
#[derive(Clone, Copy)]
struct Fetch<'a> {
    files: &'a Files,
    caller: &'a Caller,
    launch: &'a TaskLaunch,
    output: &'a MapOutput,
    /// How many map completions the reduce had heard of when this fetch began.
    heard: usize,
}

impl Fetch<'_> {
    async fn ask(self) -> Result<Offer, Failure> {
        let (map, partition) = (self.output.attempt, self.launch.attempt.task.index);
        if self.output.worker == self.launch.worker {
            let map_dir = self.launch.scratch_dir.with_file_name(map.to_string());
            return Spill::segment_of_map(&map_dir, partition).map(Offer::Local).map_err(Failure::OfMap);
        }
        let worker = self.caller.to(&self.output.url);
        let request = worker.send(worker.request(Method::GET, &shuffle_path(map, partition)));
        self.unless_run_again(request.map_err(Failure::OfMap)).await.map(Offer::Remote)
    }

    /// Gives the segment, checked, and the number of its records.
    fn take(self, offer: Offer, gatherer: &mut Gatherer) -> Result<(Spill, u64), Failure> {
        let segment = match offer {
            Offer::Local(segment) => {
                let is_small = segment.bytes() < SMALL_SEGMENT_BYTES;
                let load = is_small && gatherer.make_room(segment.bytes()).map_err(Failure::OfReduce)?;
                if load { segment.load(0).map_err(Failure::OfMap)? } else { segment }
            }
            Offer::Remote(response) => self.download(response, gatherer)?,
        };
        let records = segment.verify().map_err(Failure::OfMap)?;
        Ok((segment, records))
    }

    fn download(self, response: Response, gatherer: &mut Gatherer) -> Result<Spill, Failure> {
        let length = response.content_length().ok_or_else(|| Failure::OfMap(error!(Io, "a segment has no length")))?;
        let fits = gatherer.make_room(length).map_err(Failure::OfReduce)?;
        let Some(path) = gatherer.spiller.task.new_scratch_file().filter(|_| !fits) else {
            let mut bytes = PieceWriter::expecting(length as usize);
            self.files.block_on(self.unless_run_again(copy_body(response, &mut bytes)))?;
            return Ok(Spill::segment_in_memory(bytes.finish()));
        };
        let (mut file, path) = create_scratch_file(path).map_err(Failure::OfReduce)?;
        self.files.block_on(self.unless_run_again(copy_body(response, &mut file)))?;
        gatherer.spiller.task.count(Counter::FileBytesWritten, length);
        Ok(Spill::segment_in_file(path, length))
    }

    /// A worker that froze or was cut off neither answers nor hangs up. The JobTracker runs its maps again, and that
    /// news ends the wait.
    async fn unless_run_again<T>(self, transfer: impl Future<Output = Result<T, Failure>>) -> Result<T, Failure> {
        let run_again = async {
            tokio::time::sleep(SLOW_FETCH).await;
            let mut news = AwaitMapOutputs { reduce: self.launch.attempt, from: self.heard };
            loop {
                let outputs = self.caller.call(&news).await.map_err(Failure::OfReduce)?;
                if outputs.iter().any(|later| later.attempt.task == self.output.attempt.task) {
                    return Err(Failure::OfMap(error!(Unavailable, "{} does not answer", self.output.worker)));
                }
                news.from += outputs.len();
            }
        };
        tokio::select! {
            biased;
            done = transfer => done,
            given_up = run_again => given_up,
        }
    }
}

async fn copy_body(mut response: Response, to: &mut impl Write) -> Result<(), Failure> {
    let broke_off = |cause| Failure::OfMap(error!(Unavailable, "the fetch broke off: {cause}"));
    while let Some(chunk) = response.chunk().await.map_err(broke_off)? {
        to.write_all(&chunk)
            .map_err(|cause| Failure::OfReduce(error!(Io, "cannot keep a fetched segment: {cause}")))?;
    }
    Ok(())
}
