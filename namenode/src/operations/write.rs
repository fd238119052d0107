//! Writing a file, block by block.
//!
//! For each block the NameNode hands out an id and a pipeline of DataNodes, and then hears nothing from the client
//! until it asks for the next block or closes the file. Either call names the length that the block ended with.

use minidfs_protocol::{
    DfsPath, Result, bail,
    ids::{BlockId, InodeId},
    limits,
    messages::namenode::*,
    transfer::BlockAccess,
};

use crate::{
    Namesystem, User,
    blocks::{DETACHED, NodeIndex},
    namespace::{Attributes, File, FileParts, Version},
};

const MAX_BLOCK_SIZE: u64 = limits::BLOCK_SIZE.most;

impl Namesystem {
    pub(super) fn create(&mut self, user: &User, call: &Create) -> Result<Opened> {
        let at = self.resolve_to_create(user, &call.path, "create file")?;
        let replaced = at.target();
        if replaced.is_some_and(|replaced| self.namespace.found(replaced).is_folder()) {
            bail!(AlreadyExists, "{} already exists as a directory", at.path);
        }
        if let Some(replaced) = replaced.filter(|_| call.overwrite) {
            self.require(user, &at, replaced, WRITE)?;
        }
        self.check_new_path(user, &at, call.create_parents)?;
        if let Some(existing) = replaced.filter(|_| !call.overwrite) {
            self.require_closed(existing.id, "CREATE_FILE", &call.client)?;
            bail!(AlreadyExists, "{} for client {} already exists", at.path, call.client);
        }
        let replication = call.replication.unwrap_or(self.config.replication);
        self.check_replication(&at.path, replication)?;
        let block_size = call.block_size.unwrap_or(self.config.block_size);
        if block_size < self.config.min_block_size {
            let (setting, minimum) = ("dfs.namenode.fs-limits.min-block-size", self.config.min_block_size);
            bail!(
                Io,
                "Specified block size is less than configured minimum value ({setting}): {block_size} < {minimum}"
            );
        } else if block_size > MAX_BLOCK_SIZE {
            bail!(InvalidArgument, "the block size {block_size} is above the limit of {MAX_BLOCK_SIZE} bytes");
        }
        let space = if call.first_block.is_some() { block_size.saturating_mul(replication.into()) } else { 0 };
        let freed = replaced.map_or(0, |replaced| self.namespace.usage(replaced.id).space);
        let nearest = at.parent().unwrap_or(at.deepest());
        self.check_quotas(nearest.id, None, at.missing as u64, space.saturating_sub(freed))?;
        let choose = |hints| self.choose_pipeline(at.path.as_str(), hints, replication, block_size);
        let pipeline = call.first_block.as_ref().map(choose).transpose()?;

        if let Some(replaced) = replaced {
            self.namespace.unlink(replaced.id, self.now.wall_ms);
        }
        let parent = self.make_parents(user, &at, self.namespace.found(nearest).attributes.mode, 0);
        let attributes = self.new_attributes(user, parent, call.mode, call.umask, false);
        let file = File::new(0, FileParts { blocks: Vec::new(), writer: Some(self.grant_lease(&call.client)) });
        let attributes = Attributes { replication, block_size, ..attributes };
        let id = self.namespace.add(parent, at.path.name(), attributes, Some(file), self.now.wall_ms);
        let block = pipeline.map(|pipeline| self.start_block(id, pipeline));
        Ok(Opened { status: self.status(Version::now(id), at.path), block })
    }

    fn choose_pipeline(
        &mut self,
        path: &str,
        hints: &PlacementHints,
        replication: u16,
        size: u64,
    ) -> Result<Vec<NodeIndex>> {
        let pipeline = self.blocks.choose_for_writer(&[], hints, replication.into(), size);
        if pipeline.len() < replication.into() && self.blocks.nodes.are_settling() {
            bail!(Unavailable, "cannot write {path} yet: the DataNodes are still reporting their blocks");
        }
        if pipeline.is_empty() {
            let live = self.blocks.nodes.iter().filter(|(_, node)| node.takes_replicas());
            match (live.clone().count(), live.filter(|(_, node)| hints.excluded.contains(&node.info.id)).count()) {
                (0, _) => {
                    bail!(Io, "cannot write {path}: there is no live DataNode; start one with `minidfs node start`")
                }
                (live, failed) => bail!(
                    Io,
                    "cannot write {path}: of {live} live DataNodes, {failed} failed during this write and {} lack the \
                     space for a block; see `minidfs status`",
                    live - failed
                ),
            }
        }
        Ok(pipeline)
    }

