//! Backing the NameNode's metadata up, restoring it, and starting afresh.
//!
//! Nothing here deletes anything. What is replaced is moved to `set-aside/TIME` in the cluster's home.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::ExitCode,
};

use minidfs_client::home::Home;
use minidfs_protocol::{Context, Result, bail, messages::namenode::BACKUP_PATH};

use crate::{
    cluster::{create_private_dir, local, master::namenode_dir, publish},
    options,
    output::{confirm, is_device, say},
    shell::{Outcome, Shell, USAGE_EXIT, args::Args, help::suggestion, misused},
};

const USAGE: &str = "\
Usage: minidfs namenode -format [-force | -nonInteractive]   start again with no files; a new cluster needs no format
       minidfs namenode -restore <file>                      go back to a backup made by `dfsadmin -backup`";

/// `dfsadmin -backup`.
pub async fn backup(shell: &Shell, args: Args) -> Outcome {
    let mut file = std::path::absolute(&args.operands[0])?;
    if file.is_dir() {
        file.push(format!("fsimage_{}", time_stamp()));
    } else if file.exists() && is_device(&file) {
        misused!("{} is a device or a pipe; name a file or a folder", file.display());
    }
    let master = shell.session.caller()?;
    let reply = master.send(master.request(Default::default(), BACKUP_PATH)).await?;
    let bytes = reply.bytes().await.map_err(|cause| master.unreachable(&cause))?;
    publish(&file, &bytes)?;
    say!("Saved the metadata in {} ({} bytes). The blocks are not in it.", file.display(), bytes.len());
    Ok(())
}

/// `minidfs namenode`.
pub fn main(args: Vec<OsString>) -> Result<ExitCode> {
    let words = options::as_text(args)?;
    let home = Home::find()?;
    match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["-format", ref flags @ ..] => format(&home, flags)?,
        ["-restore", file] => restore(&home, Path::new(file))?,
        ["--help" | "-help"] => say!("{USAGE}"),
        ref words => {
            let known = ["-format", "-restore"].map(str::to_owned).into_iter();
            let advice = words.first().and_then(|word| suggestion(word, known));
            eprintln!("{}{USAGE}", advice.map_or(String::new(), |advice| advice + "\n"));
            return Ok(USAGE_EXIT.into());
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn format(home: &Home, flags: &[&str]) -> Result<()> {
    let _turn = take_stopped(home)?;
    // Workers that have lost their master would refuse the new one.
    if namenode_dir(home).exists() || home.workers_dir().exists() {
        let question = format!("Re-format the file system in {}, which leaves it with no files?", home.dir().display());
        if !flags.contains(&"-force") && (flags.contains(&"-nonInteractive") || !confirm(&question)) {
            bail!(Io, "format aborted; the files are as they were, and `minidfs start` needs no format");
        }
        let aside = set_aside(home, &[home.workers_dir(), home.master_dir()])?;
        say!("The old files are in {}. Delete that folder to free their space.", aside.display());
    }
    say!("Storage directory {} has been successfully formatted.", home.dir().display());
    Ok(())
}

fn restore(home: &Home, backup: &Path) -> Result<()> {
    let _turn = take_stopped(home)?;
    create_private_dir(&home.master_dir())?;
    // The backup is checked and unpacked before anything is moved.
    let unpacked = tempfile::tempdir_in(home.master_dir())?;
    let fresh = unpacked.path().join("namenode");
    minidfs_namenode::restore(&fresh, backup)?;
    if namenode_dir(home).exists() {
        say!("The metadata that it replaces is in {}.", set_aside(home, &[namenode_dir(home)])?.display());
    }
    fs::rename(fresh, namenode_dir(home))?;
    fs::File::open(home.master_dir())?.sync_all()?;
    say!("Restored. If the workers hold newer blocks, `minidfs start` comes up in safe mode and deletes nothing.");
    Ok(())
}

fn take_stopped(home: &Home) -> Result<fs::File> {
    let turn = local::take_turn(home)?;
    if !local::running(home)?.is_empty() {
        bail!(AlreadyExists, "the cluster is running, so nothing was changed; run `minidfs stop` first");
    }
    Ok(turn)
}

fn set_aside(home: &Home, folders: &[PathBuf]) -> Result<PathBuf> {
    let parent = home.dir().join("set-aside");
    create_private_dir(&parent)?;
    let aside = tempfile::Builder::new().prefix(&format!("{}-", time_stamp())).tempdir_in(parent)?.keep();
    for folder in folders.iter().filter(|folder| folder.exists()) {
        let name = folder.file_name().expect("it lies in the home");
        fs::rename(folder, aside.join(name)).context(|| format!("cannot move {}", folder.display()))?;
    }
    Ok(aside)
}

fn time_stamp() -> String {
    jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S").to_string()
}
