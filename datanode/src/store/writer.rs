//! Writing a replica: creating or reopening it, adding packets, and making it safe on disk.

use std::{
    io,
    ops::RangeInclusive,
    sync::{Arc, atomic::Ordering},
};

use minidfs_protocol::{
    Result, bail,
    ids::{BlockId, GenerationStamp},
    messages::namenode::Block,
    transfer::{
        Checksum, Packet,
        replica_files::{BLOCKS_FOLDER, Checkpoint, CrcHeader, ReplicaFiles, replica_folder},
    },
};

use super::{OpenReplica, Replica, Shard, State, Store, current, superseded};
use crate::disk::DiskFile;

/// The disk is set to work after each so many bytes, which leaves the closing sync little to wait for. Space
/// for as many more is then reserved, which makes writing them a third cheaper.
const WRITE_BACK_BYTES: u64 = 4 << 20;

/// The right to write one replica, until a newer writer or a recovery takes it away.
pub struct ReplicaWriter {
    claim: Claim,
    files: OpenReplica,
    written_back: u64,
    name_is_synced: bool,
    /// A large replica's bytes leave the kernel's cache once they are on disk, so the same few pages serve throughout.
    pub drops_behind: bool,
}

#[derive(Clone)]
pub struct Claim {
    store: Arc<Store>,
    id: BlockId,
    writer: u64,
}

impl Store {
    /// Starts a replica, `BeingWritten` for a client or `Temporary` for a copy. A copy replaces an outdated replica.
    pub fn create(self: &Arc<Self>, block: Block, checksum: Checksum, state: State) -> Result<ReplicaWriter> {
        let id = block.id;
        self.prepare_folder(id)?;
        let mut shard = self.shard(id);
        if state == State::BeingWritten && self.stopped_unborn.lock().contains(&id) {
            return Err(superseded(id));
        }
        if let Some(old) = shard.get(&id) {
            let outdated = match old.state {
                State::Temporary => true,
                State::Finalized => (old.stamp, old.length) < (block.stamp, block.length),
                _ => (old.stamp, old.length) <= (block.stamp, block.length),
            };
            if state != State::Temporary || !outdated {
                bail!(AlreadyExists, "a replica of {id} is already here");
            }
            self.remove(&mut shard, id)?;
        }
        let mut replica = Replica::new(block.stamp, state, 0);
        let claim = self.claim(id, &mut replica);
        self.insert(&mut shard, id, replica);
        // The checksum file comes first and goes last, so a crash never leaves data that no name accounts for.
        let create = || -> Result<_> {
            let crcs = self.disk.create(&self.crc_path(id, &replica))?;
            crcs.write_all_at(&CrcHeader { checksum, synced: Checkpoint::default() }.encode(), 0)?;
            Ok(ReplicaFiles {
                data: self.disk.create(&self.data_path(id))?,
                crcs,
                checksum,
                end: Checkpoint::default(),
            })
        };
        let files = create().or_else(|error| self.remove(&mut shard, id).and(Err(error)))?;
        Ok(ReplicaWriter { claim, files, written_back: 0, name_is_synced: false, drops_behind: false })
    }

    /// Opens a replica for an append, or for a pipeline that is being rebuilt, and gives it the stamp `new_stamp`.
    /// Its length must lie within `lengths`: some writers keep the stamp, so only the length tells a stale replica.
    pub fn reopen(
        self: &Arc<Self>,
        block: Block,
        new_stamp: GenerationStamp,
        lengths: RangeInclusive<u64>,
    ) -> Result<ReplicaWriter> {
        let id = block.id;
        let mut shard = self.shard(id);
        let replica = current(&mut shard, block)?;
        if new_stamp < replica.stamp || new_stamp < replica.recovery {
            return Err(superseded(id));
        }
        if !lengths.contains(&replica.length) {
            bail!(Io, "the replica of {id} has {} bytes, where {lengths:?} were expected", replica.length);
        }
        let files = self.open_files(id, replica, true)?;
        let claim = self.claim(id, replica);
        if replica.state != State::Finalized {
            // A write that failed half way may have left more than the replica counts.
            cut(&*files.data, &*files.crcs, files.checksum, files.end)?;
            files.data.sync()?;
        }
        save_checkpoint(&files, files.end)?;
        self.rename(id, replica, new_stamp, State::BeingWritten)?;
        self.sync_folder_of(id)?;
        Ok(ReplicaWriter { claim, written_back: files.end.length, files, name_is_synced: true, drops_behind: false })
    }

    fn claim(self: &Arc<Self>, id: BlockId, replica: &mut Replica) -> Claim {
        replica.writer = self.next_writer.fetch_add(1, Ordering::Relaxed);
        Claim { store: self.clone(), id, writer: replica.writer }
    }

    fn prepare_folder(&self, id: BlockId) -> io::Result<()> {
        let folder = replica_folder(&self.dir, id);
        let mut folders = self.folders.lock();
        if !folders.contains(&folder) {
            self.disk.create_folder(&folder)?;
            self.disk.sync_folder(&self.dir.join(BLOCKS_FOLDER))?;
            self.disk.sync_folder(&self.dir)?;
            folders.insert(folder);
        }
        Ok(())
    }
}

impl Claim {
    /// Lets new readers see this much, once the rest of the pipeline has it too.
    pub fn acknowledge(&self, length: u64) -> Result<()> {
        let mut shard = self.store.shard(self.id);
        let replica = self.replica(&mut shard)?;
        replica.visible_length = replica.visible_length.max(length.min(replica.length));
        Ok(())
    }

