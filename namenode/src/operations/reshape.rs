//! Changing a file that was closed: append, truncate and concat. Bytes in the middle of a file never change.

use std::collections::BTreeSet;

use minidfs_protocol::{
    Result, bail,
    ids::{BlockId, InodeId},
    messages::namenode::*,
};

use super::{leases::NAMENODE_HOLDER, resolve::Resolved};
use crate::{
    Namesystem, User,
    namespace::{FileParts, Version, Writer},
};

impl Namesystem {
    pub(super) fn append(&mut self, user: &User, call: &Append) -> Result<Opened> {
        let at = self.resolve_to_change(user, &call.path, "append to file")?;
        let Some(file) = at.target() else {
            bail!(NotFound, "Failed to append to non-existent file {} for client {}", at.path, call.client);
        };
        if self.namespace.found(file).is_folder() {
            bail!(AlreadyExists, "Cannot append to directory {}; already exists as a directory.", at.path);
        }
        self.require(user, &at, file, WRITE)?;
        self.require_closed(file.id, "APPEND_FILE", &call.client)?;
        let inode = self.namespace.found(file);
        let last = self.block_to_fill(file.id).filter(|_| !call.new_block);
        if let Some(last) = last {
            let room = inode.attributes.block_size - last.length;
            self.check_quotas(file.id, None, 0, room.saturating_mul(inode.attributes.replication.into()))?;
            self.require_replicas(&at, last.id)?;
        }

        let writer = self.grant_lease(&call.client);
        self.namespace.edit_file(file.id, |file| file.parts_mut().writer = Some(writer));
        let block = last.map(|last| {
            self.blocks.reopen(last.id);
            self.account_last_block(file.id, last.length);
            self.locate_to_write(last.id)
        });
        Ok(Opened { status: self.status(file, at.path), block })
    }

    /// The last block of a file, if an append may write on in it.
    fn block_to_fill(&self, file: InodeId) -> Option<Block> {
        let inode = self.namespace.inode(file);
        let last = self.blocks.block(*inode.blocks().last()?);
        // After a truncation, it may lie in the middle of the file as a snapshot sees it.
        let has_it_inside = |blocks: &[BlockId]| blocks.split_last().is_some_and(|(_, rest)| rest.contains(&last.id));
        let is_fixed = self.namespace.history.versions_of(file).any(|old| has_it_inside(old.inode.blocks()));
        (last.length < inode.attributes.block_size && !is_fixed).then_some(last)
    }

    /// A replica that has yet to be reported would miss the change, and turn stale for no reason.
    fn require_replicas(&self, at: &Resolved, block: BlockId) -> Result<()> {
        let info = self.blocks.info(block);
        if info.holders.len() < info.replication.into() && self.blocks.nodes.are_settling() {
            bail!(Unavailable, "cannot change {} yet: the DataNodes are still reporting their blocks", at.path);
        }
        if info.holders.is_empty() {
            bail!(Io, "cannot change {}: no live DataNode has a good replica of {block}; see `minidfs fsck`", at.path);
        }
        Ok(())
    }

    pub(super) fn truncate(&mut self, user: &User, call: &Truncate) -> Result<bool> {
        let at = self.resolve_to_change(user, &call.path, "truncate for")?;
        let file = self.existing_file(&at)?;
        self.require(user, &at, file, WRITE)?;
        self.require_closed(file.id, "TRUNCATE_FILE", &call.client)?;
        let (length, new_length) = (self.namespace.found(file).length(), call.length);
        if new_length > length {
            bail!(
                IllegalArgument,
                "Cannot truncate to a larger file size. Current size: {length}, truncate size: {new_length}."
            );
        } else if new_length == length {
            return Ok(true);
        }
        let kept: Vec<_> = self.visible_blocks(file).take_while(|&(offset, _)| offset < new_length).collect();
        let cut = kept.last().copied().filter(|(offset, block)| offset + block.length > new_length);
        if let Some((_, block)) = cut {
            self.require_replicas(&at, block.id)?;
        }

        self.close_file(file.id);
        while self.namespace.found(file).blocks().len() > kept.len() {
            self.drop_last_block(file.id);
        }
        if let Some((offset, block)) = cut {
            self.cut_last_block(file.id, block, new_length - offset);
        }
        Ok(cut.is_none())
    }

