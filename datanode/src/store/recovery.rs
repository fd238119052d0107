//! Block recovery: making the replicas of a block agree after its writer has died, or cutting them for a truncate.
//!
//! The NameNode first stops each replica and learns its length, then chooses one length for all. Each recovery has a
//! new stamp, and a replica obeys only the newest that it has heard of, so one that stalls cannot undo a later one.

use std::sync::Arc;

use bytes::Bytes;
use minidfs_protocol::{
    Result, bail,
    ids::{BlockId, GenerationStamp},
    messages::namenode::{Block, ReplicaState},
    transfer::{Packet, replica_files::Checkpoint},
};

use super::{
    OpenReplica, State, Store, current, superseded,
    writer::{cut, save_checkpoint},
};

/// A writer begins a block moments after it is given it, so only the latest such recoveries matter.
const MOST_STOPPED_UNBORN: usize = 1024;

impl Store {
    pub fn stop(&self, id: BlockId, recovery: GenerationStamp) -> Result<Option<(Block, ReplicaState)>> {
        let mut shard = self.shard(id);
        let Some(replica) = shard.get_mut(&id) else {
            // The NameNode may now drop the block, so its writer must not begin it and have a flush acknowledged.
            let mut stopped = self.stopped_unborn.lock();
            stopped.truncate(MOST_STOPPED_UNBORN - 1);
            stopped.push_front(id);
            return Ok(None);
        };
        if recovery < replica.recovery || recovery < replica.stamp {
            return Err(superseded(id));
        }
        replica.recovery = recovery;
        replica.writer = 0;
        // One that could not be loaded is listed as empty, and the NameNode would drop the block on that word alone.
        let is_damaged = replica.length == 0 && self.open_files(id, replica, false).is_err();
        Ok(if is_damaged { None } else { replica.report(id) })
    }

    /// Turns the replica of `source` into `result`, or makes `result` from it if their ids differ.
    pub fn finish_recovery(self: &Arc<Self>, source: BlockId, result: Block) -> Result<()> {
        let any_version = Block { id: source, stamp: GenerationStamp(0), length: 0 };
        if source != result.id {
            return self.copy_start_of(&self.read(any_version)?, result);
        }
        let mut shard = self.shard(source);
        let replica = current(&mut shard, any_version)?;
        if result.stamp < replica.recovery || result.stamp < replica.stamp {
            return Err(superseded(source));
        }
        replica.writer = 0;
        let files = self.open_files(source, replica, true)?;
        let end = checkpoint_at(&files, result.length)?;
        // While its files disagree the replica must not be called finalized, and its new end must be recoverable.
        files.data.sync()?;
        save_checkpoint(&files, end)?;
        if replica.state == State::Finalized && end != files.end {
            self.rename(source, replica, replica.stamp, State::AwaitingRecovery)?;
            self.sync_folder_of(source)?;
        }
        cut(&*files.data, &*files.crcs, files.checksum, end)?;
        self.resize(replica, end.length);
        replica.visible_length = end.length;
        files.data.sync()?;
        files.crcs.sync()?;
        self.rename(source, replica, result.stamp, State::Finalized)?;
        Ok(self.sync_folder_of(source)?)
    }

    fn copy_start_of(self: &Arc<Self>, source: &OpenReplica, result: Block) -> Result<()> {
        let mut writer = self.create(result, source.checksum, State::Temporary)?;
        for packet in packets(source, result.length) {
            writer.write(&packet?, source.checksum)?;
        }
        writer.finish(State::Finalized)
    }
}

/// The first `length` bytes of a replica, checked against their CRCs.
pub fn packets(replica: &OpenReplica, length: u64) -> impl Iterator<Item = Result<Packet>> {
    let mut spare = Bytes::new();
    (0..length).step_by(Packet::capacity(replica.checksum) as usize).map(move |offset| {
        check_length(replica, length)?;
        let end = replica.packet_end(offset, length);
        let (data, crcs) = replica.read(offset, end, &mut spare)?;
        Ok(if end > length {
            Packet::of_data(offset, data.slice(..(length - offset) as usize), replica.checksum)
        } else {
            Packet { offset_in_block: offset, crcs: crcs.into(), data, ..Packet::default() }
        })
    })
}

/// What the end of the replica would be at this length.
pub fn checkpoint_at(replica: &OpenReplica, length: u64) -> Result<Checkpoint> {
    check_length(replica, length)?;
    if length == replica.end.length {
        return Ok(replica.end);
    }
    let start = replica.checksum.chunk_start(length.saturating_sub(1));
    let (chunk, _) = replica.read(start, replica.packet_end(start, length), &mut Bytes::new())?;
    Ok(Checkpoint { length, last_crc: replica.checksum.kind().crc(&chunk[..(length - start) as usize]) })
}

fn check_length(replica: &OpenReplica, length: u64) -> Result<()> {
    if length > replica.end.length {
        bail!(Io, "the replica has {} bytes, not {length}", replica.end.length);
    }
    Ok(())
}
