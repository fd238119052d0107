//! `-put`, `-get`, `-cp`, `-mv` and their kin.
//!
//! A copy first walks its sources, making the folders and listing the files. It then moves the files, many at a time,
//! since a small file spends most of its time waiting for syncs that many can share. See [`transfer`].

mod attributes;
mod destination;
pub mod joined;
mod progress;
mod transfer;

use std::path::Path;

use destination::Destination;
use minidfs_client::dfs::CreateOptions;
use minidfs_protocol::{Result, error};
use transfer::{Source, Transfer, Transfers};

use super::{
    Outcome, Shell,
    args::Args,
    items::{Entry, FILE_EXISTS, Item, NOT_A_DIRECTORY, Side, path_error},
};

/// Whether the sources stay.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Manner {
    Copy,
    Move,
}

pub async fn put(shell: &Shell, args: Args) -> Outcome {
    copy(shell, args, Side::Local, Side::Cluster, Manner::Copy).await
}

pub async fn get(shell: &Shell, args: Args) -> Outcome {
    copy(shell, args, Side::Cluster, Side::Local, Manner::Copy).await
}

pub async fn cp(shell: &Shell, args: Args) -> Outcome {
    copy(shell, args, Side::Cluster, Side::Cluster, Manner::Copy).await
}

pub async fn move_from_local(shell: &Shell, args: Args) -> Outcome {
    copy(shell, args, Side::Local, Side::Cluster, Manner::Move).await
}

pub async fn move_to_local(shell: &Shell, args: Args) -> Outcome {
    copy(shell, args, Side::Cluster, Side::Local, Manner::Move).await
}

async fn copy(shell: &Shell, mut args: Args, from: Side, to: Side, manner: Manner) -> Outcome {
    let destination = Destination::take_from(shell, &mut args, to).await?;
    let create = CreateOptions { overwrite: true, replication: args.has("l").then_some(1), ..CreateOptions::default() };
    let transfers = Transfers::new(shell, &args, create, manner == Manner::Move)?;
    if from == Side::Local && args.operands == ["-"] {
        destination.check(1, args.has("f")).await?;
        let target = if destination.item.is_folder() { destination.item.child("-")? } else { destination.item };
        transfers.run(shell, vec![Transfer { source: Source::StandardInput, target }]).await;
        return Ok(());
    }
    let sources = shell.expand(&args.operands, from).await;
    destination.check(sources.len(), args.has("f")).await?;
    let mut plan = Plan { overwrite: args.has("f"), manner, files: Vec::new(), folders: Vec::new() };
    for source in sources {
        let Some(source) = shell.check(source.existing()) else { continue };
        if let Some(target) = shell.check(destination.target_of(&source).await) {
            plan.add_tree(shell, source, target).await;
        }
    }
    transfers.run(shell, plan.files).await;
    // Children first: filling a folder changes its time, and only an empty one can be removed.
    for (source, target) in plan.folders.iter().rev() {
        shell.check(transfers.preserve().apply(&source.status, &target.path).await);
        if manner == Manner::Move && !shell.failed.get() {
            shell.check(source.path().delete(false).await);
        }
    }
    Ok(())
}

struct Plan {
    overwrite: bool,
    manner: Manner,
    files: Vec<Transfer>,
    folders: Vec<(Entry, Item)>,
}

impl Plan {
    async fn add_tree(&mut self, shell: &Shell, source: Entry, target: Item) {
        let mut waiting = vec![(source, target)];
        while let Some((source, target)) = waiting.pop() {
            if source.status.is_folder {
                let children = shell.check(self.open_folder(shell, &source, &target).await);
                self.folders.extend(children.is_some().then_some((source, target)));
                waiting.extend(children.into_iter().flatten().rev());
            } else if target.status.is_some() && (target.is_folder() || !self.overwrite) {
                shell.check::<()>(Err(path_error(&target.shown, FILE_EXISTS)));
            } else {
                self.files.push(Transfer { source: Source::File(source), target });
            }
        }
    }

    /// Makes the target folder, and pairs each child of the source with its place there.
    async fn open_folder(&self, shell: &Shell, source: &Entry, target: &Item) -> Result<Vec<(Entry, Item)>> {
        check_link(source, self.manner)?;
        let there = match &target.status {
            None => target.path.mkdirs().await.map(|()| Vec::new())?,
            Some(status) if status.is_folder => target.path.list().await?,
            Some(_) => return Err(path_error(&target.shown, NOT_A_DIRECTORY)),
        };
        let pair = |child: Entry| {
            shell.check(refuse_pipe(&child))?;
            let mut place = shell.check(target.child(child.path().name()))?;
            let found = there.binary_search_by(|status| status.path.cmp(&place.path));
            place.status = found.ok().map(|index| there[index].clone());
            Some((child, place))
        };
        Ok(source.children().await?.into_iter().filter_map(pair).collect())
    }
}

/// A pipe that is named as an operand has a writer. One that merely lies in a folder would be waited on for ever.
fn refuse_pipe(child: &Entry) -> Result<()> {
    let may_be_one = child.path().is_local() && child.status.length == 0;
    if may_be_one && Path::new(child.path().as_str()).metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
    {
        return Err(child.error("is a pipe, a socket or a device, and is left out"));
    }
    Ok(())
}

/// A local link to a folder is followed, unless that would go round in a circle or empty a folder that lies elsewhere.
fn check_link(folder: &Entry, manner: Manner) -> Result<()> {
    let path = Path::new(folder.path().as_str());
    if !folder.path().is_local() || !path.is_symlink() {
        return Ok(());
    }
    let real = path.canonicalize()?;
    if manner == Manner::Move {
        return Err(folder.error("is a link to a folder, which can be copied but not moved"));
    }
    if path.ancestors().skip(1).any(|above| above.canonicalize().is_ok_and(|above| above == real)) {
        return Err(folder.error("is a link to a folder above itself"));
    }
    Ok(())
}

pub async fn mv(shell: &Shell, mut args: Args) -> Outcome {
    let destination = Destination::take_from(shell, &mut args, Side::Cluster).await?;
    let sources = shell.expand(&args.operands, Side::Cluster).await;
    destination.check(sources.len(), false).await?;
    let rename = async |source: Item| {
        let source = source.existing()?;
        let target = destination.target_of(&source).await?;
        if source.path().is_local() != target.path.is_local() {
            return Err(error!(Io, "`{}': Does not match target filesystem", source.shown));
        }
        if target.status.is_some() {
            return Err(path_error(&target.shown, FILE_EXISTS));
        }
        source.path().rename_to(&target.path).await
    };
    for source in sources {
        shell.check(rename(source).await);
    }
    Ok(())
}
