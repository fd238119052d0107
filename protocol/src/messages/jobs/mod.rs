//! The messages of MapReduce.
//!
//! To the trackers a job is a command and some opaque splits. They run the command once for each task, move opaque
//! segments from maps to reduces, and choose one attempt of each task. All else is the business of the job's program,
//! which is why Rust and Streaming jobs look the same from here.

mod counters;
mod ids;
mod submission;
mod task;
mod trace;

pub use counters::*;
pub use ids::*;
pub use submission::*;
pub use task::*;
pub use trace::*;
