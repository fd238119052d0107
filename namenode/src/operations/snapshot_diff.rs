//! What changed between two snapshots.
//!
//! Whatever was changed, moved or deleted after the earlier one left an old version behind, and whatever was created
//! changed its folder. So only the old versions need looking at, however large the tree is.

use minidfs_protocol::{Result, bail, ids::InodeId, messages::namenode::*};

use crate::{
    Namesystem, User,
    namespace::{Epoch, NOW, Version},
};

impl Namesystem {
    pub(super) fn snapshot_diff(&self, user: &User, call: &GetSnapshotDiff) -> Result<Vec<Difference>> {
        let at = self.resolve(user, &call.path)?;
        let root = self.require_snapshottable(&at)?;
        self.require_listable(user, root)?;
        let epoch = |name: &str| -> Result<Epoch> {
            match self.namespace.history.snapshot_named(root, name) {
                Some(epoch) => Ok(epoch),
                None if name.is_empty() => Ok(NOW),
                None => bail!(Snapshot, "Cannot find the snapshot of directory {} with name {name}", at.path),
            }
        };
        let (from, to) = (epoch(&call.from)?, epoch(&call.to)?);
        let mut differences = self.differences(root, from.min(to), from.max(to));
        if from > to {
            differences = differences.into_iter().map(reversed).collect();
        }
        differences.sort();
        Ok(differences)
    }

    fn differences(&self, root: InodeId, earlier: Epoch, later: Epoch) -> Vec<Difference> {
        let path = |id, at| self.namespace.path_below(root, Version { id, at });
        let mut differences = Vec::new();
        for (&(id, since), old) in &self.namespace.history.versions {
            let replaced_between = since <= earlier && earlier < old.until && old.until <= later;
            let Some(old_path) = replaced_between.then(|| path(id, earlier)).flatten() else { continue };
            let Some(new_path) = path(id, later) else {
                // Of a deleted tree, only the top is listed.
                differences.extend(path(old.inode.parent, later).map(|_| Difference::Deleted(old_path)));
                continue;
            };
            let (then, now) = (&old.inode, self.namespace.found(Version { id, at: later }));
            let moved = id != root && (then.parent, &then.name) != (now.parent, &now.name);
            if moved {
                differences.push(Difference::Renamed { from: old_path.clone(), to: new_path });
            }
            let children = |at| self.namespace.children_after(Version { id, at }, "");
            let named = |child: Version| (child.id, &self.namespace.found(child).name);
            let created =
                children(later).filter(|child| !self.namespace.lies_below(root, Version { at: earlier, ..*child }));
            // Under the folder's earlier path, as in HDFS: `distcp -diff` applies the renames to it by itself.
            let below =
                |child| [&*old_path, &*self.namespace.found(child).name].join("/").trim_start_matches('/').to_owned();
            differences.extend(created.map(below).map(Difference::Created));
            let same = (then.modified_ms, &then.attributes, then.length(), then.blocks())
                == (now.modified_ms, &now.attributes, now.length(), now.blocks());
            if !same || !children(earlier).map(named).eq(children(later).map(named)) {
                differences.push(Difference::Modified(old_path));
            }
        }
        differences
    }
}

fn reversed(difference: Difference) -> Difference {
    match difference {
        Difference::Created(path) => Difference::Deleted(path),
        Difference::Deleted(path) => Difference::Created(path),
        Difference::Renamed { from, to } => Difference::Renamed { from: to, to: from },
        modified @ Difference::Modified(_) => modified,
    }
}
