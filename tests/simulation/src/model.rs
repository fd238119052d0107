//! What a file may hold, going only by what its writer was told.

use std::collections::BTreeSet;

use minidfs_protocol::{DfsPath, ids::BlockId};

pub struct File {
    pub path: DfsPath,
    /// All that was handed to a writer. The file holds some prefix of it.
    pub bytes: Vec<u8>,
    /// So many bytes survive anything.
    pub synced: usize,
    /// So many survive until there is a power cut, and there had been so many of those.
    pub flushed: (usize, u32),
    /// Goes up before and after each change that does more than add bytes. So it is odd during one.
    pub epoch: u32,
    /// The blocks of which one replica was damaged.
    pub damaged: BTreeSet<BlockId>,
    /// It was written to after that. A pipeline can shrink to the damaged replica alone, which is more than
    /// replication can bear, so the file may become unreadable or lose what was only flushed. It must still never
    /// give a wrong byte.
    pub is_at_risk: bool,
    /// What it held before such changes, for the readers that race them.
    earlier: Vec<Vec<u8>>,
}

/// What a reader may count on, as of when it begins.
#[derive(Clone, Copy)]
pub struct Promise {
    epoch: u32,
    length: usize,
}

impl File {
    pub fn new(path: DfsPath) -> Self {
        let (bytes, damaged, earlier) = Default::default();
        Self { path, bytes, synced: 0, flushed: (0, 0), epoch: 0, damaged, is_at_risk: false, earlier }
    }

    pub fn promised(&self, power_cuts: u32) -> usize {
        self.synced.max(if self.flushed.1 == power_cuts && !self.is_at_risk { self.flushed.0 } else { 0 })
    }

    /// The file is known to be closed with this length.
    pub fn close_at(&mut self, length: usize) {
        if length < self.bytes.len() {
            self.earlier.push(self.bytes.clone());
            self.bytes.truncate(length);
            self.epoch += 2;
        }
        (self.synced, self.flushed) = (length, (0, 0));
    }

    pub fn promise(&self, power_cuts: u32) -> Promise {
        Promise { epoch: self.epoch, length: self.promised(power_cuts) }
    }

    pub fn is_unchanged_since(&self, promise: Promise) -> bool {
        self.epoch == promise.epoch && self.epoch.is_multiple_of(2)
    }

    /// Checks a read that found the file `length` long, and got `read` of it.
    pub fn check_read(&self, promise: Promise, power_cuts: u32, length: usize, read: &[u8]) {
        let path = &self.path;
        if self.is_unchanged_since(promise) {
            let promised = promise.length.min(self.promised(power_cuts));
            assert!(length >= promised, "a reader saw {length} bytes of {path}, where {promised} were acknowledged");
            assert!(self.bytes.starts_with(read), "a wrong byte of {path} was served");
        } else {
            let versions = || self.earlier.iter().chain([&self.bytes]);
            let was_there = |(offset, byte)| versions().any(|version| version.get(offset) == Some(byte));
            assert!(read.iter().enumerate().all(was_there), "a byte was served that {path} never had");
        }
    }
}
