//! The types of keys and values.
//!
//! The engine sorts bytes. So each type is encoded in such a way that its bytes sort as its values do, and a job with
//! its own key type needs no comparator and never decodes a key to sort it. [`field`] has the encodings.

mod field;
mod record;
mod text;
mod words;

use std::{any::type_name, borrow::Cow};

pub use field::Field;
use minidfs_formats::{Writable, WritableKind, hash_bytes};
pub use text::{Text, TextBuf};

use crate::{Error, Result};

/// A key or a value: [`Text`], `str`, `[u8]`, or any [`Field`]. The first three are borrowed from the engine's
/// buffers, with no copy.
pub trait Datum: ToOwned + 'static {
    /// What it is in a SequenceFile.
    const KIND: WritableKind;

    /// Its bytes in the shuffle. They may be put in `scratch`.
    fn encode<'a>(&'a self, scratch: &'a mut Vec<u8>) -> &'a [u8];

    fn decode(bytes: &[u8]) -> Result<Cow<'_, Self>>;

    /// The hash code that Hadoop's type for it has, given its bytes in the shuffle.
    fn java_hash(bytes: &[u8]) -> Result<i32> {
        Ok(hash_bytes(1, bytes))
    }

    /// For an output file, which is text or binary.
    fn to_writable<'a>(&'a self, as_text: bool, scratch: &'a mut Vec<u8>) -> Writable<'a>;

    /// From an input file.
    fn from_writable(writable: Writable<'_>) -> Result<Cow<'_, Self>>;
}

fn written_out(writable: Writable) -> TextBuf {
    let mut text = TextBuf::default();
    writable.write_text(&mut text.0);
    text
}

#[cold]
fn mismatch<T: ?Sized>(found: Writable) -> Error {
    let start: String = written_out(found).to_string().chars().take(80).collect();
    format!("expected {}, but found the {:?} \"{start}\"", type_name::<T>(), found.kind()).into()
}

impl<T: Field> Datum for T {
    const KIND: WritableKind = <T as Field>::KIND;

    #[inline]
    fn encode<'a>(&'a self, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        scratch.clear();
        self.put(scratch);
        scratch
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Result<Cow<'_, Self>> {
        let mut rest = bytes;
        let whole = T::take(&mut rest).filter(|_| rest.is_empty());
        whole.map(Cow::Owned).ok_or_else(|| mismatch::<T>(Writable::Bytes(bytes)))
    }

    #[inline]
    fn java_hash(bytes: &[u8]) -> Result<i32> {
        if <T as Field>::KIND == WritableKind::Bytes {
            return Ok(hash_bytes(1, bytes));
        }
        Ok(Self::decode(bytes)?.as_writable().map_or(0, |writable| writable.java_hash()))
    }

    #[inline]
    fn to_writable<'a>(&'a self, as_text: bool, scratch: &'a mut Vec<u8>) -> Writable<'a> {
        match self.as_writable() {
            Some(writable) if !as_text || matches!(writable, Writable::Null | Writable::Text(_)) => writable,
            _ if as_text => {
                scratch.clear();
                self.write_text(scratch);
                Writable::Text(scratch)
            }
            _ => Writable::Bytes(self.encode(scratch)),
        }
    }

    #[inline]
    fn from_writable(writable: Writable<'_>) -> Result<Cow<'_, Self>> {
        match (T::of_writable(writable), writable) {
            (Some(value), _) => Ok(Cow::Owned(value)),
            (None, Writable::Bytes(bytes)) => Self::decode(bytes),
            (None, other) => Err(mismatch::<T>(other)),
        }
    }
}

impl Datum for [u8] {
    const KIND: WritableKind = WritableKind::Bytes;

    #[inline]
    fn encode<'a>(&'a self, _: &'a mut Vec<u8>) -> &'a [u8] {
        self
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Result<Cow<'_, Self>> {
        Ok(Cow::Borrowed(bytes))
    }

    #[inline]
    fn to_writable<'a>(&'a self, _: bool, _: &'a mut Vec<u8>) -> Writable<'a> {
        Writable::Bytes(self)
    }

    #[inline]
    fn from_writable(writable: Writable<'_>) -> Result<Cow<'_, Self>> {
        match writable {
            Writable::Text(bytes) | Writable::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
            other => Err(mismatch::<Self>(other)),
        }
    }
}

impl Datum for Text {
    const KIND: WritableKind = WritableKind::Text;

    #[inline]
    fn encode<'a>(&'a self, _: &'a mut Vec<u8>) -> &'a [u8] {
        self
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Result<Cow<'_, Self>> {
        Ok(Cow::Borrowed(Text::new(bytes)))
    }

    #[inline]
    fn to_writable<'a>(&'a self, _: bool, _: &'a mut Vec<u8>) -> Writable<'a> {
        Writable::Text(self)
    }

    /// Anything can be read as text.
    #[inline]
    fn from_writable(writable: Writable<'_>) -> Result<Cow<'_, Self>> {
        Ok(match writable {
            Writable::Text(bytes) => Cow::Borrowed(Text::new(bytes)),
            other => Cow::Owned(written_out(other)),
        })
    }
}

/// As [`Text`], but input that is not UTF-8 fails the task.
impl Datum for str {
    const KIND: WritableKind = WritableKind::Text;

    #[inline]
    fn encode<'a>(&'a self, _: &'a mut Vec<u8>) -> &'a [u8] {
        self.as_bytes()
    }

    #[inline]
    fn decode(bytes: &[u8]) -> Result<Cow<'_, Self>> {
        Text::new(bytes).to_str().map(Cow::Borrowed)
    }

    #[inline]
    fn to_writable<'a>(&'a self, _: bool, _: &'a mut Vec<u8>) -> Writable<'a> {
        Writable::Text(self.as_bytes())
    }

    #[inline]
    fn from_writable(writable: Writable<'_>) -> Result<Cow<'_, Self>> {
        match Text::from_writable(writable)? {
            Cow::Borrowed(text) => text.to_str().map(Cow::Borrowed),
            Cow::Owned(text) => Ok(Cow::Owned(text.to_str()?.to_owned())),
        }
    }
}
