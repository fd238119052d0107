//! The database on disk, and the only module that knows about sled. Six of sled's habits need a guard:
//!
//! 1. On Linux its `flush` only starts the write-back, which does not survive a power cut. We sync its file after it.
//! 2. Killed while opening, it leaves a half-written snapshot that makes every later open fail. We remove it.
//! 3. It puts large pages into files that it never syncs. We cut values into chunks, so that no page gets large.
//! 4. Its lock outlives its handle by a moment. We hold a lock of our own, and try its lock again.
//! 5. It keeps most of the pages that a scan reads, whatever its cache's size. After a large scan we open it afresh.
//! 6. After one failed write, all others fail too. We keep it from a disk that is nearly full, and open it afresh.

use std::{
    fs::{self, File, TryLockError},
    io,
    ops::Range,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use minidfs_protocol::{Error, Result, bail, error};

use super::{Change, Store, Visitor};

const CHUNK_BYTES: usize = 4000;
/// Everything is read from memory, so sled's cache only serves its own writes.
const CACHE_BYTES: u64 = 1 << 20;
/// Besides the records that change, sled writes their neighbours, in segments of half this size.
const SPARE_BYTES: u64 = 1 << 20;
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

pub struct SledStore {
    /// `None` while it waits to be opened again.
    db: Option<sled::Db>,
    log: File,
    sled_dir: PathBuf,
    _lock: File,
}

/// Of a key and of its value.
type RecordSpan = (Range<usize>, Range<usize>);

fn chunk_key(key: &[u8], chunk: u32) -> Vec<u8> {
    [key, &chunk.to_be_bytes()].concat()
}

fn sled_error(cause: sled::Error) -> Error {
    error!(Io, "{cause}")
}

fn open_sled(dir: &Path) -> sled::Result<sled::Db> {
    for entry in fs::read_dir(dir)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "generating") {
            fs::remove_file(path)?;
        }
    }
    let started = Instant::now();
    loop {
        match sled::Config::new().path(dir).cache_capacity(CACHE_BYTES).flush_every_ms(None).open() {
            Err(cause) if cause.to_string().contains("could not acquire lock") && started.elapsed() < LOCK_PATIENCE => {
                std::thread::sleep(Duration::from_millis(1));
            }
            opened => return opened,
        }
    }
}

impl SledStore {
    pub fn open(dir: &Path) -> Result<Self> {
        let sled_dir = dir.join("sled");
        let is_new = !sled_dir.join("db").exists();
        fs::create_dir_all(&sled_dir)?;
        let lock = File::create(dir.join("lock"))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!(Io, "another master is using it; stop that one first"),
            Err(TryLockError::Error(cause)) => return Err(cause.into()),
        }
        let db = Some(open_sled(&sled_dir).map_err(sled_error)?);
        if is_new {
            for created in [&sled_dir.join("conf"), &sled_dir, dir, &dir.join("..")] {
                File::open(created)?.sync_all()?;
            }
        }
        Ok(Self { db, log: File::open(sled_dir.join("db"))?, sled_dir, _lock: lock })
    }

    fn db(&mut self) -> sled::Result<&sled::Db> {
        let db = self.db.take().map_or_else(|| open_sled(&self.sled_dir), Ok)?;
        Ok(self.db.insert(db))
    }

    #[allow(clippy::unnecessary_cast, reason = "the counts have 32 bits on macOS")]
    fn check_room_for(&self, changes: &[Change]) -> io::Result<()> {
        let bytes: usize = changes.iter().map(|(key, value)| key.len() + value.as_ref().map_or(0, Vec::len)).sum();
        let disk = nix::sys::statvfs::fstatvfs(&self.log)?;
        let fits = disk.blocks_available() as u64 * disk.fragment_size() as u64 >= 2 * bytes as u64 + SPARE_BYTES;
        // Some file systems give no figures at all.
        if fits || disk.blocks() == 0 { Ok(()) } else { Err(nix::Error::ENOSPC.into()) }
    }

    fn write(&mut self, changes: Vec<Change>) -> sled::Result<()> {
        let (db, mut batch) = (self.db()?, sled::Batch::default());
        for (key, value) in changes {
            let mut chunks = 0;
            for chunk in value.iter().flat_map(|value| value.chunks(CHUNK_BYTES)) {
                batch.insert(chunk_key(&key, chunks), chunk);
                chunks += 1;
            }
            while db.contains_key(chunk_key(&key, chunks))? {
                batch.remove(chunk_key(&key, chunks));
                chunks += 1;
            }
        }
        db.apply_batch(batch)?;
        db.flush()?;
        Ok(self.log.sync_data()?)
    }

    /// All keys and values end to end, and where each record lies among them.
    fn read_all(&mut self) -> sled::Result<(Vec<u8>, Vec<RecordSpan>)> {
        let (mut bytes, mut records) = (Vec::new(), Vec::<RecordSpan>::new());
        for entry in self.db()?.iter() {
            let (chunk_key, chunk) = entry?;
            let key = &chunk_key[..chunk_key.len().saturating_sub(size_of::<u32>())];
            let (key, value) = records.pop_if(|(last, _)| bytes[last.clone()] == *key).unwrap_or_else(|| {
                bytes.extend_from_slice(key);
                (bytes.len() - key.len()..bytes.len(), bytes.len()..bytes.len())
            });
            bytes.extend_from_slice(&chunk);
            records.push((key, value.start..bytes.len()));
        }
        Ok((bytes, records))
    }
}

impl Store for SledStore {
    fn scan(&mut self, visit: Visitor) -> Result<()> {
        let (bytes, records) = self.read_all().map_err(sled_error)?;
        if bytes.len() as u64 > 4 * CACHE_BYTES {
            self.db = None;
            self.db().map_err(sled_error)?;
        }
        records.into_iter().try_for_each(|(key, value)| visit(&bytes[key], &bytes[value]))
    }

    fn commit(&mut self, changes: Vec<Change>) -> Result<()> {
        self.check_room_for(&changes)?;
        self.write(changes).map_err(sled_error).inspect_err(|_| self.db = None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(store: &mut SledStore) -> Vec<(Vec<u8>, Vec<u8>)> {
        crate::store::records(store).unwrap()
    }

    #[test]
    fn large_values_grow_shrink_and_stay_out_of_unsynced_files() {
        let dir = tempfile::tempdir().unwrap();
        for length in [5_000_000, 4000, 4001, 1] {
            let value: Vec<u8> = (0..length).map(|n| n as u8).collect();
            let changes = vec![(b"a".to_vec(), Some(value.clone())), (b"b".to_vec(), Some(vec![7]))];
            SledStore::open(dir.path()).unwrap().commit(changes).unwrap();
            assert!(
                contents(&mut SledStore::open(dir.path()).unwrap())
                    == [(b"a".to_vec(), value), (b"b".to_vec(), vec![7])]
            );
            assert_eq!(fs::read_dir(dir.path().join("sled/blobs")).unwrap().count(), 0);
        }
    }

    #[test]
    fn it_opens_after_a_kill_during_an_open_but_not_twice_at_once() {
        let dir = tempfile::tempdir().unwrap();
        SledStore::open(dir.path()).unwrap().commit(vec![(vec![1], Some(vec![2]))]).unwrap();
        fs::write(dir.path().join("sled/snap.00000000000FFFFF.generating"), "half").unwrap();
        let mut store = SledStore::open(dir.path()).unwrap();
        assert_eq!(contents(&mut store), [(vec![1], vec![2])]);
        assert!(SledStore::open(dir.path()).err().unwrap().message.contains("another master"));
    }
}
