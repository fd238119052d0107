//! From what the user typed to the files that a job reads.
//!
//! A folder stands for the files in it. Names that start with `_` or `.` are passed over, which is how one job's output
//! folder, with its `_SUCCESS`, can be the next job's input. A hidden file that is named outright is read.

use std::path::Path;

use futures_util::{StreamExt, TryStreamExt, stream};
use minidfs_client::{BlockLocation, FsPath, Session, Status, glob::has_wildcard};
use minidfs_protocol::{Context, Result, Settings, bail, settings::formats};

use crate::Files;

/// Files that a glob matched are located this many at a time.
const LOOKUPS_AT_ONCE: usize = 8;

/// All that planning needs to know of a file.
#[derive(Clone, Debug)]
pub struct InputFile {
    pub uri: String,
    pub length: u64,
    pub block_size: u64,
    pub blocks: Vec<BlockLocation>,
}

pub fn list_input(files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputFile>> {
    if inputs.is_empty() {
        bail!(InvalidArgument, "the job has no input path");
    }
    files.block_on(async {
        let mut named = Vec::new();
        for input in inputs {
            named.extend(matches(files.session(), input).await?);
        }
        files_in(named, settings).await
    })
}

/// The same for reading back what was written: a name that exists means itself, even `out[1]` beside `out1`.
pub fn list_output(files: &Files, settings: &Settings, name: &str) -> Result<Vec<InputFile>> {
    match files.block_on(exactly(files.session(), name)) {
        Some(status) => files.block_on(files_in(vec![status], settings)),
        None => list_input(files, settings, &[name.to_owned()]),
    }
}

async fn files_in(named: Vec<Status>, settings: &Settings) -> Result<Vec<InputFile>> {
    let mut found = Vec::new();
    for status in named {
        add_files(status, settings, &mut found).await?;
    }
    stream::iter(found).map(locate).buffered(LOOKUPS_AT_ONCE).try_collect().await
}

async fn exactly(session: &Session, name: &str) -> Option<Status> {
    session.path(name).ok()?.status().await.ok()?
}

/// A name such as `sales [2026], final.csv` is taken as it stands if it matches nothing as a list of globs.
async fn matches(session: &Session, input: &str) -> Result<Vec<Status>> {
    match matches_of_list(session, input).await {
        Ok(found) => Ok(found),
        Err(error) => exactly(session, input).await.map(|status| vec![status]).ok_or(error),
    }
}

async fn matches_of_list(session: &Session, list: &str) -> Result<Vec<Status>> {
    let mut all = Vec::new();
    for pattern in split_list(list) {
        let mut found = session.glob(pattern).await?;
        if has_wildcard(pattern) {
            found.retain(|status| !is_hidden(status));
            if found.is_empty() {
                bail!(
                    NotFound,
                    "Input Pattern {} matches 0 files; names that start with _ or . do not count",
                    session.path(pattern)?
                );
            }
        } else if found.is_empty() {
            let path = session.path(pattern)?;
            let on_disk = !path.is_local() && Path::new(pattern).exists();
            let advice = if on_disk { "; it is on the local disk, so copy it in with `minidfs -put`" } else { "" };
            bail!(NotFound, "Input path does not exist: {path}{advice}");
        }
        all.extend(found);
    }
    Ok(all)
}

/// Cuts at the commas that are neither escaped nor inside a glob's braces.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let (mut depth, mut escaped) = (0u32, false);
    list.split(move |c| {
        match (std::mem::take(&mut escaped), c) {
            (false, '\\') => escaped = true,
            (false, '{') => depth += 1,
            (false, '}') => depth = depth.saturating_sub(1),
            (false, ',') => return depth == 0,
            _ => {}
        }
        false
    })
}

fn is_hidden(status: &Status) -> bool {
    status.path.name().starts_with(['_', '.'])
}

async fn add_files(status: Status, settings: &Settings, found: &mut Vec<Status>) -> Result<()> {
    if !status.is_folder {
        refuse_special_file(&status.path)?;
        found.push(status);
        return Ok(());
    }
    let recursive = settings.get(formats::RECURSIVE)?;
    for child in status.path.list_with_blocks().await?.into_iter().filter(|child| !is_hidden(child)) {
        if !child.is_folder || recursive {
            Box::pin(add_files(child, settings, found)).await?;
        } else if !settings.get(formats::IGNORE_SUBFOLDERS)? {
            let setting = formats::RECURSIVE.entry.name;
            bail!(
                InvalidArgument,
                "Not a file: {}; to read folders inside the input, add -D {setting}=true",
                child.path
            );
        }
    }
    Ok(())
}

/// Splits are planned from a file's length, and each map opens the file anew in its own process. A pipe has no length,
/// and `/dev/stdin` would be the task's own.
fn refuse_special_file(path: &FsPath) -> Result<()> {
    if !path.is_local() {
        return Ok(());
    }
    let on_disk = Path::new(path.as_str());
    let is_special = |folder| on_disk.starts_with(folder) && !on_disk.starts_with("/dev/shm");
    if ["/dev", "/proc"].into_iter().any(is_special)
        || !on_disk.metadata().context(|| format!("cannot read {path}"))?.is_file()
    {
        bail!(InvalidArgument, "{} is a pipe or a device; save its contents to a file first", path.as_str());
    }
    Ok(())
}

async fn locate(status: Status) -> Result<InputFile> {
    let blocks = match status.blocks {
        Some(blocks) => blocks,
        None => status.path.block_locations().await?,
    };
    Ok(InputFile { uri: status.path.uri(), length: status.length, block_size: status.block_size, blocks })
}

#[cfg(test)]
impl InputFile {
    /// Block `n` is on the workers `n` and `n + 1`.
    pub(super) fn example(name: &str, length: u64, block_size: u64) -> Self {
        let blocks = (0..length.div_ceil(block_size)).map(|n| BlockLocation {
            offset: n * block_size,
            length: block_size.min(length - n * block_size),
            workers: [n, n + 1].map(|n| minidfs_protocol::ids::NodeId(format!("w{n}").into())).into(),
        });
        Self { uri: format!("hdfs://master/{name}"), length, block_size, blocks: blocks.collect() }
    }
}
