//! The journal and its checkpoints on a disk that fails at a chosen step, and forgets some of what was not synced.

use std::{io, os::unix::fs::FileExt, sync::Arc};

use minidfs_protocol::ErrorKind;
use parking_lot::Mutex;

use super::*;
use crate::store::{MemoryStore, Record};

const SECTOR_BYTES: usize = 512;

#[derive(Clone, Default)]
struct Contents {
    file: Vec<u8>,
    synced_file: Vec<u8>,
    database: MemoryStore,
    database_is_full: bool,
    steps: usize,
    /// Every step from this one on fails.
    fails_from: Option<usize>,
}

/// It serves as both the database and the journal's file.
#[derive(Clone, Default)]
struct Disk(Arc<Mutex<Contents>>);

impl Disk {
    fn step<T>(&self, action: impl FnOnce(&mut Contents) -> T) -> io::Result<T> {
        let mut contents = self.0.lock();
        contents.steps += 1;
        match contents.fails_from {
            Some(step) if contents.steps > step => Err(io::ErrorKind::ReadOnlyFilesystem.into()),
            _ => Ok(action(&mut contents)),
        }
    }

    fn open(&self) -> Result<JournaledStore<Disk, Disk>> {
        JournaledStore::open(self.clone(), self.clone())
    }

    /// What a power cut can leave: of the sectors that were not synced, the first few, the last few, or any one.
    fn after_power_cuts(&self) -> Vec<Self> {
        let Contents { file, mut synced_file, database, .. } = self.0.lock().clone();
        let mut files = vec![synced_file.clone()];
        synced_file.resize(file.len(), 0);
        let sectors = (0..file.len()).step_by(SECTOR_BYTES).map(|start| start..file.len().min(start + SECTOR_BYTES));
        let unsynced: Vec<_> = sectors.filter(|sector| file[sector.clone()] != synced_file[sector.clone()]).collect();
        for cut in 0..unsynced.len() {
            for kept in [&unsynced[..cut], &unsynced[cut..], &unsynced[cut..=cut]] {
                let mut torn = synced_file.clone();
                kept.iter().for_each(|sector| torn[sector.clone()].copy_from_slice(&file[sector.clone()]));
                files.push(torn);
            }
        }
        let contents =
            |file: Vec<u8>| Contents { synced_file: file.clone(), file, database: database.clone(), ..<_>::default() };
        files.into_iter().map(|file| Self(Arc::new(contents(file).into()))).collect()
    }
}

impl FileExt for Disk {
    fn read_at(&self, bytes: &mut [u8], offset: u64) -> io::Result<usize> {
        self.step(|disk| io::Read::read(&mut &disk.file[offset as usize..], bytes))?
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<usize> {
        let range = offset as usize..offset as usize + bytes.len();
        self.step(|disk| {
            disk.file.extend(vec![0; range.end.saturating_sub(disk.file.len())]);
            disk.file[range].copy_from_slice(bytes);
            bytes.len()
        })
    }
}

impl Medium for Disk {
    fn length(&self) -> io::Result<u64> {
        self.step(|disk| disk.file.len() as u64)
    }

    fn sync(&self) -> io::Result<()> {
        self.step(|disk| disk.synced_file = disk.file.clone())
    }

    fn set_aside(&self, bytes: u64) {
        let _ = self.step(|disk| disk.file.truncate(bytes as usize));
    }
}

impl Store for Disk {
    fn scan(&mut self, visit: Visitor) -> Result<()> {
        self.step(|disk| disk.database.scan(visit))?
    }

