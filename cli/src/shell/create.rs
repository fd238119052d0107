//! `-mkdir`, `-touchz` and `-touch`.

use std::{
    fs::{File, FileTimes},
    time::{Duration, UNIX_EPOCH},
};

use jiff::civil::DateTime;
use minidfs_client::{FsPath, dfs::CreateOptions};
use minidfs_protocol::{Context, Result, messages::namenode::SetTimes};

use super::{
    Outcome, Shell,
    args::Args,
    items::{FILE_EXISTS, IS_A_DIRECTORY, Item, NO_SUCH_FILE, NOT_A_DIRECTORY, Side, path_error},
    misused,
};
use crate::times;

pub async fn mkdir(shell: &Shell, args: Args) -> Outcome {
    for item in shell.expand(&args.operands, Side::Cluster).await {
        shell.check(make_folder(&item, args.has("p")).await);
    }
    Ok(())
}

async fn make_folder(item: &Item, with_parents: bool) -> Result<()> {
    match (&item.status, item.path.parent()) {
        (Some(status), _) if !status.is_folder => Err(path_error(&item.shown, NOT_A_DIRECTORY)),
        (Some(_), _) if with_parents => Ok(()),
        (Some(_), _) => Err(path_error(&item.shown, FILE_EXISTS)),
        (None, Some(parent)) if !with_parents && parent.status().await?.is_none() => {
            Err(path_error(&parent.uri(), NO_SUCH_FILE))
        }
        (None, _) => item.path.mkdirs().await,
    }
}

pub async fn touchz(shell: &Shell, args: Args) -> Outcome {
    for item in shell.expand(&args.operands, Side::Cluster).await {
        shell.check(match &item.status {
            Some(status) if status.is_folder => Err(path_error(&item.shown, IS_A_DIRECTORY)),
            Some(status) if status.length > 0 => Err(path_error(&item.shown, "Not a zero-length file")),
            _ => make_empty_file(&item).await,
        });
    }
    Ok(())
}

async fn make_empty_file(item: &Item) -> Result<()> {
    item.require_parent().await?;
    let options = CreateOptions { overwrite: item.status.is_some(), expect_data: false, ..CreateOptions::default() };
    item.path.create_with(&options).await?.close().await
}

pub async fn touch(shell: &Shell, args: Args) -> Outcome {
    let time = match args.value("t").map(|text| (text, local_time(text))) {
        Some((_, Some(time))) => time,
        Some((text, None)) => {
            misused!("Unable to parse the specified timestamp {text}. The expected format is yyyyMMdd:HHmmss")
        }
        None => times::now_ms(),
    };
    let modified = (args.has("m") || !args.has("a")).then_some(time);
    let accessed = (args.has("a") || !args.has("m")).then_some(time);
    for item in shell.expand(&args.operands, Side::Cluster).await {
        if item.status.is_some() || !args.has("c") && shell.check(make_empty_file(&item).await).is_some() {
            shell.check(set_times(&item.path, modified, accessed).await);
        }
    }
    Ok(())
}

fn local_time(text: &str) -> Option<u64> {
    let time = DateTime::strptime("%Y%m%d:%H%M%S", text).ok()?.to_zoned_datetime(times::local_zone()).ok()?;
    time.timestamp().as_millisecond().try_into().ok()
}

pub async fn set_times(path: &FsPath, modified_ms: Option<u64>, accessed_ms: Option<u64>) -> Result<()> {
    if let Some(dfs_path) = path.dfs_path() {
        return path.session().caller()?.call(&SetTimes { path: dfs_path.clone(), modified_ms, accessed_ms }).await;
    }
    let instant = |milliseconds| UNIX_EPOCH + Duration::from_millis(milliseconds);
    let mut times = FileTimes::new();
    times = modified_ms.map_or(times, |time| times.set_modified(instant(time)));
    times = accessed_ms.map_or(times, |time| times.set_accessed(instant(time)));
    File::open(path.as_str()).and_then(|file| file.set_times(times)).context(|| path.as_str())
}
