//! What every format's reader shares: going through a split's ranges, measuring progress, and naming the file in errors.

use minidfs_protocol::{Context, Result, Settings, bail};

use super::{FileRange, InputSplit, RecordReader};
use crate::{Files, Record};

/// The records of one range of one file.
pub(super) trait RangeReader: Send + Sized + 'static {
    fn open(files: &Files, settings: &Settings, range: &FileRange) -> Result<Self>;

    /// Moves to the next record. False if there is none.
    fn advance(&mut self) -> Result<bool>;

    fn record(&self) -> Result<Record<'_>>;

    fn bytes_read(&self) -> u64;
}

pub(super) struct SplitReader<R> {
    files: Files,
    settings: Settings,
    split: InputSplit,
    range_index: usize,
    reader: R,
    /// In the ranges before this one.
    earlier_bytes: u64,
}

impl<R: RangeReader> SplitReader<R> {
    pub fn open(files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>> {
        let Some(first) = split.ranges.first() else { bail!(InvalidArgument, "the split names no file") };
        let reader = R::open(files, settings, first).context(|| reading(first))?;
        let (files, settings, split) = (files.clone(), settings.clone(), split.clone());
        Ok(Box::new(Self { files, settings, split, range_index: 0, reader, earlier_bytes: 0 }))
    }
}

pub(super) fn reading(range: &FileRange) -> String {
    format!("cannot read {}", range.short_path())
}

impl<R: RangeReader> RecordReader for SplitReader<R> {
    fn next(&mut self) -> Result<Option<Record<'_>>> {
        while !self.reader.advance().context(|| reading(self.current_range()))? {
            let Some(range) = self.split.ranges.get(self.range_index + 1) else { return Ok(None) };
            self.earlier_bytes = self.bytes_read();
            self.reader = R::open(&self.files, &self.settings, range).context(|| reading(range))?;
            self.range_index += 1;
        }
        self.reader.record().map(Some).context(|| reading(self.current_range()))
    }

    fn progress(&self) -> f32 {
        (self.bytes_read() as f32 / self.split.length().max(1) as f32).min(1.0)
    }

    fn bytes_read(&self) -> u64 {
        self.earlier_bytes + self.reader.bytes_read()
    }

    fn current_range(&self) -> &FileRange {
        &self.split.ranges[self.range_index]
    }
}
