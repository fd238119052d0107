//! An output file that is one stream of bytes, compressed if the job asks for that.

use std::io::Write;

use bytes::Bytes;
use minidfs_client::FsPath;
use minidfs_protocol::{Result, Settings, transfer::PACKET_BYTES};

use super::output_codec;
use crate::{Codec, Encoder, FileOutput, Files};

pub(super) struct Stream {
    /// Records are appended here.
    pub buffer: Vec<u8>,
    out: Encoder<FileOutput>,
}

impl Stream {
    pub fn create(files: &Files, settings: &Settings, folder: &FsPath, name: &str) -> Result<Self> {
        let codec = output_codec(settings)?;
        let path = folder.join(&format!("{name}{}", codec.map_or("", Codec::extension)))?;
        Ok(Self { buffer: Vec::new(), out: Encoder::new(codec, files.create(&path)?)? })
    }

    #[inline]
    pub fn write_if_full(&mut self) -> Result<()> {
        if self.buffer.len() >= PACKET_BYTES { self.write_packets() } else { Ok(()) }
    }

    /// Hands over whole packets and keeps the rest, so that uncompressed records are not copied again.
    fn write_packets(&mut self) -> Result<()> {
        let whole_bytes = self.buffer.len() / PACKET_BYTES * PACKET_BYTES;
        let mut rest = Vec::with_capacity(PACKET_BYTES + PACKET_BYTES / 16);
        rest.extend(self.buffer.drain(whole_bytes..));
        let mut packets = Bytes::from(std::mem::replace(&mut self.buffer, rest));
        while !packets.is_empty() {
            let packet = packets.split_to(PACKET_BYTES);
            match self.out.plain() {
                Some(file) => file.write_bytes(packet)?,
                None => self.out.write_all(&packet)?,
            }
        }
        Ok(())
    }

    pub fn close(mut self) -> Result<u64> {
        self.out.write_all(&self.buffer)?;
        self.out.finish()?.close()
    }
}
