//! The header: the types of the records, how they are compressed, and the sync marker.

use minidfs_protocol::{Result, bail, limits};

use super::encoding::{Class, damaged, encode, vint_of, vint_tail_length};
use crate::{Codec, Writable, WritableKind, chunks::Cursor};

pub(super) const MAGIC: &[u8] = b"SEQ\x06";

pub(super) type Marker = [u8; 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    /// Each value by itself.
    Record(Codec),
    /// Keys and values in blocks of about this size, which compresses far better.
    Block {
        codec: Codec,
        block_bytes: usize,
    },
}

pub(crate) struct Header {
    pub(super) key: Class,
    pub(super) value: Class,
    pub(super) codec: Option<Codec>,
    pub(super) in_blocks: bool,
    pub(super) marker: Marker,
}

impl Header {
    pub fn read(cursor: &mut Cursor) -> Result<Self> {
        match cursor.take_up_to(MAGIC.len())? {
            MAGIC => {}
            [b'S', b'E', b'Q', version @ ..6] => bail!(Unsupported, "it is a SequenceFile of version {version}, not 6"),
            _ => bail!(InvalidArgument, "it is not a SequenceFile; for text, use the text input format"),
        }
        let (key, value) = (Class::named(&read_text(cursor)?)?, Class::named(&read_text(cursor)?)?);
        let [compressed, in_blocks] = cursor.take_array()?.map(|flag| flag != 0);
        let codec = if compressed { Some(Codec::named(&read_text(cursor)?)?) } else { None };
        for _metadata in 0..2 * u64::from(u32::from_be_bytes(cursor.take_array()?)) {
            read_text(cursor)?;
        }
        Ok(Self { key, value, codec, in_blocks, marker: cursor.take_array()? })
    }
}

pub(super) fn write(key: WritableKind, value: WritableKind, compression: Compression, marker: Marker) -> Vec<u8> {
    let mut out = MAGIC.to_vec();
    encode(Writable::Text(key.java_class().as_bytes()), &mut out);
    encode(Writable::Text(value.java_class().as_bytes()), &mut out);
    out.push((compression != Compression::None).into());
    out.push(matches!(compression, Compression::Block { .. }).into());
    if let Compression::Record(codec) | Compression::Block { codec, .. } = compression {
        encode(Writable::Text(codec.java_class().as_bytes()), &mut out);
    }
    out.extend(0u32.to_be_bytes()); // No metadata.
    out.extend(marker);
    out
}

pub(super) fn read_length(cursor: &mut Cursor) -> Result<usize> {
    let [first] = cursor.take_array()?;
    let length = vint_of(first, cursor.take_exactly(vint_tail_length(first))?).try_into().map_err(|_| damaged())?;
    limits::SEQUENCE_RECORD.check(length).map(|()| length)
}

fn read_text(cursor: &mut Cursor) -> Result<String> {
    let length = read_length(cursor)?;
    Ok(String::from_utf8_lossy(cursor.take_exactly(length)?).into_owned())
}
