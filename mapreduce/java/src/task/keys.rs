//! Hadoop's standard keys, as bytes that sort in the same order.
//!
//! The engine is fastest when it may compare plain bytes. A `Text` does so once its length is taken off the front, and
//! an `IntWritable` once its sign bit is flipped: -1 is `ff ff ff ff` and becomes `7f ff ff ff`, which is below the
//! `80 00 00 00` of 0. Any other key is sorted in the JVM, and the engine keeps such keys in the order they came.

use std::{cmp::Ordering, sync::Arc};

use minidfs_engine::KeyOrder;
use minidfs_protocol::Settings;

/// `KeyKind.java` sets this to the name of the job's comparator.
const SETTING: &str = "minidfs.java.key.order";
const SIGN: u8 = 0x80;
/// Hadoop writes a number above this as a marker, which says how many bytes follow.
const LARGEST_ONE_BYTE: usize = 127;
const MARKER_BASE: i8 = -112;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    Text,
    Bytes,
    /// Sorts as it is.
    Plain,
    Integer,
    FallingInteger,
    Fraction,
    SortedInJvm,
}

impl KeyKind {
    pub fn of(settings: &Settings) -> Self {
        match settings.text(SETTING).unwrap_or_default() {
            "Text$Comparator" => Self::Text,
            "BytesWritable$Comparator" => Self::Bytes,
            "NullWritable$Comparator" | "BooleanWritable$Comparator" => Self::Plain,
            "IntWritable$Comparator" | "LongWritable$Comparator" => Self::Integer,
            "LongWritable$DecreasingComparator" => Self::FallingInteger,
            "FloatWritable$Comparator" | "DoubleWritable$Comparator" => Self::Fraction,
            _ => Self::SortedInJvm,
        }
    }

    pub fn order(self) -> KeyOrder {
        match self {
            // Every step of the engine is stable, so keys that are all equal stay as they came.
            Self::SortedInJvm => KeyOrder::Custom(Arc::new(|_, _| Ordering::Equal)),
            _ => KeyOrder::Bytes,
        }
    }

    #[inline]
    pub fn to_sortable(self, key: &mut [u8]) -> &[u8] {
        match self {
            Self::Text => return &key[1 + MARKER_BASE.saturating_sub(key[0] as i8).max(0) as usize..],
            Self::Bytes => return &key[size_of::<u32>()..],
            Self::Plain | Self::SortedInJvm => {}
            Self::Fraction if key[0] & SIGN != 0 => invert(key),
            Self::Integer | Self::Fraction => key[0] ^= SIGN,
            Self::FallingInteger => {
                invert(key);
                key[0] ^= SIGN;
            }
        }
        key
    }

    /// Replaces `out` with the key as Hadoop writes it.
    #[inline]
    pub fn to_serialized(self, key: &[u8], out: &mut Vec<u8>) {
        out.clear();
        let length = (key.len() as u32).to_be_bytes();
        match self {
            Self::Text if key.len() <= LARGEST_ONE_BYTE => out.push(key.len() as u8),
            Self::Text => {
                let digits = &length[length.iter().take_while(|byte| **byte == 0).count()..];
                out.push((MARKER_BASE - digits.len() as i8) as u8);
                out.extend(digits);
            }
            Self::Bytes => out.extend(length),
            _ => {}
        }
        out.extend_from_slice(key);
        match self {
            Self::Fraction if key[0] & SIGN == 0 => invert(out),
            Self::Fraction => out[0] ^= SIGN,
            // These undo themselves.
            Self::Integer | Self::FallingInteger => _ = self.to_sortable(out),
            _ => {}
        }
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// Also checks the way back.
    fn sortable(kind: KeyKind, serialized: &[u8]) -> Vec<u8> {
        let (sortable, mut back) = (kind.to_sortable(&mut serialized.to_vec()).to_vec(), Vec::new());
        kind.to_serialized(&sortable, &mut back);
        assert_eq!(back, serialized);
        sortable
    }

    #[test]
    fn a_length_is_taken_off_and_put_back() {
        let lengths: [(usize, &[u8]); 5] =
            [(0, &[0]), (127, &[127]), (128, &[0x8f, 128]), (256, &[0x8e, 1, 0]), (65536, &[0x8d, 1, 0, 0])];
        for (length, start) in lengths {
            let text = vec![b'a'; length];
            assert_eq!(sortable(KeyKind::Text, &[start, &text].concat()), text);
        }
        assert_eq!(sortable(KeyKind::Bytes, &[0, 0, 0, 1, 9]), [9]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]
        #[test]
        fn numbers_keep_their_order(a: i64, b: i64) {
            let order = |kind| sortable(kind, &a.to_be_bytes()).cmp(&sortable(kind, &b.to_be_bytes()));
            prop_assert_eq!(order(KeyKind::Integer), a.cmp(&b));
            prop_assert_eq!(order(KeyKind::FallingInteger), b.cmp(&a));
            prop_assert_eq!(order(KeyKind::Fraction), f64::from_bits(a as u64).total_cmp(&f64::from_bits(b as u64)));
        }
    }
}
