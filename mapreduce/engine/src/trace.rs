//! Notes what an attempt did, for `minidfs job trace`.
//!
//! Records are counted anyway, for the job's counters. The trace adds one comparison to each, and a look at the first
//! few, so it is always on.

use std::time::Instant;

use minidfs_formats::Writable;
use minidfs_protocol::messages::jobs::{MAX_TRACE_STEPS, MAX_TRACED_RECORDS, Stage, TraceStep, TracedRecord};
use parking_lot::Mutex;

const MAX_TRACED_TEXT_BYTES: usize = 120;

/// The records that passed one point.
#[derive(Clone, Default)]
pub struct Tally {
    pub records: u64,
    pub bytes: u64,
    first: Vec<TracedRecord>,
}

impl Tally {
    pub fn of(records: u64, bytes: u64) -> Self {
        Self { records, bytes, first: Vec::new() }
    }

    #[inline(always)]
    pub fn add(&mut self, bytes: usize, describe: impl FnOnce() -> TracedRecord) {
        self.records += 1;
        self.bytes += bytes as u64;
        if self.records <= MAX_TRACED_RECORDS as u64 {
            self.keep(describe);
        }
    }

    #[cold]
    #[inline(never)]
    fn keep(&mut self, describe: impl FnOnce() -> TracedRecord) {
        self.first.push(describe());
    }
}

pub fn traced(key: &[u8], value: &[u8], partition: Option<u32>) -> TracedRecord {
    let shorten = |text: &[u8]| match text.split_at_checked(MAX_TRACED_TEXT_BYTES) {
        Some((start, [_, ..])) => format!("{}…", String::from_utf8_lossy(start).trim_end_matches('\u{fffd}')),
        _ => String::from_utf8_lossy(text).into_owned(),
    };
    TracedRecord { key: shorten(key), value: shorten(value), partition }
}

pub fn traced_writables(key: Writable, value: Writable) -> TracedRecord {
    let text = |writable| {
        let start = |bytes: &[u8]| bytes.len().min(MAX_TRACED_TEXT_BYTES + 1);
        let mut text = Vec::new();
        match writable {
            Writable::Text(bytes) => Writable::Text(&bytes[..start(bytes)]).write_text(&mut text),
            Writable::Bytes(bytes) => Writable::Bytes(&bytes[..start(bytes)]).write_text(&mut text),
            other => other.write_text(&mut text),
        }
        text
    };
    traced(&text(key), &text(value), None)
}

pub struct Trace {
    began: Instant,
    steps: Mutex<Vec<TraceStep>>,
}

impl Trace {
    pub(crate) fn new() -> Self {
        Self { began: Instant::now(), steps: Mutex::default() }
    }

    /// The clock that steps are timed by.
    pub fn micros(&self) -> u64 {
        self.began.elapsed().as_micros() as u64
    }

    /// A step that ends now. Fill in what else is known, then [`Self::note`] it.
    pub(crate) fn step(&self, stage: Stage, start: Instant, input: &Tally, output: &Tally) -> TraceStep {
        TraceStep {
            stage,
            start_micros: start.duration_since(self.began).as_micros() as u64,
            end_micros: self.micros(),
            records_in: input.records,
            records_out: output.records,
            bytes_in: input.bytes,
            bytes_out: output.bytes,
            repeats: 1,
            note: String::new(),
            from: None,
            buffer_bytes: None,
            records: (output.first.len() as u64 == output.records).then(|| output.first.clone()),
        }
    }

    pub fn note(&self, step: TraceStep) {
        let mut steps = self.steps.lock();
        let is_full = steps.len() >= MAX_TRACE_STEPS;
        match steps.iter_mut().rfind(|earlier| is_full && earlier.stage == step.stage) {
            None => steps.push(step),
            Some(earlier) => {
                earlier.end_micros = step.end_micros;
                earlier.records_in += step.records_in;
                earlier.records_out += step.records_out;
                earlier.bytes_in += step.bytes_in;
                earlier.bytes_out += step.bytes_out;
                earlier.repeats += 1;
                (earlier.from, earlier.records) = (None, None);
            }
        }
    }

    /// The steps in the order of the data's flow: reading and mapping last as long as the spills, but come first.
    pub fn finish(&self) -> Vec<TraceStep> {
        let mut steps = std::mem::take(&mut *self.steps.lock());
        steps.sort_by_key(|step| !matches!(step.stage, Stage::Split | Stage::Map));
        steps
    }
}

impl crate::ShuffleRules {
    pub(crate) fn traced(&self, key: &[u8], value: &[u8], partition: Option<u32>) -> TracedRecord {
        let (key, value) = (self.describe)(key, value);
        traced(&key, &value, partition)
    }
}
