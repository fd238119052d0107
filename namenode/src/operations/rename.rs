//! Renaming, which is atomic and takes the same time for a file as for a tree. Jobs rely on that to publish output.
//!
//! Hadoop has two renames. The old one answers most problems with a bare `false`, and the new one says what is wrong.

use minidfs_protocol::{Error, Result, error, messages::namenode::*};

use super::resolve::Resolved;
use crate::{Namesystem, User};

impl Namesystem {
    pub(super) fn rename(&mut self, user: &User, call: &Rename) -> Result<bool> {
        let source = self.resolve_to_change(user, &call.source, "rename")?;
        let mut target = self.resolve_to_create(user, &call.target, "rename")?;
        let old_style = call.mode == RenameMode::IntoFolder;
        if old_style && target.target().is_some_and(|target| self.namespace.found(target).is_folder()) {
            target = self.resolve_to_create(user, &target.path.join(source.path.name())?, "rename")?;
        }
        self.require_removable(user, &source)?;
        self.require(user, &target, target.parent().unwrap_or(target.deepest()), WRITE)?;
        if let (RenameMode::ToTrash, Some(source)) = (call.mode, source.target()) {
            self.require_emptiable(user, source.id)?;
        }
        if let Some(obstacle) = self.rename_obstacle(&source, &target, call.mode == RenameMode::Overwrite) {
            let is_in_place = source.path == target.path && source.target().is_some() && !source.path.is_root();
            return if old_style { Ok(is_in_place) } else { Err(obstacle) };
        }
        let (id, parent) = (source.deepest().id, target.parent().expect("that was checked").id);
        self.refuse_if_snapshots_below(id)?;
        let (mut usage, replaced) = (self.namespace.usage(id), target.target().map(|target| target.id));
        if let Some(replaced) = replaced {
            self.require_removable(user, &target)?;
            self.refuse_if_snapshots_below(replaced)?;
            usage.space = usage.space.saturating_sub(self.namespace.usage(replaced).space);
        }
        let names = usage.files + usage.folders - u64::from(replaced.is_some());
        self.check_quotas(parent, Some(id), names, usage.space)?;

        if let Some(replaced) = replaced {
            self.namespace.unlink(replaced, self.now.wall_ms);
        }
        self.namespace.rename(id, parent, target.path.name(), self.now.wall_ms);
        Ok(true)
    }

    fn rename_obstacle(&self, source: &Resolved, target: &Resolved, overwrite: bool) -> Option<Error> {
        let (from, to) = (&source.path, &target.path);
        let is_folder = |at: &Resolved| self.namespace.found(at.deepest()).is_folder();
        Some(match target.target() {
            _ if source.target().is_none() => error!(NotFound, "rename source {from} is not found."),
            _ if from.is_root() => error!(Io, "rename source cannot be the root"),
            _ if from == to => error!(AlreadyExists, "The source {from} and destination {to} are the same"),
            _ if to.starts_with(from) => {
                error!(Io, "Rename destination {to} is a directory or file under source {from}")
            }
            _ if to.is_root() => error!(Io, "rename destination cannot be the root"),
            Some(_) if is_folder(source) != is_folder(target) => {
                error!(Io, "Source {from} and destination {to} must both be directories")
            }
            Some(_) if !overwrite => error!(AlreadyExists, "rename destination {to} already exists"),
            Some(existing) if self.namespace.child_count(existing) > 0 => {
                error!(Io, "rename destination directory is not empty: {to}")
            }
            None if target.parent().is_none() => {
                error!(NotFound, "rename destination parent {to} not found.")
            }
            _ => return None,
        })
    }
}
