//! Reading each line exactly once, though splits cut bytes and not lines.
//!
//! A reader that starts past offset 0 skips through its first line end, and every reader goes on through the first
//! line end in the next split, wherever that split's block is stored. Both stop at the same place without talking to
//! each other. So "ab\ncd\nef\n" cut into 0..3, 3..6 and 6..9 yields [ab, cd], [ef] and [].
//!
//! A delimiter that can overlap itself needs more care. With "\n\n" as the delimiter, a reader that starts inside
//! "\n\n\n\n" cannot tell which pairs count. Hadoop guesses, and may repeat or lose a record. Here two splits meet only
//! at a delimiter that no earlier match overlaps, which every reader finds wherever it started.

use memchr::{memchr2, memmem::Finder};
use minidfs_protocol::{Result, Settings, bail, limits, settings::formats};

use crate::chunks::Cursor;

pub(super) const MAX_LINE_BYTES: u64 = limits::LINE.most;

const UTF8_MARK: &[u8] = b"\xef\xbb\xbf";

enum Delimiter {
    /// LF, CRLF or CR.
    LineEnd,
    Custom(Box<Finder<'static>>),
}

impl Delimiter {
    /// Where in `bytes` the first whole delimiter ends, and its length.
    #[inline]
    fn find(&self, bytes: &[u8]) -> Option<(usize, usize)> {
        match self {
            Self::LineEnd => {
                let at = memchr2(b'\n', b'\r', bytes)?;
                // A CR as the last byte may be half of a CRLF.
                let length = if bytes[at] == b'\r' && *bytes.get(at + 1)? == b'\n' { 2 } else { 1 };
                Some((at + length, length))
            }
            Self::Custom(finder) => finder.find(bytes).map(|at| (at + finder.needle().len(), finder.needle().len())),
        }
    }

    /// The same, where the delimiter may have begun in the bytes `before`.
    fn find_after(&self, before: &[u8], bytes: &[u8]) -> Option<(usize, usize)> {
        let reach = self.max_length();
        let tail = &before[before.len().saturating_sub(reach - 1)..];
        let seam = [tail, &bytes[..bytes.len().min(reach)]].concat();
        self.find(&seam).map(|(end, length)| (end - tail.len(), length)).or_else(|| self.find(bytes))
    }

    fn max_length(&self) -> usize {
        match self {
            Self::LineEnd => 2,
            Self::Custom(finder) => finder.needle().len(),
        }
    }

    /// How far past a split's edge a delimiter must end for the two splits to meet there.
    fn lag(&self) -> u64 {
        let Self::Custom(finder) = self else { return 1 };
        let bytes = finder.needle();
        let overlaps_itself = (1..bytes.len()).any(|shift| bytes.starts_with(&bytes[shift..]));
        (if overlaps_itself { 2 * bytes.len() - 1 } else { bytes.len() }) as u64
    }

    /// Whether a match that starts inside the delimiter before `line` runs into the one after it.
    fn is_overlapped(&self, line: &[u8]) -> bool {
        let Self::Custom(finder) = self else { return false };
        let bytes = finder.needle();
        if line.len() + 1 >= bytes.len() {
            return false;
        }
        let around = [&bytes[line.len() + 1..], line, &bytes[..bytes.len() - 1]].concat();
        finder.find(&around).is_some()
    }
}

pub(crate) struct LineReader {
    pub cursor: Cursor,
    delimiter: Delimiter,
    lag: u64,
    /// Lines of this length or more are passed over.
    skipped_length: u64,
    line_offset: u64,
    finished: bool,
}

impl LineReader {
    /// The cursor stands at the start of a line.
    pub fn at_line_start(cursor: Cursor, settings: &Settings) -> Result<Self> {
        let delimiter = match settings.get(formats::RECORD_DELIMITER)? {
            Some(text) => Delimiter::Custom(Box::new(Finder::new(text.as_bytes()).into_owned())),
            None => Delimiter::LineEnd,
        };
        let skipped_length = settings.get(formats::MAX_LINE_LENGTH)?.map_or(u64::MAX, |size| size.0);
        Ok(Self { cursor, lag: delimiter.lag(), delimiter, skipped_length, line_offset: 0, finished: false })
    }

    /// The cursor stands at the start of a split. Skips what belongs to the split before.
    pub fn at_split_start(cursor: Cursor, settings: &Settings) -> Result<Self> {
        let start = cursor.position();
        let mut reader = Self::at_line_start(cursor, settings)?;
        if start > 0 {
            while reader.read_straddling(None)? && !reader.meets(start) {}
            reader.finished = reader.is_past(reader.cursor.split_end());
        }
        Ok(reader)
    }

