//! A reduce task: fetch one segment from each map, merge them, and reduce each group of keys.

mod fetch;
mod gather;

use std::{sync::Arc, time::Instant};

pub use fetch::fetch_all;
pub use gather::Gatherer;
use minidfs_protocol::{
    Result,
    messages::jobs::{Counter, Stage, TraceStep},
};

use crate::{Groups, OutputFiles, Records, ShuffleRules, Task, TaskCode, trace::Tally};

/// The last merge feeds the reducer as it goes, and is never written down.
pub fn run_reduce(
    task: &Arc<Task>,
    code: &dyn TaskCode,
    rules: &ShuffleRules,
    sorted: &mut dyn Records,
    mut files: OutputFiles,
) -> Result<()> {
    let (start, mut input) = (Instant::now(), Tally::default());
    let mut groups = Groups::new(sorted, rules, task, None, &mut input);
    code.reduce(task, &mut groups, &mut files)?;
    let group_count = groups.count;

    let merge = task.trace.step(Stage::Merge, start, &input, &input);
    task.trace.note(TraceStep { note: "into the reducer".to_owned(), ..merge });
    let reduce = task.trace.step(Stage::Reduce, start, &input, &files.main_tally);
    task.trace.note(TraceStep { note: format!("{group_count} keys"), ..reduce });
    task.count(Counter::ReduceInputGroups, group_count);
    task.count(Counter::ReduceInputRecords, input.records);
    task.count(Counter::ReduceOutputRecords, files.main_tally.records);
    files.close(true)
}
