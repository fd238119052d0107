//! The replicas of one DataNode, and the states that they pass through. Nothing here knows of the network.
//!
//! ```text
//!  a client creates it ──▶ BeingWritten ── closed ──▶ Finalized ◀── whole ── Temporary ◀── a copy arrives
//!                            │   ▲  ▲                   │  ▲
//!                    restart │   │  └───── append ──────┘  │
//!                            ▼   │ pipeline recovery       │
//!                        AwaitingRecovery ─ block recovery ┘
//! ```
//!
//! The state and the stamp are in the name of the replica's checksum file. A replica becomes finalized by syncing
//! both files, renaming that one and syncing the folder, so a finalized replica is whole even after a power cut.

mod identity;
mod recovery;
mod startup;
#[cfg(test)]
mod tests;
mod writer;

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    io,
    path::PathBuf,
    sync::atomic::{AtomicU64, Ordering},
};

pub use identity::Identity;
use minidfs_protocol::{
    Context, Error, ErrorKind, Result, bail, error,
    ids::{BlockId, GenerationStamp},
    messages::namenode::{Block, ReplicaState},
    transfer::{
        Checksum,
        replica_files::{self, CrcHeader, FINALIZED_EXTENSION, ReplicaFiles},
    },
};
use parking_lot::{Mutex, MutexGuard};
pub use recovery::{checkpoint_at, packets};
pub use writer::{Claim, ReplicaWriter};

use crate::disk::{Disk, DiskFile, Space};

/// A replica's files change only under the lock of its shard. With this many, a slow disk seldom holds up another.
const SHARDS: usize = 256;

pub type OpenReplica = ReplicaFiles<dyn DiskFile>;
type Shard = BTreeMap<BlockId, Replica>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// A copy that is still arriving. Nobody can read it, and a restart removes it.
    Temporary,
    BeingWritten,
    AwaitingRecovery,
    Finalized,
}

impl State {
    fn extension(self) -> &'static str {
        match self {
            Self::Temporary => "tmp",
            Self::BeingWritten | Self::AwaitingRecovery => "rbw",
            Self::Finalized => FINALIZED_EXTENSION,
        }
    }
}

#[derive(Clone, Copy)]
struct Replica {
    stamp: GenerationStamp,
    state: State,
    /// The bytes in its file.
    length: u64,
    /// The bytes that the rest of the pipeline has too. New readers see only these.
    visible_length: u64,
    /// The one writer that may change it, or 0. Changing this shuts out a writer that has been replaced.
    writer: u64,
    /// The stamp of the latest block recovery. Older recoveries and pipelines are refused.
    recovery: GenerationStamp,
}

impl Replica {
    fn new(stamp: GenerationStamp, state: State, length: u64) -> Self {
        Self { stamp, state, length, visible_length: length, writer: 0, recovery: GenerationStamp(0) }
    }

    fn report(&self, id: BlockId) -> Option<(Block, ReplicaState)> {
        let state = match self.state {
            State::Temporary => return None,
            State::BeingWritten => ReplicaState::BeingWritten,
            State::AwaitingRecovery => ReplicaState::AwaitingRecovery,
            State::Finalized => ReplicaState::Finalized,
        };
        Some((Block { id, stamp: self.stamp, length: self.length }, state))
    }
}

pub struct Store {
    dir: PathBuf,
    disk: Box<dyn Disk>,
    shards: Vec<Mutex<Shard>>,
    /// The folders that are known to be safely on disk.
    folders: Mutex<BTreeSet<PathBuf>>,
    /// The latest blocks that a recovery stopped before their writer had begun them here.
    stopped_unborn: Mutex<VecDeque<BlockId>>,
    used_bytes: AtomicU64,
    next_writer: AtomicU64,
}

impl Store {
    /// What the NameNode should know of one replica.
    pub fn report(&self, id: BlockId) -> Option<(Block, ReplicaState)> {
        self.shard(id).get(&id)?.report(id)
    }

    pub fn report_all(&self) -> Vec<(Block, ReplicaState)> {
        let mut all = Vec::new();
        for shard in &self.shards {
            all.extend(shard.lock().iter().filter_map(|(id, replica)| replica.report(*id)));
        }
        all
    }

    pub fn used_bytes(&self) -> u64 {
        self.used_bytes.load(Ordering::Relaxed)
    }

    pub fn space(&self) -> io::Result<Space> {
        self.disk.space()
    }

