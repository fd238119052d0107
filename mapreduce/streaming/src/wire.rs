//! What the bytes of a key or a value stand for, on their way through the shuffle or out of a script.

use minidfs_formats::{Writable, WritableKind, hash_bytes};

use crate::framing::{Framing, typed_bytes, write_text};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Text,
    Bytes,
    /// There is no value.
    Null,
    /// Typed bytes as the script wrote them. Hadoop sorts and hashes them as they are, and so do we.
    TypedBytes,
    /// The output of a built-in mapper, which keeps its input's types. See [`Writable::write_tagged`].
    Tagged,
}

impl Wire {
    /// Of the keys and of the values that a script writes.
    pub fn of(framing: Framing) -> [Self; 2] {
        match framing {
            Framing::Text => [Self::Text; 2],
            Framing::KeyOnlyText => [Self::Text, Self::Null],
            Framing::RawBytes => [Self::Bytes; 2],
            Framing::TypedBytes => [Self::TypedBytes; 2],
        }
    }

    /// The type to name in a file that has no records.
    pub fn kind(self) -> WritableKind {
        match self {
            Self::Bytes => WritableKind::Bytes,
            Self::Null => WritableKind::Null,
            Self::Text | Self::TypedBytes | Self::Tagged => WritableKind::Text,
        }
    }

    /// For a built-in mapper, whose output is tagged or else text.
    pub fn encode<'a>(self, item: Writable, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        scratch.clear();
        if self == Self::Tagged {
            item.write_tagged(scratch)
        } else {
            write_text(item, scratch)
        }
        scratch
    }

    #[inline]
    pub fn decode<'a>(self, bytes: &'a [u8], scratch: &'a mut Vec<u8>) -> Writable<'a> {
        match self {
            Self::Text => Writable::Text(bytes),
            Self::Bytes => Writable::Bytes(bytes),
            Self::Null => Writable::Null,
            Self::TypedBytes => typed_bytes::decode(bytes, scratch),
            Self::Tagged => Writable::from_tagged(bytes),
        }
    }

    #[inline]
    pub fn java_hash(self, key: &[u8]) -> i32 {
        if self == Self::Tagged { Writable::from_tagged(key).java_hash() } else { hash_bytes(1, key) }
    }
}
