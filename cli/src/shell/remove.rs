//! `-rm` and `-rmdir`.

use futures_util::{StreamExt, stream};
use minidfs_protocol::{Result, settings::cluster};

use super::{
    Outcome, Shell,
    args::Args,
    items::{CHANGES_AT_ONCE, Entry, IS_A_DIRECTORY, Item, Side},
    trash::Trash,
    usage::summarise,
};
use crate::output::{confirm, say};

enum Fate {
    Deleted(String),
    InTrash { from: String, to: String },
    Spared,
}

pub async fn rm(shell: &Shell, args: Args) -> Outcome {
    remove_all(shell, &args, args.has("r") || args.has("R")).await
}

pub async fn rmr(shell: &Shell, args: Args) -> Outcome {
    remove_all(shell, &args, true).await
}

async fn remove_all(shell: &Shell, args: &Args, recursive: bool) -> Outcome {
    let mut items = Vec::new();
    if args.has("f") {
        for pattern in &args.operands {
            let found = shell.check(shell.matches(pattern, Side::Cluster).await).unwrap_or_default();
            items.extend(found.into_iter().filter(|item| item.status.is_some()));
        }
    } else {
        items = shell.expand(&args.operands, Side::Cluster).await;
    }
    let may_use_trash = !args.has("skipTrash") && items.iter().any(|item| !item.path.is_local());
    let trash = if may_use_trash { Trash::if_enabled(shell).await? } else { None };
    // Deletions of plain files cannot get in each other's way, so they may share the NameNode's syncs.
    let are_independent = trash.is_none() && !args.has("safely") && !items.iter().any(Item::is_folder);
    let remove = async |item: Item| remove(shell, args, &item.existing()?, recursive, trash.as_ref()).await;
    let mut outcomes = stream::iter(items).map(remove).buffered(if are_independent { CHANGES_AT_ONCE } else { 1 });
    while let Some(outcome) = outcomes.next().await {
        match shell.check(outcome) {
            Some(Fate::Deleted(shown)) => say!("Deleted {shown}"),
            Some(Fate::InTrash { from, to }) => eprintln!("Moved: '{from}' to trash at: {to}"),
            Some(Fate::Spared) => eprintln!("Delete aborted at user request."),
            None => {}
        }
    }
    Ok(())
}

async fn remove(shell: &Shell, args: &Args, entry: &Entry, recursive: bool, trash: Option<&Trash>) -> Result<Fate> {
    if entry.status.is_folder && !recursive {
        return Err(entry.error(IS_A_DIRECTORY));
    }
    if let Some(trash) = trash.filter(|trash| trash.takes(entry.path())) {
        return Ok(Fate::InTrash { from: entry.path().uri(), to: trash.put(entry.path()).await?.uri() });
    }
    if args.has("safely") {
        let files = summarise(shell, entry).await?.total.files;
        let limit = shell.session.settings().get(cluster::SAFE_DELETE_FILES)?;
        if files > limit && !confirm(&format!("Proceed deleting {files} files?")) {
            return Ok(Fate::Spared);
        }
    }
    if !entry.path().delete(recursive).await? {
        let is_root = entry.path().parent().is_none();
        return Err(entry.error(if is_root { "The root cannot be deleted" } else { "Input/output error" }));
    }
    Ok(Fate::Deleted(entry.shown.clone()))
}

pub async fn rmdir(shell: &Shell, args: Args) -> Outcome {
    let work = async |entry: &Entry| {
        entry.require_folder()?;
        if entry.children().await?.is_empty() {
            entry.path().delete(false).await?;
        } else if !args.has("-ignore-fail-on-non-empty") {
            return Err(entry.error("Directory is not empty"));
        }
        Ok(())
    };
    shell.each(&args.operands, work).await;
    Ok(())
}
