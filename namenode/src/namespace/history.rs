//! How snapshots see the past.
//!
//! Time is cut into epochs, and taking a snapshot only ends the current one: it copies nothing. The cost comes later.
//! Before an inode changes for the first time in an epoch, we ask whether any snapshot can see it, and if so keep the
//! old version with the span of epochs in which it was true. Reading a snapshot is then reading the tree with, for
//! each inode, the version whose span holds the snapshot's epoch.
//!
//! ```text
//! epoch 0: put a.txt     snapshot "monday" = 0     epoch 1: append to a.txt
//! a.txt, old version: epochs 0..1, 4 bytes         a.txt, current: since epoch 1, 8 bytes
//! ```
//!
//! An old version shares its blocks with the current one. HDFS reaches the same end with lists of differences.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
};

use compact_str::CompactString;
use minidfs_protocol::ids::{BlockId, InodeId};
use serde::{Deserialize, Serialize};

use super::{Inode, Namespace};

pub type Epoch = u32;
/// The epoch in which to read the tree as it is.
pub const NOW: Epoch = Epoch::MAX;

/// An inode as of some epoch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Version {
    pub id: InodeId,
    pub at: Epoch,
}

impl Version {
    pub fn now(id: InodeId) -> Self {
        Self { id, at: NOW }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub root: InodeId,
    pub name: String,
    pub created_ms: u64,
}

pub struct OldVersion {
    pub inode: Inode,
    /// The first epoch in which it was no longer true.
    pub until: Epoch,
    pub child_count: u64,
}

#[derive(Default)]
pub struct History {
    pub epoch: Epoch,
    pub snapshots: BTreeMap<Epoch, Snapshot>,
    /// The same snapshots by folder and name.
    snapshot_names: BTreeMap<InodeId, BTreeMap<String, Epoch>>,
    /// By inode, and by the first epoch in which the version was true.
    pub versions: BTreeMap<(InodeId, Epoch), OldVersion>,
    /// The same versions by parent and name.
    names: BTreeMap<(InodeId, CompactString, Epoch), InodeId>,
    /// How far the search for versions that no snapshot needs has come.
    sweep_from: Option<(InodeId, Epoch)>,
    pub changed_snapshots: BTreeSet<Epoch>,
    pub changed_versions: BTreeSet<(InodeId, Epoch)>,
}

impl History {
    pub fn take_snapshot(&mut self, snapshot: Snapshot) {
        self.set_snapshot(self.epoch, snapshot);
        self.epoch += 1;
    }

    pub fn set_snapshot(&mut self, epoch: Epoch, snapshot: Snapshot) {
        self.insert_snapshot(epoch, snapshot);
        self.changed_snapshots.insert(epoch);
    }

    /// Without marking it as changed, as when it is loaded.
    pub fn insert_snapshot(&mut self, epoch: Epoch, snapshot: Snapshot) {
        self.remove_snapshot(epoch);
        self.snapshot_names.entry(snapshot.root).or_default().insert(snapshot.name.clone(), epoch);
        self.snapshots.insert(epoch, snapshot);
    }

    fn remove_snapshot(&mut self, epoch: Epoch) {
        if let Some(Snapshot { root, name, .. }) = self.snapshots.remove(&epoch)
            && let Some(names) = self.snapshot_names.get_mut(&root)
            && names.remove(&name).is_some()
            && names.is_empty()
        {
            self.snapshot_names.remove(&root);
        }
    }

    pub fn delete_snapshot(&mut self, epoch: Epoch) {
        self.remove_snapshot(epoch);
        self.changed_snapshots.insert(epoch);
        self.start_sweep();
    }

    pub fn snapshots_of(&self, root: InodeId) -> impl Iterator<Item = (Epoch, &Snapshot)> {
        self.snapshots.iter().filter(move |(_, snapshot)| snapshot.root == root).map(|(&at, snapshot)| (at, snapshot))
    }

    pub fn snapshot_named(&self, root: InodeId, name: &str) -> Option<Epoch> {
        self.snapshot_names.get(&root)?.get(name).copied()
    }

    pub fn snapshot_count(&self, root: InodeId) -> usize {
        self.snapshot_names.get(&root).map_or(0, BTreeMap::len)
    }

    pub fn insert(&mut self, id: InodeId, old: OldVersion) {
        self.names.insert((old.inode.parent, old.inode.name.clone(), old.inode.since), id);
        self.versions.insert((id, old.inode.since), old);
    }

    pub fn versions_of(&self, id: InodeId) -> impl Iterator<Item = &OldVersion> {
        self.versions.range((id, 0)..=(id, NOW)).map(|(_, old)| old)
    }

    /// Each old version of anything that was once in this folder.
    pub fn former_children(&self, folder: InodeId) -> impl Iterator<Item = (InodeId, &OldVersion)> {
        let names = self.names.range((folder, CompactString::default(), 0)..);
        names
            .take_while(move |((parent, ..), _)| *parent == folder)
            .map(|(&(_, _, since), &id)| (id, &self.versions[&(id, since)]))
    }

    fn old(&self, Version { id, at }: Version) -> Option<&OldVersion> {
        self.versions.range((id, 0)..=(id, at)).next_back().map(|(_, old)| old).filter(|old| at < old.until)
    }

    pub(super) fn start_sweep(&mut self) {
        self.sweep_from = self.versions.keys().next().copied();
    }

