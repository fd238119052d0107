//! A run's output, kept on the local disk.
//!
//! Records are dealt into buckets by key, as a shuffle would deal them, so that two runs can be compared a bucket at a
//! time, whatever order and whichever part files the records came in.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{BufRead, BufReader, BufWriter, Read, Write},
};

use minidfs_client::FsPath;
use minidfs_engine::driver::Finished;
use minidfs_formats::{FileRange, Files, InputFormat, InputSplit, SequenceFileInput, TextInput};
use minidfs_protocol::{Result, Settings, bail, messages::trackers::GetJobReport, settings::formats};
use tokio_util::sync::CancellationToken;

pub const BUCKETS: usize = 64;

/// The values of each key, which is given with the number of its output.
pub type Bucket = BTreeMap<(usize, String), Vec<String>>;

/// A line of a bucket's file is a JSON array: the output's number, a key and a value.
pub struct Results(tempfile::TempDir);

impl Results {
    pub fn read(files: &Files, outputs: &[FsPath], jobs: &[Finished], interrupt: &CancellationToken) -> Result<Self> {
        let results = Self(minidfs_protocol::os::private_temp_dir()?);
        let create = |bucket: usize| File::create(results.0.path().join(bucket.to_string())).map(BufWriter::new);
        let mut buckets = (0..BUCKETS).map(create).collect::<Result<Vec<_>, _>>()?;
        let Some(last) = jobs.last() else { return Ok(results) };
        let report = files.block_on(files.session().caller()?.call(&GetJobReport { job: last.id }))?;
        let separator = report.settings.get(formats::OUTPUT_SEPARATOR)?;
        for (number, output) in outputs.iter().enumerate() {
            for_each_record(files, output, &separator, &mut |key, value| {
                if interrupt.is_cancelled() {
                    bail!(Io, "interrupted");
                }
                let bucket = &mut buckets[crc32fast::hash(key.as_bytes()) as usize % BUCKETS];
                serde_json::to_writer(&mut *bucket, &(number, key, value))?;
                Ok(bucket.write_all(b"\n")?)
            })?;
        }
        buckets.iter_mut().try_for_each(Write::flush)?;
        Ok(results)
    }

    pub fn bucket(&self, bucket: usize) -> Result<Bucket> {
        let mut records = Bucket::new();
        for line in BufReader::new(File::open(self.0.path().join(bucket.to_string()))?).lines() {
            let (output, key, value) = serde_json::from_str(&line?)?;
            records.entry((output, key)).or_default().push(value);
        }
        Ok(records)
    }
}

type Visit<'a> = dyn FnMut(&str, &str) -> Result<()> + 'a;

fn for_each_record(files: &Files, path: &FsPath, separator: &str, visit: &mut Visit) -> Result<()> {
    for status in files.block_on(path.list())? {
        if status.path.name().starts_with(['_', '.']) {
            continue;
        } else if status.is_folder {
            for_each_record(files, &status.path, separator, visit)?;
        } else if status.length > 0 {
            read_file(files, &status.path, status.length, separator, visit)?;
        }
    }
    Ok(())
}

fn read_file(files: &Files, path: &FsPath, length: u64, separator: &str, visit: &mut Visit) -> Result<()> {
    let mut magic = Vec::new();
    files.open(path)?.take(4).read_to_end(&mut magic)?;
    let is_sequence = minidfs_formats::sequence_file::has_magic(&magic);
    let format: &dyn InputFormat = if is_sequence { &SequenceFileInput } else { &TextInput };
    let whole = InputSplit { ranges: vec![FileRange { path: path.uri(), offset: 0, length }], workers: Vec::new() };
    let mut reader = format.open(files, &Settings::default(), &whole)?;
    while let Some((key, value)) = reader.next()? {
        let [key, value] = [key, value].map(|writable| {
            let mut bytes = Vec::new();
            writable.write_text(&mut bytes);
            String::from_utf8(bytes).unwrap_or_else(|not_text| crate::inside::words::as_text(not_text.as_bytes()))
        });
        // A line without the separator, as `print(word, count)` writes it, has its first word for a key.
        let in_line = || value.split_once(separator).or_else(|| value.split_once([' ', ','])).unwrap_or((&value, ""));
        let (key, value) = if is_sequence { (key.as_str(), value.as_str()) } else { in_line() };
        visit(key, value)?;
    }
    Ok(())
}
