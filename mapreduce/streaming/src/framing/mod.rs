//! How records travel through a pipe, and how a script's output is cut back into keys and values.
//!
//! As text, a record is a line. Its key runs up to the first tab, or the Nth, and a line with too few tabs is all key.
//! The binary framings are for data that may itself hold tabs and newlines.

pub mod typed_bytes;

use memchr::{memchr, memchr2, memmem};
use minidfs_formats::{Writable, sequence_file};
use minidfs_protocol::{Result, Settings, bail, settings::Setting};
use wide::u8x32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Framing {
    Text,
    /// A line that is all key.
    KeyOnlyText,
    /// The key and then the value, each after four bytes that give its length, big-endian.
    RawBytes,
    TypedBytes,
}

impl Framing {
    pub fn of(settings: &Settings, setting: Setting<String>) -> Result<Self> {
        Ok(match settings.get(setting)?.to_lowercase().as_str() {
            "text" => Self::Text,
            "keyonlytext" => Self::KeyOnlyText,
            "rawbytes" => Self::RawBytes,
            "typedbytes" => Self::TypedBytes,
            other => bail!(Unsupported, "there is no -io {other}; use text, keyonlytext, rawbytes or typedbytes"),
        })
    }
}

pub fn separator(settings: &Settings, setting: Setting<String>) -> Result<Vec<u8>> {
    let name = setting.entry.name;
    let text = settings.get(setting)?;
    if text.is_empty() {
        bail!(InvalidArgument, "the separator {name} is empty; for a tab, leave it out or write $'\\t' in the shell");
    }
    Ok(text.into_bytes())
}

#[inline]
pub fn find(bytes: &[u8], separator: &[u8]) -> Option<usize> {
    match *separator {
        [byte] => memchr(byte, bytes),
        _ => memmem::find(bytes, separator),
    }
}

/// Writes records for a script to read.
#[derive(Clone)]
pub struct Feeder {
    pub framing: Framing,
    pub separator: Vec<u8>,
}

impl Feeder {
    /// Only text can leave the key out.
    #[inline(always)]
    pub fn write(&self, key: Option<Writable>, value: Writable, out: &mut Vec<u8>) {
        // The usual case is worth having inside the caller's loop.
        if let (Framing::Text, Some(Writable::Text(key)), &[separator], Writable::Text(value)) =
            (self.framing, key, &self.separator[..], value)
        {
            out.extend_from_slice(key);
            out.push(separator);
            out.extend_from_slice(value);
            out.push(b'\n');
        } else {
            self.write_any(key, value, out);
        }
    }

    fn write_any(&self, key: Option<Writable>, value: Writable, out: &mut Vec<u8>) {
        match self.framing {
            Framing::Text => {
                if let Some(key) = key {
                    write_text(key, out);
                    out.extend_from_slice(&self.separator);
                }
                write_text(value, out);
                out.push(b'\n');
            }
            Framing::KeyOnlyText => {
                write_text(key.unwrap_or(value), out);
                out.push(b'\n');
            }
            Framing::RawBytes => key.into_iter().chain([value]).for_each(|item| write_raw(item, out)),
            Framing::TypedBytes => key.into_iter().chain([value]).for_each(|item| typed_bytes::encode(item, out)),
        }
    }
}

/// Java's `toString`.
#[inline]
pub fn write_text(item: Writable, out: &mut Vec<u8>) {
    if let Writable::Null = item { out.extend_from_slice(b"(null)") } else { item.write_text(out) }
}

/// Anything but bytes goes as Java serialises it, so text has its own length in front too.
fn write_raw(item: Writable, out: &mut Vec<u8>) {
    let mut serialised = Vec::new();
    if !matches!(item, Writable::Bytes(_)) {
        sequence_file::encode(item, &mut serialised);
    }
    sequence_file::encode(if let Writable::Bytes(_) = item { item } else { Writable::Bytes(&serialised) }, out);
}

/// Cuts a script's output into records, as it arrives.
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
    use proptest::test_runner::{Config as ProptestConfig, RngSeed};

    use super::*;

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
