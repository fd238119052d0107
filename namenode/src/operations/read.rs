//! Looking: the status of a path, the children of a folder, and where a file's blocks are.

use std::time::{Duration, UNIX_EPOCH};

use minidfs_protocol::{
    DfsPath, Result, bail,
    ids::NodeId,
    messages::namenode::*,
    transfer::{BlockAccess, BlockToken},
};

use super::resolve::SNAPSHOT_FOLDER;
use crate::{
    Namesystem, User,
    blocks::NodeIndex,
    namespace::{NOW, Version},
};

impl Namesystem {
    pub(super) fn status(&self, version: Version, path: DfsPath) -> FileStatus {
        let inode = self.namespace.found(version);
        let snapshot = self.namespace.history.snapshots.get(&version.at).filter(|snapshot| snapshot.root == version.id);
        FileStatus {
            path,
            id: version.id,
            is_folder: inode.is_folder(),
            length: inode.length(),
            replication: inode.attributes.replication,
            block_size: inode.attributes.block_size,
            modified_ms: snapshot.map_or(inode.modified_ms, |snapshot| snapshot.created_ms),
            accessed_ms: inode.accessed_ms,
            owner: inode.attributes.owner.clone(),
            group: inode.attributes.group.clone(),
            mode: inode.attributes.mode,
            has_acl: !inode.attributes.acl.is_empty(),
            snapshottable: inode.attributes.snapshottable && version.at == NOW,
            child_count: self.namespace.child_count(version),
            locations: None,
        }
    }

    pub(super) fn file_status(&mut self, user: &User, call: &GetFileStatus) -> Result<Option<FileStatus>> {
        let Some(at) = self.look_up(user, &call.path)? else { return Ok(None) };
        let mut status = self.status(at.deepest(), at.path.clone());
        if call.with_locations && !status.is_folder {
            self.require(user, &at, at.deepest(), READ)?;
            status.locations = Some(Box::new(self.locate_file(at.deepest(), 0, u64::MAX, None)?));
        }
        Ok(Some(status))
    }

    pub(super) fn listing(&mut self, user: &User, call: &GetListing) -> Result<Listing> {
        let at = self.resolve(user, &call.path)?;
        let Some(target) = at.target() else { bail!(NotFound, "File {} does not exist.", at.path) };
        let page = self.config.listing_page;
        let (mut found, mut total) = (vec![(target, at.path.clone())], 1);
        if self.namespace.found(target).is_folder() {
            self.require(user, &at, target, READ | EXECUTE)?;
            let mut named: Vec<(&str, Version)> = if at.lists_snapshots() {
                let snapshots = self.namespace.history.snapshots_of(target.id);
                let later = snapshots.filter(|(_, snapshot)| snapshot.name > call.start_after);
                later.map(|(at, snapshot)| (&*snapshot.name, Version { at, ..target })).collect()
            } else {
                // In a snapshot, what remains can only be counted one by one, so we look no further than a few pages.
                let limit = if target.at == NOW { page } else { page.saturating_mul(10) };
                let children = self.namespace.children_after(target, &call.start_after).take(limit);
                children.map(|child| (&*self.namespace.found(child).name, child)).collect()
            };
            named.sort_by_key(|&(name, _)| name);
            let counted = target.at == NOW && !at.lists_snapshots();
            total = if counted { self.namespace.count_after(target.id, &call.start_after) } else { named.len() };
            found = named
                .iter()
                .take(page)
                .map(|&(name, child)| Ok((child, at.path.join(name)?)))
                .collect::<Result<_>>()?;
        }
        let (mut entries, mut blocks) = (Vec::with_capacity(found.len()), 0);
        for (version, path) in found {
            let mut status = self.status(version, path);
            if call.with_locations && !status.is_folder {
                let mut located = self.locate_file(version, 0, u64::MAX, None)?;
                // Listing a folder shows where its files are, but is no permission to read them.
                if self.require_of(user, version, READ, String::new).is_err() {
                    located
                        .blocks
                        .iter_mut()
                        .chain(&mut located.last_block)
                        .for_each(|b| b.token = BlockToken::default());
                }
                blocks += located.blocks.len();
                status.locations = Some(Box::new(located));
            }
            entries.push(status);
            if blocks >= page {
                break;
            }
        }
        Ok(Listing { remaining: (total - entries.len()) as u64, entries })
    }

