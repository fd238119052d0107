//! What an attempt did, step by step. The engine notes each step once, as it ends, so tracing costs a large job little.

use serde::{Deserialize, Serialize};

use super::AttemptId;

/// An attempt keeps this many steps. Past that, a step is added into the last one of its stage.
pub const MAX_TRACE_STEPS: usize = 200;
/// A step keeps its records only if it gave no more than this many.
pub const MAX_TRACED_RECORDS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stage {
    /// The RecordReader read the split. Its bytes are those of the records that the split owns.
    Split,
    /// The mapper turned those records into map output.
    Map,
    /// Part of the buffer was partitioned and sorted, to go to disk. Its `bytes_in` is how full the buffer was.
    Spill,
    /// The combiner ran over the result of the step before this one.
    Combine,
    /// Sorted runs became one: a map's spills, or a reduce's segments.
    Merge,
    /// A reduce got its segment from one map.
    Fetch,
    Reduce,
    /// The OutputFormat wrote a file.
    Output,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TraceStep {
    pub stage: Stage,
    /// Microseconds since the attempt began.
    pub start_micros: u64,
    pub end_micros: u64,
    pub records_in: u64,
    pub records_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// How many steps this one stands for; see [`MAX_TRACE_STEPS`].
    pub repeats: u32,
    /// A few words, such as `in memory`, `on disk` or an output file's name.
    pub note: String,
    /// For a fetch, the map that it came from.
    pub from: Option<AttemptId>,
    /// For a spill, the size of the buffer.
    pub buffer_bytes: Option<u64>,
    /// What came out, if that was little.
    pub records: Option<Vec<TracedRecord>>,
}

/// A record as people read it. Long keys and values are cut short.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TracedRecord {
    pub key: String,
    pub value: String,
    /// The reduce that it is bound for, on the map side.
    pub partition: Option<u32>,
}
