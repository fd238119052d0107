//! How much a folder holds, and how much it may.
//!
//! Every folder keeps a running total of what lies below it, so `-du`, `-count` and a check of quotas need no walk.
//! A name quota counts files and folders, the folder itself too. A space quota counts every replica, and counts a
//! block that is being written as a full one, since nobody knows yet where it will end.

use std::collections::BTreeMap;

use minidfs_protocol::{Result, bail, ids::InodeId, messages::namenode::*, units::described};

use crate::{Namesystem, User, namespace::NOW};

impl Namesystem {
    /// Fails unless `below` and the folders above it have room for more names and space. When something is `moved`
    /// there, the folders that already hold it gain nothing.
    pub(super) fn check_quotas(&self, below: InodeId, moved: Option<InodeId>, names: u64, space: u64) -> Result<()> {
        for (id, inode) in self.namespace.ancestry(below) {
            let (name_quota, space_quota) = (inode.attributes.name_quota, inode.attributes.space_quota);
            let holds_it = |moved| self.namespace.is_at_or_below(moved, id);
            if name_quota.or(space_quota).is_none() || moved.is_some_and(holds_it) {
                continue;
            }
            let usage = self.namespace.usage(id);
            let (count, consumed) = (usage.files + usage.folders + names, usage.space.saturating_add(space));
            if let Some(quota) = name_quota.filter(|&quota| names > 0 && count > quota) {
                bail!(
                    NameQuotaExceeded,
                    "The NameSpace quota (directories and files) of directory {} is exceeded: quota={quota} file count={}",
                    self.name_of(id),
                    count
                );
            }
            if let Some(quota) = space_quota.filter(|&quota| space > 0 && consumed > quota) {
                bail!(
                    SpaceQuotaExceeded,
                    "The DiskSpace quota of {} is exceeded: quota = {quota} B = {} but diskspace consumed = {consumed} B = {}",
                    self.name_of(id),
                    described(quota),
                    described(consumed)
                );
            }
        }
        Ok(())
    }

    pub(super) fn set_quota(&mut self, user: &User, call: &SetQuota) -> Result<()> {
        self.require_superuser(user)?;
        let folder = self.existing_folder(&self.resolve_to_change(user, &call.path, "set quota on")?)?;
        if call.names == QuotaChange::Set(0) {
            bail!(
                InvalidArgument,
                "Invalid values for quota : 0; a folder counts itself, so its name quota is 1 or more"
            );
        }
        self.namespace.edit_attributes(folder.id, |attributes| {
            for (quota, change) in [(&mut attributes.name_quota, call.names), (&mut attributes.space_quota, call.space)]
            {
                match change {
                    QuotaChange::Keep => {}
                    QuotaChange::Clear => *quota = None,
                    QuotaChange::Set(limit) => *quota = Some(limit),
                }
            }
        });
        Ok(())
    }

    pub(super) fn content_summary(&self, user: &User, call: &GetContentSummary) -> Result<ContentSummary> {
        let at = self.resolve(user, &call.path)?;
        let top = at.existing("File")?;
        let attributes = &self.namespace.found(top).attributes;
        let (total, snapshots) = if top.at == NOW {
            self.require_listable(user, top.id)?;
            let snapshots = self.kept_by_snapshots(top.id);
            (self.namespace.usage(top.id) + snapshots, snapshots)
        } else {
            let (mut total, mut stack) = (Usage::default(), vec![top]);
            while let Some(version) = stack.pop() {
                let inode = self.namespace.found(version);
                if inode.is_folder() {
                    self.require_of(user, version, READ | EXECUTE, || at.path.to_string())?;
                    stack.extend(self.namespace.children_after(version, ""));
                }
                total = total + inode.own_usage();
            }
            (total, Usage::default())
        };
        // In HDFS the root always has a name quota.
        let name_quota = attributes.name_quota.or(at.path.is_root().then_some(i64::MAX as u64));
        Ok(ContentSummary { total, snapshots, name_quota, space_quota: attributes.space_quota })
    }

    /// What was deleted from below a folder, but lives on in snapshots.
    fn kept_by_snapshots(&self, top: InodeId) -> Usage {
        let history = &self.namespace.history;
        let mut folders: Vec<_> =
            if history.versions.is_empty() { Vec::new() } else { self.folders_from(top).collect() };
        let mut kept = BTreeMap::new();
        while let Some(folder) = folders.pop() {
            for (id, old) in history.former_children(folder).filter(|&(id, _)| !self.namespace.is_linked(id)) {
                // Of a file with several versions, the one that is counted is the last in its folder.
                if kept.insert(id, old.inode.own_usage()).is_none() && old.inode.is_folder() {
                    folders.push(id);
                }
            }
        }
        kept.into_values().fold(Usage::default(), |total, usage| total + usage)
    }
}
