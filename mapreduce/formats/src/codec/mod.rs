//! Compression, framed as Hadoop frames it.
//!
//! A compressed stream can usually be read only from its start, so one map reads the whole file, however many blocks
//! it has. bzip2 is the exception: its blocks are independent and can be found, so such a file can be split.

mod ahead;
mod blocks;
mod bzip2_split;
mod encoder;

use std::io::{self, BufRead, Read, Write};

use bytes::Bytes;
pub use encoder::Encoder;
use minidfs_protocol::{Error, Result, error, limits};
use serde::{Deserialize, Serialize};

use crate::chunks::{Chunks, Cursor, cut_short};

/// Small enough to stay in the processor's cache between the decompressor and the map.
const CHUNK_BYTES: usize = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Codec {
    /// A zlib stream: Hadoop's `DefaultCodec`.
    Deflate,
    Gzip,
    Bzip2,
    Zstd,
    Snappy,
    Lz4,
}

impl Codec {
    pub const ALL: [Self; 6] = [Self::Deflate, Self::Gzip, Self::Bzip2, Self::Zstd, Self::Snappy, Self::Lz4];

    /// Its short name, its files' ending, and its class.
    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Deflate => ("deflate", ".deflate", "org.apache.hadoop.io.compress.DefaultCodec"),
            Self::Gzip => ("gzip", ".gz", "org.apache.hadoop.io.compress.GzipCodec"),
            Self::Bzip2 => ("bzip2", ".bz2", "org.apache.hadoop.io.compress.BZip2Codec"),
            Self::Zstd => ("zstd", ".zst", "org.apache.hadoop.io.compress.ZStandardCodec"),
            Self::Snappy => ("snappy", ".snappy", "org.apache.hadoop.io.compress.SnappyCodec"),
            Self::Lz4 => ("lz4", ".lz4", "org.apache.hadoop.io.compress.Lz4Codec"),
        }
    }

    pub fn name(self) -> &'static str {
        self.names().0
    }

    /// With its dot: `.gz`.
    pub fn extension(self) -> &'static str {
        self.names().1
    }

    pub fn java_class(self) -> &'static str {
        self.names().2
    }

    /// By its short name or its Hadoop class.
    pub fn named(name: &str) -> Result<Self> {
        let short = |class: &str| {
            class.trim().trim_start_matches("org.apache.hadoop.io.compress.").trim_end_matches("Codec").to_lowercase()
        };
        let wanted = short(name);
        let found = Self::ALL.into_iter().find(|codec| wanted == codec.name() || wanted == short(codec.java_class()));
        found.ok_or_else(|| {
            error!(Unsupported, "there is no codec {name}; use {}", Self::ALL.map(Self::name).join(", "))
        })
    }

    /// The codec that a file's name calls for, in small letters or capitals.
    pub fn of_file(path: &str) -> Option<Self> {
        let path = path.to_ascii_lowercase();
        Self::ALL.into_iter().find(|codec| path.ends_with(codec.extension()))
    }

    pub fn is_splittable(self) -> bool {
        self == Self::Bzip2
    }

    /// Appends `input` to `out` as one complete stream.
    pub fn compress(self, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let mut encoder = Encoder::new(Some(self), out)?;
        encoder.write_all(input)?;
        encoder.finish().map(drop)
    }

    /// Appends to `out` what the complete stream `input` holds.
    pub fn decompress(self, input: &[u8], out: &mut Vec<u8>) -> Result<()> {
        let mut decoder = self.decoder(input)?.take(limits::SEQUENCE_RECORD.most + 1);
        limits::SEQUENCE_RECORD.check(decoder.read_to_end(out).map_err(|error| self.explain(error))?)
    }

    /// Decompresses a whole file, which may be several streams end to end.
    pub fn decoder<'a>(self, input: impl BufRead + Send + 'a) -> Result<Box<dyn Read + Send + 'a>> {
        Ok(match self {
            Self::Deflate => Box::new(ZlibStreams(Some(flate2::bufread::ZlibDecoder::new(input)))),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(input)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(input)?),
            Self::Snappy | Self::Lz4 => Box::new(blocks::BlockDecoder::new(self, input)),
        })
    }

    /// Turns a cursor over a split's stored bytes into one over what they hold.
    pub(crate) fn decompressing(self, mut stored: Cursor) -> Result<Cursor> {
        let start = stored.position();
        if !stored.fill()? {
            return Ok(stored); // A file of no bytes at all is an empty file, whatever its name.
        }
        if self == Self::Bzip2 {
            return Ok(Cursor::new(bzip2_split::Bzip2Split::new(stored)?, start..u64::MAX));
        }
        let meter = Meter::default();
        let decoder = self.decoder(io::BufReader::with_capacity(CHUNK_BYTES, Metered(stored, meter.clone())))?;
        Ok(Cursor::whole(ahead::Ahead::of(Decompressed { codec: self, decoder, meter })?))
    }

    fn explain(self, error: io::Error) -> Error {
        match error.downcast::<Error>() {
            Ok(ours) => ours,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => cut_short(),
            Err(error) => error!(Io, "it is damaged, or is not in the {} format ({error})", self.name()),
        }
    }
}

