//! Emptying the trash.
//!
//! The shell "deletes" by moving into `/user/NAME/.Trash/Current`. At each checkpoint the NameNode renames that folder
//! after the time, as in `270104113000`, and deletes the checkpoints that are older than `fs.trash.interval`.

use jiff::{civil::DateTime, tz::TimeZone};
use minidfs_protocol::{Context, DfsPath, Result, limits, messages::namenode::*};

use crate::{
    Namesystem, User,
    namespace::{ROOT, Version},
};

const CHECKPOINT_NAME: &str = "%y%m%d%H%M%S";
/// `-expunge` adds a number to all but the first checkpoint of a second.
const CHECKPOINT_GROWTH: usize = "270104113000-999".len() - "Current".len();

/// The length that a path will come to by itself: in the trash, a checkpoint makes it longer.
pub(super) fn lasting_length(path: &DfsPath) -> usize {
    let start: Vec<_> = path.names().take(4).collect();
    let growth = if matches!(start[..], ["user", _, ".Trash", "Current"]) { CHECKPOINT_GROWTH } else { 0 };
    path.as_str().chars().count() + growth
}

/// One path that is too long for a checkpoint would keep all of its trash from ever being emptied.
pub(super) fn require_room_for_checkpoint(path: &DfsPath) -> Result<()> {
    limits::PATH.check(lasting_length(path)).context(|| format!("{path:.40}... leaves no room for a checkpoint's name"))
}

impl Namesystem {
    pub(crate) fn empty_trash(&mut self) {
        let due = self.last_trash_checkpoint + self.config.trash_checkpoint_interval;
        if self.config.trash_interval.is_zero() || self.now.uptime < due {
            return;
        }
        self.last_trash_checkpoint = self.now.uptime;
        let Some(homes) = self.namespace.child(Version::now(ROOT), "user") else { return };
        let cans = self.namespace.children_after(homes, "").filter_map(|home| self.namespace.child(home, ".Trash"));
        for (can, path) in cans.filter_map(|can| Some((can, self.namespace.path_of(can.id)?))).collect::<Vec<_>>() {
            if let Err(error) = self.empty_can(can, &path) {
                tracing::warn!("cannot empty {path}: {error}");
            }
        }
    }

    fn empty_can(&mut self, can: Version, path: &DfsPath) -> Result<()> {
        let superuser = User { name: self.config.superuser.as_str().into(), groups: Vec::new() };
        // In UTC, as `-expunge` names them: in any other zone a checkpoint could seem hours older than it is.
        let now = TimeZone::UTC.to_datetime(self.now.timestamp());
        let names: Vec<_> =
            self.namespace.children_after(can, "").map(|child| self.namespace.found(child).name.clone()).collect();
        for name in names {
            let checkpoint = name.split('-').next().and_then(|time| DateTime::strptime(CHECKPOINT_NAME, time).ok());
            let age = checkpoint.and_then(|time| std::time::Duration::try_from(now.duration_since(time)).ok());
            if name == "Current" {
                // If the shell has made a checkpoint in this very second, the next round takes care of it.
                let target = path.join(&now.strftime(CHECKPOINT_NAME).to_string())?;
                self.rename(&superuser, &Rename { source: path.join(&name)?, target, mode: RenameMode::Exact })?;
            } else if age.is_some_and(|age| age > self.config.trash_interval) {
                self.delete(&superuser, &Delete { path: path.join(&name)?, recursive: true })?;
            }
        }
        Ok(())
    }
}
