//! SequenceFiles as a job's output. Compression is inside the file, so its name gains no ending.

use minidfs_client::FsPath;
use minidfs_protocol::{Result, Settings, bail, settings::formats};

use super::{OutputFormat, RecordWriter, output_codec};
use crate::{
    FileOutput, Files, Writable, WritableKind,
    sequence_file::{Compression, Writer},
};

#[derive(Clone, Copy, Debug, Default)]
pub struct SequenceFileOutput;

impl OutputFormat for SequenceFileOutput {
    fn create(
        &self,
        files: &Files,
        settings: &Settings,
        folder: &FsPath,
        name: &str,
        key_kind: WritableKind,
        value_kind: WritableKind,
    ) -> Result<Box<dyn RecordWriter>> {
        Ok(Box::new(Writer::new(files.create(&folder.join(name)?)?, key_kind, value_kind, compression(settings)?)?))
    }

    fn check(&self, settings: &Settings) -> Result<()> {
        compression(settings).map(drop)
    }
}

fn compression(settings: &Settings) -> Result<Compression> {
    let Some(codec) = output_codec(settings)? else { return Ok(Compression::None) };
    Ok(match settings.get(formats::OUTPUT_COMPRESSION_TYPE)?.trim().to_uppercase().as_str() {
        "NONE" => Compression::None,
        "RECORD" => Compression::Record(codec),
        "BLOCK" => Compression::Block { codec, block_bytes: settings.get(formats::SEQUENCE_BLOCK_SIZE)?.0 as usize },
        other => {
            let setting = formats::OUTPUT_COMPRESSION_TYPE.entry.name;
            bail!(InvalidArgument, "the setting {setting} takes NONE, RECORD or BLOCK, not \"{other}\"")
        }
    })
}

impl RecordWriter for Writer<FileOutput> {
    fn write(&mut self, key: Writable, value: Writable) -> Result<()> {
        Writer::write(self, key, value)
    }

    fn close(self: Box<Self>) -> Result<u64> {
        self.finish()?.close()
    }
}
