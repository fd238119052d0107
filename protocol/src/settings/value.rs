//! The types that a setting's text can stand for.

use std::{net::IpAddr, num::NonZero, time::Duration};

pub trait SettingValue: Sized {
    /// The error says what was expected, such as "a whole number".
    fn parse(text: &str) -> Result<Self, String>;
}

macro_rules! parsed_by_std {
    ($($expected:literal: $($type:ty),+;)*) => {$($(
        impl SettingValue for $type {
            fn parse(text: &str) -> Result<Self, String> {
                text.trim().to_ascii_lowercase().parse().map_err(|_| $expected.to_owned())
            }
        }
    )+)*};
}

parsed_by_std! {
    "true or false": bool;
    "a whole number": i64;
    "a whole number, 0 or more": u16, u32, u64, usize;
    "a whole number, 1 or more": NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>;
    "a number": f64;
    "an address such as 172.17.0.1": IpAddr;
}

impl SettingValue for String {
    fn parse(text: &str) -> Result<Self, String> {
        Ok(text.to_owned())
    }
}

/// A setting with no default.
impl<T: SettingValue> SettingValue for Option<T> {
    fn parse(text: &str) -> Result<Self, String> {
        (!text.is_empty()).then(|| T::parse(text)).transpose()
    }
}

/// A number of bytes, written `134217728` or `128m`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteSize(pub u64);

impl SettingValue for ByteSize {
    fn parse(text: &str) -> Result<Self, String> {
        const UNITS: &[(&str, u64)] =
            &[("", 1), ("k", 1 << 10), ("m", 1 << 20), ("g", 1 << 30), ("t", 1 << 40), ("p", 1 << 50), ("e", 1 << 60)];
        scaled(text, UNITS).map(Self).ok_or_else(|| "a size such as 1024, 64k or 128m".to_owned())
    }
}

/// Written with a unit, or as plain seconds.
impl SettingValue for Duration {
    fn parse(text: &str) -> Result<Self, String> {
        const UNITS: &[(&str, u64)] =
            &[("ms", 1), ("", 1000), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
        scaled(text, UNITS).map(Duration::from_millis).ok_or_else(|| "a time such as 500ms, 3s or 10m".to_owned())
    }
}

fn scaled(text: &str, units: &[(&str, u64)]) -> Option<u64> {
    let text = text.trim();
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let (_, scale) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit))?;
    number.parse::<u64>().ok()?.checked_mul(*scale)
}
