//! The tree of files and folders.
//!
//! Each inode is kept under its id and names its parent, so renaming a folder of a million files changes one record,
//! and a writer keeps its file through a rename. Only inodes are stored. Each folder's list of children, and the
//! running total of what lies below it, are rebuilt from them at start.
//!
//! A delete only unlinks: the inode's parent becomes [`NOWHERE`]. Such inodes are the queue of what is left to
//! reclaim, which therefore survives a crash, and is worked off in slices that stall nobody.
//!
//! This module checks nothing. Permissions, quotas and Hadoop's rules are the business of `operations`.

mod children;
mod history;
mod inode;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use children::Children;
use foldhash::HashMap;
pub use history::{Epoch, History, NOW, OldVersion, Snapshot, Version};
pub use inode::{Attributes, File, FileParts, Inode, Writer};
use minidfs_protocol::{
    DfsPath,
    ids::{BlockId, InodeId},
    messages::namenode::Usage,
};

use crate::compact::{IdMap, Interner};

/// The number that HDFS gives its root.
pub const ROOT: InodeId = InodeId(16385);
/// The parent of the root, and of what has been deleted.
pub const NOWHERE: InodeId = InodeId(0);

#[derive(Default)]
pub struct Namespace {
    pub inodes: IdMap<Inode>,
    pub last_id: u64,
    pub history: History,
    folders: HashMap<InodeId, Folder>,
    attributes: Interner<Attributes>,
    unlinked: BTreeSet<InodeId>,
    /// Blocks that some version of a file has let go of. Another version may still need them.
    pub released: Vec<BlockId>,
    /// The open files of each client.
    pub open_files: BTreeMap<Arc<str>, BTreeSet<InodeId>>,
    pub snapshottable: BTreeSet<InodeId>,
}

#[derive(Default)]
pub struct Folder {
    pub children: Children,
    pub subfolders: BTreeSet<InodeId>,
    /// Of all below it.
    below: Usage,
}

impl Namespace {
    pub fn get(&self, id: InodeId) -> Option<&Inode> {
        self.inodes.get(id.0)
    }

    pub fn inode(&self, id: InodeId) -> &Inode {
        self.get(id).expect("the inode was found before")
    }

    pub fn folder(&self, id: InodeId) -> Option<&Folder> {
        self.folders.get(&id)
    }

    /// The inode itself, then its parent, and so on up.
    pub fn ancestry(&self, id: InodeId) -> impl Iterator<Item = (InodeId, &Inode)> {
        let with_inode = |id| Some((id, self.get(id)?));
        std::iter::successors(with_inode(id), move |(_, inode)| with_inode(inode.parent))
    }

    pub fn is_at_or_below(&self, id: InodeId, top: InodeId) -> bool {
        self.ancestry(id).any(|(above, _)| above == top)
    }

    pub fn is_linked(&self, id: InodeId) -> bool {
        self.is_at_or_below(id, ROOT)
    }

    /// `None` once it has been deleted.
    pub fn path_of(&self, id: InodeId) -> Option<DfsPath> {
        DfsPath::root().join(&self.path_below(ROOT, Version::now(id))?).ok()
    }

    /// Of the inode and all below it.
    pub fn usage(&self, id: InodeId) -> Usage {
        let below = self.folder(id).map(|folder| folder.below).unwrap_or_default();
        below + self.inode(id).own_usage()
    }

    pub fn share(&mut self, attributes: Attributes) -> Arc<Attributes> {
        self.attributes.intern(attributes)
    }

    /// Adds a file, or a folder if there is no `file`. The first one added is the root.
    pub fn add(
        &mut self,
        parent: InodeId,
        name: &str,
        attributes: Attributes,
        file: Option<File>,
        now_ms: u64,
    ) -> InodeId {
        self.last_id = ROOT.0.max(self.last_id + 1);
        let id = InodeId(self.last_id);
        if file.is_none() {
            self.folders.insert(id, Folder::default());
        }
        let inode = Inode {
            parent,
            name: name.into(),
            modified_ms: now_ms,
            accessed_ms: if file.is_some() { now_ms } else { 0 },
            attributes: self.share(attributes),
            since: self.history.epoch,
            file,
        };
        self.inodes.insert(id.0, inode);
        self.index(id);
        if parent != NOWHERE {
            self.edit(parent, |parent| parent.modified_ms = now_ms);
            self.enter_parent(id);
        }
        id
    }

    /// The one way to change an inode, so that snapshots, totals and indexes never miss a change.
    pub fn edit(&mut self, id: InodeId, change: impl FnOnce(&mut Inode)) {
        self.preserve(id);
        self.unindex(id);
        let inode = self.inodes.get_mut(id.0).expect("the inode was found before");
        let before = inode.own_usage();
        change(inode);
        inode.since = self.history.epoch;
        if let Some(file) = &mut inode.file {
            file.shrink();
        }
        let (parent, after) = (inode.parent, inode.own_usage());
        self.index(id);
        self.adjust_totals(parent, before, after);
    }

    pub fn edit_file(&mut self, id: InodeId, change: impl FnOnce(&mut File)) {
        self.edit(id, |inode| change(inode.file.as_mut().expect("it was found to be a file")));
    }