    pub(super) fn is_sweeping(&self) -> bool {
        self.sweep_from.is_some()
    }
}

impl Namespace {
    pub fn version(&self, version: Version) -> Option<&Inode> {
        let current = self.get(version.id).filter(|inode| inode.since <= version.at);
        current.or_else(|| Some(&self.history.old(version)?.inode))
    }

    /// For a version that a path has led to.
    pub fn found(&self, version: Version) -> &Inode {
        self.version(version).expect("the version was found before")
    }

    pub fn child_count(&self, folder: Version) -> u64 {
        match self.history.old(folder) {
            Some(old) => old.child_count,
            None => self.folder(folder.id).map_or(0, |folder| folder.children.len() as u64),
        }
    }

    pub fn child(&self, parent: Version, name: &str) -> Option<Version> {
        let at = parent.at;
        let current = self.folder(parent.id).and_then(|folder| folder.children.get(name, &self.inodes));
        if let Some(id) = current.filter(|&id| self.inode(id).since <= at) {
            return Some(Version { id, at });
        }
        if at == NOW {
            return None;
        }
        let mut named = self.history.names.range((parent.id, name.into(), 0)..=(parent.id, name.into(), at));
        let (&(_, _, since), &id) = named.next_back()?;
        (at < self.history.versions[&(id, since)].until).then_some(Version { id, at })
    }

    /// The children whose names come after `name`, in order: those unchanged since, merged with the old versions.
    pub fn children_after(&self, parent: Version, name: &str) -> impl Iterator<Item = Version> + use<'_> {
        let at = parent.at;
        let current = self.folder(parent.id).map(|folder| folder.children.after(name, &self.inodes).0);
        let current = current.into_iter().flatten().map(|id| (id, self.inode(id)));
        let mut current = current.filter(move |(_, inode)| inode.since <= at).peekable();
        let old = self.history.names.range((Bound::Excluded((parent.id, name.into(), NOW)), Bound::Unbounded));
        let mut old = old
            .take_while(move |((folder, ..), _)| at != NOW && *folder == parent.id)
            .filter(move |&(&(_, _, since), &id)| since <= at && at < self.history.versions[&(id, since)].until)
            .peekable();
        std::iter::from_fn(move || {
            let first_old = old.next_if(|((_, name, _), _)| current.peek().is_none_or(|(_, inode)| *name < inode.name));
            let id = first_old.map(|(_, &id)| id).or_else(|| Some(current.next()?.0))?;
            Some(Version { id, at })
        })
    }

    /// How many children of the folder, as it is now, come after `name`.
    pub fn count_after(&self, id: InodeId, name: &str) -> usize {
        self.folder(id).map_or(0, |folder| folder.children.after(name, &self.inodes).1)
    }

    /// The names from the version up to `root`, if it lay below `root` in its epoch.
    fn names_up_to(&self, root: InodeId, mut version: Version) -> Option<Vec<&str>> {
        let mut names = Vec::new();
        while version.id != root {
            let inode = self.version(version)?;
            names.push(inode.name.as_str());
            version.id = inode.parent;
        }
        Some(names)
    }

    pub fn path_below(&self, root: InodeId, version: Version) -> Option<String> {
        let mut names = self.names_up_to(root, version)?;
        names.reverse();
        Some(names.join("/"))
    }

    pub fn lies_below(&self, root: InodeId, version: Version) -> bool {
        self.names_up_to(root, version).is_some()
    }

    /// The latest snapshot of these epochs that holds the inode.
    pub fn seen_in(&self, id: InodeId, epochs: std::ops::Range<Epoch>) -> Option<Epoch> {
        let mut snapshots = self.history.snapshots.range(epochs).rev();
        snapshots.find(|&(&at, snapshot)| self.lies_below(snapshot.root, Version { id, at })).map(|(&at, _)| at)
    }

    pub fn is_in_snapshot(&self, id: InodeId) -> bool {
        self.seen_in(id, 0..NOW).is_some()
    }

    /// A block has the same position in every version of its file.
    pub fn snapshot_needs(&self, file: InodeId, position: u32, block: BlockId) -> bool {
        self.history.versions_of(file).any(|old| old.inode.blocks().get(position as usize) == Some(&block))
    }

    /// Keeps the inode as it is, if a snapshot would miss it.
    pub(super) fn preserve(&mut self, id: InodeId) {
        let since = self.inode(id).since;
        if self.seen_in(id, since..self.history.epoch).is_none() {
            return;
        }
        let mut inode = self.inode(id).clone();
        if let Some(file) = &mut inode.file {
            file.parts_mut().writer = None;
            file.shrink();
        }
        let child_count = self.child_count(Version::now(id));
        self.history.insert(id, OldVersion { inode, until: self.history.epoch, child_count });
        self.history.changed_versions.insert((id, since));
    }

    pub(super) fn sweep_history(&mut self, budget: usize) {
        let Some(from) = self.history.sweep_from else { return };
        let mut keys: Vec<_> = self.history.versions.range(from..).map(|(&key, _)| key).take(budget + 1).collect();
        self.history.sweep_from = if keys.len() > budget { keys.pop() } else { None };
        for key @ (id, since) in keys {
            if self.seen_in(id, since..self.history.versions[&key].until).is_none() {
                let OldVersion { inode, .. } = self.history.versions.remove(&key).expect("it was just listed");
                self.released.extend(inode.blocks());
                self.history.names.remove(&(inode.parent, inode.name, since));
                self.history.changed_versions.insert(key);
            }
        }
    }
}
