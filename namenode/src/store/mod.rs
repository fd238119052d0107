//! Keeping the metadata on disk.
//!
//! The NameNode answers from memory, so it asks just two things of a [`Store`]: to read everything at start, and to
//! write a set of changes so that a crash leaves all of them or none. `format` says what the records are. On disk,
//! changes go to a `journal` first, and from there to sled.

mod backup;
mod format;
mod journal;
mod sled_store;

use std::{collections::BTreeMap, fs::File, path::Path};

pub use backup::{backup, restore};
use journal::JournaledStore;
use minidfs_protocol::{Context, Result};
use sled_store::SledStore;

/// A key, and its new value or `None` to remove it.
pub type Change = (Vec<u8>, Option<Vec<u8>>);

/// A key and its value.
type Record = (Vec<u8>, Vec<u8>);

pub type Visitor<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<()>;

pub trait Store: Send {
    /// Visits each key and its value, in the order of the keys.
    fn scan(&mut self, visit: Visitor) -> Result<()>;

    /// Returns once the changes would survive a power cut. If it fails, a crash may leave them all or none.
    fn commit(&mut self, changes: Vec<Change>) -> Result<()>;

    /// Fails if commits are about to fail for lack of room, so that changes can be refused before they are made.
    fn make_room(&mut self) -> Result<()> {
        Ok(())
    }
}

/// Opens the NameNode's folder, or makes it. The changes of a commit that fails are kept, and go with the next.
pub fn open(dir: &Path) -> Result<impl Store + use<>> {
    let open = || {
        let (mut database, path) = (SledStore::open(dir)?, dir.join("journal"));
        if !path.try_exists()? {
            journal::check_none_is_owed(&mut database)?;
        }
        let journal = File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        File::open(dir)?.sync_all()?;
        JournaledStore::open(database, journal)
    };
    open().context(|| format!("cannot open the metadata in {}", dir.display()))
}

/// A store for tests and simulations. A crash is simulated by opening it again without the changes not yet committed.
#[derive(Clone, Default)]
pub struct MemoryStore(BTreeMap<Vec<u8>, Vec<u8>>);

impl Store for MemoryStore {
    fn scan(&mut self, visit: Visitor) -> Result<()> {
        self.0.iter().try_for_each(|(key, value)| visit(key, value))
    }

    fn commit(&mut self, changes: Vec<Change>) -> Result<()> {
        for (key, value) in changes {
            match value {
                Some(value) => self.0.insert(key, value),
                None => self.0.remove(&key),
            };
        }
        Ok(())
    }
}

pub(crate) fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("postcard can write every type that we store")
}

fn records(store: &mut dyn Store) -> Result<Vec<Record>> {
    let mut records = Vec::new();
    store.scan(&mut |key, value| {
        records.push((key.to_vec(), value.to_vec()));
        Ok(())
    })?;
    Ok(records)
}

/// The parts end to end, and then their CRC32.
fn sealed(parts: &[&[u8]]) -> Vec<u8> {
    let mut bytes = parts.concat();
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    bytes
}

fn unsealed(bytes: &[u8]) -> Option<&[u8]> {
    let (content, crc) = bytes.split_last_chunk()?;
    (crc32fast::hash(content).to_be_bytes() == *crc).then_some(content)
}
