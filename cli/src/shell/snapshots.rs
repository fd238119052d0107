//! `-createSnapshot`, `-deleteSnapshot` and `-renameSnapshot`.

use minidfs_protocol::messages::namenode::{CreateSnapshot, DeleteSnapshot, RenameSnapshot};

use super::{Outcome, Shell, args::Args, items::Entry};
use crate::output::say;

pub async fn create(shell: &Shell, args: Args) -> Outcome {
    let work = async |entry: &Entry| {
        entry.require_folder()?;
        let name = args.operands.get(1).cloned();
        say!("Created snapshot {}", shell.call(&CreateSnapshot { path: entry.dfs_path()?, name }).await?);
        Ok(())
    };
    shell.each(&args.operands[..1], work).await;
    Ok(())
}

pub async fn delete(shell: &Shell, args: Args) -> Outcome {
    let name = &args.operands[1];
    let work = async |entry: &Entry| {
        entry.require_folder()?;
        shell.call(&DeleteSnapshot { path: entry.dfs_path()?, name: name.clone() }).await?;
        say!("Deleted snapshot {name} under {}", entry.path());
        Ok(())
    };
    shell.each(&args.operands[..1], work).await;
    Ok(())
}

pub async fn rename(shell: &Shell, args: Args) -> Outcome {
    let (old, new) = (&args.operands[1], &args.operands[2]);
    let work = async |entry: &Entry| {
        entry.require_folder()?;
        shell.call(&RenameSnapshot { path: entry.dfs_path()?, old_name: old.clone(), new_name: new.clone() }).await?;
        say!("Renamed snapshot {old} to {new} under {}", entry.path());
        Ok(())
    };
    shell.each(&args.operands[..1], work).await;
    Ok(())
}
