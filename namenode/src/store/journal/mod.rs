//! A write-ahead journal in front of the database.
//!
//! Every change waits for its commit, and a commit to sled costs several times the one sync that it needs. So a commit
//! is only appended to a journal. Now and then a *checkpoint* writes the latest value of each key to sled, and the
//! journal starts again. What is stored is always sled's records with the journal's changes on top; a crash during a
//! checkpoint is harmless, since making the same changes twice gives the same records. HDFS does likewise with its
//! edit log and its image.

mod file;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use file::{Journal, Medium, RESERVED_BYTES};
use minidfs_protocol::{Result, bail, error};

use super::{Change, Store, Visitor};

/// A checkpoint holds up the changes behind it. With these limits it takes a few milliseconds.
const CHECKPOINT_BYTES: u64 = 1 << 20;
const CHECKPOINT_KEYS: usize = if cfg!(test) { 64 } else { 2048 };
const RETRY_BYTES: u64 = 64 << 10;
/// The rest of the reserve is for the changes that are already under way.
const FULL_BYTES: u64 = RESERVED_BYTES - (512 << 10);
/// A record that says that the database is not whole without its journal. A release that knows of no journal takes
/// it for the number of a newer format, and refuses the folder.
const MARK: (&[u8], &[u8]) = (b"AJ", &[2]);

/// For a database that was found without a journal. Only a new one, or one of release 0.1.0, is whole by itself.
pub fn check_none_is_owed(database: &mut dyn Store) -> Result<()> {
    database.scan(&mut |key, _| {
        if key == MARK.0 {
            bail!(Corrupt, "its file `journal` is missing; put it back, or make an empty one to give up its changes");
        }
        Ok(())
    })
}

pub struct JournaledStore<S, M> {
    database: S,
    journal: Journal<M>,
    /// What the journal has and the database may lack.
    recent: BTreeMap<Vec<u8>, Option<Vec<u8>>>,
    /// The changes of commits that have failed. They go with the next.
    unwritten: Vec<Change>,
    /// After a failed checkpoint, the size that the journal must reach before the next.
    retry_at: u64,
}

impl<S: Store, M: Medium> JournaledStore<S, M> {
    pub fn open(mut database: S, file: M) -> Result<Self> {
        if file.length()? == 0 {
            database.commit(vec![(MARK.0.to_vec(), Some(MARK.1.to_vec()))])?;
        }
        let (journal, changes) = Journal::open(file)?;
        let mut recent = BTreeMap::new();
        recent.extend(changes);
        Ok(Self { database, journal, recent, unwritten: Vec::new(), retry_at: 0 })
    }

    fn checkpoint(&mut self) -> Result<()> {
        self.retry_at = self.journal.used_bytes() + RETRY_BYTES;
        self.database.commit(self.recent.clone().into_iter().collect())?;
        self.recent.clear();
        self.journal.clear();
        self.retry_at = 0;
        Ok(())
    }
}

impl<S: Store, M: Medium> Store for JournaledStore<S, M> {
    fn scan(&mut self, visit: Visitor) -> Result<()> {
        let changed = self.recent.iter().filter_map(|(key, value)| Some((&key[..], value.as_deref()?)));
        let mut changed = changed.peekable();
        self.database.scan(&mut |key, value| {
            while let Some((key, value)) = changed.next_if(|(earlier, _)| *earlier < key) {
                visit(key, value)?;
            }
            match key == MARK.0 {
                true if value != MARK.1 => bail!(Unsupported, "it is of a newer format than this minidfs reads"),
                false if !self.recent.contains_key(key) => visit(key, value),
                _ => Ok(()),
            }
        })?;
        changed.try_for_each(|(key, value)| visit(key, value))
    }

    fn commit(&mut self, changes: Vec<Change>) -> Result<()> {
        self.unwritten.extend(changes);
        if self.unwritten.is_empty() {
            return Ok(());
        }
        self.journal.append(&self.unwritten).map_err(|cause| error!(Io, "{cause}"))?;
        self.recent.extend(self.unwritten.drain(..));
        let used = self.journal.used_bytes();
        let is_due = used >= CHECKPOINT_BYTES || self.recent.len() >= CHECKPOINT_KEYS;
        if is_due
            && used >= self.retry_at
            && let Err(error) = self.checkpoint()
        {
            tracing::warn!("the journal keeps the changes for now, as a checkpoint has failed: {error}");
        }
        Ok(())
    }

    fn make_room(&mut self) -> Result<()> {
        if self.journal.used_bytes() < FULL_BYTES { Ok(()) } else { self.checkpoint() }
    }
}
