//! Finding the replicas again after a restart. The names of the files are the only index, so none can be out of date.

use std::{collections::BTreeMap, path::Path, sync::atomic::AtomicU64};

use minidfs_protocol::{
    Context, ErrorKind, Result,
    ids::{BlockId, GenerationStamp},
    transfer::{
        CRC_BYTES, Packet,
        replica_files::{BLOCKS_FOLDER, Checkpoint, CrcHeader},
    },
};

use super::{Replica, SHARDS, State, Store, unless_gone, writer::cut};
use crate::disk::{Disk, DiskFile};

impl Store {
    pub fn open(dir: &Path, disk: Box<dyn Disk>) -> Result<Self> {
        let store = Self {
            dir: dir.to_owned(),
            disk,
            shards: (0..SHARDS).map(|_| Default::default()).collect(),
            folders: Default::default(),
            stopped_unborn: Default::default(),
            used_bytes: AtomicU64::new(0),
            next_writer: AtomicU64::new(1),
        };
        // A layout that we do not know is refused before anything in it is touched.
        store.identity()?;
        let blocks = dir.join(BLOCKS_FOLDER);
        store.disk.create_folder(&blocks).context(|| format!("cannot create {}", blocks.display()))?;
        for name in store.disk.list(&blocks)? {
            if name.len() == 2 && u8::from_str_radix(&name, 16).is_ok() {
                let folder = blocks.join(name);
                store.load_folder(&folder).context(|| format!("cannot read {}", folder.display()))?;
            }
        }
        Ok(store)
    }

    fn load_folder(&self, folder: &Path) -> Result<()> {
        // The last process may have died between a rename and its sync, and what we report must outlive a power cut.
        if let Err(error) = self.disk.sync_folder(folder) {
            tracing::warn!("cannot sync {}: {error}", folder.display());
        }
        let (names, mut found) = (self.disk.list(folder)?, BTreeMap::new());
        for (id, replica) in names.iter().filter_map(|name| parse_crc_name(name)) {
            // A block has two checksum files only if a copy replaced a replica that could not be loaded.
            if let Some(other) = found.insert(id, replica) {
                let (older, newer) = if other.stamp < replica.stamp { (other, replica) } else { (replica, other) };
                self.disk.remove(&self.crc_path(id, &older))?;
                found.insert(id, newer);
            }
        }
        // Data without checksums is listed under stamp 0. So nobody reads it, and the NameNode, finding it stale, has
        // it removed once the block is safe elsewhere.
        let unchecked = Replica::new(GenerationStamp(0), State::Finalized, 0);
        let data = names.iter().filter_map(|name| Some(BlockId(name.strip_prefix("blk_")?.parse().ok()?)));
        for id in data.filter(|id| !found.contains_key(id)) {
            self.insert(&mut self.shard(id), id, unchecked);
        }
        for (id, replica) in found {
            // The files stay, because the fault may pass, and they may be the last of their block.
            if let Err(error) = self.load(id, replica) {
                tracing::warn!("leaving out the replica of {id}: {error}");
                if error.kind == ErrorKind::Corrupt {
                    self.insert(
                        &mut self.shard(id),
                        id,
                        Replica { stamp: replica.stamp, state: replica.state, ..unchecked },
                    );
                }
            }
        }
        Ok(())
    }

    fn load(&self, id: BlockId, replica: Replica) -> Result<()> {
        let (data_path, crc_path) = (self.data_path(id), self.crc_path(id, &replica));
        let length = match (replica.state, self.disk.length(&data_path).context(|| data_path.display())) {
            (_, Err(error)) if error.kind == ErrorKind::NotFound => None,
            (State::Temporary, _) => None,
            (State::Finalized, length) => Some(length?),
            // Not even its header reached the disk, so it was never synced.
            _ if self.disk.length(&crc_path)? < CrcHeader::BYTES => None,
            _ => Some(keep_intact_part(&*self.disk.open(&data_path, true)?, &*self.disk.open(&crc_path, true)?)?),
        };
        match length {
            Some(length) => self.insert(&mut self.shard(id), id, Replica::new(replica.stamp, replica.state, length)),
            None => {
                unless_gone(self.disk.remove(&data_path))?;
                self.disk.remove(&crc_path)?;
            }
        }
        Ok(())
    }
}

/// Reads a name such as `blk_1073741825_1001.meta`.
fn parse_crc_name(name: &str) -> Option<(BlockId, Replica)> {
    let (numbers, extension) = name.strip_prefix("blk_")?.split_once('.')?;
    let (id, stamp) = numbers.split_once('_')?;
    let states = [State::Finalized, State::AwaitingRecovery, State::Temporary];
    let state = states.into_iter().find(|state| state.extension() == extension)?;
    Some((BlockId(id.parse().ok()?), Replica::new(GenerationStamp(stamp.parse().ok()?), state, 0)))
}

/// Cuts an unfinished replica back to the bytes that its CRCs vouch for, and says how many those are.
///
/// Either file may be ahead of the other. Only what follows the last sync is in doubt: damage before it is rot, which
/// readers will find, and is no reason to make the block shorter.
fn keep_intact_part(data: &dyn DiskFile, crcs: &dyn DiskFile) -> Result<u64> {
    let CrcHeader { checksum, synced } = CrcHeader::read(crcs)?;
    let (data_length, crcs_length) = (data.length()?, crcs.length()?);
    let mut intact = if synced.length <= data_length { synced } else { Checkpoint::default() };
    let mut offset = checksum.chunk_start(intact.length);
    'checking: while offset < data_length {
        let mut bytes = vec![0; Packet::capacity(checksum).min(data_length - offset) as usize];
        data.read_exact_at(&mut bytes, offset)?;
        let position = CrcHeader::crc_position(checksum, offset);
        let mut stored =
            vec![0; checksum.crc_bytes(bytes.len() as u64).min(crcs_length.saturating_sub(position)) as usize];
        crcs.read_exact_at(&mut stored, position)?;
        for (index, chunk) in bytes.chunks(checksum.chunk_bytes() as usize).enumerate() {
            let Some(&crc) = stored.as_chunks::<CRC_BYTES>().0.get(index) else { break 'checking };
            // The CRC may be from a time when the chunk was shorter.
            let length = (1..=chunk.len()).rev().find(|&length| checksum.of_chunk(&chunk[..length]) == crc);
            if let Some(length) = length.filter(|&length| offset + length as u64 > intact.length) {
                intact = Checkpoint { length: offset + length as u64, last_crc: u32::from_be_bytes(crc) };
            }
            if length != Some(checksum.chunk_bytes() as usize) {
                break 'checking;
            }
            offset += checksum.chunk_bytes();
        }
    }
    cut(data, crcs, checksum, intact)?;
    Ok(intact.length)
}
