//! Hadoop's own framing for Snappy and LZ4, which is not the one that the `lz4` and `snzip` tools write.
//!
//! ```text
//! block   int length before compression, then pieces until they add up to it
//! piece   int length, that many compressed bytes
//! ```
//!
//! An int is four bytes, big-endian. An empty stream is one block of length 0. There is no checksum.

use std::io::{self, BufRead, Read, Write};

use minidfs_protocol::error;

use super::Codec;

/// Hadoop's reader has a buffer of 256 KiB, which a piece must fit both before and after compression.
const BLOCK_BYTES: usize = 128 << 10;

/// Far above any buffer that Hadoop is run with. It keeps a damaged length from exhausting memory.
const MAX_PIECE_BYTES: usize = 256 << 20;

/// Neither format can shrink its input more than this many times.
const MAX_RATIO: usize = 255;

/// How files of the `lz4` and `snzip` tools begin.
const OTHER_FRAMINGS: [usize; 2] = [0x0422_4d18, 0xff06_0000];

pub(super) struct BlockEncoder<W> {
    codec: Codec,
    out: W,
    pending: Vec<u8>,
    is_empty: bool,
}

impl<W: Write> BlockEncoder<W> {
    pub fn new(codec: Codec, out: W) -> Self {
        Self { codec, out, pending: Vec::new(), is_empty: true }
    }

    pub fn finish(mut self) -> io::Result<W> {
        self.write_block()?;
        if self.is_empty {
            self.out.write_all(&[0; 4])?;
        }
        Ok(self.out)
    }

    fn write_block(&mut self) -> io::Result<()> {
        if self.pending.is_empty() {
            return Ok(());
        }
        let piece = match self.codec {
            Codec::Snappy => snap::raw::Encoder::new().compress_vec(&self.pending)?,
            _ => lz4_flex::block::compress(&self.pending),
        };
        self.out
            .write_all([self.pending.len(), piece.len()].map(|length| (length as u32).to_be_bytes()).as_flattened())?;
        self.pending.clear();
        self.is_empty = false;
        self.out.write_all(&piece)
    }
}

impl<W: Write> Write for BlockEncoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() == BLOCK_BYTES {
            self.write_block()?;
        }
        self.pending.write(&bytes[..bytes.len().min(BLOCK_BYTES - self.pending.len())])
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_block()?;
        self.out.flush()
    }
}

pub(super) struct BlockDecoder<R> {
    codec: Codec,
    input: R,
    left_in_block: usize,
    compressed: Vec<u8>,
    piece: Vec<u8>,
    unread: std::ops::Range<usize>,
}

impl<R: BufRead> BlockDecoder<R> {
    pub fn new(codec: Codec, input: R) -> Self {
        Self { codec, input, left_in_block: 0, compressed: Vec::new(), piece: Vec::new(), unread: 0..0 }
    }

    fn read_length(&mut self) -> io::Result<usize> {
        let mut bytes = [0; 4];
        self.input.read_exact(&mut bytes)?;
        Ok(u32::from_be_bytes(bytes) as usize)
    }

    fn read_piece(&mut self) -> io::Result<()> {
        let length = self.read_length()?;
        if length > MAX_PIECE_BYTES {
            return Err(io::Error::other("a piece is too long"));
        }
        self.compressed.resize(length, 0);
        self.input.read_exact(&mut self.compressed)?;
        self.piece.resize(self.left_in_block.min(length * MAX_RATIO).min(MAX_PIECE_BYTES), 0);
        let length = match self.codec {
            Codec::Snappy => snap::raw::Decoder::new().decompress(&self.compressed, &mut self.piece)?,
            _ => lz4_flex::block::decompress_into(&self.compressed, &mut self.piece).map_err(io::Error::other)?,
        };
        self.left_in_block -= length;
        self.unread = 0..length;
        Ok(())
    }
}

impl<R: BufRead> Read for BlockDecoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.unread.is_empty() {
            if self.left_in_block > 0 {
                self.read_piece()?;
            } else if self.input.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                self.left_in_block = self.read_length()?;
                if OTHER_FRAMINGS.contains(&self.left_in_block) {
                    let name = self.codec.name();
                    Err(error!(Unsupported, "it has the {name} tool's framing, not Hadoop's; decompress it first"))?;
                }
            }
        }
        let length = (&self.piece[self.unread.clone()]).read(buffer)?;
        self.unread.start += length;
        Ok(length)
    }
}
