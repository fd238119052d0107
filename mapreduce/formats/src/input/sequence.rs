//! SequenceFiles as a job's input.

use minidfs_protocol::{Result, Settings};

use super::{
    FileRange, InputFormat, InputSplit, RecordReader, list_input, plan_splits,
    split_reader::{RangeReader, SplitReader},
};
use crate::{
    Files, Record,
    chunks::Cursor,
    sequence_file::{Header, Reader},
};

/// Keys and values have the types that the file's header names. Compressed or not, such a file can be split.
#[derive(Clone, Copy, Debug, Default)]
pub struct SequenceFileInput;

impl InputFormat for SequenceFileInput {
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputSplit>> {
        let mut listed = list_input(files, settings, inputs)?;
        listed.retain(|file| file.length > 0);
        plan_splits(&listed, settings, |_| true)
    }

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>> {
        SplitReader::<Reader>::open(files, settings, split)
    }
}

impl RangeReader for Reader {
    fn open(files: &Files, _: &Settings, range: &FileRange) -> Result<Self> {
        let length = if range.offset == 0 { range.length } else { 0 };
        let mut cursor = Cursor::whole(files.open_range(&FileRange { path: range.path.clone(), offset: 0, length })?);
        let header = Header::read(&mut cursor)?;
        if range.offset <= cursor.position() {
            return Ok(Reader::after_header(header, cursor, range.end()));
        }
        Reader::at_next_sync(header, Cursor::new(files.open_range(range)?, range.offset..range.end()))
    }

    fn advance(&mut self) -> Result<bool> {
        Reader::advance(self)
    }

    fn record(&self) -> Result<Record<'_>> {
        Reader::record(self)
    }

    fn bytes_read(&self) -> u64 {
        self.stored_bytes()
    }
}
