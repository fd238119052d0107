//! Runs a jar that was built against Hadoop, unchanged.
//!
//! ```text
//! hadoop jar ──> driver JVM ──> agent ──> JobTracker ──> TaskTracker ──> minidfs task java <──> task JVM
//!                the user's     plans                                    collects, sorts,       the user's mapper,
//!                main method    locality                                 spills and fetches     reducer and formats
//! ```
//!
//! The Java half is in `bridge/`, and is embedded here as a jar. It talks to this half over pipes. JVMs are slow to
//! start, so both kinds come from a pool that keeps them warm.

mod agent;
mod cluster;
mod driver;
pub mod ide;
mod jvm;
mod runtime;
mod site;
mod task;
mod wire;

use std::process::ExitCode;

pub use driver::{run_class, run_jar};
use minidfs_protocol::{Result, bail};

/// `minidfs task java ARGS`: the processes that minidfs starts for itself.
pub fn internal(args: &[&str]) -> Result<ExitCode> {
    match args {
        [] => Ok(task::main()),
        ["agent", bridge] => agent::serve_ide(bridge).map(|()| ExitCode::SUCCESS),
        ["keeper"] => jvm::keeper::main().map(|()| ExitCode::SUCCESS),
        _ => bail!(InvalidArgument, "only minidfs itself runs `task java`"),
    }
}
