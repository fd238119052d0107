//! Text input: a record is a line. The file's name says whether it is compressed.

use memchr::memchr;
use minidfs_protocol::{Context, Result, Settings, bail, settings::formats};

use super::{
    FileRange, InputFile, InputFormat, InputSplit, RecordReader,
    lines::LineReader,
    list_input, plan_splits,
    split_reader::{RangeReader, SplitReader, reading},
};
use crate::{Codec, Files, Record, Writable, chunks::Cursor};

/// The key is the line's offset in the file, and the value is the line.
#[derive(Clone, Copy, Debug, Default)]
pub struct TextInput;

/// The key is the line up to its first tab, and the value is the rest.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyValueTextInput;

impl InputFormat for TextInput {
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputSplit>> {
        Self::plan_listed(&list_input(files, settings, inputs)?, settings)
    }

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>> {
        SplitReader::<LineReader>::open(files, settings, split)
    }
}

impl TextInput {
    /// The splits of files that have been listed already.
    pub fn plan_listed(listed: &[InputFile], settings: &Settings) -> Result<Vec<InputSplit>> {
        plan_splits(listed, settings, is_splittable)
    }

    /// Where a split that starts at `offset` finds its first record, which is also where the split before it stops
    /// reading. So a split owns the bytes from the boundary of its offset to the boundary of its end.
    pub fn record_boundary(files: &Files, settings: &Settings, path: &str, offset: u64) -> Result<u64> {
        let range = FileRange { path: path.to_owned(), offset, length: 0 };
        if Codec::of_file(path).is_some() {
            bail!(Unsupported, "{} is compressed, so its records lie at no offset of the file", range.short_path());
        }
        let cursor = Cursor::new(files.open_range(&range)?, offset..u64::MAX);
        Ok(LineReader::at_split_start(cursor, settings).context(|| reading(&range))?.cursor.position())
    }
}

pub(super) fn is_splittable(file: &InputFile) -> bool {
    Codec::of_file(&file.uri).is_none_or(Codec::is_splittable)
}

/// The range's bytes, decompressed if need be, and those that follow it.
pub(super) fn open_decompressed(files: &Files, range: &FileRange) -> Result<Cursor> {
    let stored = Cursor::new(files.open_range(range)?, range.offset..range.end());
    match Codec::of_file(&range.path) {
        Some(codec) => codec.decompressing(stored),
        None => Ok(stored),
    }
}

impl RangeReader for LineReader {
    fn open(files: &Files, settings: &Settings, range: &FileRange) -> Result<Self> {
        Self::at_split_start(open_decompressed(files, range)?, settings)
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        LineReader::advance(self)
    }

    #[inline]
    fn record(&self) -> Result<Record<'_>> {
        let (offset, line) = self.line();
        Ok((Writable::Long(offset as i64), Writable::Text(line)))
    }

    fn bytes_read(&self) -> u64 {
        self.cursor.stored_bytes()
    }
}

impl InputFormat for KeyValueTextInput {
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputSplit>> {
        TextInput.plan(files, settings, inputs)
    }

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>> {
        SplitReader::<KeyValueReader>::open(files, settings, split)
    }
}

struct KeyValueReader {
    lines: LineReader,
    separator: Vec<u8>,
}

impl RangeReader for KeyValueReader {
    fn open(files: &Files, settings: &Settings, range: &FileRange) -> Result<Self> {
        // Hadoop takes only the setting's first character.
        let separator = settings.get(formats::KEY_VALUE_SEPARATOR)?.and_then(|text| text.chars().next());
        let separator = separator.unwrap_or('\t').to_string().into_bytes();
        Ok(Self { lines: LineReader::open(files, settings, range)?, separator })
    }

    fn advance(&mut self) -> Result<bool> {
        self.lines.advance()
    }

    fn record(&self) -> Result<Record<'_>> {
        let (_, line) = self.lines.line();
        let found = match self.separator[..] {
            [byte] => memchr(byte, line),
            _ => memchr::memmem::find(line, &self.separator),
        };
        let (key, value) = found.map_or((line, &[][..]), |at| (&line[..at], &line[at + self.separator.len()..]));
        Ok((Writable::Text(key), Writable::Text(value)))
    }

    fn bytes_read(&self) -> u64 {
        self.lines.bytes_read()
    }
}