    fn replica<'a>(&self, shard: &'a mut Shard) -> Result<&'a mut Replica> {
        shard.get_mut(&self.id).filter(|replica| replica.writer == self.writer).ok_or_else(|| superseded(self.id))
    }
}

impl ReplicaWriter {
    pub fn claim(&self) -> Claim {
        self.claim.clone()
    }

    /// Adds what is new in a packet that has been checked against `checksum`. After a flush or a recovery, a packet
    /// may begin with bytes that are already here.
    pub fn write(&mut self, packet: &Packet, checksum: Checksum) -> Result<()> {
        let Self { claim, files, .. } = self;
        let (offset, end) = (files.end.length, packet.end_in_block());
        if packet.offset_in_block > offset {
            bail!(Io, "a packet starts at byte {}, but {} has only {offset}", packet.offset_in_block, claim.id);
        }
        if end <= offset {
            return Ok(());
        }
        let data = &packet.data[(offset - packet.offset_in_block) as usize..];
        let chunk_bytes = files.checksum.chunk_bytes();
        // Extending the old CRC, and not reading the old bytes, means that rot in them is never given a good CRC.
        let (top_up, chunks) = data.split_at(data.len().min((offset.next_multiple_of(chunk_bytes) - offset) as usize));
        let mut crcs = Vec::new();
        if !top_up.is_empty() {
            crcs.extend(files.checksum.kind().extend(files.end.last_crc, top_up).to_be_bytes());
        }
        if checksum == files.checksum && packet.offset_in_block.is_multiple_of(chunk_bytes) {
            crcs.extend(&packet.crcs[packet.crcs.len() - checksum.crc_bytes(chunks.len() as u64) as usize..]);
        } else {
            crcs.extend(files.checksum.compute(chunks));
        }

        let mut shard = claim.store.shard(claim.id);
        let replica = claim.replica(&mut shard)?;
        files.data.write_all_at(data, offset)?;
        files.crcs.write_all_at(&crcs, CrcHeader::crc_position(files.checksum, offset))?;
        claim.store.resize(replica, end);
        drop(shard);

        files.end =
            Checkpoint { length: end, last_crc: u32::from_be_bytes(*crcs.last_chunk().expect("data has a CRC")) };
        let whole = end - end % WRITE_BACK_BYTES;
        if whole > self.written_back {
            if self.drops_behind {
                files.data.drop_from_cache(self.written_back);
            }
            files.data.start_write_back(self.written_back, whole - self.written_back);
            files.data.reserve(whole, WRITE_BACK_BYTES);
            self.written_back = whole;
        }
        Ok(())
    }

    /// Makes all that was written safe from a power cut.
    pub fn sync(&mut self) -> Result<()> {
        self.sync_files()?;
        let Claim { store, id, .. } = &self.claim;
        let mut shard = store.shard(*id);
        self.claim.replica(&mut shard)?;
        save_checkpoint(&self.files, self.files.end)?;
        if !self.name_is_synced {
            store.sync_folder_of(*id)?;
            self.name_is_synced = true;
        }
        Ok(())
    }

    /// Ends the writing, and leaves the replica safely in `state`: finalized, or waiting for a pipeline to join it.
    pub fn finish(&mut self, state: State) -> Result<()> {
        self.sync_files()?;
        if self.drops_behind && self.files.end.length >= WRITE_BACK_BYTES {
            self.files.data.drop_from_cache(self.files.end.length);
        }
        let Claim { store, id, .. } = &self.claim;
        let mut shard = store.shard(*id);
        let replica = self.claim.replica(&mut shard)?;
        if replica.length >= WRITE_BACK_BYTES {
            self.files.data.truncate(replica.length)?;
        }
        store.rename(*id, replica, replica.stamp, state)?;
        replica.visible_length = replica.length;
        Ok(store.sync_folder_of(*id)?)
    }

    fn sync_files(&self) -> io::Result<()> {
        // With both on their way before the first sync, one commit of the file system's journal serves the two.
        self.files.crcs.start_write_back(0, CrcHeader::BYTES + self.files.checksum.crc_bytes(self.files.end.length));
        self.files.data.sync()?;
        self.files.crcs.sync()
    }
}

/// A client's unfinished replica stays, for its pipeline to be rebuilt. An unfinished copy is of no use.
impl Drop for ReplicaWriter {
    fn drop(&mut self) {
        let Claim { store, id, .. } = &self.claim;
        let mut shard = store.shard(*id);
        if self.claim.replica(&mut shard).is_ok_and(|replica| replica.state == State::Temporary)
            && let Err(error) = store.remove(&mut shard, *id)
        {
            tracing::warn!("cannot remove the unfinished copy of {id}: {error}");
        }
    }
}

/// Records that the data up to `synced` is on disk, which it must already be.
pub(super) fn save_checkpoint(files: &OpenReplica, synced: Checkpoint) -> io::Result<()> {
    files.crcs.write_all_at(&CrcHeader { checksum: files.checksum, synced }.encode(), 0)?;
    files.crcs.sync()
}

/// Makes both files end at `end`.
pub(super) fn cut(data: &dyn DiskFile, crcs: &dyn DiskFile, checksum: Checksum, end: Checkpoint) -> io::Result<()> {
    data.truncate(end.length)?;
    if end.length > 0 {
        crcs.write_all_at(&end.last_crc.to_be_bytes(), CrcHeader::crc_position(checksum, end.length - 1))?;
    }
    crcs.truncate(CrcHeader::BYTES + checksum.crc_bytes(end.length))
}
