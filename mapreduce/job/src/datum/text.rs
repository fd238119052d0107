//! Text that is never decoded, so that a file in GBK or Latin-1 passes through a job as well as one in UTF-8.

use std::{any::type_name, borrow::Borrow, fmt, ops::Deref, str::FromStr};

use super::words::Words;
use crate::Result;

/// Borrowed text in any encoding: to [`TextBuf`] what `str` is to `String`. It has all the methods of `[u8]` too.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Text([u8]);

/// Owned [`Text`], for a field of a record.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TextBuf(pub Vec<u8>);

impl Text {
    #[inline]
    pub fn new<T: AsRef<[u8]> + ?Sized>(bytes: &T) -> &Self {
        // SAFETY: `Text` is a transparent wrapper of `[u8]`.
        unsafe { &*(std::ptr::from_ref::<[u8]>(bytes.as_ref()) as *const Self) }
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn to_str(&self) -> Result<&str> {
        str::from_utf8(self)
            .map_err(|_| format!("{:?} is not UTF-8; take it as Text to keep its bytes", self.start()).into())
    }

    /// What lies between spaces, tabs, line ends and form feeds, as Java's `StringTokenizer` finds it.
    #[inline]
    pub fn words(&self) -> impl Iterator<Item = &Text> {
        Words::new(self).map(Text::new)
    }

    /// What lies between separators, empty fields too.
    #[inline]
    pub fn fields(&self, separator: u8) -> impl Iterator<Item = &Text> {
        let mut start = 0;
        let ends = memchr::memchr_iter(separator, self).chain([self.len()]);
        ends.map(move |end| Text::new(&self.0[std::mem::replace(&mut start, end + 1)..end]))
    }

    /// Exactly `N` fields, of which the last is all the rest: `let [id, name] = line.columns(b',')?`.
    #[inline]
    pub fn columns<const N: usize>(&self, separator: u8) -> Result<[&Text; N]> {
        let mut columns = [self; N];
        for index in 1..N {
            let Some(split) = columns[index - 1].split_once(separator) else {
                return Err(
                    format!("{:?} has {index} of {N} fields parted by {:?}", self.start(), separator as char).into()
                );
            };
            (columns[index - 1], columns[index]) = split;
        }
        Ok(columns)
    }

    #[inline]
    pub fn split_once(&self, separator: u8) -> Option<(&Text, &Text)> {
        memchr::memchr(separator, self).map(|at| (Text::new(&self.0[..at]), Text::new(&self.0[at + 1..])))
    }

    /// The lines of a whole file, such as a side file, without a byte-order mark and without LF or CRLF.
    pub fn lines(&self) -> impl Iterator<Item = &Text> {
        let lines = self.strip_prefix(b"\xef\xbb\xbf").unwrap_or(self).split_inclusive(|&byte| byte == b'\n');
        lines
            .map(|line| line.strip_suffix(b"\n").unwrap_or(line))
            .map(|line| Text::new(line.strip_suffix(b"\r").unwrap_or(line)))
    }

    #[inline]
    pub fn trim(&self) -> &Text {
        Text::new(self.trim_ascii())
    }

    /// Ignores spaces around it. The error shows the text.
    #[inline]
    pub fn parse<T: FromStr>(&self) -> Result<T> {
        let parsed = str::from_utf8(self.trim()).ok().and_then(|text| text.parse().ok());
        parsed.ok_or_else(|| format!("{:?} is not a valid {}", self.start(), type_name::<T>()).into())
    }

    /// Enough for an error message.
    fn start(&self) -> &Text {
        Text::new(&self.0[..self.len().min(100)])
    }
}

impl Deref for Text {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl Deref for TextBuf {
    type Target = Text;

    #[inline]
    fn deref(&self) -> &Text {
        Text::new(&self.0)
    }
}

impl Borrow<Text> for TextBuf {
    fn borrow(&self) -> &Text {
        self
    }
}

impl ToOwned for Text {
    type Owned = TextBuf;

    #[inline]
    fn to_owned(&self) -> TextBuf {
        TextBuf(self.0.to_vec())
    }
}

impl From<&str> for TextBuf {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.0 == *other.as_bytes()
    }
}

macro_rules! shown_as_lossy_text {
    ($($format:ident for $type:ty),*) => {$(
        /// For messages: bytes that are not UTF-8 show as `�`.
        impl fmt::$format for $type {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::$format::fmt(&String::from_utf8_lossy(&self.0), f)
            }
        }
    )*};
}
shown_as_lossy_text!(Display for Text, Debug for Text, Display for TextBuf, Debug for TextBuf);