    /// Two steps, since a commit that reports a failure may have been made all the same.
    fn commit(&mut self, changes: Vec<Change>) -> Result<()> {
        if self.0.lock().database_is_full {
            bail!(Io, "no space left");
        }
        self.step(|disk| disk.database.commit(changes))??;
        Ok(self.step(|_| ())?)
    }
}

fn records(store: &mut dyn Store) -> Vec<Record> {
    crate::store::records(store).unwrap()
}

/// Commits that overwrite and remove each other's keys. Every fourth has so many that a checkpoint follows. They
/// grow, so that the first of a round covers several of the round before.
fn commit_number(n: u8) -> Vec<Change> {
    let value = vec![n + 1; 100 + 200 * usize::from(n)];
    let mut changes = vec![(vec![0], Some(value)), (vec![100 + n], Some(vec![n])), (vec![98 + n], None)];
    if n % 4 == 3 {
        changes.extend((0..CHECKPOINT_KEYS as u16).map(|key| (key.to_be_bytes().to_vec(), None)));
    }
    changes
}

fn records_after(commits: u8) -> Vec<Record> {
    let mut model = MemoryStore::default();
    (0..commits).for_each(|n| model.commit(commit_number(n)).unwrap());
    records(&mut model)
}

const COMMITS: u8 = 10;

/// Goes on from commit `from`, with a restart now and then, and says how many commits are acknowledged.
fn commit_until_failure(disk: &Disk, from: u8) -> u8 {
    let mut store = disk.open();
    for n in from..COMMITS {
        if n % 3 == 2 {
            store = disk.open();
        }
        if !store.as_mut().is_ok_and(|store| store.commit(commit_number(n)).is_ok()) {
            return n;
        }
    }
    COMMITS
}

fn steps_of_a_whole_run() -> usize {
    let disk = Disk::default();
    assert_eq!(commit_until_failure(&disk, 0), COMMITS);
    disk.0.lock().steps
}

/// HDFS-955.
#[test]
fn a_crash_at_any_file_operation_loses_nothing() {
    let states: Vec<_> = (0..=COMMITS).map(records_after).collect();
    for step in 0..steps_of_a_whole_run() {
        // First the process is killed, and the kernel keeps its writes. A few steps into the next, the power goes.
        for steps_after_kill in 0..8 {
            let disk = Disk::default();
            disk.0.lock().fails_from = Some(step);
            let acknowledged = commit_until_failure(&disk, 0);
            disk.0.lock().steps = step.saturating_sub(steps_after_kill);
            let acknowledged = commit_until_failure(&disk, acknowledged);
            let cuts = disk.after_power_cuts();
            for disk in &cuts {
                let found = records(&mut disk.open().unwrap());
                assert!(states[acknowledged.into()..].iter().take(2).any(|state| *state == found), "step {step}");
            }
            let disk = &cuts[cuts.len() / 2];
            assert_eq!(commit_until_failure(disk, acknowledged), COMMITS);
            assert!(Some(&records(&mut disk.open().unwrap())) == states.last(), "step {step}");
        }
    }
}

#[test]
fn a_commit_that_failed_at_any_step_goes_with_the_next() {
    for step in 0..40 {
        let disk = Disk::default();
        let mut store = disk.open().unwrap();
        let so_far = disk.0.lock().steps;
        disk.0.lock().fails_from = Some(so_far + step);
        for n in 0..COMMITS {
            if store.commit(commit_number(n)).is_err() {
                disk.0.lock().fails_from = None;
            }
        }
        disk.0.lock().fails_from = None;
        store.commit(Vec::new()).unwrap();
        for disk in disk.after_power_cuts() {
            assert!(records(&mut disk.open().unwrap()) == records_after(COMMITS));
        }
    }
}

#[test]
fn on_a_full_disk_the_reserve_is_used_and_its_end_is_foretold() {
    let disk = Disk::default();
    let mut store = disk.open().unwrap();
    disk.0.lock().database_is_full = true;
    let mut commits = 0;
    while store.make_room().is_ok() {
        store.commit(vec![(vec![commits], Some(vec![1; 200_000]))]).unwrap();
        commits += 1;
    }
    assert!((FULL_BYTES..=RESERVED_BYTES).contains(&disk.length().unwrap()));
    assert_eq!(records(&mut disk.open().unwrap()).len(), usize::from(commits));
    disk.0.lock().database_is_full = false;
    store.make_room().unwrap();
    assert_eq!(records(&mut disk.0.lock().database).len(), usize::from(commits) + 1, "all of them, and the mark");
}

#[test]
fn rot_is_not_taken_for_the_end_of_the_journal() {
    for position in [3, 20, 4096, 4105, 4150] {
        let disk = Disk::default();
        let mut store = disk.open().unwrap();
        (0..2).for_each(|n| store.commit(commit_number(n)).unwrap());
        disk.0.lock().file[position] ^= 1;
        assert_eq!(disk.open().err().unwrap().kind, ErrorKind::Corrupt);
    }
}

#[test]
fn a_folder_that_lost_its_journal_is_refused() {
    let dir = tempfile::tempdir().unwrap();
    crate::store::open(dir.path()).unwrap().commit(commit_number(1)).unwrap();
    std::fs::remove_file(dir.path().join("journal")).unwrap();
    assert!(crate::store::open(dir.path()).err().unwrap().message.contains("`journal` is missing"));
    std::fs::write(dir.path().join("journal"), "").unwrap();
    assert_eq!(records(&mut crate::store::open(dir.path()).unwrap()), []);
}
