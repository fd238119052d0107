//! `-k F[.C][nr][,F[.C][nr]]`: from character C of field F to character C of field F, all counted from 1.

use minidfs_protocol::{Result, error};

use crate::framing::find;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct KeySpec {
    first_field: usize,
    first_char: usize,
    /// 0 means the end of the key.
    last_field: usize,
    /// 0 means the end of the field.
    last_char: usize,
    pub numeric: bool,
    pub reverse: bool,
}

impl KeySpec {
    pub fn leading_fields(count: usize) -> Self {
        Self { first_field: 1, first_char: 1, last_field: count, last_char: 0, numeric: false, reverse: false }
    }

    /// A bare `-n` or `-r` applies to each `-k` that has neither, or to the whole key if there is no `-k`.
    pub fn parse_all(options: &str) -> Result<Vec<Self>> {
        let bad = |word: &str| {
            error!(
                InvalidArgument,
                "cannot read \"{word}\" in the key options \"{options}\"; write them as in -k1,1 -k2,2nr"
            )
        };
        let (mut specs, mut whole) = (Vec::new(), Self::leading_fields(0));
        let mut words = options.split_whitespace();
        while let Some(word) = words.next() {
            if let Some(attached) = word.strip_prefix("-k") {
                let positions = if attached.is_empty() { words.next().unwrap_or_default() } else { attached };
                specs.push(Self::parse(positions).ok_or_else(|| bad(word))?);
            } else if word.len() < 2 || whole.take_flags(word) != "-" {
                return Err(bad(word));
            }
        }
        for spec in specs.iter_mut().filter(|spec| !spec.numeric && !spec.reverse) {
            (spec.numeric, spec.reverse) = (whole.numeric, whole.reverse);
        }
        if specs.is_empty() && !options.is_empty() {
            specs.push(whole);
        }
        Ok(specs)
    }

    fn parse(positions: &str) -> Option<Self> {
        let mut spec = Self::leading_fields(0);
        let (first, last) = positions.split_once(',').unwrap_or((positions, "0"));
        let mut position = |text, usual_char| -> Option<(usize, usize)> {
            let text = spec.take_flags(text);
            let (field, char) = text.split_once('.').unwrap_or((text, usual_char));
            Some((field.parse::<u32>().ok()? as usize, char.parse::<u32>().ok()? as usize))
        };
        let ((first_field, first_char), (last_field, last_char)) = (position(first, "1")?, position(last, "0")?);
        (first_char > 0).then_some(Self { first_field: first_field.max(1), first_char, last_field, last_char, ..spec })
    }

    /// Notes the `n` and `r` at the end of `text`, and returns what is before them.
    fn take_flags<'a>(&mut self, text: &'a str) -> &'a str {
        let rest = text.trim_end_matches(['n', 'r']);
        self.numeric |= text[rest.len()..].contains('n');
        self.reverse |= text[rest.len()..].contains('r');
        rest
    }

    /// The chosen part of a key, or `None` if the key ends before it. Each field after the first is taken to be
    /// `drift` bytes longer than it is.
    pub fn select<'a>(&self, key: &'a [u8], separator: &[u8], drift: usize) -> Option<&'a [u8]> {
        let field = |number: usize| {
            let mut start = 0;
            for _ in 1..number {
                start += find(&key[start..], separator)? + separator.len();
            }
            let end = find(&key[start..], separator).map_or(key.len(), |length| start + length);
            Some((start + drift * number.saturating_sub(2), end + drift * (number - 1)))
        };
        let start = field(self.first_field)?.0 + self.first_char - 1;
        let end = match (self.last_field > 0).then(|| field(self.last_field)).flatten() {
            Some((_, end)) if self.last_char == 0 => end,
            Some((start, _)) => start + self.last_char,
            None => key.len(),
        };
        (start < key.len()).then(|| &key[start..end.clamp(start, key.len())])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_chooses_fields_and_characters() {
        let cases = [
            ("-k2,2", Some("de")),
            ("-k 2", Some("de.f")),
            ("-k1.2,2.1", Some("bc.d")),
            ("-k3,9", Some("f")),
            ("-k4", None),
        ];
        for (options, part) in cases {
            assert_eq!(KeySpec::parse_all(options).unwrap()[0].select(b"abc.de.f", b".", 0), part.map(str::as_bytes));
        }
    }

    #[test]
    fn bare_flags_go_to_the_specs_that_have_none() {
        let specs = KeySpec::parse_all("-k1n,1 -k2,2 -r").unwrap();
        assert_eq!(
            specs.iter().map(|spec| (spec.numeric, spec.reverse)).collect::<Vec<_>>(),
            [(true, false), (false, true)]
        );
    }

    #[test]
    fn a_mistyped_spec_is_refused() {
        for options in ["-k", "k1,1", "-k1,1x", "-g", "-", "-k1.0"] {
            assert!(KeySpec::parse_all(options).is_err(), "{options}");
        }
    }
}
