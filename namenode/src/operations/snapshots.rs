//! Allowing, taking, listing and deleting snapshots. `namespace::history` explains how they see the past.

use jiff::tz::TimeZone;
use minidfs_protocol::{DfsPath, Result, bail, error, ids::InodeId, limits, messages::namenode::*};

use super::{read::snapshot_path, resolve::SNAPSHOT_FOLDER};
use crate::{
    Namesystem, User,
    namespace::{Epoch, Snapshot, Version},
};

const MAX_SNAPSHOTS: u32 = limits::SNAPSHOTS.most as u32;

impl Namesystem {
    fn snapshot_count(&self, folder: InodeId) -> u32 {
        self.namespace.history.snapshot_count(folder) as u32
    }

    /// Snapshots are found through their folder, so it must stay where it is.
    pub(super) fn refuse_if_snapshots_below(&self, top: InodeId) -> Result<()> {
        let mut below =
            self.namespace.snapshottable.iter().filter(|&&folder| self.namespace.is_at_or_below(folder, top));
        if let Some(path) = below.find(|&&folder| self.snapshot_count(folder) > 0).map(|&folder| self.name_of(folder)) {
            bail!(
                Snapshot,
                "The directory {path} cannot be deleted since {path} is snapshottable and already has snapshots"
            );
        }
        Ok(())
    }

    pub(super) fn set_snapshottable(&mut self, user: &User, call: &SetSnapshottable) -> Result<()> {
        self.require_superuser(user)?;
        let at = self.resolve_to_change(
            user,
            &call.path,
            if call.allowed { "allow snapshot for" } else { "disallow snapshot for" },
        )?;
        let (id, path) = (self.existing_folder(&at)?.id, &at.path);
        for &other in self.namespace.snapshottable.iter().filter(|&&other| call.allowed && other != id) {
            let relation = match (self.namespace.is_at_or_below(id, other), self.namespace.is_at_or_below(other, id)) {
                (true, _) => "ancestor",
                (_, true) => "subdirectory",
                _ => continue,
            };
            bail!(
                Snapshot,
                "Nested snapshottable directories not allowed: path={path}, the {relation} {} is already a \
                 snapshottable directory.",
                self.name_of(other)
            );
        }
        if self.snapshot_count(id) > 0 && !call.allowed {
            bail!(
                Snapshot,
                "The directory {path} has snapshot(s). Please redo the operation after removing all the snapshots."
            );
        }
        self.namespace.edit_attributes(id, |attributes| attributes.snapshottable = call.allowed);
        Ok(())
    }

    pub(super) fn require_snapshottable(&self, at: &super::resolve::Resolved) -> Result<InodeId> {
        let folder = self.existing_folder(at)?;
        if !self.status(folder, at.path.clone()).snapshottable {
            bail!(Snapshot, "Directory is not a snapshottable directory: {}", at.path);
        }
        Ok(folder.id)
    }

    fn own_snapshottable(&self, user: &User, path: &DfsPath, doing: &str) -> Result<InodeId> {
        let at = self.resolve_to_change(user, path, doing)?;
        self.existing_folder(&at)?;
        self.require_owner(user, &at)?;
        self.require_snapshottable(&at)
    }

    fn new_snapshot_path(&self, folder: &DfsPath, name: &str) -> Result<DfsPath> {
        if name.contains('/') {
            bail!(IllegalArgument, "Snapshot name cannot contain \"/\"");
        } else if ["", ".", "..", SNAPSHOT_FOLDER].contains(&name) {
            bail!(IllegalArgument, "\"{name}\" is a reserved name.");
        }
        snapshot_path(folder, name)
    }

    pub(super) fn create_snapshot(&mut self, user: &User, call: &CreateSnapshot) -> Result<DfsPath> {
        let root = self.own_snapshottable(user, &call.path, "create snapshot for")?;
        let name = call.name.clone().filter(|name| !name.is_empty());
        let local_time = || self.now.timestamp().to_zoned_datetime(TimeZone::system());
        let name = name.unwrap_or_else(|| local_time().strftime("s%Y%m%d-%H%M%S%.3f").to_string());
        let path = self.new_snapshot_path(&call.path, &name)?;
        if self.namespace.history.snapshot_named(root, &name).is_some() {
            bail!(Snapshot, "Failed to add snapshot: there is already a snapshot with the same name \"{name}\".");
        } else if self.snapshot_count(root) >= MAX_SNAPSHOTS {
            bail!(
                Snapshot,
                "Failed to add snapshot: there are already {MAX_SNAPSHOTS} snapshot(s), which is the limit"
            );
        }
        self.namespace.history.take_snapshot(Snapshot { root, name, created_ms: self.now.wall_ms });
        Ok(path)
    }

    pub(super) fn delete_snapshot(&mut self, user: &User, call: &DeleteSnapshot) -> Result<()> {
        let DeleteSnapshot { path, name } = call;
        let root = self.own_snapshottable(user, path, "delete snapshot for")?;
        let Some(epoch) = self.namespace.history.snapshot_named(root, name) else {
            bail!(Snapshot, "Cannot delete snapshot {name} from path {path}: the snapshot does not exist.");
        };
        self.namespace.history.delete_snapshot(epoch);
        Ok(())
    }

    pub(super) fn rename_snapshot(&mut self, user: &User, call: &RenameSnapshot) -> Result<()> {
        let RenameSnapshot { path, old_name, new_name } = call;
        let root = self.own_snapshottable(user, path, "rename snapshot for")?;
        self.new_snapshot_path(path, new_name)?;
        let history = &mut self.namespace.history;
        let epoch = history.snapshot_named(root, old_name);
        let epoch =
            epoch.ok_or_else(|| error!(Snapshot, "The snapshot {old_name} does not exist for directory {path}"))?;
        if history.snapshot_named(root, new_name).is_some_and(|other| other != epoch) {
            bail!(Snapshot, "The snapshot {new_name} already exists for directory {path}");
        }
        history.set_snapshot(epoch, Snapshot { name: new_name.clone(), ..history.snapshots[&epoch] });
        Ok(())
    }

    pub(super) fn list_snapshottable(&self, user: &User, _: &ListSnapshottable) -> Result<Vec<SnapshottableFolder>> {
        let folder = |&id: &InodeId| {
            let status = self.status(Version::now(id), self.namespace.path_of(id)?);
            Some(SnapshottableFolder { status, snapshot_count: self.snapshot_count(id), snapshot_limit: MAX_SNAPSHOTS })
        };
        let mut folders: Vec<_> = self.namespace.snapshottable.iter().filter_map(folder).collect();
        folders.retain(|folder| self.is_superuser(user) || folder.status.owner == user.name);
        folders.sort_by(|a, b| a.status.path.cmp(&b.status.path));
        Ok(folders)
    }

    pub(super) fn list_snapshots(&self, user: &User, call: &ListSnapshots) -> Result<Vec<SnapshotStatus>> {
        let at = self.resolve(user, &call.path)?;
        let id = self.require_snapshottable(&at)?;
        self.require(user, &at, at.deepest(), READ)?;
        let status = |(epoch, snapshot): (Epoch, &Snapshot)| {
            let status = self.status(Version { id, at: epoch }, snapshot_path(&at.path, &snapshot.name)?);
            Ok(SnapshotStatus { id: epoch, status })
        };
        self.namespace.history.snapshots_of(id).map(status).collect()
    }
}
