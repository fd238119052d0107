//! Text output: the key, a tab, the value and a newline. A null key or value is left out, and so is the tab.

use minidfs_client::FsPath;
use minidfs_protocol::{Result, Settings, settings::formats};

use super::{OutputFormat, RecordWriter, stream::Stream};
use crate::{Files, Writable, WritableKind};

#[derive(Clone, Copy, Debug, Default)]
pub struct TextOutput;

impl OutputFormat for TextOutput {
    fn create(
        &self,
        files: &Files,
        settings: &Settings,
        folder: &FsPath,
        name: &str,
        _: WritableKind,
        _: WritableKind,
    ) -> Result<Box<dyn RecordWriter>> {
        let separator = settings.get(formats::OUTPUT_SEPARATOR)?.into_bytes();
        Ok(Box::new(TextWriter { stream: Stream::create(files, settings, folder, name)?, separator }))
    }
}

struct TextWriter {
    stream: Stream,
    separator: Vec<u8>,
}

impl RecordWriter for TextWriter {
    fn write(&mut self, key: Writable, value: Writable) -> Result<()> {
        let line = &mut self.stream.buffer;
        key.write_text(line);
        match (key, value) {
            (Writable::Null, Writable::Null) => return Ok(()),
            (Writable::Null, _) | (_, Writable::Null) => {}
            _ => line.extend_from_slice(&self.separator),
        }
        value.write_text(line);
        line.push(b'\n');
        self.stream.write_if_full()
    }

    fn close(self: Box<Self>) -> Result<u64> {
        self.stream.close()
    }
}
