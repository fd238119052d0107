//! Types that can stand alone or inside another, and their encodings, whose bytes sort as the values do.
//!
//! | Type | Bytes |
//! |---|---|
//! | Whole numbers | Big-endian, with the sign bit flipped: `-1i8` is `7f`, and `1i8` is `81` |
//! | Floats | Their bits, big-endian: all flipped if negative, or else only the sign |
//! | `String`, `TextBuf` | The bytes, with `00` written `00 ff`, and then `00 00` |
//! | `Option`, `Vec` | `01` before each item; `00` for `None`, and after a `Vec`'s last item |
//! | Tuples and records | The fields in order |
//! | `Reverse` | The inner bytes, all flipped |
//!
//! A SequenceFile holds a compound type as a `BytesWritable` of these bytes, so they must not change.

use std::cmp::Reverse;

use minidfs_formats::{Writable, WritableKind};

use super::{Text, TextBuf, written_out};

/// Implement it for your own type with [`record!`](crate::record).
pub trait Field: Clone + 'static {
    const KIND: WritableKind = WritableKind::Bytes;

    /// Appends bytes that sort as the value does, and that show where they end.
    fn put(&self, out: &mut Vec<u8>);

    /// Takes a value from the front of `bytes`.
    fn take(bytes: &mut &[u8]) -> Option<Self>;

    /// Appends it as a text file shows it.
    fn write_text(&self, out: &mut Vec<u8>);

    /// Hadoop's own type for it, if there is one.
    fn as_writable(&self) -> Option<Writable<'_>> {
        None
    }

    fn of_writable(_writable: Writable) -> Option<Self> {
        None
    }
}

#[inline]
fn take_array<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    let (array, rest) = bytes.split_first_chunk()?;
    *bytes = rest;
    Some(*array)
}

macro_rules! whole_numbers {
    ($($type:ty => $kind:ident;)*) => {$(
        impl Field for $type {
            const KIND: WritableKind = WritableKind::$kind;

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&(self ^ <$type>::MIN).to_be_bytes());
            }

            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                take_array(bytes).map(|array| <$type>::from_be_bytes(array) ^ <$type>::MIN)
            }

            #[inline]
            fn write_text(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(itoa::Buffer::new().format(*self).as_bytes());
            }

            #[inline]
            fn as_writable(&self) -> Option<Writable<'_>> {
                Some(Writable::$kind(*self as _))
            }

            #[inline]
            fn of_writable(writable: Writable) -> Option<Self> {
                match writable {
                    // Java has no unsigned types, so a `u64` comes back from a `Long` bit for bit.
                    Writable::Long(number) if size_of::<Self>() == 8 => Some(number as Self),
                    Writable::Long(number) => Self::try_from(number).ok(),
                    Writable::Int(number) => Self::try_from(i64::from(number)).ok(),
                    Writable::Text(text) => Text::new(text).parse().ok(),
                    _ => None,
                }
            }
        }
    )*};
}

whole_numbers! {
    i8 => Int; u8 => Int; i16 => Int; u16 => Int; i32 => Int;
    u32 => Long; i64 => Long; u64 => Long; usize => Long;
}

macro_rules! floats {
    ($($type:ty, $bits:ty => $kind:ident;)*) => {$(
        impl Field for $type {
            const KIND: WritableKind = WritableKind::$kind;

            fn put(&self, out: &mut Vec<u8>) {
                let bits = self.to_bits().cast_signed();
                (if bits < 0 { bits ^ <$bits>::MAX } else { bits }).put(out);
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let bits = <$bits>::take(bytes)?;
                Some(Self::from_bits((if bits < 0 { bits ^ <$bits>::MAX } else { bits }).cast_unsigned()))
            }

            fn write_text(&self, out: &mut Vec<u8>) {
                Writable::$kind(*self).write_text(out);
            }

            fn as_writable(&self) -> Option<Writable<'_>> {
                Some(Writable::$kind(*self))
            }

            fn of_writable(writable: Writable) -> Option<Self> {
                match writable {
                    Writable::Float(number) => Some(number as Self),
                    Writable::Double(number) => Some(number as Self),
                    Writable::Text(text) => Text::new(text).parse().ok(),
                    other => i64::of_writable(other).map(|number| number as Self),
                }
            }
        }
    )*};
}

floats! { f32, i32 => Float; f64, i64 => Double; }

impl Field for bool {
    const KIND: WritableKind = WritableKind::Boolean;

    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        u8::take(bytes).map(|byte| byte != 0)
    }

    fn write_text(&self, out: &mut Vec<u8>) {
        Writable::Boolean(*self).write_text(out);
    }

    fn as_writable(&self) -> Option<Writable<'_>> {
        Some(Writable::Boolean(*self))
    }

    fn of_writable(writable: Writable) -> Option<Self> {
        match writable {
            Writable::Boolean(value) => Some(value),
            Writable::Text(text) => Text::new(text).parse().ok(),
            _ => None,
        }
    }
}

