//! Changing an inode's replication, times, mode and owner.

use minidfs_protocol::{DfsPath, Result, bail, limits, messages::namenode::*};

use crate::{Namesystem, User};

impl Namesystem {
    pub(super) fn check_replication(&self, path: &DfsPath, replication: u16) -> Result<()> {
        let (requested, maximum) =
            (format_args!("Requested replication factor of {replication}"), self.config.max_replication);
        if replication > maximum {
            bail!(Io, "{requested} exceeds maximum of {maximum} for {path}");
        } else if replication == 0 {
            bail!(Io, "{requested} is less than the required minimum of 1 for {path}");
        }
        Ok(())
    }

    pub(super) fn set_replication(&mut self, user: &User, call: &SetReplication) -> Result<bool> {
        let (at, replication) = (self.resolve_to_change(user, &call.path, "set replication for")?, call.replication);
        self.check_replication(&at.path, replication)?;
        let Some(file) = at.target() else { return Ok(false) };
        self.require(user, &at, file, WRITE)?;
        let inode = self.namespace.found(file);
        if inode.is_folder() {
            return Ok(false);
        }
        let (space, blocks) = (inode.own_usage().space, inode.blocks().to_vec());
        let new_space = (space / u64::from(inode.attributes.replication)).saturating_mul(replication.into());
        self.check_quotas(file.id, None, 0, new_space.saturating_sub(space))?;
        self.namespace.edit_attributes(file.id, |attributes| attributes.replication = replication);
        for block in blocks {
            self.blocks.edit(block, |info| info.replication = replication);
        }
        Ok(true)
    }

    pub(super) fn set_times(&mut self, user: &User, call: &SetTimes) -> Result<()> {
        let at = self.resolve_to_change(user, &call.path, "set times")?;
        let Some(target) = at.target() else { bail!(NotFound, "File/Directory {} does not exist.", at.path) };
        self.require(user, &at, target, WRITE)?;
        self.namespace.edit(target.id, |inode| {
            inode.modified_ms = call.modified_ms.unwrap_or(inode.modified_ms);
            inode.accessed_ms = call.accessed_ms.unwrap_or(inode.accessed_ms);
        });
        Ok(())
    }

    pub(super) fn set_permission(&mut self, user: &User, call: &SetPermission) -> Result<()> {
        let id = self.require_owner(user, &self.resolve_to_change(user, &call.path, "set permission for")?)?;
        self.namespace.edit_attributes(id, |attributes| attributes.mode = call.mode & 0o1777);
        Ok(())
    }

    pub(super) fn set_owner(&mut self, user: &User, call: &SetOwner) -> Result<()> {
        let id = self.require_owner(user, &self.resolve_to_change(user, &call.path, "set owner for")?)?;
        let [owner, group] = [&call.owner, &call.group].map(|name| name.as_deref().filter(|name| !name.is_empty()));
        owner.iter().chain(&group).try_for_each(|name| limits::USER_NAME.check(name.len()))?;
        if !self.is_superuser(user) {
            if owner.is_some_and(|owner| *owner != *user.name) {
                bail!(PermissionDenied, "User {} is not a super user (non-super user cannot change owner).", user.name);
            }
            if let Some(group) = group.filter(|group| !user.is_in(group)) {
                bail!(PermissionDenied, "User {} does not belong to {group}", user.name);
            }
        }
        self.namespace.edit_attributes(id, |attributes| {
            attributes.owner = owner.map_or(attributes.owner.clone(), Into::into);
            attributes.group = group.map_or(attributes.group.clone(), Into::into);
        });
        Ok(())
    }
}
