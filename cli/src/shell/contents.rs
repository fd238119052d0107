//! `-cat`, `-head`, `-tail`, `-text` and `-checksum`: what is in a file.

use std::{ops::Range, time::Duration};

use minidfs_client::FsPath;
use minidfs_protocol::Result;

use super::{Outcome, Shell, args::Args, items::Entry};
use crate::output::{print, say};

const HEAD_AND_TAIL_BYTES: u64 = 1024;
const FOLLOW_INTERVAL_MS: u64 = 500;

pub async fn cat(shell: &Shell, args: Args) -> Outcome {
    minidfs_protocol::os::enlarge_pipe(std::io::stdout());
    print_each(shell, &args, 0..u64::MAX).await
}

pub async fn head(shell: &Shell, args: Args) -> Outcome {
    print_each(shell, &args, 0..HEAD_AND_TAIL_BYTES).await
}

async fn print_each(shell: &Shell, args: &Args, range: Range<u64>) -> Outcome {
    let work = async |entry: &Entry| {
        entry.require_file()?;
        print_range(entry.path(), range.clone()).await.map(drop)
    };
    shell.each(&args.operands, work).await;
    Ok(())
}

/// Returns the offset that it reached.
async fn print_range(path: &FsPath, range: Range<u64>) -> Result<u64> {
    let mut reader = path.open_range(range.clone()).await?;
    let mut offset = range.start.min(reader.len());
    while offset < range.end
        && let Some(mut chunk) = reader.read_chunk().await?
    {
        chunk.truncate(usize::try_from(range.end - offset).unwrap_or(usize::MAX));
        offset += chunk.len() as u64;
        print(chunk);
    }
    Ok(offset)
}

pub async fn tail(shell: &Shell, args: Args) -> Outcome {
    let interval = Duration::from_millis(args.number("s")?.unwrap_or(FOLLOW_INTERVAL_MS));
    let work = async |entry: &Entry| {
        entry.require_file()?;
        // The status leaves out what a writer has flushed to the last block. A reader sees it.
        let mut offset = entry.path().open().await?.len().saturating_sub(HEAD_AND_TAIL_BYTES);
        loop {
            offset = print_range(entry.path(), offset..u64::MAX).await?;
            if !args.has("f") {
                return Ok(());
            }
            tokio::time::sleep(interval).await;
        }
    };
    shell.each(&args.operands, work).await;
    Ok(())
}

pub async fn checksum(shell: &Shell, args: Args) -> Outcome {
    let work = async |entry: &Entry| {
        entry.require_file()?;
        let sum = match entry.path().dfs_path() {
            Some(path) => shell.session.dfs()?.file_checksum(path).await.map(|sum| (sum.algorithm, sum.bytes))?,
            None => ("NONE".to_owned(), Vec::new()),
        };
        let detail = if args.has("v") { format!("\tBlockSize={}", entry.status.block_size) } else { String::new() };
        say!("{}\t{}\t{}{detail}", entry.shown, sum.0, hex::encode(sum.1));
        Ok(())
    };
    shell.each(&args.operands, work).await;
    Ok(())
}
