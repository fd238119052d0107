//! Input formats: which files, cut where, and read how.

mod combine;
mod fixed_length;
mod lines;
mod listing;
mod marked;
mod n_line;
mod sequence;
mod split;
mod split_reader;
mod text;

pub use combine::CombineTextInput;
pub use fixed_length::FixedLengthInput;
#[cfg(test)]
pub(crate) use lines::tests::lines_of;
pub use listing::{InputFile, list_input, list_output};
pub use marked::MarkedInput;
use minidfs_protocol::{Result, Settings};
pub use n_line::NLineInput;
pub use sequence::SequenceFileInput;
pub use split::{FileRange, InputSplit, best_workers, plan_splits};
pub use text::{KeyValueTextInput, TextInput};

use crate::{Files, Record};

pub trait InputFormat: Send + Sync {
    /// Checks the input and cuts it into splits, in the order of the files. Each of `inputs` is a file, a folder, a
    /// glob, or a list of these with commas between. Hadoop then numbers its maps from the longest split down.
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputSplit>>;

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>>;
}

/// The records of one split.
pub trait RecordReader: Send {
    /// The record is valid until the next call.
    fn next(&mut self) -> Result<Option<Record<'_>>>;

    /// From 0 to 1.
    fn progress(&self) -> f32;

    /// Bytes of the files as they are stored, so before decompression.
    fn bytes_read(&self) -> u64;

    /// Where the last record came from. It changes only in a split that combines several files.
    fn current_range(&self) -> &FileRange;
}
