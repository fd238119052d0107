//! The task engine: everything between a job's own map and reduce functions.
//!
//! ```text
//! map task:     split -> RecordReader -> mapper -> buffer -> spills -> merge -> one segment for each reduce
//! reduce task:  fetch a segment from each map -> merge -> groups of equal keys -> reducer -> part file
//! commit task:  part files -> the output folder, at once
//! ```
//!
//! Keys and values are bytes here. A Rust job and a Streaming job each implement [`TaskCode`], and share the rest.
//! The same program is also the job's [`driver`], which plans the splits and submits the job.

pub mod child;
mod code;
pub mod commit;
pub mod driver;
mod map;
mod output;
mod reduce;
mod sort;
mod task;
mod trace;

pub use code::{Combiner, Emit, KeyOrder, ShuffleRules, TaskCode, hash_partition};
pub use map::{Collector, FoldingCollector, MapInput, buffer_limits, run_map};
pub use output::OutputFiles;
pub use reduce::{Gatherer, fetch_all, run_reduce};
pub use sort::{Groups, Records, Spill, Spiller};
pub use task::Task;
pub use trace::Trace;
