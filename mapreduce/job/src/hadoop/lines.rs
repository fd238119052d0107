//! Records as lines of text, which is all that Streaming passes.
//!
//! A shuffled record is `TICKET <tab> KEY <tab> VALUE`. The key and the value are in hexadecimal, which sorts as the
//! bytes do and holds no tab or line end. Hadoop is told to partition by the ticket, which is chosen to hash to the
//! reduce that the job's own partitioner picked. So each record reaches the same reduce, in the same order, as here.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, BufWriter, Stdin, Write, stdin},
    os::fd::AsFd,
};

use minidfs_engine::Records;
use minidfs_formats::{FileRange, Record, RecordReader, RecordWriter, Writable, hash_bytes};
use minidfs_protocol::{Result, error};

use crate::{Text, error::for_engine};

const PIPE_BYTES: usize = 64 << 10;

/// Four digits in base 31, whose Java hash runs through consecutive numbers.
fn ticket(partition: u32, reduces: u32) -> [u8; 4] {
    let first_hash = hash_bytes(0, b"0000") as u32;
    let steps = (partition + reduces - first_hash % reduces) % reduces;
    [3, 2, 1, 0].map(|place| b'0' + (steps / 31u32.pow(place) % 31) as u8)
}

/// Keeps standard output for records alone. What the user's code prints goes to the task's log from now on.
pub fn take_standard_output() -> io::Result<File> {
    let records = io::stdout().as_fd().try_clone_to_owned()?;
    nix::unistd::dup2_stdout(io::stderr())?;
    Ok(records.into())
}

pub fn write_shuffled(out: &File, records: &mut impl Records, partition: u32, reduces: u32) -> Result<()> {
    let (mut out, ticket) = (BufWriter::with_capacity(PIPE_BYTES, out), ticket(partition, reduces));
    while records.advance()? {
        let (key, value) = records.record();
        out.write_all(&ticket)?;
        writeln!(out, "\t{}\t{}", hex::encode(key), hex::encode(value))?;
    }
    Ok(out.flush()?)
}

struct Lines {
    input: BufReader<Stdin>,
    line: Vec<u8>,
}

impl Lines {
    fn new() -> Self {
        Self { input: BufReader::with_capacity(PIPE_BYTES, stdin()), line: Vec::new() }
    }

    fn next<const N: usize>(&mut self) -> Result<Option<[&Text; N]>> {
        self.line.clear();
        self.input.read_until(b'\n', &mut self.line)?;
        self.line.strip_suffix(b"\n").map(|line| Text::new(line).columns(b'\t').map_err(for_engine)).transpose()
    }
}

/// A reduce's input.
pub struct Shuffled {
    lines: Lines,
    key: Vec<u8>,
    value: Vec<u8>,
}

impl Shuffled {
    pub fn new() -> Self {
        Self { lines: Lines::new(), key: Vec::new(), value: Vec::new() }
    }
}

impl Records for Shuffled {
    fn advance(&mut self) -> Result<bool> {
        let Some([_ticket, key, value]) = self.lines.next()? else { return Ok(false) };
        for (digits, bytes) in [(key, &mut self.key), (value, &mut self.value)] {
            bytes.resize(digits.len() / 2, 0);
            hex::decode_to_slice(digits.as_bytes(), bytes)
                .map_err(|cause| error!(Corrupt, "a shuffled line: {cause}"))?;
        }
        Ok(true)
    }

    fn record(&self) -> (&[u8], &[u8]) {
        (&self.key, &self.value)
    }

    fn progress(&self) -> f32 {
        0.0
    }
}

/// A map's input: each key and value that Hadoop's RecordReader read.
pub struct InputLines {
    lines: Lines,
    keys_are_offsets: bool,
    split: FileRange,
}

impl InputLines {
    pub fn new(split: FileRange, keys_are_offsets: bool) -> Self {
        Self { lines: Lines::new(), keys_are_offsets, split }
    }
}

impl RecordReader for InputLines {
    fn next(&mut self) -> Result<Option<Record<'_>>> {
        let Some([key, value]) = self.lines.next()? else { return Ok(None) };
        let key =
            if self.keys_are_offsets { Writable::Long(key.parse().map_err(for_engine)?) } else { Writable::Text(key) };
        Ok(Some((key, Writable::Text(value))))
    }

    fn progress(&self) -> f32 {
        0.0
    }

    fn bytes_read(&self) -> u64 {
        0
    }

    fn current_range(&self) -> &FileRange {
        &self.split
    }
}

/// The job's output: finished lines, which Hadoop writes as they are.
pub struct OutputLines {
    out: BufWriter<File>,
    separator: String,
    line: Vec<u8>,
}

impl OutputLines {
    pub fn new(out: File, separator: String) -> Self {
        Self { out: BufWriter::with_capacity(PIPE_BYTES, out), separator, line: Vec::new() }
    }
}

impl RecordWriter for OutputLines {
    fn write(&mut self, key: Writable, value: Writable) -> Result<()> {
        self.line.clear();
        minidfs_formats::TextOutput::write_line(key, value, self.separator.as_bytes(), &mut self.line);
        Ok(self.out.write_all(&self.line)?)
    }

    fn close(mut self: Box<Self>) -> Result<u64> {
        self.out.flush()?;
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_hashes_to_its_partition() {
        for reduces in [1, 2, 31, 62, 100, 65535] {
            for partition in (0..reduces).step_by(reduces as usize / 100 + 1) {
                let hash = hash_bytes(0, &ticket(partition, reduces));
                assert_eq!(minidfs_engine::hash_partition(hash, reduces), partition);
            }
        }
    }
}
