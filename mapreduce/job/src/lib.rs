//! Write MapReduce jobs for minidfs in Rust. This is all of word count:
//!
//! ```no_run
//! use minidfs_job::prelude::*;
//!
//! fn split(_offset: &u64, line: &Text, out: &mut Out<Text, u64>) -> Result {
//!     line.words().for_each(|word| out.emit(word, &1));
//!     Ok(())
//! }
//!
//! fn word_count() -> Job {
//!     Job::named("word count").map(split).fold(|a, b| a + b).reduce(sum)
//! }
//!
//! fn main() -> ExitCode {
//!     minidfs_job::main(&[word_count], |driver| {
//!         let [input, output] = driver.expect_args("IN OUT")?;
//!         driver.job(word_count).input(input).output(output).run().map(drop)
//!     })
//! }
//! ```
//!
//! One program plays two parts. Started by `minidfs jar`, it is the [`Driver`], which submits jobs and ships the program
//! to the workers. Started there, it runs one task of one of the jobs that it lists.
//!
//! A combiner must give what it takes, or the job does not compile:
//!
//! ```compile_fail,E0631
//! # use minidfs_job::prelude::*;
//! # fn split(_: &u64, line: &Text, out: &mut Out<Text, u64>) -> Result { Ok(()) }
//! fn mean(key: &Text, values: Values<u64>, out: &mut Out<Text, f64>) -> Result { Ok(()) }
//! Job::named("mean").map(split).combine(mean).reduce(mean);
//! ```

mod context;
mod datum;
mod driver;
mod error;
mod functions;
mod hadoop;
mod job;
mod memory;
mod out;
mod plan;
mod program;
mod total_order;
mod values;

pub use context::Context;
pub use datum::{Datum, Field, Text, TextBuf};
pub use driver::{Driver, Run};
pub use error::{Error, Result};
pub use functions::{Mapper, Reducer, identity, keep, mapper, reducer, sum};
pub use hadoop::EXPORT_VARIABLE;
pub use job::Job;
pub use memory::{MemoryOutput, MemoryRun};
pub use minidfs_protocol::{
    Settings,
    messages::jobs::{Counter, Counters},
};
pub use out::Out;
pub use plan::Plan;
pub use program::{Program, main};
pub use values::Values;

/// What a format of your own is made of.
pub mod formats {
    pub use minidfs_formats::*;
    pub use minidfs_protocol::{Error, Result, bail, error};
}

/// All that most jobs use.
pub mod prelude {
    pub use std::{cmp::Reverse, process::ExitCode};

    pub use minidfs_formats::{
        CombineTextInput, FixedLengthInput, KeyValueTextInput, NLineInput, RawOutput, SequenceFileInput,
        SequenceFileOutput, TextInput, TextOutput,
    };

    pub use crate::{
        Context, Counter, Counters, Driver, Job, Mapper, Out, Reducer, Result, Text, TextBuf, Values, identity, keep,
        mapper, record, reducer, sum,
    };
}

/// Compiles and runs the guide's examples.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/writing-jobs.md")]
struct Guide;
