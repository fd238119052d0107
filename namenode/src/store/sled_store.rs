//! The store on disk, and the only module that knows about sled. Four of sled's habits need a guard:
//!
//! 1. On Linux its `flush` only starts the write-back, which does not survive a power cut. We sync its file after it.
//! 2. Killed while opening, it leaves a half-written snapshot that makes every later open fail. We remove it.
//! 3. It puts large pages into files that it never syncs. We cut values into chunks, so that no page gets large.
//! 4. Its lock outlives its handle by a moment. We hold a lock of our own, and try its lock again.

use std::{
    fs::{self, File, TryLockError},
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use minidfs_protocol::{Context, Error, Result, bail, error};

use super::{Change, Store, Visitor};

const CHUNK_BYTES: usize = 4000;
/// Everything is read from memory, so sled's cache only serves its own writes.
const CACHE_BYTES: u64 = 1 << 20;
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub struct SledStore {
    db: sled::Db,
    log: File,
    dir: PathBuf,
    _lock: File,
}

fn chunk_key(key: &[u8], chunk: u32) -> Vec<u8> {
    [key, &chunk.to_be_bytes()].concat()
}

fn sled_error(dir: &Path, cause: sled::Error) -> Error {
    error!(Io, "cannot use the metadata in {}: {cause}", dir.display())
}

impl SledStore {
    pub fn open(dir: &Path) -> Result<Self> {
        let doing = || format!("cannot open the metadata in {}", dir.display());
        let sled_dir = dir.join("sled");
        let is_new = !sled_dir.join("db").exists();
        fs::create_dir_all(&sled_dir).context(doing)?;
        let lock = File::create(dir.join("lock")).context(doing)?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(Io, "{}: another master is using it; stop that one first", doing()),
            Err(TryLockError::Error(cause)) => return Err(cause).context(doing),
        }
        for entry in fs::read_dir(&sled_dir).context(doing)? {
            let path = entry.context(doing)?.path();
            if path.extension().is_some_and(|extension| extension == "generating") {
                fs::remove_file(path).context(doing)?;
            }
        }
        let (started, config) = (Instant::now(), || sled::Config::new().path(&sled_dir).cache_capacity(CACHE_BYTES));
        let db = loop {
            match config().flush_every_ms(None).open() {
                Err(cause)
                    if cause.to_string().contains("could not acquire lock") && started.elapsed() < LOCK_PATIENCE =>
                {
                    std::thread::sleep(Duration::from_millis(1));
                }
                opened => break opened.map_err(|cause| sled_error(dir, cause))?,
            }
        };
        if is_new {
            let parent = dir.join("..");
            for created in [&sled_dir.join("conf"), &sled_dir, dir, &parent] {
                File::open(created).and_then(|file| file.sync_all()).context(doing)?;
            }
        }
        Ok(Self { db, log: File::open(sled_dir.join("db")).context(doing)?, dir: dir.to_owned(), _lock: lock })
    }

    fn write(&self, changes: Vec<Change>) -> sled::Result<()> {
        let mut batch = sled::Batch::default();
        for (key, value) in changes {
            let mut chunks = 0;
            for chunk in value.iter().flat_map(|value| value.chunks(CHUNK_BYTES)) {
                batch.insert(chunk_key(&key, chunks), chunk);
                chunks += 1;
            }
            while self.db.contains_key(chunk_key(&key, chunks))? {
                batch.remove(chunk_key(&key, chunks));
                chunks += 1;
            }
        }
        self.db.apply_batch(batch)?;
        self.db.flush()?;
        Ok(self.log.sync_data()?)
    }
}

impl Store for SledStore {
    fn scan(&self, visit: Visitor) -> Result<()> {
        let (mut key, mut value) = (Vec::new(), Vec::new());
        for entry in self.db.iter() {
            let (chunk_key, chunk) = entry.map_err(|cause| sled_error(&self.dir, cause))?;
            let owner = &chunk_key[..chunk_key.len().saturating_sub(size_of::<u32>())];
            if owner != key && !value.is_empty() {
                visit(&key, &value)?;
                value.clear();
            }
            owner.clone_into(&mut key);
            value.extend_from_slice(&chunk);
        }
        if value.is_empty() { Ok(()) } else { visit(&key, &value) }
    }

    fn commit(&mut self, changes: Vec<Change>) -> Result<()> {
        self.write(changes).map_err(|cause| sled_error(&self.dir, cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(store: &SledStore) -> Vec<(Vec<u8>, Vec<u8>)> {
        let mut all = Vec::new();
        let mut collect = |key: &[u8], value: &[u8]| {
            all.push((key.to_vec(), value.to_vec()));
            Ok(())
        };
        store.scan(&mut collect).unwrap();
        all
    }

    #[test]
    fn large_values_grow_shrink_and_stay_out_of_unsynced_files() {
        let dir = tempfile::tempdir().unwrap();
        for length in [1_000_000, 4000, 4001, 1] {
            let value: Vec<u8> = (0..length).map(|n| n as u8).collect();
            let changes = vec![(b"a".to_vec(), Some(value.clone())), (b"b".to_vec(), Some(vec![7]))];
            SledStore::open(dir.path()).unwrap().commit(changes).unwrap();
            assert!(
                contents(&SledStore::open(dir.path()).unwrap()) == [(b"a".to_vec(), value), (b"b".to_vec(), vec![7])]
            );
            assert_eq!(fs::read_dir(dir.path().join("sled/blobs")).unwrap().count(), 0);
        }
    }

    #[test]
    fn it_opens_after_a_kill_during_an_open_but_not_twice_at_once() {
        let dir = tempfile::tempdir().unwrap();
        SledStore::open(dir.path()).unwrap().commit(vec![(vec![1], Some(vec![2]))]).unwrap();
        fs::write(dir.path().join("sled/snap.00000000000FFFFF.generating"), "half").unwrap();
        let store = SledStore::open(dir.path()).unwrap();
        assert_eq!(contents(&store), [(vec![1], vec![2])]);
        assert!(SledStore::open(dir.path()).err().unwrap().message.contains("another master"));
    }
}
