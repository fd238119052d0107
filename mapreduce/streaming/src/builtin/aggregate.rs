//! `-reducer aggregate`: the mapper says how each key is to be summed up, as in `LongValueSum:apples<TAB>3`.
//!
//! Each function has a partial form that it can read back, so the same code is the job's combiner.

use std::{collections::BTreeMap, str::FromStr};

use memchr::{memchr, memrchr};
use minidfs_formats::Writable;
use minidfs_protocol::{Result, bail, error};

pub enum Aggregator {
    LongSum(i64),
    LongMax(i64),
    LongMin(i64),
    DoubleSum(f64),
    StringMax(Option<Vec<u8>>),
    StringMin(Option<Vec<u8>>),
    /// How often each value came, though only how many there are is reported.
    UniqueCount(BTreeMap<Vec<u8>, i64>),
    Histogram(BTreeMap<Vec<u8>, i64>),
}

impl Aggregator {
    /// The aggregator that a key asks for, and the rest of the key.
    pub fn for_key(key: &[u8]) -> Result<(Self, &[u8])> {
        let (function, name) = memchr(b':', key).map_or((&[][..], key), |colon| (&key[..colon], &key[colon + 1..]));
        let aggregator = match function {
            b"LongValueSum" => Self::LongSum(0),
            b"LongValueMax" => Self::LongMax(i64::MIN),
            b"LongValueMin" => Self::LongMin(i64::MAX),
            b"DoubleValueSum" => Self::DoubleSum(0.0),
            b"StringValueMax" => Self::StringMax(None),
            b"StringValueMin" => Self::StringMin(None),
            b"UniqValueCount" => Self::UniqueCount(BTreeMap::new()),
            b"ValueHistogram" => Self::Histogram(BTreeMap::new()),
            _ => bail!(
                InvalidArgument,
                "the key \"{}\" names no function of the aggregate reducer; start it with LongValueSum:, LongValueMax:, \
                 LongValueMin:, DoubleValueSum:, StringValueMax:, StringValueMin:, UniqValueCount: or ValueHistogram:",
                excerpt(key)
            ),
        };
        Ok((aggregator, name))
    }

    pub fn add(&mut self, value: &[u8]) -> Result<()> {
        match self {
            Self::LongSum(sum) => {
                let overflow = || error!(InvalidArgument, "the sum does not fit in 64 bits; use DoubleValueSum");
                *sum = sum.checked_add(number(value, "a whole number")?).ok_or_else(overflow)?;
            }
            Self::LongMax(max) => *max = number::<i64>(value, "a whole number")?.max(*max),
            Self::LongMin(min) => *min = number::<i64>(value, "a whole number")?.min(*min),
            Self::DoubleSum(sum) => *sum += number::<f64>(value, "a number")?,
            Self::StringMax(max) if max.as_deref().is_none_or(|max| value > max) => *max = Some(value.to_vec()),
            Self::StringMin(min) if min.as_deref().is_none_or(|min| value < min) => *min = Some(value.to_vec()),
            Self::StringMax(_) | Self::StringMin(_) => {}
            Self::UniqueCount(counts) => count(counts, value, 1),
            Self::Histogram(counts) => match memrchr(b'\t', value) {
                Some(tab) => count(counts, &value[..tab], number(&value[tab + 1..], "a whole number")?),
                None => count(counts, value, 1),
            },
        }
        Ok(())
    }

    /// Values that, added to another aggregator, stand for all that were added to this one.
    pub fn partial(self) -> Vec<Vec<u8>> {
        match self {
            Self::UniqueCount(counts) => counts.into_keys().collect(),
            Self::Histogram(counts) => counts
                .into_iter()
                .map(|(value, count)| fields(&[Writable::Text(&value), Writable::Long(count)]))
                .collect(),
            other => vec![other.report()],
        }
    }

    pub fn report(self) -> Vec<u8> {
        match self {
            Self::LongSum(value) | Self::LongMax(value) | Self::LongMin(value) => fields(&[Writable::Long(value)]),
            Self::DoubleSum(sum) => fields(&[Writable::Double(sum)]),
            Self::StringMax(text) | Self::StringMin(text) => text.unwrap_or_default(),
            Self::UniqueCount(counts) => fields(&[Writable::Long(counts.len() as i64)]),
            Self::Histogram(counts) => describe_counts(counts.into_values().collect()),
        }
    }
}

fn count(counts: &mut BTreeMap<Vec<u8>, i64>, value: &[u8], times: i64) {
    match counts.get_mut(value) {
        Some(count) => *count = count.wrapping_add(times),
        None => drop(counts.insert(value.to_vec(), times)),
    }
}

/// How many values there were, and the least, median, greatest, mean and standard deviation of their counts.
fn describe_counts(mut counts: Vec<i64>) -> Vec<u8> {
    counts.sort_unstable();
    let size = counts.len();
    let mean = counts.iter().map(|&count| i128::from(count)).sum::<i128>() as f64 / size as f64;
    let deviation = (counts.iter().map(|&count| (count as f64 - mean).powi(2)).sum::<f64>() / size as f64).sqrt();
    let whole = [size as i64, counts[0], counts[size / 2], counts[size - 1]].map(Writable::Long);
    fields(&[&whole[..], &[mean, deviation].map(Writable::Double)].concat())
}

fn fields(values: &[Writable]) -> Vec<u8> {
    let mut out = Vec::new();
    for value in values {
        value.write_text(&mut out);
        out.push(b'\t');
    }
    out.pop();
    out
}

fn number<T: FromStr>(text: &[u8], expected: &str) -> Result<T> {
    let parsed = str::from_utf8(text.trim_ascii()).ok().and_then(|text| text.parse().ok());
    parsed.ok_or_else(|| error!(InvalidArgument, "\"{}\" is not {expected}", excerpt(text)))
}

pub fn excerpt(bytes: &[u8]) -> String {
    String::from_utf8_lossy(&bytes[..bytes.len().min(200)]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn aggregate<V: AsRef<[u8]>>(function: &str, values: &[V]) -> Result<Aggregator> {
        let (mut aggregator, _) = Aggregator::for_key(format!("{function}:key").as_bytes())?;
        values.iter().try_for_each(|value| aggregator.add(value.as_ref()))?;
        Ok(aggregator)
    }

    #[test]
    fn each_function_gives_the_same_with_a_combiner() {
        let values = ["9", "-2", "10", "9"];
        let functions = [
            ("LongValueSum", "26"),
            ("LongValueMax", "10"),
            ("LongValueMin", "-2"),
            ("DoubleValueSum", "26.0"),
            ("StringValueMax", "9"),
            ("StringValueMin", "-2"),
            ("UniqValueCount", "3"),
            ("ValueHistogram", "3\t1\t1\t2\t1.3333333333333333\t0.4714045207910317"),
        ];
        for (function, report) in functions {
            let partials: Vec<_> =
                values.chunks(2).flat_map(|half| aggregate(function, half).unwrap().partial()).collect();
            assert_eq!(String::from_utf8(aggregate(function, &values).unwrap().report()).unwrap(), report);
            assert_eq!(aggregate(function, &partials).unwrap().report(), report.as_bytes());
        }
    }

    #[test]
    fn bad_keys_and_values_are_named() {
        let message = |function, values: &[&str]| aggregate(function, values).err().unwrap().message;
        assert!(message("Sum", &[]).contains("\"Sum:key\""));
        assert!(message("LongValueSum", &["1.5"]).contains("\"1.5\" is not a whole number"));
        assert!(message("LongValueSum", &["9223372036854775807", "1"]).contains("64 bits"));
    }
}
