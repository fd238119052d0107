//! A map task: read a split, map each record, and leave the output sorted and partitioned for the reduces.

mod collector;
mod fold;
mod fold_table;
mod input;

use std::{sync::Arc, time::Instant};

pub use collector::{Collector, buffer_limits};
pub use fold::FoldingCollector;
pub use input::MapInput;
use minidfs_protocol::{
    Result,
    messages::jobs::{Counter, Stage},
};

use crate::{OutputFiles, Spill, Spiller, Task, TaskCode, trace::Tally};

/// Gives the map's output, unless the job has no reduces and so it went to the files.
pub fn run_map(
    task: &Arc<Task>,
    code: &dyn TaskCode,
    mut input: MapInput,
    mut files: OutputFiles,
) -> Result<Option<Spill>> {
    let start = Instant::now();
    let mut collector = match task.reduces {
        0 => None,
        _ => Some(Collector::new(Spiller::new(task, code.shuffle_rules(task)?)?)?),
    };
    code.map(task, &mut input, collector.as_mut(), &mut files)?;

    let read = input.finish();
    let emitted = collector.as_ref().map_or(&files.main_tally, |collector| &collector.emitted);
    task.trace.note(task.trace.step(Stage::Split, start, &Tally::of(0, read.bytes), &read));
    task.trace.note(task.trace.step(Stage::Map, start, &read, emitted));
    task.count(Counter::MapInputRecords, read.records);
    task.count(Counter::InputBytesRead, read.bytes);
    task.count(Counter::MapOutputRecords, emitted.records);

    files.close(collector.is_none())?;
    collector.map(Collector::finish).transpose()
}
