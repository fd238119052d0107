//! Output formats: how a task's records become a file.
//!
//! A format writes one file in the folder that it is given. The engine chooses that folder and commits it.

mod raw;
mod sequence;
mod stream;
mod text;

use minidfs_client::FsPath;
use minidfs_protocol::{Result, Settings, settings::formats};
pub use raw::RawOutput;
pub use sequence::SequenceFileOutput;
pub use text::TextOutput;

use crate::{Codec, Files, Writable, WritableKind};

pub trait OutputFormat: Send + Sync {
    /// Starts the file `name` in `folder`. A format may add an ending to the name, such as `.gz`.
    fn create(
        &self,
        files: &Files,
        settings: &Settings,
        folder: &FsPath,
        name: &str,
        key_kind: WritableKind,
        value_kind: WritableKind,
    ) -> Result<Box<dyn RecordWriter>>;

    /// Whether people read the file. A job's own record types are then written as text, and otherwise as bytes.
    fn is_text(&self) -> bool {
        false
    }

    /// Lets the driver refuse bad settings before any task runs.
    fn check(&self, settings: &Settings) -> Result<()> {
        output_codec(settings).map(drop)
    }
}

pub trait RecordWriter: Send {
    fn write(&mut self, key: Writable, value: Writable) -> Result<()>;

    /// Completes the file, and says how long it is.
    fn close(self: Box<Self>) -> Result<u64>;
}

fn output_codec(settings: &Settings) -> Result<Option<Codec>> {
    settings.get(formats::COMPRESS_OUTPUT)?.then(|| Codec::named(&settings.get(formats::OUTPUT_CODEC)?)).transpose()
}