    pub fn visible_length(&self, block: Block) -> Result<u64> {
        Ok(current(&mut self.shard(block.id), block)?.visible_length)
    }

    /// Opens all that the replica holds at this moment. It may be newer than `block`, but not older.
    pub fn read(&self, block: Block) -> Result<OpenReplica> {
        let mut shard = self.shard(block.id);
        self.open_files(block.id, current(&mut shard, block)?, false)
    }

    /// Removes a replica, unless it is newer than the one that the NameNode had in mind.
    pub fn delete(&self, id: BlockId, stamp: GenerationStamp) -> Result<()> {
        let mut shard = self.shard(id);
        match shard.get(&id) {
            Some(replica) if replica.stamp <= stamp && replica.state != State::Temporary => self.remove(&mut shard, id),
            _ => Ok(()),
        }
    }

    fn shard(&self, id: BlockId) -> MutexGuard<'_, Shard> {
        self.shards[id.0 as usize % SHARDS].lock()
    }

    fn data_path(&self, id: BlockId) -> PathBuf {
        replica_files::data_path(&self.dir, id)
    }

    fn crc_path(&self, id: BlockId, replica: &Replica) -> PathBuf {
        replica_files::crc_path(&self.dir, id, replica.stamp, replica.state.extension())
    }

    fn sync_folder_of(&self, id: BlockId) -> io::Result<()> {
        self.disk.sync_folder(&replica_files::replica_folder(&self.dir, id))
    }

    fn open_files(&self, id: BlockId, replica: &Replica, writable: bool) -> Result<OpenReplica> {
        let open = |path: PathBuf| match self.disk.open(&path, writable) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => bail!(Corrupt, "{} is gone", path.display()),
            outcome => outcome.context(|| format!("cannot open {}", path.display())),
        };
        let (data, crcs) = (open(self.data_path(id))?, open(self.crc_path(id, replica))?);
        if data.length()? < replica.length {
            bail!(Corrupt, "the file of {id} is cut short");
        }
        ReplicaFiles::new(data, crcs, replica.length)
    }

    /// Changes the stamp or the state. The change is safe from a power cut once the folder is synced.
    fn rename(&self, id: BlockId, replica: &mut Replica, stamp: GenerationStamp, state: State) -> io::Result<()> {
        let renamed = Replica { stamp, state, ..*replica };
        self.disk.rename(&self.crc_path(id, replica), &self.crc_path(id, &renamed))?;
        *replica = renamed;
        Ok(())
    }

    fn resize(&self, replica: &mut Replica, length: u64) {
        self.used_bytes.fetch_add(footprint(length).wrapping_sub(footprint(replica.length)), Ordering::Relaxed);
        replica.length = length;
    }

    fn insert(&self, shard: &mut Shard, id: BlockId, replica: Replica) {
        self.used_bytes.fetch_add(footprint(replica.length), Ordering::Relaxed);
        shard.insert(id, replica);
    }

    /// The replica first becomes temporary, so that a restart finishes the job if this is cut short.
    fn remove(&self, shard: &mut Shard, id: BlockId) -> Result<()> {
        let Some(replica) = shard.get_mut(&id) else { return Ok(()) };
        unless_gone(self.rename(id, replica, replica.stamp, State::Temporary))?;
        unless_gone(self.disk.remove(&self.data_path(id)))?;
        unless_gone(self.disk.remove(&self.crc_path(id, replica)))?;
        self.used_bytes.fetch_sub(footprint(replica.length), Ordering::Relaxed);
        shard.remove(&id);
        Ok(())
    }
}

/// The replica of `block`, unless it is stale.
fn current(shard: &mut Shard, block: Block) -> Result<&mut Replica> {
    match shard.get_mut(&block.id).filter(|replica| replica.state != State::Temporary) {
        None => bail!(ReplicaNotFound, "no replica of {} is here", block.id),
        Some(replica) if replica.stamp < block.stamp => {
            bail!(Io, "the replica of {} has stamp {}, older than {}", block.id, replica.stamp, block.stamp)
        }
        Some(replica) => Ok(replica),
    }
}

/// The bytes of both files, if chunks have the usual size.
fn footprint(length: u64) -> u64 {
    length + CrcHeader::BYTES + Checksum::default().crc_bytes(length)
}

fn unless_gone(outcome: io::Result<()>) -> Result<()> {
    outcome.map_err(Error::from).or_else(|error| if error.kind == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn superseded(id: BlockId) -> Error {
    error!(Io, "the replica of {id} has been taken over by a newer writer or by a recovery")
}
