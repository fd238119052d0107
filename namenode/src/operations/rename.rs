//! Renaming, which is atomic and changes one record, for a file or for a tree. Jobs rely on that to publish output.
//!
//! Hadoop has two renames. The old one answers most problems with a bare `false`, and the new one says what is wrong.

use minidfs_protocol::{Context, DfsPath, Error, Result, error, ids::InodeId, limits, messages::namenode::*};

use super::{resolve::Resolved, trash::lasting_length};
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
        self.check_paths_below(id, &source.path, &target.path)
            .context(|| format!("cannot move what is in {:.80}", source.path))?;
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

    /// What lies in a folder must still have a path once the folder has moved, or nobody could read it. Only folders
    /// that might come near a limit are looked into, and their files only where one name more could pass it.
    fn check_paths_below(&self, id: InodeId, from: &DfsPath, to: &DfsPath) -> Result<()> {
        const LONGEST_STEP: u64 = 1 + limits::NAME.most;
        let step = |id| 1 + self.namespace.inode(id).name.chars().count() as u64;
        let (depth, length) = (to.names().count(), lasting_length(to));
        if depth <= from.names().count() && length <= from.as_str().chars().count() {
            return Ok(());
        }
        let mut waiting = vec![(id, depth as u64, length as u64)];
        while let Some((id, depth, length)) = waiting.pop() {
            let Some(folder) = self.namespace.folder(id) else { continue };
            let has_room = |levels| {
                depth + levels <= limits::PATH_DEPTH.most && length + levels * LONGEST_STEP <= limits::PATH.most
            };
            if !has_room(1) {
                for child in folder.children.after("", &self.namespace.inodes).0 {
                    limits::PATH_DEPTH.check(depth + 1)?;
                    limits::PATH.check(length + step(child))?;
                }
            }
            if !has_room(self.namespace.usage(id).folders) {
                waiting.extend(folder.subfolders.iter().map(|&child| (child, depth + 1, length + step(child))));
            }
        }
        Ok(())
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
