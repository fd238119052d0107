//! The subcommands of `hdfs` that are each one command.

use std::{ffi::OsString, process::ExitCode, time::Instant};

use minidfs_protocol::{
    Result, Settings, error,
    messages::namenode::{Balance, Difference, FileStatus, GetSnapshotDiff, ListSnapshots, ListSnapshottable},
    units::described,
};

use super::fsck;
use crate::{
    output::say,
    shell::{
        self, Outcome, Shell,
        args::Args,
        list::permissions,
        misused,
        table::{Command, commands},
    },
    times,
};

pub const TOOLS: &[Command] = commands! {
    /// Checks the blocks of every file below a path. The exit code is 1 if any has no good replica.
    ///   -files          list each file         -blocks     and its blocks
    ///   -locations      and their workers      -racks      and the workers' racks
    ///   -openforwrite   include files that are being written
    ///   -list-corruptfileblocks  list only the blocks that have no good replica
    ///   -blockId ID     show one block, such as blk_1073741825
    ///   -move           save what can be read of damaged files in /lost+found
    ///   -delete         delete damaged files
    "fsck", "[<path>] [-files [-blocks [-locations | -racks]]] [-openforwrite] [-move] [-delete] \
        [-list-corruptfileblocks] [-blockId <id>]",
        flags "files blocks locations racks openforwrite list-corruptfileblocks blockId= move delete showprogress",
        operands 0..=1, moves data => fsck::fsck;
    /// Moves replicas from fuller workers to emptier ones.
    ///   -threshold  how many percentage points of its disk a worker may lie from the average; the default is 10
    "balancer", "[-threshold <percent>]", flags "threshold=", operands 0..=0 => balancer;
    /// Lists what changed between two snapshots of a folder. A dot stands for the folder as it is now.
    "snapshotDiff", "<snapshotDir> <from> <to>", flags "", operands 3..=3 => snapshot_diff;
    /// Lists the folders of which you may take snapshots.
    "lsSnapshottableDir", "", flags "", operands 0..=0 => list_snapshottable;
    /// Lists a folder's snapshots.
    "lsSnapshot", "<snapshotDir>", flags "", operands 1..=1 => list_snapshots;
};

pub fn main(name: &str, args: Vec<OsString>, settings: Settings) -> Result<ExitCode> {
    shell::run_tool(TOOLS.iter().find(|tool| tool.names == [name]).expect("it was dispatched by name"), args, settings)
}

async fn balancer(shell: &Shell, args: Args) -> Outcome {
    /// Moves that keep failing are planned again and again, so rounds that get nowhere are counted.
    const MAX_IDLE_ROUNDS: u32 = 5;
    let threshold_percent = args.number("threshold")?.unwrap_or(10.0);
    if !(threshold_percent > 0.0 && threshold_percent <= 100.0) {
        misused!("the threshold is a percentage above 0, not {threshold_percent}");
    }
    let started = Instant::now();
    let (mut moved_bytes, mut least_left, mut idle_rounds) = (0, u64::MAX, 0);
    say!("Time Stamp               Iteration#  Bytes Already Moved  Bytes Left To Move  Bytes Being Moved");
    for iteration in 0.. {
        let round = shell.call(&Balance { threshold_percent }).await?;
        let [moved, left, moving] = [moved_bytes, round.bytes_left_to_move, round.bytes_being_moved].map(described);
        let now = times::time(times::now_ms(), &times::local_zone(), "%b %-d, %Y %-I:%M:%S %p");
        say!("{now:24} {iteration:10}  {moved:>19}  {left:>18}  {moving:>17}");
        if round.balanced {
            break;
        }
        idle_rounds = if round.bytes_left_to_move < least_left { 0 } else { idle_rounds + 1 };
        if round.blocks_being_moved == 0 || idle_rounds == MAX_IDLE_ROUNDS {
            return Err(error!(Io, "No block can be moved. Exiting...").into());
        }
        least_left = least_left.min(round.bytes_left_to_move);
        moved_bytes += round.bytes_being_moved;
    }
    say!("The cluster is balanced. Exiting...\nBalancing took {:.3} seconds", started.elapsed().as_secs_f64());
    Ok(())
}

async fn snapshot_diff(shell: &Shell, args: Args) -> Outcome {
    let path = shell.cluster_path(&args.operands[0])?;
    let [from, to] = [&args.operands[1], &args.operands[2]].map(|name| match name.as_str() {
        "." => "",
        name => name.trim_start_matches('/').trim_start_matches(".snapshot/"),
    });
    let request = GetSnapshotDiff { path: path.clone(), from: from.to_owned(), to: to.to_owned() };
    let differences = shell.call(&request).await?;
    let [from, to] = [from, to]
        .map(|name| if name.is_empty() { "current directory".to_owned() } else { format!("snapshot {name}") });
    say!("Difference between {from} and {to} under directory {path}:");
    let dotted = |path: String| if path.is_empty() { ".".to_owned() } else { format!("./{path}") };
    for difference in differences {
        match difference {
            Difference::Modified(path) => say!("M\t{}", dotted(path)),
            Difference::Created(path) => say!("+\t{}", dotted(path)),
            Difference::Deleted(path) => say!("-\t{}", dotted(path)),
            Difference::Renamed { from, to } => say!("R\t{} -> {}", dotted(from), dotted(to)),
        }
    }
    say!("");
    Ok(())
}

async fn list_snapshottable(shell: &Shell, _: Args) -> Outcome {
    for folder in shell.call(&ListSnapshottable).await? {
        say!("{} {} {} {}", facts(&folder.status), folder.snapshot_count, folder.snapshot_limit, folder.status.path);
    }
    Ok(())
}

async fn list_snapshots(shell: &Shell, args: Args) -> Outcome {
    for snapshot in shell.call(&ListSnapshots { path: shell.cluster_path(&args.operands[0])? }).await? {
        say!("{} {} ACTIVE {}", facts(&snapshot.status), snapshot.id, snapshot.status.path);
    }
    Ok(())
}

fn facts(folder: &FileStatus) -> String {
    let time = times::time(folder.modified_ms, &times::local_zone(), "%Y-%m-%d %H:%M");
    format!("{} 0 {} {} 0 {time}", permissions(true, folder.mode), folder.owner, folder.group)
}
