//! N lines to a map, for jobs where each line is a large piece of work, such as the parameters of a simulation.
//!
//! Unlike the other formats this one reads the input while planning, so its splits begin and end exactly at lines.

use minidfs_protocol::{Context, Result, Settings, bail, limits, settings::formats};

use super::{
    FileRange, InputFile, InputFormat, InputSplit, RecordReader,
    lines::LineReader,
    list_input,
    split_reader::{RangeReader, SplitReader, reading},
};
use crate::{
    Codec, Files, Record,
    chunks::{Cursor, Limited},
};

/// The key is the line's offset in the file, and the value is the line.
#[derive(Clone, Copy, Debug, Default)]
pub struct NLineInput;

impl InputFormat for NLineInput {
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputSplit>> {
        let mut splits = Vec::new();
        for file in list_input(files, settings, inputs)? {
            let whole = FileRange { path: file.uri.clone(), offset: 0, length: file.length };
            cut(files, settings, &file, &whole, &mut splits).context(|| reading(&whole))?;
        }
        Ok(splits)
    }

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>> {
        SplitReader::<ExactLines>::open(files, settings, split)
    }
}

fn cut(
    files: &Files,
    settings: &Settings,
    file: &InputFile,
    whole: &FileRange,
    splits: &mut Vec<InputSplit>,
) -> Result<()> {
    if Codec::of_file(&file.uri).is_some() {
        bail!(Unsupported, "NLineInputFormat cannot cut a compressed file; decompress it first");
    }
    let lines_per_map = settings.get(formats::LINES_PER_MAP)?.get();
    let mut reader = ExactLines::open(files, settings, whole)?.0;
    loop {
        let start = reader.cursor.position();
        let mut line_count = 0;
        while line_count < lines_per_map && reader.advance()? {
            line_count += 1;
        }
        if line_count == 0 {
            return Ok(());
        }
        // The work matters here, not the few bytes, so the map may run anywhere.
        splits
            .push(InputSplit { workers: Vec::new(), ..InputSplit::of(file, start, reader.cursor.position() - start) });
        limits::SPLITS.check(splits.len() as u64)?;
    }
}

struct ExactLines(LineReader);

impl RangeReader for ExactLines {
    fn open(files: &Files, settings: &Settings, range: &FileRange) -> Result<Self> {
        let cursor = Cursor::new(Limited(files.open_range(range)?, range.length), range.offset..u64::MAX);
        LineReader::at_line_start(cursor, settings).map(Self)
    }

    fn advance(&mut self) -> Result<bool> {
        self.0.advance()
    }

    fn record(&self) -> Result<Record<'_>> {
        self.0.record()
    }

    fn bytes_read(&self) -> u64 {
        self.0.bytes_read()
    }
}