/// Hadoop's `NullWritable`. As a mapper's input it ignores whatever is there.
impl Field for () {
    const KIND: WritableKind = WritableKind::Null;

    fn put(&self, _: &mut Vec<u8>) {}

    fn take(_: &mut &[u8]) -> Option<Self> {
        Some(())
    }

    fn write_text(&self, _: &mut Vec<u8>) {}

    fn as_writable(&self) -> Option<Writable<'_>> {
        Some(Writable::Null)
    }

    fn of_writable(_: Writable) -> Option<Self> {
        Some(())
    }
}

#[inline]
fn put_text(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(zero) = memchr::memchr(0, text) {
        out.extend_from_slice(&text[..=zero]);
        out.push(0xff);
        text = &text[zero + 1..];
    }
    out.extend_from_slice(text);
    out.extend_from_slice(&[0, 0]);
}

#[inline]
fn take_text(bytes: &mut &[u8]) -> Option<Vec<u8>> {
    let mut text = Vec::new();
    loop {
        text.extend_from_slice(bytes.split_off(..memchr::memchr(0, bytes)?)?);
        match take_array(bytes)? {
            [0, 0] => return Some(text),
            _ => text.push(0),
        }
    }
}

macro_rules! texts {
    ($($type:ty, $from_bytes:expr;)*) => {$(
        impl Field for $type {
            const KIND: WritableKind = WritableKind::Text;

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                put_text(self.as_bytes(), out);
            }

            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                take_text(bytes).and_then($from_bytes)
            }

            #[inline]
            fn write_text(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(self.as_bytes());
            }

            fn as_writable(&self) -> Option<Writable<'_>> {
                Some(Writable::Text(self.as_bytes()))
            }

            fn of_writable(writable: Writable) -> Option<Self> {
                Some(written_out(writable).0).and_then($from_bytes)
            }
        }
    )*};
}

texts! {
    TextBuf, |bytes| Some(TextBuf(bytes));
    String, |bytes| String::from_utf8(bytes).ok();
}

/// In a text file, `None` is empty.
impl<T: Field> Field for Option<T> {
    fn put(&self, out: &mut Vec<u8>) {
        self.is_some().put(out);
        self.iter().for_each(|item| item.put(out));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Some(if bool::take(bytes)? { Some(T::take(bytes)?) } else { None })
    }

    fn write_text(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|item| item.write_text(out));
    }
}

/// In a text file, commas part the items.
impl<T: Field> Field for Vec<T> {
    fn put(&self, out: &mut Vec<u8>) {
        for item in self {
            true.put(out);
            item.put(out);
        }
        false.put(out);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let mut items = Vec::new();
        while let Some(item) = <Option<T> as Field>::take(bytes)? {
            items.push(item);
        }
        Some(items)
    }

    fn write_text(&self, out: &mut Vec<u8>) {
        for (index, item) in self.iter().enumerate() {
            out.extend((index > 0).then_some(b','));
            item.write_text(out);
        }
    }
}

/// Sorts from the largest down.
impl<T: Field> Field for Reverse<T> {
    fn put(&self, out: &mut Vec<u8>) {
        let start = out.len();
        self.0.put(out);
        out[start..].iter_mut().for_each(|byte| *byte = !*byte);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        // Where the value ends shows only once it is flipped back, so flip twice as much each time until it does.
        let mut flipped = Vec::new();
        loop {
            flipped.extend(bytes[flipped.len()..].iter().take(flipped.len() + 16).map(|byte| !byte));
            let mut rest = flipped.as_slice();
            if let Some(value) = T::take(&mut rest) {
                *bytes = &bytes[flipped.len() - rest.len()..];
                return Some(Self(value));
            }
            if flipped.len() == bytes.len() {
                return None;
            }
        }
    }

    fn write_text(&self, out: &mut Vec<u8>) {
        self.0.write_text(out);
    }
}

macro_rules! tuples {
    ($(($($type:ident $index:tt),+))*) => {$(
        /// In a text file, tabs part the fields.
        impl<$($type: Field),+> Field for ($($type,)+) {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $(self.$index.put(out);)+
            }

            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(($($type::take(bytes)?,)+))
            }

            fn write_text(&self, out: &mut Vec<u8>) {
                $(self.$index.write_text(out); out.push(b'\t');)+
                out.pop();
            }
        }
    )*};
}

tuples! { (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) }
