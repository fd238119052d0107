//! When two results count as the same.
//!
//! A combiner changes the order in which values meet. That may move the last digits of a sum of fractions, and the
//! order of a list. Neither is the combiner's fault. Whole numbers and words must match exactly.

use std::collections::BTreeSet;

use minidfs_protocol::Result;

use super::results::{BUCKETS, Results};

const MAX_EXAMPLES: usize = 3;
/// What stands between the items of a list, besides spaces.
const PUNCTUATION: [char; 9] = [',', ';', '|', '(', ')', '[', ']', '{', '}'];

/// What is left of a sum whose terms cancel.
const NEAR_ZERO: f64 = 1e-12;
/// A number printed to few places may round the other way, if that changes it by less than this share.
const LAST_PLACE_SHARE: f64 = 1e-3;

#[derive(Default)]
pub struct Comparison {
    pub keys: u64,
    /// How many keys differ by rounding, by order, and in earnest.
    pub rounded: u64,
    pub reordered: u64,
    pub different: u64,
    /// The first few of those, in the order of the keys.
    pub examples: Vec<Difference>,
    /// The first key that differs by rounding, so that the user can judge it too.
    pub rounded_example: Option<Difference>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    pub key: String,
    pub values: [Vec<String>; 2],
}

#[derive(Debug, PartialEq)]
enum Likeness {
    Same,
    Rounded,
    Reordered,
    Different,
}

impl Comparison {
    pub fn of(first: &Results, second: &Results) -> Result<Self> {
        let mut comparison = Self::default();
        for bucket in 0..BUCKETS {
            let mut sides = [first.bucket(bucket)?, second.bucket(bucket)?];
            for key in sides.iter().flat_map(|side| side.keys().cloned()).collect::<BTreeSet<_>>() {
                let mut values = sides.each_mut().map(|side| side.remove(&key).unwrap_or_default());
                values.iter_mut().for_each(|values| values.sort());
                comparison.add(Difference { key: key.1, values });
            }
        }
        Ok(comparison)
    }

    fn add(&mut self, candidate: Difference) {
        self.keys += 1;
        match likeness(&candidate.values[0], &candidate.values[1]) {
            Likeness::Same => {}
            Likeness::Rounded => {
                self.rounded += 1;
                self.rounded_example = self.rounded_example.take().into_iter().chain([candidate]).min();
            }
            Likeness::Reordered => self.reordered += 1,
            Likeness::Different => {
                self.different += 1;
                self.examples.push(candidate);
                self.examples.sort();
                self.examples.truncate(MAX_EXAMPLES);
            }
        }
    }
}

/// Compares the values of one key, each side in sorted order.
fn likeness(first: &[String], second: &[String]) -> Likeness {
    if first == second {
        return Likeness::Same;
    }
    // A combiner that leaves a comma behind each time it runs has changed the result.
    let punctuation = |values: &[String]| values.iter().map(|value| value.matches(PUNCTUATION).count()).sum::<usize>();
    if punctuation(first) != punctuation(second) {
        return Likeness::Different;
    }
    let is_separator = |character: char| character.is_whitespace() || PUNCTUATION.contains(&character);
    let mut sides = [first, second].map(|values| {
        let items = values.iter().map(|value| value.split(is_separator).filter(|item| !item.is_empty()).collect());
        items.collect::<Vec<Vec<&str>>>()
    });
    let are_close = |[a, b]: &[Vec<Vec<&str>>; 2]| pairwise(a, b, |a, b| pairwise(a, b, |a, b| items_are_close(a, b)));
    if sides[0] != sides[1] && are_close(&sides) {
        return Likeness::Rounded;
    }
    for side in &mut sides {
        side.iter_mut().for_each(|items| items.sort());
        side.sort();
    }
    if are_close(&sides) { Likeness::Reordered } else { Likeness::Different }
}

fn pairwise<T>(first: &[T], second: &[T], agree: impl Fn(&T, &T) -> bool) -> bool {
    first.len() == second.len() && first.iter().zip(second).all(|(a, b)| agree(a, b))
}

/// An item such as `doc1:0.25` moves as one, but its number may still be rounded.
fn items_are_close(first: &str, second: &str) -> bool {
    let [first, second] = [first, second].map(|item| item.split([':', '=']).collect::<Vec<_>>());
    pairwise(&first, &second, |a, b| a == b || numbers_are_close(a, b))
}

fn numbers_are_close(first: &str, second: &str) -> bool {
    let (Ok(a), Ok(b)) = (first.parse::<f64>(), second.parse::<f64>()) else { return false };
    // Java prints a whole double as 1234567.0, and a count that is off by one is no rounding.
    if a.fract() == 0.0 && b.fract() == 0.0 && ![first, second].iter().any(|text| text.contains(['e', 'E'])) {
        return a == b && [first, second].iter().any(|text| text.contains('.'));
    }
    let places = |text: &str| text.split_once('.').map_or(0, |(_, digits)| digits.len() as i32);
    let (gap, size) = ((a - b).abs(), a.abs().max(b.abs()));
    let last_place = 1.5 * 10f64.powi(-places(first).max(places(second)));
    // The digits printed tell how precise the arithmetic was: that of awk's output, of a float, or of a double.
    let relative_error = match significant_digits(first).max(significant_digits(second)) {
        ..=6 => 1e-5,
        7..=9 => 1e-6,
        _ => 1e-12,
    };
    gap.is_finite() && gap <= NEAR_ZERO.max(size * relative_error).max(last_place.min(size * LAST_PLACE_SHARE))
}

fn significant_digits(number: &str) -> usize {
    let mantissa = number.chars().take_while(|character| !matches!(character, 'e' | 'E'));
    mantissa.filter(char::is_ascii_digit).skip_while(|digit| *digit == '0').count()
}

#[cfg(test)]
mod tests {
    use super::{Likeness::*, *};

    #[test]
    fn rounding_and_order_are_allowed_and_nothing_else() {
        for (first, second, expected) in [
            ("0.6", "0.6000000000000001", Rounded),
            ("1.23457e+06", "1.23456e+06", Rounded),
            ("1234.56", "1234.57", Rounded),
            ("0", "1.1e-16", Rounded),
            ("3", "3.0", Rounded),
            ("sum=0.30000000000000004 n=3", "sum=0.3 n=3", Rounded),
            ("a.txt:1,b.txt:2", "b.txt:2,a.txt:1", Reordered),
            ("a.txt:1,b.txt:2", "b.txt:1,a.txt:2", Different),
            ("4.00", "6.00", Different),
            ("4.1", "4.2", Different),
            ("1700002250.75", "1700004500.50", Different),
            ("1.70000225075E9", "1.7000022515E9", Different),
            ("116.3971", "116.3979", Different),
            ("12345.678", "12345.681", Rounded),
            ("0.01", "0.02", Different),
            ("10000000", "10000001", Different),
            ("10000000.0", "10000001.0", Different),
            ("9007199254740993", "9007199254740992", Different),
            ("1.5", "inf", Different),
            ("a a b", "a b", Different),
            ("a;b;", "a;b;;", Different),
        ] {
            assert_eq!(likeness(&[first.to_owned()], &[second.to_owned()]), expected, "{first} and {second}");
        }
        assert_eq!(likeness(&[String::new()], &[]), Different);
    }
}