    fn start_block(&mut self, id: InodeId, pipeline: Vec<NodeIndex>) -> LocatedBlock {
        let inode = self.namespace.inode(id);
        let block = self.blocks.allocate(id, inode.blocks().len(), inode.attributes.replication, pipeline);
        self.namespace.edit_file(id, |file| file.parts_mut().blocks.push(block));
        self.account_last_block(id, 0);
        self.locate_to_write(block)
    }

    pub(super) fn check_block_count(&self, file: &DfsPath, count: usize) -> Result<()> {
        let (most, setting) = (self.config.max_blocks_per_file, "dfs.namenode.fs-limits.max-blocks-per-file");
        if count > most {
            bail!(Io, "{file} would pass the limit of {most} blocks ({setting}); use larger blocks");
        }
        Ok(())
    }

    /// For the open block of a file. A recovery counts on a writer using the whole pipeline, or telling us if not.
    pub(super) fn locate_to_write(&self, id: BlockId) -> LocatedBlock {
        let info = self.blocks.info(id);
        let offset = self.namespace.inode(info.file).length() - info.length;
        self.located(self.blocks.block(id), offset, self.blocks.pipeline(id), BlockAccess::Write)
    }

    /// Brings a file's length and reservation up to date with its last block, which it had counted as `former_length`.
    pub(super) fn account_last_block(&mut self, id: InodeId, former_length: u64) {
        let inode = self.namespace.inode(id);
        let last = self.blocks.info(*inode.blocks().last().expect("the file has a block"));
        let room = if last.open { inode.attributes.block_size.saturating_sub(last.length) } else { 0 };
        self.namespace.edit_file(id, |file| {
            file.length = file.length - former_length + last.length;
            file.parts_mut().writer.as_mut().expect("the file is open").reserved_bytes = room;
        });
    }

    pub(super) fn drop_last_block(&mut self, id: InodeId) {
        let block = *self.namespace.inode(id).blocks().last().expect("the file has a block");
        let length = self.blocks.info(block).length;
        self.namespace.edit_file(id, |file| {
            file.length -= length;
            let parts = file.parts_mut();
            parts.blocks.pop();
            if let Some(writer) = &mut parts.writer {
                writer.reserved_bytes = 0;
            }
        });
        self.blocks.edit(block, |info| info.position |= DETACHED);
        self.namespace.released.push(block);
    }

    pub(super) fn open_block(&self, id: InodeId) -> Option<Block> {
        let last = self.namespace.get(id)?.blocks().last()?;
        self.blocks.info(*last).open.then(|| self.blocks.block(*last))
    }

    /// Ends the block being written, if there is one, as its writer describes it.
    fn end_block(&mut self, id: InodeId, told: Option<Block>) -> Result<()> {
        let Some(open) = self.open_block(id) else { return Ok(()) };
        let Some(told) =
            told.filter(|told| told.id == open.id && told.stamp >= open.stamp && told.length >= open.length)
        else {
            bail!(Io, "the writer of {} is mistaken about its last block, which is {}", self.name_of(id), open.id);
        };
        if told.length == 0 {
            self.drop_last_block(id);
        } else {
            self.blocks.complete(told)?;
            self.account_last_block(id, open.length);
        }
        Ok(())
    }

    pub(super) fn add_block(&mut self, user: &User, call: &AddBlock) -> Result<LocatedBlock> {
        let id = self.leased_file(user, &call.file, "add block to")?;
        let inode = self.namespace.inode(id);
        let (previous, count) = (call.previous.map(|block| block.id), inode.blocks().len());
        let Attributes { replication, block_size, .. } = *inode.attributes;
        // A retry finds the block that the first try added, and must not add another.
        if let Some(open) = self.open_block(id).filter(|open| open.length == 0 && previous != Some(open.id))
            && (previous.is_none() || previous == inode.blocks().iter().rev().nth(1).copied())
        {
            // The block stays even if its nodes are away: this may be a late copy of the call, and they may have
            // flushed bytes by now.
            if self.blocks.is_forgotten(open.id) && self.blocks.locations(open.id).is_empty() {
                let nodes = self.choose_pipeline(call.file.path.as_str(), &call.hints, replication, block_size)?;
                self.blocks.widen_forgotten_pipeline(open.id, nodes);
            }
            return Ok(self.locate_to_write(open.id));
        }
        if previous.is_some_and(|previous| inode.blocks().last() != Some(&previous)) {
            bail!(Io, "Cannot allocate block in {}: the previous block is not its last block", call.file.path);
        }
        self.check_block_count(&call.file.path, count + 1)?;
        self.end_block(id, call.previous)?;
        self.check_quotas(id, None, 0, block_size.saturating_mul(replication.into()))?;
        let pipeline = self.choose_pipeline(call.file.path.as_str(), &call.hints, replication, block_size)?;
        Ok(self.start_block(id, pipeline))
    }

