//! A [`Writable`] as bytes, for a job that shuffles records whose types it learns only from its input.

use crate::{Writable, WritableKind};

const SIGN: u64 = 1 << 63;

impl<'a> Writable<'a> {
    /// Appends one byte for the type, and then bytes that sort as the values do.
    pub fn write_tagged(&self, out: &mut Vec<u8>) {
        let float = |value: f64| if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | SIGN };
        out.push(self.kind() as u8);
        match *self {
            Self::Null => {}
            Self::Text(bytes) | Self::Bytes(bytes) => out.extend_from_slice(bytes),
            Self::Boolean(value) => out.push(value.into()),
            Self::Int(value) => out.extend((i64::from(value) as u64 ^ SIGN).to_be_bytes()),
            Self::Long(value) => out.extend((value as u64 ^ SIGN).to_be_bytes()),
            Self::Float(value) => out.extend(float(value.into()).to_be_bytes()),
            Self::Double(value) => out.extend(float(value).to_be_bytes()),
        }
    }

    /// Reads all that [`Self::write_tagged`] wrote, and panics on anything else.
    pub fn from_tagged(tagged: &'a [u8]) -> Self {
        let bytes = &tagged[1..];
        let bits = || u64::from_be_bytes(bytes.try_into().expect("a number has eight bytes"));
        let float = || f64::from_bits(if bits() & SIGN == 0 { !bits() } else { bits() ^ SIGN });
        match WritableKind::ALL[usize::from(tagged[0])] {
            WritableKind::Null => Self::Null,
            WritableKind::Text => Self::Text(bytes),
            WritableKind::Bytes => Self::Bytes(bytes),
            WritableKind::Boolean => Self::Boolean(bytes == [1]),
            WritableKind::Int => Self::Int((bits() ^ SIGN) as i32),
            WritableKind::Long => Self::Long((bits() ^ SIGN) as i64),
            WritableKind::Float => Self::Float(float() as f32),
            WritableKind::Double => Self::Double(float()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Writable::*, *};

    #[test]
    fn tagged_items_come_back_and_sort_by_value() {
        let others = [Null, Text(b""), Text(b"a"), Bytes(b"\0"), Boolean(false), Boolean(true)];
        let numbers = [Int(-1), Int(9), Int(10), Long(i64::MIN), Long(0), Float(-0.1), Double(-2.0), Double(0.5)];
        let mut last = Vec::new();
        for item in others.into_iter().chain(numbers) {
            let mut tagged = Vec::new();
            item.write_tagged(&mut tagged);
            assert!(last < tagged && Writable::from_tagged(&tagged) == item, "{item:?}");
            last = tagged;
        }
    }
}
