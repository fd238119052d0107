//! The trackers' own messages: those between the JobTracker and its workers, and those that show people what ran.
//!
//! Times are microseconds since 1970, by the master's clock.

mod reports;
mod workers;

pub use reports::*;
pub use workers::*;
