//! Making folders, and deleting.

use minidfs_protocol::{Result, bail, ids::InodeId, messages::namenode::*};

use super::{acl, resolve::Resolved};
use crate::{Namesystem, User, namespace::Attributes};

impl Namesystem {
    pub(super) fn mkdirs(&mut self, user: &User, call: &Mkdirs) -> Result<()> {
        let at = self.resolve_to_create(user, &call.path, "create directory")?;
        match at.target() {
            Some(target) if self.namespace.found(target).is_folder() => return Ok(()),
            Some(_) => bail!(AlreadyExists, "Path is not a directory: {}", at.path),
            None => {}
        }
        self.check_new_path(user, &at, call.create_parents)?;
        self.check_quotas(at.deepest().id, None, at.missing as u64, 0)?;
        let parent = self.make_parents(user, &at, call.mode, call.umask);
        let attributes = self.new_attributes(user, parent, call.mode, call.umask, true);
        self.namespace.add(parent, at.path.name(), attributes, None, self.now.wall_ms);
        Ok(())
    }

    pub(super) fn check_new_path(&self, user: &User, at: &Resolved, create_parents: bool) -> Result<()> {
        self.require(user, at, at.parent().unwrap_or(at.deepest()), WRITE)?;
        if let Some(parent) = at.path.parent().filter(|_| at.missing > 1 && !create_parents) {
            bail!(NotFound, "Parent directory doesn't exist: {parent}");
        }
        Ok(())
    }

    /// Returns the parent of the path. Whatever the mode, their owner can add to the folders that are made.
    pub(super) fn make_parents(&mut self, user: &User, at: &Resolved, mode: u16, umask: u16) -> InodeId {
        let mut parent = at.parent().unwrap_or(at.deepest()).id;
        for name in at.path.names().skip(at.steps.len() - 1).take(at.missing.saturating_sub(1)) {
            let attributes = self.new_attributes(user, parent, mode & 0o777 | 0o300, umask & !0o300, true);
            parent = self.namespace.add(parent, name, attributes, None, self.now.wall_ms);
        }
        parent
    }

    /// As in BSD, a new inode belongs to its maker, and to the group of its folder.
    pub(super) fn new_attributes(
        &self,
        user: &User,
        parent: InodeId,
        mode: u16,
        umask: u16,
        is_folder: bool,
    ) -> Attributes {
        let parent = &self.namespace.inode(parent).attributes;
        let (mode, acl) =
            acl::inherit(&parent.acl, mode & 0o1777, is_folder).unwrap_or((mode & 0o1777 & !umask, Vec::new()));
        Attributes { owner: user.name.clone(), group: parent.group.clone(), mode, acl, ..Attributes::default() }
    }

    pub(super) fn delete(&mut self, user: &User, call: &Delete) -> Result<bool> {
        let at = self.resolve_to_change(user, &call.path, "delete")?;
        self.require_removable(user, &at)?;
        let Some(target) = at.target() else { return Ok(false) };
        self.require_emptiable(user, target.id)?;
        if !call.recursive && self.namespace.child_count(target) > 0 {
            bail!(DirectoryNotEmpty, "`{} is non empty': Directory is not empty", at.path);
        }
        if at.path.is_root() {
            return Ok(false);
        }
        self.refuse_if_snapshots_below(target.id)?;
        self.namespace.unlink(target.id, self.now.wall_ms);
        Ok(true)
    }
}