/// flate2 stops after one zlib stream, and Hadoop reads on.
struct ZlibStreams<R>(Option<flate2::bufread::ZlibDecoder<R>>);

impl<R: BufRead> Read for ZlibStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.0 {
            let length = decoder.read(buffer)?;
            if length > 0 || buffer.is_empty() || decoder.get_mut().fill_buf()?.is_empty() {
                return Ok(length);
            }
            self.0 = self.0.take().map(|ended| flate2::bufread::ZlibDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

type Meter = std::sync::Arc<std::sync::atomic::AtomicU64>;

/// Counts the stored bytes, which are out of sight once a decoder owns their reader.
struct Metered(Cursor, Meter);

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.store(self.0.stored_bytes(), std::sync::atomic::Ordering::Relaxed);
        Ok(length)
    }
}

struct Decompressed {
    codec: Codec,
    decoder: Box<dyn Read + Send>,
    meter: Meter,
}

impl Chunks for Decompressed {
    fn next_chunk(&mut self) -> Result<Bytes> {
        let mut chunk = Vec::with_capacity(CHUNK_BYTES);
        let mut part = self.decoder.by_ref().take(CHUNK_BYTES as u64);
        part.read_to_end(&mut chunk).map_err(|error| self.codec.explain(error))?;
        Ok(chunk.into())
    }

    fn stored_bytes(&self) -> Option<u64> {
        Some(self.meter.load(std::sync::atomic::Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chunks::InMemory;

    fn read_file(codec: Codec, file: &[u8]) -> Result<Vec<u8>> {
        let mut text = Vec::new();
        codec.decompressing(Cursor::whole(InMemory(Bytes::copy_from_slice(file), 1000)))?.read_to_end(&mut text)?;
        Ok(text)
    }

    #[test]
    fn streams_end_to_end_are_all_read_and_a_cut_one_is_refused() {
        let text: String = (0..30_000).map(|number| format!("{number}\n")).collect();
        for codec in Codec::ALL {
            let mut file = Vec::new();
            [&text, "", "end"].iter().for_each(|part| codec.compress(part.as_bytes(), &mut file).unwrap());
            assert!(read_file(codec, &file).unwrap() == format!("{text}end").as_bytes(), "{codec:?}");
            assert_eq!(read_file(codec, b""), Ok(Vec::new()));
            for length in [3, 9, file.len() / 2, file.len() - 2] {
                assert_eq!(read_file(codec, &file[..length]), Err(cut_short()), "{codec:?} cut at {length}");
            }
            assert!(read_file(codec, text.as_bytes()).is_err(), "{codec:?}");
        }
    }

    #[test]
    fn an_ending_names_its_codec_in_either_case() {
        let names = ["a.gz", "/LOG.GZ", "a.Bz2", "a.gz/part", "agz"];
        assert_eq!(names.map(Codec::of_file), [Some(Codec::Gzip), Some(Codec::Gzip), Some(Codec::Bzip2), None, None]);
    }

    #[test]
    fn codecs_go_by_hadoops_names_and_by_short_ones() {
        let names = ["org.apache.hadoop.io.compress.DeflateCodec", "BZip2Codec", "zstd", Codec::Deflate.java_class()];
        assert_eq!(names.map(Codec::named), [Codec::Deflate, Codec::Bzip2, Codec::Zstd, Codec::Deflate].map(Ok));
        assert!(Codec::named("com.hadoop.compression.lzo.LzoCodec").unwrap_err().message.contains("LzoCodec"));
    }
}
