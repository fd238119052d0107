//! Reading a bzip2 file from the middle.
//!
//! bzip2 compresses up to 900 KB at a time, and starts each such block with the same 48 bits (the digits of pi), at any
//! bit offset. A split owns the blocks whose marker starts inside it. We find each block by scanning, wrap it up as a
//! stream of its own, and give that to an ordinary decoder. Lines then straddle blocks just as they straddle splits of
//! plain text, and the line reader deals with them in the same way.
//!
//! The marker can also turn up by chance inside a block, once in some 30 TB. The part before such a false marker does
//! not decode, so we try again with more. The part after one does not decode either, so a split passes over it. That
//! hides no damage: a damaged block there fails the split before, which reads on into it.

use std::io::BufRead;

use bytes::Bytes;
use minidfs_protocol::{Result, bail};

use super::Codec;
use crate::chunks::{Chunks, Cursor, cut_short};

const BLOCK_MARKER: u64 = 0x3141_5926_5359;
const END_MARKER: u64 = 0x1772_4538_5090;
const MARKER_BITS: u64 = 48;
const CRC_BITS: u64 = 32;

/// The bytes that can come last but one when a marker has just been read, at any of its eight bit offsets.
const MAY_BE_IN_MARKER: [bool; 256] = {
    let (mut table, mut shift) = ([false; 256], 0);
    while shift < 8 {
        table[(BLOCK_MARKER << shift >> 8) as u8 as usize] = true;
        table[(END_MARKER << shift >> 8) as u8 as usize] = true;
        shift += 1;
    }
    table
};

/// More than the largest block can take up, even if it did not shrink at all.
const MAX_BLOCK_BYTES: usize = 3 << 20;

#[derive(Clone, Copy)]
struct Marker {
    /// Counted from the start of the file.
    bit: u64,
    starts_block: bool,
}

pub(super) struct Bzip2Split {
    stored: Cursor,
    /// The stored bytes from the current marker up to the cursor.
    held: Vec<u8>,
    /// The last eight of them.
    window: u64,
    marker: Option<Marker>,
    may_start_at_false_marker: bool,
    yielded_bytes: u64,
    own_bytes: Option<u64>,
}

impl Bzip2Split {
    pub fn new(stored: Cursor) -> Result<Self> {
        let at_start = stored.position() == 0;
        if at_start && !stored.rest().iter().zip(b"BZh").all(|(found, wanted)| found == wanted) {
            bail!(Io, "it is not in the bzip2 format");
        }
        let (held, marker, own_bytes) = Default::default();
        let may_start_at_false_marker = !at_start;
        let mut split =
            Self { stored, held, window: 0, marker, may_start_at_false_marker, yielded_bytes: 0, own_bytes };
        split.marker = split.scan()?;
        if at_start && split.marker.is_none_or(|marker| marker.bit != 32) {
            return Err(cut_short());
        }
        Ok(split)
    }

    /// Reads through the next marker. `None` at the end of the file.
    fn scan(&mut self) -> Result<Option<Marker>> {
        while self.stored.fill()? {
            let (mut used, mut found) = (0, None);
            for &byte in self.stored.rest() {
                self.window = self.window << 8 | u64::from(byte);
                used += 1;
                if !MAY_BE_IN_MARKER[usize::from((self.window >> 8) as u8)] {
                    continue;
                }
                let bits = |shift: u64| self.window >> shift & ((1 << MARKER_BITS) - 1);
                found = (0..8)
                    .map(|shift| (shift, bits(shift)))
                    .find(|&(_, bits)| bits == BLOCK_MARKER || bits == END_MARKER);
                if found.is_some() {
                    break;
                }
            }
            self.held.extend_from_slice(&self.stored.rest()[..used]);
            self.stored.consume(used);
            // A marker that begins with zeros can seem to start before the first byte that we read.
            if let Some((shift, bits)) = found.filter(|(shift, _)| shift + MARKER_BITS <= self.held.len() as u64 * 8) {
                let bit = self.stored.position() * 8 - shift - MARKER_BITS;
                return Ok(Some(Marker { bit, starts_block: bits == BLOCK_MARKER }));
            }
            if found.is_none() && self.held.len() > MAX_BLOCK_BYTES {
                bail!(Io, "it is damaged, or is not in the bzip2 format");
            }
        }
        Ok(None)
    }

    fn first_held_bit(&self) -> u64 {
        (self.stored.position() - self.held.len() as u64) * 8
    }

    fn decode(&self, start: Marker, end: Marker) -> Result<Vec<u8>> {
        let (from, length) = (start.bit - self.first_held_bit(), end.bit - start.bit);
        let mut text = Vec::new();
        Codec::Bzip2.decompress(&stream_of_one_block(&self.held, from, length), &mut text)?;
        Ok(text)
    }

