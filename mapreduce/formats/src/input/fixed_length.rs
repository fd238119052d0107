//! Records of one length, with nothing between them. A split owns the records that start inside it.

use minidfs_protocol::{Result, Settings, bail, error, settings::formats};

use super::{
    FileRange, InputFormat, InputSplit, RecordReader, list_input, plan_splits,
    split_reader::{RangeReader, SplitReader},
    text::open_decompressed,
};
use crate::{Codec, Files, Record, Writable, chunks::Cursor};

/// The key is the record's offset in the file, and the value is its bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct FixedLengthInput;

impl InputFormat for FixedLengthInput {
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputSplit>> {
        record_length(settings)?;
        plan_splits(&list_input(files, settings, inputs)?, settings, |file| Codec::of_file(&file.uri).is_none())
    }

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>> {
        SplitReader::<FixedLengthReader>::open(files, settings, split)
    }
}

fn record_length(settings: &Settings) -> Result<usize> {
    let setting = formats::RECORD_LENGTH.entry.name;
    let missing = || error!(InvalidArgument, "fixed-length input needs the length of a record: -D {setting}=BYTES");
    Ok(settings.get(formats::RECORD_LENGTH)?.ok_or_else(missing)?.get())
}

struct FixedLengthReader {
    cursor: Cursor,
    record_bytes: usize,
    end: u64,
}

impl RangeReader for FixedLengthReader {
    fn open(files: &Files, settings: &Settings, range: &FileRange) -> Result<Self> {
        let record_bytes = record_length(settings)?;
        let offset = range.offset.next_multiple_of(record_bytes as u64).min(range.end());
        let range = FileRange { path: range.path.clone(), offset, length: range.end() - offset };
        let end = if Codec::of_file(&range.path).is_some() { u64::MAX } else { range.end() };
        Ok(Self { cursor: open_decompressed(files, &range)?, record_bytes, end })
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        if self.cursor.position() >= self.end {
            return Ok(false);
        }
        let length = self.cursor.take_up_to(self.record_bytes)?.len();
        if length != 0 && length != self.record_bytes {
            bail!(InvalidArgument, "its last record has {length} bytes, where each must have {}", self.record_bytes);
        }
        Ok(length != 0)
    }

    #[inline]
    fn record(&self) -> Result<Record<'_>> {
        let offset = self.cursor.position() - self.record_bytes as u64;
        Ok((Writable::Long(offset as i64), Writable::Bytes(self.cursor.taken())))
    }

    fn bytes_read(&self) -> u64 {
        self.cursor.stored_bytes()
    }
}