    pub fn edit_attributes(&mut self, id: InodeId, change: impl FnOnce(&mut Attributes)) {
        let mut attributes = Attributes::clone(&self.inode(id).attributes);
        change(&mut attributes);
        let attributes = self.share(attributes);
        self.edit(id, |inode| inode.attributes = attributes);
    }

    pub fn rename(&mut self, id: InodeId, parent: InodeId, name: &str, now_ms: u64) {
        self.edit(self.inode(id).parent, |parent| parent.modified_ms = now_ms);
        self.leave_parent(id);
        self.edit(id, |inode| (inode.parent, inode.name) = (parent, name.into()));
        if parent != NOWHERE {
            self.edit(parent, |parent| parent.modified_ms = now_ms);
            self.enter_parent(id);
        }
    }

    pub fn unlink(&mut self, id: InodeId, now_ms: u64) {
        self.rename(id, NOWHERE, "", now_ms);
        self.unlinked.insert(id);
    }

    pub fn has_garbage(&self) -> bool {
        !self.unlinked.is_empty() || self.history.is_sweeping()
    }

    /// Frees up to `budget` inodes and old versions. Their blocks go to [`Self::released`].
    pub fn reclaim(&mut self, budget: usize) {
        for _ in 0..budget {
            let Some(mut id) = self.unlinked.first().copied() else { break };
            while let Some(child) = self.folder(id).and_then(|folder| folder.children.last()) {
                id = child;
            }
            self.preserve(id);
            if !self.unlinked.remove(&id) {
                // Snapshots must still see how many children the folder had.
                self.edit(self.inode(id).parent, |_| {});
                self.leave_parent(id);
            }
            self.unindex(id);
            self.folders.remove(&id);
            let inode = self.inodes.remove(id.0).expect("the inode was found before");
            self.released.extend(inode.blocks());
            self.released.extend(inode.writer().and_then(|writer| writer.cut_from));
        }
        self.sweep_history(budget);
    }

    fn enter_parent(&mut self, id: InodeId) {
        let (parent, is_folder) = (self.inode(id).parent, self.inode(id).is_folder());
        let folder = self.folders.get_mut(&parent).expect("a parent is a folder");
        folder.children.insert(id, &self.inodes);
        folder.subfolders.extend(is_folder.then_some(id));
        self.adjust_totals(parent, Usage::default(), self.usage(id));
    }

    fn leave_parent(&mut self, id: InodeId) {
        let parent = self.inode(id).parent;
        let folder = self.folders.get_mut(&parent).expect("a parent is a folder");
        folder.children.remove(id, &self.inodes);
        folder.subfolders.remove(&id);
        self.adjust_totals(parent, self.usage(id), Usage::default());
    }

    fn adjust_totals(&mut self, mut id: InodeId, removed: Usage, added: Usage) {
        while removed != added
            && let Some(folder) = self.folders.get_mut(&id)
        {
            folder.below = folder.below - removed + added;
            id = self.inode(id).parent;
        }
    }

    fn index(&mut self, id: InodeId) {
        let inode = self.inodes.get(id.0).expect("the inode was found before");
        if let Some(writer) = inode.writer() {
            self.open_files.entry(writer.client.clone()).or_default().insert(id);
        }
        self.snapshottable.extend(inode.attributes.snapshottable.then_some(id));
    }

    fn unindex(&mut self, id: InodeId) {
        if let Some(writer) = self.inodes.get(id.0).and_then(Inode::writer)
            && let Some(files) = self.open_files.get_mut(&writer.client)
            && files.remove(&id)
            && files.is_empty()
        {
            self.open_files.remove(&writer.client);
        }
        self.snapshottable.remove(&id);
    }

    /// Rebuilds all that is not stored, once the inodes are loaded.
    pub fn finish_loading(&mut self) {
        let mut children: HashMap<InodeId, Vec<InodeId>> = HashMap::default();
        let mut to_index = Vec::new();
        for (id, inode) in self.inodes.iter().map(|(id, inode)| (InodeId(id), inode)) {
            children.entry(inode.parent).or_default().push(id);
            let parent = self.folders.entry(inode.parent).or_default();
            parent.below = parent.below + inode.own_usage();
            if inode.is_folder() {
                parent.subfolders.insert(id);
                self.folders.entry(id).or_default();
            }
            to_index.extend((inode.writer().is_some() || inode.attributes.snapshottable).then_some(id));
        }
        self.folders.remove(&NOWHERE);
        self.unlinked = children.remove(&NOWHERE).into_iter().flatten().filter(|&id| id != ROOT).collect();
        to_index.into_iter().for_each(|id| self.index(id));
        // So far each folder has counted its own children. Its ancestors count them too.
        let counted: Vec<_> = self.folders.iter().map(|(&id, folder)| (id, folder.below)).collect();
        for (id, usage) in counted {
            self.adjust_totals(self.inode(id).parent, Usage::default(), usage);
        }
        for (id, ids) in children {
            self.folders.entry(id).or_default().children = Children::from_unsorted(ids, &self.inodes);
        }
        self.history.start_sweep();
    }
}
