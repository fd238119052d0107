//! `minidfs dfsadmin`.

use std::{ffi::OsString, process::ExitCode};

use minidfs_protocol::{
    Result, Settings,
    messages::namenode::{ListOpenFiles, QuotaChange, SetQuota, SetSafeMode, SetSnapshottable},
    settings::{ByteSize, SettingValue},
};

use super::{metadata, nodes};
use crate::{
    output::say,
    shell::{
        self, Outcome, Shell,
        args::{Args, number},
        misused,
        table::{Command, MANY, commands},
        wait_until,
    },
};

pub const COMMANDS: &[Command] = commands! {
    /// Shows the cluster's space and health, and each DataNode or only those of one kind.
    "report", "[-live] [-dead] [-decommissioning]", flags "live dead decommissioning", operands 0..=0 => nodes::report;
    /// Lists the live DataNodes by rack.
    "printTopology", "", flags "", operands 0..=0 => nodes::print_topology;
    /// In safe mode, files can be read but nothing can be changed.
    ///   wait       until it is off
    ///   forceExit  leave even though workers hold blocks newer than the metadata, which are then deleted
    "safemode", "enter | leave | get | wait | forceExit", flags "", operands 1..=1 => safe_mode;
    /// Limits how many files and folders a folder holds, counting itself.
    "setQuota", "<quota> <dirname>...", flags "", operands 2..=MANY => set_quota;
    /// Removes that limit.
    "clrQuota", "<dirname>...", flags "", operands 1..=MANY => clear_quota;
    /// Limits the bytes of all replicas below a folder, as in 10g. A block being written counts as a whole one.
    "setSpaceQuota", "<quota> <dirname>...", flags "", operands 2..=MANY => set_space_quota;
    /// Removes that limit.
    "clrSpaceQuota", "<dirname>...", flags "", operands 1..=MANY => clear_space_quota;
    /// Lets a folder's owner take snapshots of it.
    "allowSnapshot", "<snapshotDir>", flags "", operands 1..=1 => allow_snapshot;
    /// Takes that back. The folder must have no snapshots.
    "disallowSnapshot", "<snapshotDir>", flags "", operands 1..=1 => disallow_snapshot;
    /// Copies workers' blocks to the others, so that they can be switched off.
    ///   -w  wait until that is done
    "decommission", "[-w] <worker>...", flags "w", operands 1..=MANY => nodes::decommission_command;
    /// Takes workers back into service.
    "recommission", "<worker>...", flags "", operands 1..=MANY => nodes::recommission_command;
    /// Decommissions the workers that are named in the file of dfs.hosts.exclude, and takes all others into service.
    "refreshNodes", "", flags "", operands 0..=0 => nodes::refresh;
    /// Saves all the metadata, with a checksum, in a local file or folder. `namenode -restore` and `oiv` read it.
    "backup" | "fetchImage", "<local file or folder>", flags "", operands 1..=1 => metadata::backup;
    /// Does nothing: each change is saved before it is acknowledged, and there is no edit log to fold in.
    "saveNamespace", "", flags "", operands 0..=0 => save_namespace;
    /// Lists the files that are being written.
    "listOpenFiles", "[-path <path>]", flags "path=", operands 0..=0 => list_open_files;
};

pub fn main(args: Vec<OsString>, settings: Settings) -> Result<ExitCode> {
    // Hadoop gives 255 for any failure here.
    let code = shell::dispatch("dfsadmin", COMMANDS, args, settings)?;
    Ok(if code == ExitCode::SUCCESS { code } else { shell::USAGE_EXIT.into() })
}

async fn safe_mode(shell: &Shell, args: Args) -> Outcome {
    let action = match args.operands[0].to_lowercase().as_str() {
        "enter" => SetSafeMode::Enter,
        "leave" => SetSafeMode::Leave,
        "forceexit" => SetSafeMode::ForceExit,
        "get" => SetSafeMode::Get,
        "wait" => wait_until(async || Ok(!shell.call(&SetSafeMode::Get).await?)).await.map(|()| SetSafeMode::Get)?,
        other => misused!("Unknown action {other}"),
    };
    say!("Safe mode is {}", if shell.call(&action).await? { "ON" } else { "OFF" });
    Ok(())
}

async fn save_namespace(_: &Shell, _: Args) -> Outcome {
    say!("Save namespace successful");
    Ok(())
}

async fn set_quota(shell: &Shell, args: Args) -> Outcome {
    let names = QuotaChange::Set(number(&args.operands[0], "quota")?);
    change_quotas(shell, &args.operands[1..], names, QuotaChange::Keep).await
}

async fn clear_quota(shell: &Shell, args: Args) -> Outcome {
    change_quotas(shell, &args.operands, QuotaChange::Clear, QuotaChange::Keep).await
}

async fn set_space_quota(shell: &Shell, args: Args) -> Outcome {
    let Ok(ByteSize(bytes)) = ByteSize::parse(&args.operands[0]) else {
        misused!("\"{}\" is not a valid value for a quota.", args.operands[0]);
    };
    change_quotas(shell, &args.operands[1..], QuotaChange::Keep, QuotaChange::Set(bytes)).await
}

async fn clear_space_quota(shell: &Shell, args: Args) -> Outcome {
    change_quotas(shell, &args.operands, QuotaChange::Keep, QuotaChange::Clear).await
}

async fn change_quotas(shell: &Shell, paths: &[String], names: QuotaChange, space: QuotaChange) -> Outcome {
    for path in paths {
        shell.check(shell.call(&SetQuota { path: shell.cluster_path(path)?, names, space }).await);
    }
    Ok(())
}

async fn allow_snapshot(shell: &Shell, args: Args) -> Outcome {
    set_snapshottable(shell, &args, true).await
}

async fn disallow_snapshot(shell: &Shell, args: Args) -> Outcome {
    set_snapshottable(shell, &args, false).await
}

async fn set_snapshottable(shell: &Shell, args: &Args, allowed: bool) -> Outcome {
    let path = &args.operands[0];
    shell.call(&SetSnapshottable { path: shell.cluster_path(path)?, allowed }).await?;
    say!("{} snapshot on {path} succeeded", if allowed { "Allowing" } else { "Disallowing" });
    Ok(())
}

async fn list_open_files(shell: &Shell, args: Args) -> Outcome {
    let below = shell.cluster_path(args.value("path").unwrap_or("/"))?;
    say!("{:20}\tOpen File Path", "Client Name");
    for file in shell.call(&ListOpenFiles).await?.iter().filter(|file| file.path.starts_with(&below)) {
        say!("{:20}\t{}", file.client, file.path);
    }
    Ok(())
}
