//! Who may do what.
//!
//! The rules are those of POSIX. Passing through a folder takes EXECUTE, listing it READ too, and adding or removing a
//! child WRITE. Of the owner's, the group's and the others' bits, only the first that applies to the user counts. An
//! ACL adds named users and groups between the owner and the others. The superuser is never refused.

use minidfs_protocol::{Result, bail, ids::InodeId, messages::namenode::*};

use super::resolve::Resolved;
use crate::{
    Namesystem, User,
    namespace::{Attributes, Inode, Version},
};

const ACCESS_NAMES: [&str; 8] =
    ["NONE", "EXECUTE", "WRITE", "WRITE_EXECUTE", "READ", "READ_EXECUTE", "READ_WRITE", "ALL"];

impl User {
    pub(super) fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }
}

fn allows(attributes: &Attributes, user: &User, wanted: u8) -> bool {
    let [owner, group, other] = [6, 3, 0].map(|shift| (attributes.mode >> shift) as u8 & 7);
    let grants = |access: u8| access & wanted == wanted;
    if user.name == attributes.owner {
        return grants(owner);
    }
    if attributes.acl.iter().all(|entry| entry.default) {
        return grants(if user.is_in(&attributes.group) { group } else { other });
    }
    // With an ACL, the group's bits are the mask: the most that any entry can grant.
    let entries = |kind| attributes.acl.iter().filter(move |entry| !entry.default && entry.kind == kind);
    if let Some(named) = entries(AclKind::User).find(|entry| entry.name == *user.name) {
        return grants(named.access & group);
    }
    let is_member = |entry: &&AclEntry| user.is_in(if entry.name.is_empty() { &attributes.group } else { &entry.name });
    let granted = entries(AclKind::Group).filter(is_member).map(|entry| grants(entry.access & group)).max();
    granted.unwrap_or(grants(other))
}

/// As in `"/a":alice:staff:drwxr-xr-x`.
fn describe(path: &str, inode: &Inode) -> String {
    let Attributes { owner, group, mode, .. } = &*inode.attributes;
    format!("\"{path}\":{owner}:{group}:{}{}", if inode.is_folder() { 'd' } else { '-' }, mode_symbol(*mode))
}

impl Namesystem {
    pub(super) fn is_superuser(&self, user: &User) -> bool {
        !self.config.permissions_enabled
            || *user.name == self.config.superuser
            || user.is_in(&self.config.superuser_group)
    }

    pub(super) fn require_superuser(&self, user: &User) -> Result<()> {
        if !self.is_superuser(user) {
            bail!(PermissionDenied, "Access denied for user {}. Superuser privilege is required", user.name);
        }
        Ok(())
    }

    pub(super) fn require(&self, user: &User, at: &Resolved, step: Version, access: u8) -> Result<()> {
        self.require_of(user, step, access, || at.path_to(step))
    }

    pub(super) fn require_of(
        &self,
        user: &User,
        version: Version,
        access: u8,
        path: impl Fn() -> String,
    ) -> Result<()> {
        let inode = self.namespace.found(version);
        if !self.is_superuser(user) && !allows(&inode.attributes, user, access) {
            let (access, inode) = (ACCESS_NAMES[usize::from(access & 7)], describe(&path(), inode));
            bail!(PermissionDenied, "Permission denied: user={}, access={access}, inode={inode}", user.name);
        }
        Ok(())
    }

    pub(super) fn require_owner(&self, user: &User, at: &Resolved) -> Result<InodeId> {
        let target = at.existing("Directory/File")?;
        if !self.is_superuser(user) && self.namespace.found(target).attributes.owner != user.name {
            bail!(PermissionDenied, "Permission denied. user={} is not the owner of inode={}", user.name, at.path);
        }
        Ok(target.id)
    }

    /// For taking the target out of its folder. In a sticky folder, only its owner or the folder's may.
    pub(super) fn require_removable(&self, user: &User, at: &Resolved) -> Result<()> {
        let Some(parent) = at.parent() else { return Ok(()) };
        if let Some(target) = at.target().filter(|_| !self.is_superuser(user)) {
            self.require_unstuck(user, target.id)?;
        }
        self.require(user, at, parent, WRITE)
    }

    fn require_unstuck(&self, user: &User, id: InodeId) -> Result<()> {
        let inode = self.namespace.inode(id);
        let folder = self.namespace.inode(inode.parent);
        if folder.attributes.mode & STICKY != 0 && ![inode, folder].iter().any(|one| one.attributes.owner == user.name)
        {
            let (path, parent) = (describe(&self.name_of(id), inode), describe(&self.name_of(inode.parent), folder));
            bail!(
                PermissionDenied,
                "Permission denied by sticky bit: user={}, path={path}, parent={parent}",
                user.name
            );
        }
        Ok(())
    }

    /// For deleting all below the target: every folder that is not empty must allow everything.
    pub(super) fn require_emptiable(&self, user: &User, top: InodeId) -> Result<()> {
        if self.is_superuser(user) {
            return Ok(());
        }
        for folder in self.folders_from(top).map(Version::now).filter(|&folder| self.namespace.child_count(folder) > 0)
        {
            self.require_of(user, folder, READ | WRITE | EXECUTE, || self.name_of(folder.id))?;
            if self.namespace.found(folder).attributes.mode & STICKY != 0 {
                self.namespace.children_after(folder, "").try_for_each(|child| self.require_unstuck(user, child.id))?;
            }
        }
        Ok(())
    }

    /// For reading all below the target.
    pub(super) fn require_listable(&self, user: &User, top: InodeId) -> Result<()> {
        if self.is_superuser(user) {
            return Ok(());
        }
        self.folders_from(top)
            .try_for_each(|id| self.require_of(user, Version::now(id), READ | EXECUTE, || self.name_of(id)))
    }

    /// `top` and all folders below it, without looking at any file.
    pub(super) fn folders_from(&self, top: InodeId) -> impl Iterator<Item = InodeId> {
        let mut stack = vec![top];
        std::iter::from_fn(move || {
            let id = stack.pop()?;
            stack.extend(&self.namespace.folder(id)?.subfolders);
            Some(id)
        })
    }

    /// An inode's path, for a message.
    pub(super) fn name_of(&self, id: InodeId) -> String {
        self.namespace.path_of(id).map_or_else(|| format!("inode {id}"), |path| path.to_string())
    }

    pub(super) fn check_access(&self, user: &User, call: &CheckAccess) -> Result<()> {
        let at = self.resolve(user, &call.path)?;
        let Some(target) = at.target() else { bail!(NotFound, "Path not found: {}", at.path) };
        self.require(user, &at, target, call.access)
    }
}
