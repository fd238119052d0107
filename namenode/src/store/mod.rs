//! Keeping the metadata on disk.
//!
//! The NameNode answers from memory, so it asks just two things of a [`Store`]: to read everything at start, and to
//! write a set of changes so that a crash leaves all of them or none. `format` says what the records are.

mod backup;
mod format;
mod sled_store;

use std::collections::BTreeMap;

pub use backup::{backup, restore};
use minidfs_protocol::Result;
pub use sled_store::SledStore;

/// A key, and its new value or `None` to remove it.
pub type Change = (Vec<u8>, Option<Vec<u8>>);

pub type Visitor<'a> = &'a mut dyn FnMut(&[u8], &[u8]) -> Result<()>;

pub trait Store: Send {
    /// Visits each key and its value, in the order of the keys.
    fn scan(&mut self, visit: Visitor) -> Result<()>;

    /// Returns once the changes would survive a power cut.
    fn commit(&mut self, changes: Vec<Change>) -> Result<()>;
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
