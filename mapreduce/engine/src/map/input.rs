//! A map's input: the RecordReader of its split, with a count of what it has read.

use std::sync::Arc;

use minidfs_formats::{FileRange, Files, InputSplit, Record, RecordReader};
use minidfs_protocol::Result;

use crate::{
    Task, TaskCode,
    trace::{Tally, traced_writables},
};

pub struct MapInput {
    /// Which of the job's inputs the split belongs to.
    pub name: String,
    /// Whether [`Self::current_range`] may change from one record to the next.
    pub spans_files: bool,
    reader: Box<dyn RecordReader>,
    task: Arc<Task>,
    tally: Tally,
}

impl MapInput {
    pub fn new(task: &Arc<Task>, name: &str, reader: Box<dyn RecordReader>) -> Self {
        Self { name: name.to_owned(), spans_files: false, reader, task: task.clone(), tally: Tally::default() }
    }

    pub fn open(task: &Arc<Task>, code: &dyn TaskCode, files: &Files, name: &str, split: &InputSplit) -> Result<Self> {
        let reader = code.input_format(name)?.open(files, &task.settings, split)?;
        Ok(Self { spans_files: split.ranges.len() > 1, ..Self::new(task, name, reader) })
    }

    /// The record is valid until the next call.
    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<Record<'_>>> {
        self.task.advance(|| self.reader.progress());
        let record = self.reader.next()?;
        if let Some((key, value)) = record {
            self.tally.add(0, || traced_writables(key, value));
        }
        Ok(record)
    }

    /// The part of a file that is being read.
    pub fn current_range(&self) -> &FileRange {
        self.reader.current_range()
    }

    pub(super) fn finish(mut self) -> Tally {
        self.tally.bytes = self.reader.bytes_read();
        self.tally
    }
}
