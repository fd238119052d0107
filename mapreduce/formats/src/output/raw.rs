//! Raw output: the bytes of each key and value with nothing between them, as TeraSort writes its records.

use minidfs_client::FsPath;
use minidfs_protocol::{Result, Settings};

use super::{OutputFormat, RecordWriter, stream::Stream};
use crate::{Files, Writable, WritableKind};

/// A number is written as its text.
#[derive(Clone, Copy, Debug, Default)]
pub struct RawOutput;

impl OutputFormat for RawOutput {
    fn create(
        &self,
        files: &Files,
        settings: &Settings,
        folder: &FsPath,
        name: &str,
        _: WritableKind,
        _: WritableKind,
    ) -> Result<Box<dyn RecordWriter>> {
        Ok(Box::new(RawWriter(Stream::create(files, settings, folder, name)?)))
    }
}

struct RawWriter(Stream);

impl RecordWriter for RawWriter {
    fn write(&mut self, key: Writable, value: Writable) -> Result<()> {
        for part in [key, value] {
            match part {
                Writable::Bytes(bytes) => self.0.buffer.extend_from_slice(bytes),
                other => other.write_text(&mut self.0.buffer),
            }
        }
        self.0.write_if_full()
    }

    fn close(self: Box<Self>) -> Result<u64> {
        self.0.close()
    }
}