    pub(super) fn abandon_block(&mut self, user: &User, call: &AbandonBlock) -> Result<()> {
        let id = self.leased_file(user, &call.file, "abandon block of")?;
        if self.open_block(id).is_some_and(|open| open.id == call.block && open.length == 0) {
            self.drop_last_block(id);
        }
        Ok(())
    }

    pub(super) fn complete(&mut self, user: &User, call: &Complete) -> Result<()> {
        // A retry finds the file closed, with the last block that it names.
        let file = self.namespace.get(self.file_id(user, &call.file)?).and_then(|inode| inode.file.as_ref());
        let is_last = |file: &File, told: Block| file.last_block().is_some_and(|last| self.blocks.block(last) == told);
        if file
            .is_some_and(|file| file.writer().is_none() && call.last.is_none_or(|b| b.length == 0 || is_last(file, b)))
        {
            return Ok(());
        }
        let id = self.leased_file(user, &call.file, "complete file")?;
        self.end_block(id, call.last)?;
        self.close_file(id);
        Ok(())
    }

    pub(super) fn close_file(&mut self, id: InodeId) {
        self.namespace.edit_file(id, |file| file.parts_mut().writer = None);
        self.namespace.edit(id, |inode| inode.modified_ms = self.now.wall_ms);
    }

    pub(super) fn fsync(&mut self, user: &User, call: &Fsync) -> Result<()> {
        let id = self.leased_file(user, &call.file, "fsync file")?;
        if let (Some(open), Some(length)) = (self.open_block(id), call.last_block_length) {
            self.grow_open_block(open, length);
        }
        Ok(())
    }

    fn grow_open_block(&mut self, open: Block, length: u64) {
        let file = self.blocks.info(open.id).file;
        if length > open.length && length <= self.namespace.inode(file).attributes.block_size {
            self.blocks.edit(open.id, |info| info.length = length);
            self.account_last_block(file, open.length);
        }
    }

    /// The block as we know it, if `client` is writing it.
    fn leased_block(&mut self, client: &str, id: BlockId) -> Result<Block> {
        self.refuse_in_safe_mode(format_args!("get next generation stamp for {id}"))?;
        let file = self.blocks.get(id).map(|info| info.file);
        let Some((file, open)) =
            file.and_then(|file| Some((file, self.open_block(file).filter(|open| open.id == id)?)))
        else {
            bail!(Io, "{id} does not exist or is not under Construction");
        };
        self.check_lease(file, client, &id)?;
        Ok(open)
    }

    pub(super) fn new_stamp(&mut self, _: &User, call: &NewStamp) -> Result<LocatedBlock> {
        let open = self.leased_block(&call.client, call.block.id)?;
        let block = Block { stamp: self.blocks.new_stamp(), ..call.block };
        Ok(LocatedBlock { block, ..self.locate_to_write(open.id) })
    }

    pub(super) fn update_pipeline(&mut self, _: &User, call: &UpdatePipeline) -> Result<()> {
        let open = self.leased_block(&call.client, call.old.id)?;
        if call.new.id != open.id || call.new.stamp <= open.stamp {
            bail!(Io, "Update {} from stamp {} to an older state: stamp {}", open.id, open.stamp, call.new.stamp);
        }
        self.blocks.update_pipeline(call.new, self.blocks.nodes.find_all(&call.nodes));
        Ok(())
    }

    pub(super) fn additional_datanode(&mut self, _: &User, call: &GetAdditionalDataNode) -> Result<LocatedBlock> {
        let open = self.leased_block(&call.file.client, call.block.id)?;
        let block_size = self.namespace.inode(self.blocks.info(open.id).file).attributes.block_size;
        let mut nodes = self.blocks.nodes.find_all(&call.existing);
        let hints = PlacementHints { excluded: call.excluded.clone(), ..PlacementHints::default() };
        nodes.extend(self.blocks.choose_for_writer(&nodes, &hints, call.count.into(), block_size));
        let locations = self.blocks.nodes.infos(&nodes);
        Ok(LocatedBlock { block: call.block, locations, ..self.locate_to_write(open.id) })
    }
}
