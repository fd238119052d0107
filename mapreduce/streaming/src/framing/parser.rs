//! Cuts a script's output into records, as it arrives. A read from a pipe may end anywhere, even between CR and LF.

use memchr::memchr2;
use minidfs_protocol::{Result, bail};
use wide::u8x32;

use super::{Framing, find, typed_bytes};

#[derive(Clone)]
pub struct Parser {
    pub framing: Framing,
    separator: Vec<u8>,
    key_fields: usize,
    /// How much of the unfinished line has no line end, so that a huge line is not searched again and again.
    searched: usize,
}

impl Parser {
    pub fn new(framing: Framing, separator: Vec<u8>, key_fields: usize) -> Self {
        Self { framing, separator, key_fields: key_fields.max(1), searched: 0 }
    }

    /// Emits each whole record, and says how many bytes they took. The rest must start the next call's bytes.
    pub fn parse(
        &mut self,
        bytes: &[u8],
        is_last: bool,
        mut emit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<usize> {
        let mut rest = bytes;
        if let Framing::Text | Framing::KeyOnlyText = self.framing {
            while let Some((key, value)) = self
                .take_short_record(&mut rest)
                .or_else(|| self.take_line(&mut rest, is_last).map(|line| self.cut(line)))
            {
                emit(key, value)?;
            }
        } else {
            while let Some((key, after_key)) = self.split_item(rest)?
                && let Some((value, after_value)) = self.split_item(after_key)?
            {
                emit(key, value)?;
                rest = after_value;
            }
            if is_last && !rest.is_empty() {
                bail!(
                    InvalidArgument,
                    "a script's output ends in the middle of a record; does it write the format that -io names?"
                );
            }
        }
        Ok(bytes.len() - rest.len())
    }

    /// Most records are as short as `word<TAB>1`. One look at 32 bytes then finds both the tab and the line's end.
    #[inline]
    fn take_short_record<'a>(&self, rest: &mut &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let (Framing::Text, &[separator], 1, 0) = (self.framing, &self.separator[..], self.key_fields, self.searched)
        else {
            return None;
        };
        let block: &[u8; 32] = rest.first_chunk()?;
        let first = |a, b| {
            let bytes = u8x32::from(*block);
            (bytes.simd_eq(u8x32::splat(a)) | bytes.simd_eq(u8x32::splat(b))).to_bitmask().trailing_zeros() as usize
        };
        let (end, gap) = (first(b'\n', b'\r'), first(b'\n', separator));
        if block.get(end) != Some(&b'\n') {
            return None;
        }
        *rest = &rest[end + 1..];
        Some((&block[..gap], &block[end.min(gap + 1)..end]))
    }

    /// LF, CRLF and CR all end a line, as they do in a file.
    #[inline]
    fn take_line<'a>(&mut self, rest: &mut &'a [u8], is_last: bool) -> Option<&'a [u8]> {
        let from = std::mem::take(&mut self.searched);
        let length = memchr2(b'\n', b'\r', &rest[from..]).map_or(rest.len(), |at| from + at);
        let (line, after) = rest.split_at(length);
        *rest = match after {
            [b'\n', after @ ..] | [b'\r', b'\n', after @ ..] => after,
            [] | [b'\r'] if !is_last || rest.is_empty() => {
                self.searched = length;
                return None;
            }
            [_, after @ ..] => after,
            [] => after,
        };
        Some(line)
    }

    #[inline]
    fn cut<'a>(&self, line: &'a [u8]) -> (&'a [u8], &'a [u8]) {
        if self.framing == Framing::KeyOnlyText {
            return (line, &[]);
        }
        let mut value_start = 0;
        for _ in 0..self.key_fields {
            let Some(at) = find(&line[value_start..], &self.separator) else { return (line, &[]) };
            value_start += at + self.separator.len();
        }
        (&line[..value_start - self.separator.len()], &line[value_start..])
    }

    /// The first key or value and what follows it, if all of it is there.
    fn split_item<'a>(&self, bytes: &'a [u8]) -> Result<Option<(&'a [u8], &'a [u8])>> {
        Ok(if self.framing == Framing::RawBytes {
            bytes
                .split_first_chunk()
                .and_then(|(length, rest)| rest.split_at_checked(u32::from_be_bytes(*length) as usize))
        } else {
            typed_bytes::length(bytes)?.map(|length| bytes.split_at(length))
        })
    }
}

#[cfg(test)]
mod tests {
    use minidfs_formats::Writable;
    use proptest::test_runner::{Config as ProptestConfig, RngSeed};

    use super::*;
    use crate::framing::Feeder;

    /// Each record as `key=value`, when the output arrives in pieces of the given size.
    fn parse(mut parser: Parser, output: &[u8], piece_bytes: usize) -> Result<Vec<String>> {
        let (mut held, mut records) = (Vec::new(), Vec::new());
        for piece in output.chunks(piece_bytes).chain([&[][..]]) {
            held.extend_from_slice(piece);
            let used = parser.parse(&held, piece.is_empty(), |key, value| {
                records.push(format!("{}={}", key.escape_ascii(), value.escape_ascii()));
                Ok(())
            })?;
            held.drain(..used);
        }
        Ok(records)
    }

    #[test]
    fn lines_are_cut_alike_however_they_arrive() {
        for piece_bytes in 1..20 {
            let parser = Parser::new(Framing::Text, b"::".into(), 2);
            let records = parse(parser.clone(), b"a::b::c::d\r\na::b\r\r\n\nlast", piece_bytes).unwrap();
            assert_eq!(records, ["a::b=c::d", "a::b=", "=", "=", "last="]);
            assert_eq!(parse(parser, b"a\r", piece_bytes).unwrap(), ["a="]);
        }
    }

    proptest::proptest! {
        #![proptest_config(ProptestConfig { cases: 500, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_output_is_cut_at_each_lines_first_separator(output in "([ab,]{0,40}(\n|\n|\r\n|\r)?){0,9}", piece in 1..200usize) {
            let plain = output.replace("\r\n", "\n").replace('\r', "\n");
            let cut = |line: &str| if line.contains(',') { line.replacen(',', "=", 1) } else { format!("{line}=") };
            let records = parse(Parser::new(Framing::Text, b",".into(), 1), output.as_bytes(), piece).unwrap();
            assert_eq!(records, plain.lines().map(cut).collect::<Vec<_>>());
        }
    }

    #[test]
    fn raw_bytes_carry_tabs_and_newlines() {
        let mut output = Vec::new();
        let feeder = Feeder { framing: Framing::RawBytes, separator: Vec::new() };
        feeder.write(Some(Writable::Int(9)), Writable::Text(b"a\n"), &mut output);
        let parser = Parser::new(Framing::RawBytes, Vec::new(), 1);
        assert_eq!(parse(parser.clone(), &output, 3).unwrap(), [r"\x00\x00\x00\t=\x02a\n"]);
        assert!(parse(parser, b"plain text\n", 3).unwrap_err().message.contains("-io"));
    }
}
