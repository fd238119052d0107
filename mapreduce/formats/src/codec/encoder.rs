//! A writer that compresses with any codec, or with none.

use std::io::{self, Write};

use flate2::write::{GzEncoder, ZlibEncoder};
use minidfs_protocol::Result;

use super::{Codec, blocks::BlockEncoder};

pub struct Encoder<W: Write>(Inner<W>);

enum Inner<W: Write> {
    Plain(W),
    Deflate(ZlibEncoder<W>),
    Gzip(GzEncoder<W>),
    Bzip2(bzip2::write::BzEncoder<W>),
    Zstd(zstd::Encoder<'static, W>),
    Blocks(BlockEncoder<W>),
}

impl<W: Write> Encoder<W> {
    /// Each codec works at the level that Hadoop gives it.
    pub fn new(codec: Option<Codec>, out: W) -> Result<Self> {
        Ok(Self(match codec {
            None => Inner::Plain(out),
            Some(Codec::Deflate) => Inner::Deflate(ZlibEncoder::new(out, flate2::Compression::default())),
            Some(Codec::Gzip) => Inner::Gzip(GzEncoder::new(out, flate2::Compression::default())),
            Some(Codec::Bzip2) => Inner::Bzip2(bzip2::write::BzEncoder::new(out, bzip2::Compression::best())),
            Some(Codec::Zstd) => Inner::Zstd(zstd::Encoder::new(out, zstd::DEFAULT_COMPRESSION_LEVEL)?),
            Some(codec @ (Codec::Snappy | Codec::Lz4)) => Inner::Blocks(BlockEncoder::new(codec, out)),
        }))
    }

    /// Ends the stream. Without this it is incomplete.
    pub fn finish(self) -> Result<W> {
        Ok(match self.0 {
            Inner::Plain(out) => out,
            Inner::Deflate(encoder) => encoder.finish()?,
            Inner::Gzip(encoder) => encoder.finish()?,
            Inner::Bzip2(encoder) => encoder.finish()?,
            Inner::Zstd(encoder) => encoder.finish()?,
            Inner::Blocks(encoder) => encoder.finish()?,
        })
    }

    /// The writer beneath, if there is no codec in the way.
    pub(crate) fn plain(&mut self) -> Option<&mut W> {
        if let Inner::Plain(out) = &mut self.0 { Some(out) } else { None }
    }

    fn writer(&mut self) -> &mut dyn Write {
        match &mut self.0 {
            Inner::Plain(out) => out,
            Inner::Deflate(encoder) => encoder,
            Inner::Gzip(encoder) => encoder,
            Inner::Bzip2(encoder) => encoder,
            Inner::Zstd(encoder) => encoder,
            Inner::Blocks(encoder) => encoder,
        }
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
