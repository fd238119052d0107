//! Walking a tree page by page, for `fsck` and for the dump of the namespace.
//!
//! A page ends after a fixed amount of work, and the next one starts from the last path given. So the NameNode keeps
//! nothing between pages, and other calls get their turn.

use minidfs_protocol::{DfsPath, Result, bail, messages::namenode::*};

use crate::{
    Namesystem, User,
    blocks::{DETACHED, NodeIndex},
    namespace::Version,
};

/// Entries and blocks together.
const PAGE: usize = 2000;

impl Namesystem {
    pub(super) fn inspect(&self, user: &User, call: &Inspect) -> Result<Inspection> {
        let at = self.resolve(user, &call.path)?;
        let Some(top) = at.target() else { bail!(NotFound, "Path '{}' does not exist", at.path) };
        if call.with_blocks && self.blocks.nodes.are_settling() {
            bail!(Unavailable, "the DataNodes are still reporting their blocks");
        }
        let mut entries = Vec::new();
        if call.start_after.is_none() {
            entries.push(self.inspected(top, at.path.clone(), call.with_blocks));
        }
        // Each folder on the way down to where we are, with the children that it has left.
        let mut open = Vec::new();
        let enter = |folder: Version, path: DfsPath, after: &str| -> Result<_> {
            if self.namespace.found(folder).is_folder() {
                self.require_of(user, folder, READ | EXECUTE, || path.to_string())?;
            }
            Ok((path, self.namespace.children_after(folder, after)))
        };
        let (mut next, mut path) = (Some(top), at.path.clone());
        let resume = call.start_after.iter().flat_map(|last| last.names().skip(at.path.names().count()));
        for name in resume.chain([""]) {
            let Some(folder) = next else { break };
            open.push(enter(folder, path.clone(), name)?);
            (next, path) = (self.namespace.child(folder, name), path.join(name)?);
        }
        let mut work = 0;
        while let Some((folder_path, children)) = open.last_mut() {
            let Some(child) = children.next() else {
                open.pop();
                continue;
            };
            let path = folder_path.join(&self.namespace.found(child).name)?;
            let entry = self.inspected(child, path.clone(), call.with_blocks);
            work += 1 + entry.blocks.len();
            if work >= PAGE {
                entries.push(entry);
                return Ok(Inspection { entries, resume_after: Some(path) });
            } else if entry.status.is_folder {
                open.push(enter(child, path, "")?);
            }
            entries.push(entry);
        }
        Ok(Inspection { entries, resume_after: None })
    }

    fn inspected(&self, version: Version, path: DfsPath, with_blocks: bool) -> InspectedEntry {
        let inode = self.namespace.found(version);
        let blocks = with_blocks.then(|| self.visible_blocks(version)).into_iter().flatten();
        InspectedEntry {
            status: self.status(version, path),
            writer: inode.writer().map(|writer| writer.client.to_string()),
            name_quota: inode.attributes.name_quota,
            space_quota: inode.attributes.space_quota,
            block_count: inode.blocks().len() as u64,
            blocks: blocks.map(|(_, block)| self.health(block)).collect(),
        }
    }

    fn health(&self, block: Block) -> BlockHealth {
        let (info, nodes) = (self.blocks.info(block.id), &self.blocks.nodes);
        let names = |list: Vec<NodeIndex>| list.into_iter().map(|node| nodes[node].info.id.clone()).collect();
        let (live, leaving) = self.blocks.locations(block.id).into_iter().partition(|&node| nodes[node].in_service());
        BlockHealth {
            block,
            under_construction: info.open,
            live: names(live),
            leaving: names(leaving),
            corrupt: names(self.blocks.corrupt_holders(block.id)),
            misplaced: self.blocks.is_misplaced(info),
        }
    }

    pub(super) fn find_block(&self, user: &User, call: &FindBlock) -> Result<Option<DfsPath>> {
        self.require_superuser(user)?;
        let info = self.blocks.get(call.id).filter(|info| info.position & DETACHED == 0);
        Ok(info.and_then(|info| self.namespace.path_of(info.file)))
    }
}
