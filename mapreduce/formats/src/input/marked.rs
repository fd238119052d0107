//! Records that run from one mark to another, such as `<page>` to `</page>`: Streaming's `StreamXmlRecordReader`.
//!
//! The marks are plain bytes, and nothing is parsed as XML. A split owns the records whose first mark starts inside it.

use minidfs_protocol::{Result, Settings, bail, settings::streaming};

use super::{
    FileRange, InputFormat, InputSplit, RecordReader,
    lines::{MAX_LINE_BYTES, refuse_utf16},
    list_input, plan_splits,
    split_reader::{RangeReader, SplitReader},
    text::open_decompressed,
};
use crate::{Codec, Files, Record, Writable, chunks::Cursor};

/// The key is the record with both of its marks, and the value is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct MarkedInput;

impl InputFormat for MarkedInput {
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputSplit>> {
        marks(settings)?;
        plan_splits(&list_input(files, settings, inputs)?, settings, |file| Codec::of_file(&file.uri).is_none())
    }

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>> {
        SplitReader::<MarkedReader>::open(files, settings, split)
    }
}

fn marks(settings: &Settings) -> Result<(String, String)> {
    match (settings.get(streaming::RECORD_BEGIN)?, settings.get(streaming::RECORD_END)?) {
        (Some(begin), Some(end)) => Ok((begin, end)),
        _ => bail!(InvalidArgument, "the reader needs both marks, as in StreamXmlRecordReader,begin=<a>,end=</a>"),
    }
}

struct MarkedReader {
    cursor: Cursor,
    begin: String,
    end: String,
    /// Where a first mark must have ended for its record to be this split's.
    limit: u64,
}

impl RangeReader for MarkedReader {
    fn open(files: &Files, settings: &Settings, range: &FileRange) -> Result<Self> {
        let (begin, end) = marks(settings)?;
        let limit = Codec::of_file(&range.path).map_or(range.end() + begin.len() as u64 - 1, |_| u64::MAX);
        let mut cursor = open_decompressed(files, range)?;
        if range.offset == 0 && cursor.fill()? {
            refuse_utf16(cursor.rest())?; // No mark would match, and the file would pass for an empty one.
        }
        Ok(Self { cursor, begin, end, limit })
    }

    fn advance(&mut self) -> Result<bool> {
        self.cursor.start_joining();
        if !self.cursor.join_through(self.begin.as_bytes(), self.limit, false)? {
            return Ok(false);
        }
        let start = self.cursor.position() - self.begin.len() as u64;
        if !self.cursor.join_through(self.end.as_bytes(), start + MAX_LINE_BYTES, true)? {
            bail!(InvalidArgument, "the {} at byte {start} has no {} within 1 GiB of it", self.begin, self.end);
        }
        Ok(true)
    }

    fn record(&self) -> Result<Record<'_>> {
        Ok((Writable::Text(self.cursor.taken()), Writable::Text(b"")))
    }

    fn bytes_read(&self) -> u64 {
        self.cursor.stored_bytes()
    }
}