    /// Decodes the block at `start`, and moves to the marker after it. `None` if `start` was a false marker.
    fn read_block(&mut self, start: Marker) -> Result<Option<Vec<u8>>> {
        self.marker = self.scan()?;
        let error = match self.decode(start, self.marker.ok_or_else(cut_short)?) {
            Ok(text) => return Ok(Some(text)),
            Err(error) => error,
        };
        if self.may_start_at_false_marker {
            return Ok(None);
        }
        self.marker = self.scan()?;
        self.marker.and_then(|end| self.decode(start, end).ok()).map(Some).ok_or(error)
    }
}

impl Chunks for Bzip2Split {
    fn next_chunk(&mut self) -> Result<Bytes> {
        while let Some(marker) = self.marker {
            self.held.drain(..((marker.bit - self.first_held_bit()) / 8) as usize);
            if !marker.starts_block {
                self.marker = self.scan()?;
                // The last stream's checksum must end the file.
                if self.marker.is_none() && self.stored.position() != (marker.bit + MARKER_BITS + CRC_BITS).div_ceil(8)
                {
                    return Err(cut_short());
                }
                continue;
            }
            if marker.bit / 8 >= self.stored.split_end() {
                self.own_bytes.get_or_insert(self.yielded_bytes);
            }
            let block = self.read_block(marker)?;
            self.may_start_at_false_marker = false;
            if let Some(text) = block {
                self.yielded_bytes += text.len() as u64;
                return Ok(text.into());
            }
        }
        Ok(Bytes::new())
    }

    fn stored_bytes(&self) -> Option<u64> {
        Some(self.stored.stored_bytes())
    }

    fn own_bytes(&self) -> Option<u64> {
        self.own_bytes
    }
}

/// A header, the block moved to a byte boundary, the end marker, and the stream's checksum. With only one block, that
/// equals the block's own checksum, which follows its marker.
fn stream_of_one_block(bytes: &[u8], from_bit: u64, bit_count: u64) -> Vec<u8> {
    const HEADER: &[u8] = b"BZh9";
    let (bytes, shift) = (&bytes[(from_bit / 8) as usize..], from_bit % 8);
    let mut stream = HEADER.to_vec();
    let aligned = bytes.windows(2).map(|pair| (u16::from_be_bytes([pair[0], pair[1]]) << shift >> 8) as u8);
    stream.extend(aligned.take((bit_count / 8) as usize + 1));

    let crc = stream.iter().skip(HEADER.len() + 6).take(4).fold(0, |crc, &byte| crc << 8 | u128::from(byte));
    let odd_bits = bit_count % 8;
    let last_bits = u128::from(stream.pop().unwrap_or(0)) >> (8 - odd_bits);
    let ending = (last_bits << MARKER_BITS | u128::from(END_MARKER)) << CRC_BITS | crc;
    let ending_bits = odd_bits + MARKER_BITS + CRC_BITS;
    stream.extend(&(ending << (128 - ending_bits)).to_be_bytes()[..ending_bits.div_ceil(8) as usize]);
    stream
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use minidfs_protocol::Settings;

    use super::*;
    use crate::{chunks::InMemory, input::lines_of};

    fn compress(text: &str) -> Vec<u8> {
        let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::new(1));
        encoder.write_all(text.as_bytes()).unwrap();
        encoder.finish().unwrap()
    }

    fn by_split(file: Vec<u8>, split_bytes: usize) -> Result<Vec<Vec<String>>> {
        let file = Bytes::from(file);
        let read = |start: usize| {
            let stored = Cursor::new(InMemory(file.slice(start..), 4096), start as u64..(start + split_bytes) as u64);
            lines_of(Codec::Bzip2.decompressing(stored)?, &Settings::default())
        };
        (0..file.len()).step_by(split_bytes).map(read).collect()
    }

    #[test]
    fn splits_share_the_blocks_of_one_stream() {
        let text: String = (0..80_000).map(|number| format!("{number}\n")).collect();
        let mut file = compress(&text);
        let split_bytes = file.len() / 3 + 1;
        let splits = by_split(file.clone(), split_bytes).unwrap();
        assert!(splits.iter().all(|lines| !lines.is_empty()) && splits.concat().iter().eq(text.lines()));

        file[split_bytes * 3 / 2] ^= 1;
        assert!(by_split(file, split_bytes).is_err());
    }

    #[test]
    fn every_line_is_read_once_wherever_blocks_and_splits_end() {
        let parts = ["a\nb", "b\r", "\nc\n", "", "d", "d", "d\ne\r", "f"];
        for split_bytes in [1, 2, 7, 40, 100] {
            let splits = by_split(parts.map(compress).concat(), split_bytes).unwrap();
            assert_eq!(splits.concat(), ["a", "bb", "c", "ddd", "e", "f"], "in splits of {split_bytes}");
        }
    }
}