    /// Moves to the split's next line. False if it has no more.
    #[inline]
    pub fn advance(&mut self) -> Result<bool> {
        while !self.finished {
            self.line_offset = self.cursor.position();
            match self.delimiter.find(self.cursor.rest()) {
                Some((end, length)) => self.cursor.take_in_chunk(end - length, length),
                None if self.read_straddling(Some(self.skipped_length))? => {}
                None => break,
            }
            self.finished = self.meets(self.cursor.split_end());
            if self.line_offset == 0 {
                refuse_utf16(self.cursor.taken())?;
                if self.cursor.position() == UTF8_MARK.len() as u64 && self.cursor.taken() == UTF8_MARK {
                    continue; // An empty file, as Notepad saves it.
                }
            }
            if self.cursor.position() - self.line_offset < self.skipped_length {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The line's offset, and the line without its delimiter or a byte-order mark.
    #[inline]
    pub fn line(&self) -> (u64, &[u8]) {
        let line = self.cursor.taken();
        (self.line_offset, if self.line_offset == 0 { line.strip_prefix(UTF8_MARK).unwrap_or(line) } else { line })
    }

    #[inline]
    fn is_past(&self, edge: u64) -> bool {
        self.cursor.position() >= edge.saturating_add(self.lag)
    }

    /// Whether the delimiter just read is one where the splits on either side of `edge` can meet.
    #[inline]
    fn meets(&self, edge: u64) -> bool {
        self.is_past(edge) && !self.delimiter.is_overlapped(self.cursor.taken())
    }

    /// Reads a line across chunks, keeping only its tail if it is longer than `wanted_length`. A line that is not
    /// wanted at all is left once it has covered the whole split. False if no line was read.
    #[cold]
    fn read_straddling(&mut self, wanted_length: Option<u64>) -> Result<bool> {
        let start = self.cursor.position();
        self.cursor.start_joining();
        while self.cursor.fill()? {
            if let Some((end, length)) = self.delimiter.find_after(&self.cursor.joined, self.cursor.rest()) {
                self.cursor.join(end);
                self.cursor.joined.truncate(self.cursor.joined.len() - length);
                return Ok(true);
            }
            self.cursor.join(self.cursor.rest().len());
            let length = self.cursor.position() - start;
            if wanted_length.is_none() && self.is_past(self.cursor.split_end()) {
                return Ok(false);
            } else if length > wanted_length.unwrap_or(0) {
                let unwanted = self.cursor.joined.len().saturating_sub(2 * self.delimiter.max_length());
                self.cursor.joined.drain(..unwanted);
            } else if length > MAX_LINE_BYTES {
                let setting = formats::MAX_LINE_LENGTH.entry.name;
                bail!(InvalidArgument, "the line at byte {start} is over 1 GiB long; set {setting} to skip such lines");
            }
        }
        if matches!(self.delimiter, Delimiter::LineEnd) {
            self.cursor.joined.pop_if(|last| *last == b'\r');
        }
        Ok(self.cursor.position() > start)
    }
}

pub(super) fn refuse_utf16(first_bytes: &[u8]) -> Result<()> {
    if first_bytes.starts_with(b"\xff\xfe") || first_bytes.starts_with(b"\xfe\xff") {
        bail!(
            InvalidArgument,
            "the text is in UTF-16; save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`"
        );
    }
    Ok(())
}

#[cfg(test)]
pub(crate) mod tests {
    use bytes::Bytes;
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::chunks::InMemory;

    pub fn lines_of(cursor: Cursor, settings: &Settings) -> Result<Vec<String>> {
        let mut reader = LineReader::at_split_start(cursor, settings)?;
        let mut lines = Vec::new();
        while reader.advance()? {
            lines.push(String::from_utf8(reader.line().1.to_vec()).unwrap());
        }
        Ok(lines)
    }

    fn by_split(text: &str, split_bytes: usize, chunk_bytes: usize, assignment: &str) -> Vec<Vec<String>> {
        let mut settings = Settings::default();
        settings.assign(assignment).unwrap();
        let read = |start: usize| {
            let source = InMemory(Bytes::copy_from_slice(&text.as_bytes()[start..]), chunk_bytes);
            lines_of(Cursor::new(source, start as u64..(start + split_bytes) as u64), &settings).unwrap()
        };
        (0..text.len()).step_by(split_bytes).map(read).collect()
    }

    #[test]
    fn a_line_belongs_to_the_split_that_holds_the_line_end_before_it() {
        assert_eq!(by_split("ab\ncd\nef\n", 3, 100, "a=b"), [vec!["ab", "cd"], vec!["ef"], vec![]]);
        assert_eq!(by_split("ab\r\ncd", 3, 100, "a=b"), [["ab"], ["cd"]]);
    }

    #[test]
    fn a_byte_order_mark_is_dropped_from_the_first_line_only() {
        assert_eq!(by_split("\u{feff}a\n\u{feff}b", 1, 2, "a=b").concat(), ["a", "\u{feff}b"]);
        assert!(by_split("\u{feff}", 9, 9, "a=b").concat().is_empty());
    }

    #[test]
    fn utf16_is_refused_by_name() {
        let cursor = Cursor::whole(InMemory(Bytes::from_static(b"\xff\xfea\0\n\0"), 9));
        assert!(lines_of(cursor, &Settings::default()).unwrap_err().message.contains("UTF-16"));
    }

    #[test]
    fn long_lines_can_be_skipped() {
        let lines = by_split("a\nbbbbbbbbbbbb\ncc\nddd\n", 5, 2, "mapred.linerecordreader.maxlength=4");
        assert_eq!(lines.concat(), ["a", "cc"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_line_is_read_exactly_once(text in "[ab\r\n]{0,40}", split in 1..12usize, chunk in 1..12usize) {
            let plain = text.replace("\r\n", "\n").replace('\r', "\n");
            prop_assert_eq!(by_split(&text, split, chunk, "a=b").concat(), plain.lines().collect::<Vec<_>>());
        }

        #[test]
        fn so_is_every_record_with_any_delimiter(
            text in "[ab]{0,60}", delimiter in "[ab]{1,5}", split in 1..12usize, chunk in 1..12usize,
        ) {
            let records = by_split(&text, split, chunk, &format!("textinputformat.record.delimiter={delimiter}"));
            prop_assert_eq!(records.concat(), text.split_terminator(&delimiter).collect::<Vec<_>>());
        }
    }
}