    pub(super) fn block_locations(&mut self, user: &User, call: &GetBlockLocations) -> Result<LocatedBlocks> {
        let at = self.resolve(user, &call.path)?;
        let file = self.existing_file(&at)?;
        self.require(user, &at, file, READ)?;
        let located = self.locate_file(file, call.offset, call.length, call.near.as_ref())?;
        let (precision, now_ms) = (self.config.access_time_precision_ms, self.now.wall_ms);
        let outdated = now_ms.saturating_sub(self.namespace.found(file).accessed_ms) > precision;
        if outdated && precision > 0 && file.at == NOW && self.safe_mode().is_none() {
            self.namespace.edit(file.id, |inode| inode.accessed_ms = now_ms);
        }
        Ok(located)
    }

    /// The blocks of a file as a reader should see them, each with its offset. A snapshot shares its last block with
    /// a file that may have grown since, so that block is cut to the snapshot's length.
    pub(super) fn visible_blocks(&self, file: Version) -> impl Iterator<Item = (u64, Block)> {
        let inode = self.namespace.found(file);
        let cut_from = inode.writer().and_then(|writer| writer.cut_from);
        let mut end = 0;
        inode.blocks().iter().filter_map(move |&id| {
            let mut block = self.blocks.block(cut_from.filter(|_| inode.blocks().last() == Some(&id)).unwrap_or(id));
            block.length = block.length.min(inode.length() - end);
            let offset = end;
            end += block.length;
            (file.at == NOW || block.length > 0).then_some((offset, block))
        })
    }

    fn locate_file(&mut self, file: Version, offset: u64, length: u64, near: Option<&NodeId>) -> Result<LocatedBlocks> {
        let (mut last, mut wanted) = (None, Vec::new());
        for (start, block) in self.visible_blocks(file) {
            last = Some((start, block));
            wanted.extend(last.filter(|_| start < offset.saturating_add(length) && offset < start + block.length));
        }
        let inode = self.namespace.found(file);
        let writer = inode.writer().filter(|_| file.at == NOW);
        let growing = writer.is_some_and(|writer| writer.cut_from.is_none());
        let open = last.filter(|(_, block)| growing && self.blocks.info(block.id).open);
        let (file_length, under_construction) = (open.map_or(inode.length(), |(start, _)| start), writer.is_some());
        if wanted.last() != open.as_ref() {
            wanted.extend(open.filter(|&(start, _)| start < offset.saturating_add(length)));
        }
        let blocks: Vec<_> = wanted.iter().map(|&block| self.locate_to_read(block, near)).collect::<Result<_>>()?;
        let last_block = match last {
            Some(last) if wanted.last() != Some(&last) => Some(self.locate_to_read(last, near)?),
            Some(_) => blocks.last().cloned(),
            None => None,
        };
        let last_block_complete = open.is_none();
        Ok(LocatedBlocks { file: file.id, file_length, under_construction, blocks, last_block, last_block_complete })
    }

    fn locate_to_read(&mut self, (offset, block): (u64, Block), near: Option<&NodeId>) -> Result<LocatedBlock> {
        let mut nodes = self.blocks.locations(block.id);
        let lost = nodes.is_empty();
        if lost && self.blocks.nodes.are_settling() {
            bail!(Unavailable, "the NameNode has just started, and no DataNode has reported {} yet", block.id);
        } else if lost && self.blocks.is_forgotten(block.id) && self.blocks.nodes.dead_count() == 0 {
            return Ok(self.located(block, offset, &self.blocks.nodes.connected(), BlockAccess::Read));
        } else if lost {
            nodes = self.blocks.corrupt_holders(block.id);
        }
        self.blocks.sort_for_reader(&mut nodes, near);
        Ok(LocatedBlock {
            corrupt: lost && !nodes.is_empty(),
            ..self.located(block, offset, &nodes, BlockAccess::Read)
        })
    }

    pub(super) fn located(&self, block: Block, offset: u64, nodes: &[NodeIndex], access: BlockAccess) -> LocatedBlock {
        let now = UNIX_EPOCH + Duration::from_millis(self.now.wall_ms);
        let token = BlockToken::issue(&self.config.secret, block.id, access, now);
        LocatedBlock { block, offset, locations: self.blocks.nodes.infos(nodes), corrupt: false, token }
    }

    pub(super) fn server_defaults(&self, _: &User, _: &GetServerDefaults) -> Result<ServerDefaults> {
        Ok(ServerDefaults {
            cluster_id: self.identity.cluster_id.clone(),
            block_pool: self.block_pool(),
            block_size: self.config.block_size,
            replication: self.config.replication,
            trash_interval: self.config.trash_interval,
            superuser: self.config.superuser.clone(),
            published: self.config.published.clone(),
        })
    }
}

pub(super) fn snapshot_path(folder: &DfsPath, name: &str) -> Result<DfsPath> {
    folder.join(&format!("{SNAPSHOT_FOLDER}/{name}"))
}
