//! A segment: the sorted records of one partition, as a series of frames.
//!
//! ```text
//! | stored length | length before compression | number of records | CRC32 of all else | whole records |
//! ```
//!
//! Each number is four bytes, little-endian. An empty segment has no frames. No record spans two frames, so a reader
//! hands out records without copying them; the price is that a huge record makes a huge frame. The format lives no
//! longer than a job.

use std::{fs::File, ops::Range, os::unix::fs::FileExt};

use bytes::{Buf, Bytes, BytesMut};
use minidfs_formats::Codec;
use minidfs_protocol::{Result, bail};

use super::{pieces::Pieces, record::Place};

pub const HEADER_BYTES: usize = 16;
/// A merge holds one frame of each segment, and a few of these fit in the processor's cache.
pub const FRAME_BYTES: usize = 64 << 10;

/// Completes the frame at the end of `out`, which is room for a header at `start` and then records.
pub fn seal(out: &mut Vec<u8>, start: usize, records: u32, codec: Option<Codec>) -> Result<()> {
    let body = start + HEADER_BYTES;
    let raw_length = out.len() - body;
    if let Some(codec) = codec {
        let raw = out.split_off(body);
        codec.compress(&raw, out)?;
    }
    let (header, stored) = out[start..].split_at_mut(HEADER_BYTES);
    let numbers = [stored.len() as u32, raw_length as u32, records].map(u32::to_le_bytes);
    header[..12].copy_from_slice(numbers.as_flattened());
    let crc = checksum(header, stored);
    header[12..].copy_from_slice(&crc.to_le_bytes());
    Ok(())
}

fn checksum(header: &[u8], stored: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update(&header[..12]);
    crc.update(stored);
    crc.finalize()
}

pub enum Source {
    Memory(Pieces),
    File(File),
}

pub struct SegmentReader {
    source: Source,
    unread: Range<u64>,
    codec: Option<Codec>,
    pub frame: Bytes,
    /// Of the current record, in the frame.
    pub place: Place,
}

impl SegmentReader {
    pub fn new(mut source: Source, range: Range<u64>, codec: Option<Codec>) -> Self {
        if let Source::Memory(pieces) = &mut source {
            pieces.advance(range.start as usize);
        }
        Self { source, unread: range, codec, frame: Bytes::new(), place: Place::default() }
    }

    pub fn unread_bytes(&self) -> u64 {
        self.unread.end - self.unread.start
    }

    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        if self.place.end == self.frame.len() && self.next_frame()?.is_none() {
            return Ok(false);
        }
        self.place = Place::of_record_at(&self.frame, self.place.end);
        Ok(true)
    }

    /// Loads and checks a frame, and says how many records it has.
    #[inline(never)]
    pub fn next_frame(&mut self) -> Result<Option<u32>> {
        let spent = std::mem::take(&mut self.frame);
        self.place = Place::default();
        if self.unread.is_empty() {
            return Ok(None);
        }
        let header = self.read(HEADER_BYTES, Bytes::new())?;
        let [stored_length, raw_length, records, crc] =
            std::array::from_fn(|index| u32::from_le_bytes(header.as_chunks().0[index]));
        let stored = self.read(stored_length as usize, spent)?;
        if checksum(&header, &stored) != crc {
            bail!(Corrupt, "map output is damaged: a frame does not match its checksum");
        }
        self.frame = match self.codec {
            Some(codec) => {
                let mut raw = Vec::with_capacity(raw_length as usize);
                codec.decompress(&stored, &mut raw)?;
                raw.into()
            }
            None => stored,
        };
        Ok(Some(records))
    }

    /// All that is unread, as it is stored.
    pub fn into_bytes(mut self) -> Result<Bytes> {
        self.read(self.unread_bytes() as usize, Bytes::new())
    }

    fn read(&mut self, length: usize, spare: Bytes) -> Result<Bytes> {
        if length as u64 > self.unread_bytes() {
            bail!(Corrupt, "map output is damaged: a frame is cut short");
        }
        let start = self.unread.start;
        self.unread.start += length as u64;
        match &mut self.source {
            Source::Memory(pieces) => Ok(pieces.copy_to_bytes(length)),
            Source::File(file) => {
                let mut buffer = BytesMut::from(spare);
                buffer.resize(length, 0);
                file.read_exact_at(&mut buffer, start)?;
                Ok(buffer.freeze())
            }
        }
    }
}
