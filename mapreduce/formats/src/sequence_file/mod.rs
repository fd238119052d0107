//! SequenceFile, Hadoop's container of typed keys and values, which one job writes for the next to read.
//!
//! Binary records have no line ends to look for, so the writer picks 16 random bytes, names them in the header, and
//! repeats them between records about every 100 KB. A reader that starts in the middle scans for this *sync marker*.
//! A split owns each run of records whose marker starts inside it; the first run starts where the header ends.
//!
//! ```text
//! header   "SEQ" 6, key class, value class, compressed?, in blocks?, [codec class], metadata, marker
//! sync     int -1, marker
//! record   int key and value length, int key length, key, value (compressed by itself, if at all)
//! block    sync, vint record count, then four times a vint length and that many compressed bytes:
//!          the keys' lengths, the keys, the values' lengths, the values
//! ```
//!
//! An int is four bytes, big-endian. A vint is Hadoop's variable-length integer.

mod encoding;
mod header;
mod reader;
mod writer;

pub use encoding::encode;
pub use header::Compression;
pub(crate) use header::Header;
pub(crate) use reader::Reader;
pub use writer::Writer;

/// Stands where a record's length would, to say that a sync marker follows.
const SYNC_ESCAPE: [u8; 4] = [0xff; 4];

/// Whether a file that starts with these bytes is a SequenceFile.
pub fn has_magic(first_bytes: &[u8]) -> bool {
    first_bytes.starts_with(header::MAGIC)
}

#[cfg(test)]
mod tests {
    use bytes::Bytes;
    use minidfs_protocol::Result;

    use super::*;
    use crate::{
        Codec, Writable, WritableKind,
        chunks::{Cursor, InMemory},
    };

    fn write(compression: Compression, count: i64) -> Bytes {
        let mut writer = Writer::new(Vec::new(), WritableKind::Long, WritableKind::Text, compression).unwrap();
        for number in 0..count {
            writer.write(Writable::Long(number), Writable::Text(format!("{number:200}").as_bytes())).unwrap();
        }
        writer.finish().unwrap().into()
    }

    fn read(file: &Bytes, start: usize, end: usize) -> Result<Vec<i64>> {
        let cursor_at = |at: usize| Cursor::new(InMemory(file.slice(at..), 1000), at as u64..end as u64);
        let mut cursor = cursor_at(0);
        let header = Header::read(&mut cursor)?;
        let mut reader = if start as u64 <= cursor.position() {
            Reader::after_header(header, cursor, end as u64)
        } else {
            Reader::at_next_sync(header, cursor_at(start))?
        };
        let mut keys = Vec::new();
        while reader.advance()? {
            let (Writable::Long(key), value) = reader.record()? else { panic!("the keys are longs") };
            assert_eq!(value, Writable::Text(format!("{key:200}").as_bytes()));
            keys.push(key);
        }
        Ok(keys)
    }

    #[test]
    fn every_record_is_read_once_at_any_split_size() {
        let blocks = Compression::Block { codec: Codec::Deflate, block_bytes: 10_000 };
        for compression in [Compression::None, Compression::Record(Codec::Lz4), blocks] {
            for (count, split_bytes) in [(0, 7), (3, 1), (3000, 997), (3000, 50_000), (3000, 1 << 30)] {
                let file = write(compression, count);
                let starts = (0..file.len()).step_by(split_bytes);
                let keys = starts.flat_map(|start| read(&file, start, start + split_bytes).unwrap());
                assert!(keys.eq(0..count), "{compression:?} in splits of {split_bytes}");
            }
        }
    }

    #[test]
    fn a_cut_file_and_a_text_file_are_refused() {
        let file = write(Compression::None, 3);
        assert!(read(&file.slice(..file.len() - 1), 0, 9999).unwrap_err().message.contains("cut short"));
        assert!(read(&Bytes::from_static(b"a\n"), 0, 2).unwrap_err().message.contains("not a SequenceFile"));
    }
}
