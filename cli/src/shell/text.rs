//! `-text`: a file's contents as a job would read them, decompressed or as the records of a SequenceFile.

use std::io::{BufRead, Read};

use minidfs_client::Status;
use minidfs_formats::{Codec, FileRange, Files, InputFormat, InputSplit, SequenceFileInput, sequence_file};
use minidfs_protocol::{Context, Result};

use super::{Outcome, Shell, args::Args, items::Entry};
use crate::output::print;

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];
const PRINT_BYTES: usize = 64 << 10;

pub async fn text(shell: &Shell, args: Args) -> Outcome {
    let mut entries = Vec::new();
    shell.each(&args.operands, async |entry: &Entry| entry.require_file().map(|()| entries.push(entry.clone()))).await;
    // The formats block, so they need a thread of their own.
    let session = shell.session.clone();
    let print_all = move || -> Result<Vec<Result<()>>> {
        let files = Files::new(session, Files::runtime()?);
        Ok(entries
            .iter()
            .map(|entry| print_file(&files, &entry.status).context(|| format!("`{}'", entry.shown)))
            .collect())
    };
    for outcome in tokio::task::spawn_blocking(print_all).await.expect("printing does not panic")? {
        shell.check(outcome);
    }
    Ok(())
}

fn print_file(files: &Files, status: &Status) -> Result<()> {
    let mut input = files.open(&status.path)?;
    let start = input.fill_buf()?;
    let codec = if start.starts_with(GZIP_MAGIC) { Some(Codec::Gzip) } else { Codec::of_file(status.path.name()) };
    if sequence_file::has_magic(start) {
        return print_records(files, status);
    }
    let mut decoded: Box<dyn Read> = match codec.filter(|_| !start.is_empty()) {
        Some(codec) => codec.decoder(input)?,
        None => Box::new(input),
    };
    let mut buffer = vec![0; PRINT_BYTES];
    loop {
        match decoded.read(&mut buffer)? {
            0 => return Ok(()),
            length => print(&buffer[..length]),
        }
    }
}

fn print_records(files: &Files, status: &Status) -> Result<()> {
    let whole = FileRange { path: status.path.uri(), offset: 0, length: status.length };
    let split = InputSplit { ranges: vec![whole], workers: Vec::new() };
    let mut records = SequenceFileInput.open(files, files.session().settings(), &split)?;
    let mut lines = Vec::new();
    let outcome = loop {
        match records.next() {
            Ok(Some((key, value))) => {
                key.write_text(&mut lines);
                lines.push(b'\t');
                value.write_text(&mut lines);
                lines.push(b'\n');
            }
            end => break end.map(drop),
        }
        if lines.len() >= PRINT_BYTES {
            print(&lines);
            lines.clear();
        }
    };
    print(lines);
    outcome
}
