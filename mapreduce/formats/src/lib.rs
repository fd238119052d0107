//! How jobs read and write files: splits, record readers, output formats and codecs.
//!
//! HDFS cuts a file into blocks without looking at it. A job needs whole records. An [`InputFormat`] bridges the two:
//! in the driver it plans [`InputSplit`]s, which are ranges of bytes and nothing more, and in each map task it opens a
//! [`RecordReader`], which works out the records that its range owns. An [`OutputFormat`] turns records back into a
//! file. Everything here blocks, as the user's own map and reduce functions do.

mod chunks;
mod codec;
mod files;
pub mod input;
mod output;
pub mod sequence_file;
mod tagged;
mod writable;

pub use codec::{Codec, Encoder};
pub use files::{FileInput, FileOutput, Files};
pub use input::{
    CombineTextInput, FileRange, FixedLengthInput, InputFormat, InputSplit, KeyValueTextInput, MarkedInput, NLineInput,
    RecordReader, SequenceFileInput, TextInput, best_workers,
};
// What a format of your own needs to name.
pub use minidfs_client::FsPath;
pub use minidfs_protocol::{Error, ErrorKind, Result, limits::SPLITS};
pub use output::{OutputFormat, RawOutput, RecordWriter, SequenceFileOutput, TextOutput};
pub use writable::{Record, Writable, WritableKind, hash_bytes};
