//! The bytes of each Writable, as Java's `write(DataOutput)` lays them out.

use minidfs_protocol::{Error, Result, error};

use crate::{Writable, WritableKind};

pub(super) fn damaged() -> Error {
    error!(Io, "the SequenceFile is damaged")
}

/// A number from -112 to 127 is its own byte. Otherwise the first byte gives the sign and how many bytes follow.
pub(super) fn write_vint(value: i64, out: &mut Vec<u8>) {
    if (-112..=127).contains(&value) {
        return out.push(value as u8);
    }
    let (magnitude, base) = if value < 0 { (!value, -120) } else { (value, -112) };
    let length = 8 - magnitude.leading_zeros() as usize / 8;
    out.push((base - length as i32) as u8);
    out.extend_from_slice(&magnitude.to_be_bytes()[8 - length..]);
}

/// How many more bytes a vint has after this one.
pub(super) fn vint_tail_length(first: u8) -> usize {
    match first as i8 {
        -112.. => 0,
        first @ -120.. => (-112 - first) as usize,
        first => (-120 - first) as usize,
    }
}

pub(super) fn vint_of(first: u8, tail: &[u8]) -> i64 {
    let magnitude = tail.iter().fold(0, |value, &byte| value << 8 | i64::from(byte));
    match first as i8 {
        first @ -112.. => first.into(),
        -120.. => magnitude,
        _ => !magnitude,
    }
}

/// Takes a vint off the front of `bytes`.
pub(super) fn take_vint(bytes: &mut &[u8]) -> Result<i64> {
    let first = *bytes.split_off_first().ok_or_else(damaged)?;
    Ok(vint_of(first, bytes.split_off(..vint_tail_length(first)).ok_or_else(damaged)?))
}

/// Appends what Java's `write` would.
pub fn encode(value: Writable, out: &mut Vec<u8>) {
    match value {
        Writable::Null => {}
        Writable::Text(text) => {
            write_vint(text.len() as i64, out);
            out.extend_from_slice(text);
        }
        Writable::Bytes(bytes) => {
            out.extend((bytes.len() as u32).to_be_bytes());
            out.extend_from_slice(bytes);
        }
        Writable::Boolean(value) => out.push(value.into()),
        Writable::Int(value) => out.extend(value.to_be_bytes()),
        Writable::Long(value) => out.extend(value.to_be_bytes()),
        Writable::Float(value) => out.extend(value.to_be_bytes()),
        Writable::Double(value) => out.extend(value.to_be_bytes()),
    }
}

/// A class whose objects we can read. Java's narrow and variable-length integers are read as ints and longs.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Plain(WritableKind),
    Byte,
    Short,
    VInt,
    VLong,
}

impl Class {
    pub fn named(class: &str) -> Result<Self> {
        Ok(match class {
            "org.apache.hadoop.io.ByteWritable" => Self::Byte,
            "org.apache.hadoop.io.ShortWritable" => Self::Short,
            "org.apache.hadoop.io.VIntWritable" => Self::VInt,
            "org.apache.hadoop.io.VLongWritable" => Self::VLong,
            _ => Self::Plain(WritableKind::from_java_class(class).ok_or_else(|| {
                error!(Unsupported, "it holds objects of {class}, which only a Java job with that class can read")
            })?),
        })
    }

    pub fn decode(self, mut bytes: &[u8]) -> Result<Writable<'_>> {
        fn array<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
            bytes.try_into().map_err(|_| damaged())
        }
        Ok(match self {
            Self::Plain(WritableKind::Null) => Writable::Null,
            Self::Plain(WritableKind::Text) if take_vint(&mut bytes)? == bytes.len() as i64 => Writable::Text(bytes),
            Self::Plain(WritableKind::Text) => return Err(damaged()),
            Self::Plain(WritableKind::Bytes) => Writable::Bytes(bytes.get(4..).ok_or_else(damaged)?),
            Self::Plain(WritableKind::Boolean) => Writable::Boolean(array(bytes)? != [0]),
            Self::Plain(WritableKind::Int) => Writable::Int(i32::from_be_bytes(array(bytes)?)),
            Self::Plain(WritableKind::Long) => Writable::Long(i64::from_be_bytes(array(bytes)?)),
            Self::Plain(WritableKind::Float) => Writable::Float(f32::from_be_bytes(array(bytes)?)),
            Self::Plain(WritableKind::Double) => Writable::Double(f64::from_be_bytes(array(bytes)?)),
            Self::Byte => Writable::Int(i8::from_be_bytes(array(bytes)?).into()),
            Self::Short => Writable::Int(i16::from_be_bytes(array(bytes)?).into()),
            Self::VInt => Writable::Int(take_vint(&mut bytes)? as i32),
            Self::VLong => Writable::Long(take_vint(&mut bytes)?),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Writable::*, *};

    #[test]
    fn vints_have_hadoops_bytes() {
        let cases: [(i64, &[u8]); 5] =
            [(127, b"\x7f"), (-112, b"\x90"), (128, b"\x8f\x80"), (-113, b"\x87\x70"), (65536, b"\x8d\x01\0\0")];
        for (value, bytes) in cases {
            let mut written = Vec::new();
            write_vint(value, &mut written);
            assert_eq!((&written[..], take_vint(&mut &*bytes)), (bytes, Ok(value)));
        }
    }

    #[test]
    fn every_kind_comes_back() {
        for value in
            [Null, Text(&[7; 300]), Bytes(b"\0"), Boolean(true), Int(-1), Long(1 << 40), Float(0.5), Double(-2.5)]
        {
            let mut bytes = Vec::new();
            encode(value, &mut bytes);
            assert_eq!(Class::named(value.kind().java_class()).unwrap().decode(&bytes), Ok(value));
        }
    }
}
