//! A key or a value as a file holds it.
//!
//! Hadoop calls these types Writables. A text file yields an offset and a line; a SequenceFile yields whatever its
//! header names. They borrow from the reader's buffer, so reading a record copies nothing.

use std::{fmt, io::Write};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Writable<'a> {
    Null,
    /// Usually UTF-8, but never checked or decoded.
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Boolean(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
}

/// A key and its value.
pub type Record<'a> = (Writable<'a>, Writable<'a>);

/// Which of the [`Writable`] types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum WritableKind {
    Null,
    Text,
    Bytes,
    Boolean,
    Int,
    Long,
    Float,
    Double,
}

impl Writable<'_> {
    #[inline]
    pub fn kind(&self) -> WritableKind {
        match self {
            Self::Null => WritableKind::Null,
            Self::Text(_) => WritableKind::Text,
            Self::Bytes(_) => WritableKind::Bytes,
            Self::Boolean(_) => WritableKind::Boolean,
            Self::Int(_) => WritableKind::Int,
            Self::Long(_) => WritableKind::Long,
            Self::Float(_) => WritableKind::Float,
            Self::Double(_) => WritableKind::Double,
        }
    }

    /// Appends what Hadoop writes for it in a text file: nothing for `Null`, and `0a ff` for `Bytes`.
    #[inline]
    pub fn write_text(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Null => {}
            Self::Text(text) => out.extend_from_slice(text),
            Self::Bytes(bytes) => write_hex(bytes, out),
            Self::Boolean(value) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            Self::Int(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            Self::Long(value) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            Self::Float(value) => write_java_float(value, out),
            Self::Double(value) => write_java_float(value, out),
        }
    }

    /// Java's `hashCode`, which decides a key's reducer. With it, a key lands in the same part file as on Hadoop.
    #[inline]
    pub fn java_hash(&self) -> i32 {
        match *self {
            Self::Null => 0,
            Self::Text(bytes) | Self::Bytes(bytes) => hash_bytes(1, bytes),
            Self::Boolean(value) => i32::from(!value),
            Self::Int(value) => value,
            Self::Long(value) => value as i32,
            Self::Float(value) => value.to_bits() as i32,
            Self::Double(value) => value.to_bits() as i32,
        }
    }
}

/// Continues Java's usual hash over more bytes. Java's bytes are signed.
#[inline]
pub fn hash_bytes(hash: i32, bytes: &[u8]) -> i32 {
    bytes.iter().fold(hash, |hash, &byte| hash.wrapping_mul(31).wrapping_add(i32::from(byte as i8)))
}

fn write_hex(bytes: &[u8], out: &mut Vec<u8>) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    for (index, &byte) in bytes.iter().enumerate() {
        if index > 0 {
            out.push(b' ');
        }
        out.extend([DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]);
    }
}

/// Java always prints a decimal point, and uses an exponent below 0.001 and from ten million on.
fn write_java_float<F: Copy + Into<f64> + fmt::Debug + fmt::UpperExp>(value: F, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    let written = if wide.is_infinite() {
        write!(out, "{}Infinity", if wide < 0.0 { "-" } else { "" })
    } else if wide.is_nan() || wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        write!(out, "{value:?}")
    } else {
        let text = format!("{value:E}");
        out.write_all(if text.contains('.') { text } else { text.replace('E', ".0E") }.as_bytes())
    };
    written.expect("a Vec takes every write");
}

impl WritableKind {
    pub const ALL: [Self; 8] =
        [Self::Null, Self::Text, Self::Bytes, Self::Boolean, Self::Int, Self::Long, Self::Float, Self::Double];

    pub fn java_class(self) -> &'static str {
        match self {
            Self::Null => "org.apache.hadoop.io.NullWritable",
            Self::Text => "org.apache.hadoop.io.Text",
            Self::Bytes => "org.apache.hadoop.io.BytesWritable",
            Self::Boolean => "org.apache.hadoop.io.BooleanWritable",
            Self::Int => "org.apache.hadoop.io.IntWritable",
            Self::Long => "org.apache.hadoop.io.LongWritable",
            Self::Float => "org.apache.hadoop.io.FloatWritable",
            Self::Double => "org.apache.hadoop.io.DoubleWritable",
        }
    }

    pub fn from_java_class(class: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.java_class() == class)
    }
}

#[cfg(test)]
mod tests {
    use super::{Writable::*, *};

    fn text(value: Writable) -> String {
        let mut out = Vec::new();
        value.write_text(&mut out);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn values_print_as_in_java() {
        let doubles = [1.0, -0.0, 0.001, 0.00012, 9999999.0, 1e7, -1.5e300, f64::NEG_INFINITY, f64::NAN];
        let printed = ["1.0", "-0.0", "0.001", "1.2E-4", "9999999.0", "1.0E7", "-1.5E300", "-Infinity", "NaN"];
        assert_eq!(doubles.map(|value| text(Double(value))), printed);
        assert_eq!([Float(0.1), Bytes(b"\n\xff"), Long(-7), Null].map(text), ["0.1", "0a ff", "-7", ""]);
    }

    #[test]
    fn keys_hash_as_in_java() {
        let keys = [Text(b"a"), Text(b"\xff"), Long(1 << 32 | 5), Boolean(true)];
        assert_eq!(keys.map(|key| key.java_hash()), [128, 30, 5, 0]);
    }
}
