//! The trash is only a rename: `-rm /a/b` moves the file to `.Trash/Current/a/b` in the user's home folder.
//!
//! From time to time the NameNode renames `Current` after the time, as a checkpoint, and deletes the checkpoints that
//! are older than `fs.trash.interval`. `-expunge` does the same at once.

use std::time::Duration;

use jiff::{Timestamp, civil::DateTime, tz::TimeZone};
use minidfs_client::FsPath;
use minidfs_protocol::{
    Context, ErrorKind, Result, bail,
    messages::namenode::{GetServerDefaults, Mkdirs, Rename, RenameMode},
    settings::namenode::TRASH_INTERVAL_MINUTES,
};

use super::{Outcome, Shell, args::Args};
use crate::times;

const CURRENT: &str = "Current";
const CHECKPOINT_NAME: &str = "%y%m%d%H%M%S";

pub struct Trash {
    root: FsPath,
    interval: Duration,
}

impl Trash {
    /// The cluster's interval counts, and the client's only if the cluster has none.
    async fn of(shell: &Shell) -> Result<Self> {
        let mut interval = shell.call(&GetServerDefaults).await?.trash_interval;
        if interval.is_zero() {
            let minutes = shell.session.settings().get(TRASH_INTERVAL_MINUTES)?;
            interval = Duration::try_from_secs_f64(minutes * 60.0).unwrap_or_default();
        }
        Ok(Self { root: shell.session.cluster_path(shell.session.home_folder()?.join(".Trash")?), interval })
    }

    pub async fn if_enabled(shell: &Shell) -> Result<Option<Self>> {
        Ok(Some(Self::of(shell).await?).filter(|trash| !trash.interval.is_zero()))
    }

    /// What is in the trash already is deleted for good.
    pub fn takes(&self, path: &FsPath) -> bool {
        !path.is_local() && !path.starts_with(&self.root)
    }

    /// Returns where the path went.
    pub async fn put(&self, path: &FsPath) -> Result<FsPath> {
        if self.root.starts_with(path) {
            bail!(
                Io,
                "Cannot move \"{path}\" to the trash, as it contains the trash. Consider using -skipTrash option"
            );
        }
        self.rename_into(path).await.context(|| format!("Failed to move to trash (-skipTrash deletes at once): {path}"))
    }

    async fn rename_into(&self, path: &FsPath) -> Result<FsPath> {
        let caller = path.session().caller()?;
        let source = path.dfs_path().expect("the trash takes no local file");
        let mut target = self.root.join(CURRENT)?;
        let mut names = source.names().peekable();
        while let Some(name) = names.next() {
            let mut next = target.join(name)?;
            // Something that was deleted earlier may be in the way. The time then tells the two apart.
            if next.status().await?.is_some_and(|status| !status.is_folder || names.peek().is_none()) {
                next = target.join(&format!("{}{}", &name[..name.floor_char_boundary(240)], times::now_ms()))?;
            }
            target = next;
        }
        let dfs_target = target.dfs_path().expect("the trash is in the cluster").clone();
        caller.call(&Mkdirs { mode: 0o700, ..Mkdirs::new(dfs_target.parent().expect("it is in the trash")) }).await?;
        caller.call(&Rename { source: source.clone(), target: dfs_target, mode: RenameMode::ToTrash }).await?;
        Ok(target)
    }
}

pub async fn expunge(shell: &Shell, args: Args) -> Outcome {
    let Trash { root, interval } = Trash::of(shell).await?;
    let folders = match root.list().await {
        Err(error) if error.kind == ErrorKind::NotFound => return Ok(()),
        folders => folders?,
    };
    let now = Timestamp::now();
    for folder in folders.iter().map(|status| &status.path) {
        let made = DateTime::strptime(CHECKPOINT_NAME, folder.name().split('-').next().unwrap_or_default());
        let age = made.and_then(|made| TimeZone::UTC.to_timestamp(made)).map(|made| now.duration_since(made));
        if args.has("immediate") || age.is_ok_and(|age| age.as_secs_f64() > interval.as_secs_f64()) {
            folder.delete(true).await?;
        } else if folder.name() == CURRENT {
            let name = now.strftime(CHECKPOINT_NAME).to_string();
            let earlier = folders.iter().filter(|status| status.path.name().starts_with(&name)).count();
            folder.rename_to(&root.join(&if earlier == 0 { name } else { format!("{name}-{earlier}") })?).await?;
        }
    }
    Ok(())
}
