//! `-du`, `-count` and `-df`: how much space things take.

use minidfs_protocol::{
    Result,
    messages::namenode::{ContentSummary, GetClusterReport, GetContentSummary, Usage},
    units::{percent, size},
};

use super::{Outcome, Shell, args::Args, items::Entry};
use crate::output::{print_table, say};

pub async fn du(shell: &Shell, args: Args) -> Outcome {
    disk_usage(shell, &args, args.has("s")).await
}

pub async fn dus(shell: &Shell, args: Args) -> Outcome {
    disk_usage(shell, &args, true).await
}

async fn disk_usage(shell: &Shell, args: &Args, totals_only: bool) -> Outcome {
    let header = ["SIZE", "DISK_SPACE_CONSUMED_WITH_ALL_REPLICAS", "FULL_PATH_NAME"].map(str::to_owned);
    let mut rows = Vec::new();
    let work = async |entry: &Entry| {
        let parts = if entry.status.is_folder && !totals_only { entry.children().await? } else { vec![entry.clone()] };
        for part in parts {
            if let Some(summary) = shell.check(summarise(shell, &part).await) {
                let usage = counted(&summary, args);
                rows.push([size(usage.length, args.has("h")), size(usage.space, args.has("h")), part.shown]);
            }
        }
        Ok(())
    };
    shell.each(&args.paths_or_here(), work).await;
    if args.has("v") && !rows.is_empty() {
        rows.insert(0, header);
    }
    print_table(&rows);
    Ok(())
}

/// `-x` leaves out what only snapshots keep.
fn counted(ContentSummary { total, snapshots, .. }: &ContentSummary, args: &Args) -> Usage {
    if !args.has("x") || args.has("q") || args.has("u") {
        return *total;
    }
    Usage {
        files: total.files - snapshots.files,
        folders: total.folders - snapshots.folders,
        length: total.length - snapshots.length,
        space: total.space - snapshots.space,
    }
}

pub async fn summarise(shell: &Shell, entry: &Entry) -> Result<ContentSummary> {
    if let Some(path) = entry.path().dfs_path() {
        return shell.call(&GetContentSummary { path: path.clone() }).await;
    }
    let mut total = Usage::default();
    let mut waiting = vec![entry.status.clone()];
    while let Some(status) = waiting.pop() {
        if status.is_folder {
            total.folders += 1;
            waiting.extend(status.path.list().await?);
        } else {
            total.files += 1;
            total.length += status.length;
        }
    }
    Ok(ContentSummary { total: Usage { space: total.length, ..total }, ..ContentSummary::default() })
}

pub async fn count(shell: &Shell, args: Args) -> Outcome {
    if args.has("x") && (args.has("q") || args.has("u")) {
        say!("q or u option is given, the -x option is ignored.");
    }
    if args.has("v") {
        let columns = count_columns(&ContentSummary::default(), &args);
        say!("{}PATHNAME", columns.iter().map(|(title, width, _)| format!("{title:>width$} ")).collect::<String>());
    }
    let work = async |entry: &Entry| {
        let columns = count_columns(&summarise(shell, entry).await?, &args);
        let cells: String = columns.iter().map(|(_, width, cell)| format!("{cell:>width$} ")).collect();
        say!("{cells}{}", entry.shown);
        Ok(())
    };
    shell.each(&args.paths_or_here(), work).await;
    Ok(())
}

/// The title, width and value of each column that the flags ask for.
fn count_columns(summary: &ContentSummary, args: &Args) -> Vec<(&'static str, usize, String)> {
    let number = |number| size(number, args.has("h"));
    let quota = |quota: Option<u64>| quota.map_or("none".to_owned(), number);
    let left = |quota: Option<u64>, used| match quota {
        None => "inf".to_owned(),
        Some(quota) => format!("{}{}", if used > quota { "-" } else { "" }, number(quota.abs_diff(used))),
    };
    let (usage, snapshots) = (counted(summary, args), summary.snapshots);
    let mut columns = Vec::new();
    if args.has("q") || args.has("u") {
        columns.extend([
            ("QUOTA", 12, quota(summary.name_quota)),
            ("REM_QUOTA", 15, left(summary.name_quota, usage.files + usage.folders)),
            ("SPACE_QUOTA", 15, quota(summary.space_quota)),
            ("REM_SPACE_QUOTA", 15, left(summary.space_quota, usage.space)),
        ]);
    }
    if !args.has("u") {
        columns.extend([
            ("DIR_COUNT", 12, number(usage.folders)),
            ("FILE_COUNT", 12, number(usage.files)),
            ("CONTENT_SIZE", 18, number(usage.length)),
        ]);
    }
    if args.has("e") {
        columns.push(("ERASURECODING_POLICY", 20, "Replicated".to_owned()));
    }
    if args.has("s") {
        columns.extend([
            ("SNAPSHOT_LENGTH", 18, number(snapshots.length)),
            ("SNAPSHOT_FILE_COUNT", 24, number(snapshots.files)),
            ("SNAPSHOT_DIR_COUNT", 24, number(snapshots.folders)),
            ("SNAPSHOT_SPACE_CONSUMED", 28, number(snapshots.space)),
        ]);
    }
    columns
}

pub async fn df(shell: &Shell, args: Args) -> Outcome {
    let paths = if args.operands.is_empty() { vec!["/".to_owned()] } else { args.operands.clone() };
    let mut rows = vec![["Filesystem", "Size", "Used", "Available", "Use%"].map(str::to_owned)];
    let work = async |entry: &Entry| {
        let (name, [capacity, used, available]) = space_of(shell, entry).await?;
        let [a, b, c] = [capacity, used, available].map(|bytes| size(bytes, args.has("h")));
        rows.push([name, a, b, c, format!("{:.0}%", percent(used, capacity))]);
        Ok(())
    };
    shell.each(&paths, work).await;
    for column in 1..5 {
        let width = rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
        rows.iter_mut().for_each(|row| row[column] = format!("{:>width$}", row[column]));
    }
    print_table(&rows);
    Ok(())
}

async fn space_of(shell: &Shell, entry: &Entry) -> Result<(String, [u64; 3])> {
    if entry.path().is_local() {
        let disk = nix::sys::statvfs::statvfs(entry.path().as_str()).map_err(std::io::Error::from)?;
        let blocks = [disk.blocks(), disk.blocks() - disk.blocks_free(), disk.blocks_available()];
        #[allow(clippy::unnecessary_cast, reason = "these are narrower on macOS")]
        return Ok(("file:///".to_owned(), blocks.map(|count| count as u64 * disk.fragment_size() as u64)));
    }
    let space = crate::admin::total_space(&shell.call(&GetClusterReport::default()).await?);
    Ok((shell.session.cluster_uri()?.to_owned(), [space.capacity_bytes, space.used_bytes, space.remaining_bytes]))
}
