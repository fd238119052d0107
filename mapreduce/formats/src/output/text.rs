//! Text output: the key, a tab, the value and a newline. A null key or value is left out, and so is the tab.

use minidfs_client::FsPath;
use minidfs_protocol::{Result, Settings, settings::formats};

use super::{OutputFormat, RecordWriter, stream::Stream};
use crate::{Files, Writable, WritableKind};

#[derive(Clone, Copy, Debug, Default)]
pub struct TextOutput;

impl TextOutput {
    /// Appends one record's line.
    #[inline]
    pub fn write_line(key: Writable, value: Writable, separator: &[u8], line: &mut Vec<u8>) {
        key.write_text(line);
        match (key, value) {
            (Writable::Null, Writable::Null) => return,
            (Writable::Null, _) | (_, Writable::Null) => {}
            _ => line.extend_from_slice(separator),
        }
        value.write_text(line);
        line.push(b'\n');
    }
}

impl OutputFormat for TextOutput {
    fn is_text(&self) -> bool {
        true
    }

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
        TextOutput::write_line(key, value, &self.separator, &mut self.stream.buffer);
        self.stream.write_if_full()
    }

    fn close(self: Box<Self>) -> Result<u64> {
        self.stream.close()
    }
}