    /// If a snapshot needs the whole block, the file gets a shorter copy in its place.
    fn cut_last_block(&mut self, id: InodeId, source: Block, length: u64) {
        let (mut result, mut former_length) = (source.id, source.length);
        if self.namespace.snapshot_needs(id, self.blocks.info(source.id).position, source.id) {
            self.drop_last_block(id);
            let inode = self.namespace.inode(id);
            let holders = self.blocks.locations(source.id);
            (result, former_length) =
                (self.blocks.allocate(id, inode.blocks().len(), inode.attributes.replication, holders), 0);
            self.namespace.edit_file(id, |file| file.parts_mut().blocks.push(result));
        } else {
            self.blocks.reopen(source.id);
        }
        self.blocks.edit(result, |info| info.length = length);
        let writer = Writer { client: NAMENODE_HOLDER.into(), reserved_bytes: 0, cut_from: Some(source.id) };
        self.namespace.edit_file(id, |file| {
            file.length = file.length - former_length + length;
            file.parts_mut().writer = Some(writer);
        });
        self.take_over(id);
    }

    pub(super) fn concat(&mut self, user: &User, call: &Concat) -> Result<()> {
        if call.sources.is_empty() {
            bail!(InvalidArgument, "No sources given");
        }
        let at = self.resolve_to_change(user, &call.target, "concat")?;
        let target = self.existing_file(&at)?;
        self.require(user, &at, target, WRITE)?;
        if self.namespace.found(target).writer().is_some() {
            bail!(IllegalArgument, "concat: target file {} is under construction", at.path);
        }
        let sources = call.sources.iter().map(|path| self.concat_source(user, path, target));
        let sources: Vec<InodeId> = sources.collect::<Result<_>>()?;
        if sources.iter().collect::<BTreeSet<_>>().len() < sources.len() {
            bail!(IllegalArgument, "concat: at least two of the source files are the same");
        }
        let blocks = sources.iter().chain([&target.id]).map(|&id| self.namespace.inode(id).blocks().len());
        self.check_block_count(&call.target, blocks.sum())?;
        let replication = self.namespace.found(target).attributes.replication;
        let total = |part: fn(Usage) -> u64| sources.iter().map(|&id| part(self.namespace.usage(id))).sum::<u64>();
        let (length, space) = (total(|usage| usage.length), total(|usage| usage.space));
        self.check_quotas(target.id, None, 0, (length * u64::from(replication)).saturating_sub(space))?;

        let mut moved = Vec::new();
        for source in sources {
            self.namespace.edit_file(source, |file| {
                file.length = 0;
                moved.extend(std::mem::take::<FileParts>(file.parts_mut()).blocks);
            });
            self.namespace.unlink(source, self.now.wall_ms);
        }
        for (position, &block) in (self.namespace.found(target).blocks().len() as u32..).zip(&moved) {
            self.blocks
                .edit(block, |info| (info.file, info.position, info.replication) = (target.id, position, replication));
        }
        self.namespace.edit_file(target.id, |file| {
            file.length += length;
            file.parts_mut().blocks.extend(moved);
        });
        self.close_file(target.id);
        Ok(())
    }

    fn concat_source(&self, user: &User, path: &minidfs_protocol::DfsPath, target: Version) -> Result<InodeId> {
        let at = self.resolve_to_change(user, path, "concat")?;
        let source = self.existing_file(&at)?;
        self.require(user, &at, source, READ)?;
        self.require_removable(user, &at)?;
        let (from, to, target_path) =
            (self.namespace.found(source), self.namespace.found(target), self.name_of(target.id));
        let (block_size, target_block_size) = (from.attributes.block_size, to.attributes.block_size);
        if from.parent != to.parent {
            bail!(IllegalArgument, "Source file {path} is not in the same directory with the target {target_path}");
        } else if self.namespace.is_in_snapshot(source.id)
            || self.namespace.history.versions_of(source.id).next().is_some()
        {
            // A block belongs to one file for as long as a snapshot holds it.
            bail!(Snapshot, "Concat: the source file {path} is in snapshot");
        } else if source == target {
            bail!(IllegalArgument, "concat: the src file {path} is the same with the target file {target_path}");
        } else if from.writer().is_some() || from.blocks().is_empty() {
            bail!(IllegalArgument, "concat: source file {path} is invalid or empty or underConstruction");
        } else if block_size > target_block_size {
            bail!(
                IllegalArgument,
                "concat: source file {path} has preferred block size {block_size} which is greater than the target \
                 file's preferred block size {target_block_size}"
            );
        }
        Ok(source.id)
    }
}
