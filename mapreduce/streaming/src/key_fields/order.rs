//! Hadoop's `KeyFieldBasedComparator`, without the comparing.
//!
//! A comparator would find and parse the fields of both keys some twenty times for each record. Instead, each key is
//! given a prefix once, built so that plain byte order is the order asked for. The engine sorts bytes at full speed, and
//! the prefix is dropped before the reducer.
//!
//! ```text
//! shuffled key   a part for each -k, the key itself, four bytes that give the length of the parts
//! missing        0
//! text           1, the bytes with each 0 written as 0 255, then 0 0
//! number         1 and the inverted magnitude if negative, 2 if zero, 3 and the magnitude if positive
//! magnitude      how many digits are before the point, the digits, 0
//! ```
//!
//! With `r`, every bit of the part is inverted. Keys that tie on all parts end up in the order of their own bytes.

use minidfs_protocol::{Result, Settings, settings::streaming};

use super::spec::KeySpec;
use crate::framing::separator;

#[derive(Clone)]
pub struct FieldOrder {
    specs: Vec<KeySpec>,
    separator: Vec<u8>,
}

impl FieldOrder {
    /// `None` if there are no options, which leaves byte order.
    pub fn new(settings: &Settings) -> Result<Option<Self>> {
        let specs = KeySpec::parse_all(&settings.get(streaming::COMPARATOR_OPTIONS)?)?;
        let separator = separator(settings, streaming::KEY_FIELD_SEPARATOR)?;
        Ok((!specs.is_empty()).then_some(Self { specs, separator }))
    }

    pub fn pack(&self, key: &[u8], out: &mut Vec<u8>) {
        out.clear();
        for spec in &self.specs {
            let start = out.len();
            match spec.select(key, &self.separator, 0) {
                None => out.push(0),
                Some(part) if spec.numeric => push_number(part, out),
                Some(part) => push_text(part, out),
            }
            if spec.reverse {
                invert(&mut out[start..]);
            }
        }
        let prefix_length = out.len() as u32;
        out.extend_from_slice(key);
        out.extend(prefix_length.to_be_bytes());
    }

    /// The prefix and the key. Keys with the same prefix are equal in this order.
    #[inline]
    pub fn unpack(packed: &[u8]) -> (&[u8], &[u8]) {
        let (both, length) = packed.split_last_chunk().expect("the key was packed");
        both.split_at(u32::from_be_bytes(*length) as usize)
    }
}

fn invert(bytes: &mut [u8]) {
    bytes.iter_mut().for_each(|byte| *byte = !*byte);
}

fn push_text(text: &[u8], out: &mut Vec<u8>) {
    out.push(1);
    for &byte in text {
        out.push(byte);
        if byte == 0 {
            out.push(255);
        }
    }
    out.extend([0, 0]);
}

/// As for `sort -n`, a number is an optional `-`, digits and an optional fraction. Anything else counts as zero.
fn push_number(text: &[u8], out: &mut Vec<u8>) {
    let leading_digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let (mut whole, rest) = unsigned.split_at(leading_digits(unsigned));
    let mut fraction = rest.strip_prefix(b".").map_or(&[][..], |rest| &rest[..leading_digits(rest)]);
    while let [b'0', rest @ ..] = whole {
        whole = rest;
    }
    while let [rest @ .., b'0'] = fraction {
        fraction = rest;
    }
    if whole.is_empty() && fraction.is_empty() {
        return out.push(2);
    }
    let is_negative = unsigned.len() < text.len();
    out.push(if is_negative { 1 } else { 3 });
    let start = out.len();
    out.push(whole.len().min(255) as u8);
    if whole.len() >= 255 {
        out.extend((whole.len() as u32).to_be_bytes());
    }
    out.extend(whole.iter().chain(fraction).chain(&[0]));
    if is_negative {
        invert(&mut out[start..]);
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn packed(options: &str, key: &str) -> Vec<u8> {
        let order = FieldOrder { specs: KeySpec::parse_all(options).unwrap(), separator: b",".into() };
        let mut out = Vec::new();
        order.pack(key.as_bytes(), &mut out);
        assert_eq!(FieldOrder::unpack(&out).1, key.as_bytes());
        out
    }

    #[test]
    fn keys_sort_by_each_spec_in_turn() {
        let sorted = ["a,10", "a,9.5", "a,9", "a,x", "a,-2", "a", "ab,1", "b,1"];
        assert!(sorted.is_sorted_by_key(|key| packed("-k1,1 -k2,2nr", key)));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn numbers_sort_by_value(a in r"-?[019]{1,3}(\.[05]{0,3})?", b in r"-?[019]{1,3}(\.[05]{0,3})?") {
            let expected = a.parse::<f64>().unwrap().partial_cmp(&b.parse().unwrap()).unwrap();
            prop_assert_eq!(FieldOrder::unpack(&packed("-n", &a)).0.cmp(FieldOrder::unpack(&packed("-n", &b)).0), expected);
        }

        #[test]
        fn text_sorts_backwards(a in r"[\x00a]{0,4}", b in r"[\x00a]{0,4}") {
            prop_assert_eq!(packed("-r", &a).cmp(&packed("-r", &b)), b.cmp(&a));
        }
    }
}
