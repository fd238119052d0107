//! A disk in memory that can fail as real ones do: it loses power, fills up, cannot be read for a while, or rots.
//!
//! It remembers, for the names and for each file, the steps taken since the last sync. A power cut keeps any number of
//! the first of them. A write is one step for each sector, so it can be torn.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};

use super::{Disk, DiskFile, Space};

const SECTOR_BYTES: usize = 512;
const CAPACITY_BYTES: u64 = 1 << 30;

#[derive(Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    names: Names,
    synced_names: Names,
    unsynced_names: Vec<NameStep>,
    files: Vec<Contents>,
    changes_left: Option<usize>,
    has_failed: bool,
    is_full: bool,
    is_unreadable: bool,
}

/// `None` stands for a folder, and a number for a file.
type Names = BTreeMap<PathBuf, Option<usize>>;

/// A rename both removes a name and adds one.
struct NameStep {
    removed: Option<PathBuf>,
    added: Option<(PathBuf, Option<usize>)>,
}

#[derive(Default)]
struct Contents {
    now: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<FileStep>,
}

enum FileStep {
    Write { offset: usize, bytes: Vec<u8> },
    Resize(usize),
}

impl NameStep {
    fn apply(&self, names: &mut Names) {
        if let Some(path) = &self.removed {
            names.remove(path);
        }
        names.extend(self.added.clone());
    }

    fn folder(&self) -> Option<&Path> {
        self.removed.as_ref().or(self.added.as_ref().map(|(path, _)| path))?.parent()
    }
}

impl FileStep {
    fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Self::Write { offset, bytes } => {
                file.resize(file.len().max(offset + bytes.len()), 0);
                file[*offset..][..bytes.len()].copy_from_slice(bytes);
            }
            Self::Resize(length) => file.resize(*length, 0),
        }
    }
}

impl Contents {
    fn take(&mut self, step: FileStep) {
        step.apply(&mut self.now);
        self.unsynced.push(step);
    }
}

impl State {
    fn take(&mut self, step: NameStep) {
        step.apply(&mut self.names);
        self.unsynced_names.push(step);
    }

    fn find(&self, path: &Path) -> io::Result<usize> {
        Ok(self.names.get(path).copied().flatten().ok_or(io::ErrorKind::NotFound)?)
    }

    fn require_room(&self) -> io::Result<()> {
        if self.is_full { Err(io::ErrorKind::StorageFull.into()) } else { Ok(()) }
    }
}

impl MemoryDisk {
    /// Makes every change after the next `changes` fail.
    pub fn fail_after(&self, changes: usize) {
        self.0.lock().changes_left = Some(changes);
    }

    /// Whether a change has failed for that reason.
    pub fn has_failed(&self) -> bool {
        self.0.lock().has_failed
    }

    /// Lets changes succeed again, as when only the process died. What was not synced still is not.
    pub fn stop_failing(&self) {
        let mut state = self.0.lock();
        (state.changes_left, state.has_failed) = (None, false);
    }

    /// On a full disk no file can be made or grow.
    pub fn set_full(&self, is_full: bool) {
        self.0.lock().is_full = is_full;
    }

    pub fn set_unreadable(&self, is_unreadable: bool) {
        self.0.lock().is_unreadable = is_unreadable;
    }

    /// All the files, with their bytes.
    pub fn files(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let state = self.0.lock();
        state.names.iter().filter_map(|(path, file)| Some((path.clone(), state.files[(*file)?].now.clone()))).collect()
    }

    /// Changes a file behind the back of whoever wrote it.
    pub fn damage(&self, path: &Path, damage: impl FnOnce(&mut Vec<u8>)) -> io::Result<()> {
        let mut state = self.0.lock();
        let number = state.find(path)?;
        let file = &mut state.files[number];
        damage(&mut file.now);
        (file.synced, file.unsynced) = (file.now.clone(), Vec::new());
        Ok(())
    }

    pub fn lose(&self, path: &Path) -> io::Result<()> {
        self.remove(path)
    }

    /// What a restart finds. `surviving` is told how many steps were not synced, for the names and then for each
    /// file, and says how many of them had reached the disk anyway.
    pub fn after_power_cut(&self, mut surviving: impl FnMut(usize) -> usize) -> Self {
        let state = self.0.lock();
        let mut names = state.synced_names.clone();
        state.unsynced_names[..surviving(state.unsynced_names.len())].iter().for_each(|step| step.apply(&mut names));
        let known: BTreeSet<_> = names.keys().cloned().collect();
        names.retain(|path, _| path.ancestors().all(|above| above.parent().is_none() || known.contains(above)));
        let files = state.files.iter().map(|file| {
            let mut bytes = file.synced.clone();
            file.unsynced[..surviving(file.unsynced.len())].iter().for_each(|step| step.apply(&mut bytes));
            Contents { now: bytes.clone(), synced: bytes, unsynced: Vec::new() }
        });
        let (files, is_full) = (files.collect(), state.is_full);
        Self(Arc::new(Mutex::new(State { synced_names: names.clone(), names, files, is_full, ..State::default() })))
    }

    fn change(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        state.has_failed |= state.changes_left == Some(0);
        if let Some(left) = &mut state.changes_left {
            *left = left.checked_sub(1).ok_or_else(|| io::Error::other("the power is off"))?;
        }
        Ok(state)
    }

    fn look(&self) -> io::Result<MutexGuard<'_, State>> {
        Some(self.0.lock()).filter(|state| !state.is_unreadable).ok_or_else(|| io::Error::other("input/output error"))
    }
}

impl Disk for MemoryDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let mut state = self.change()?;
        state.require_room()?;
        let number = state.files.len();
        state.files.push(Contents::default());
        state.take(NameStep { removed: None, added: Some((path.to_owned(), Some(number))) });
        Ok(Box::new(MemoryFile(self.clone(), number)))
    }

    fn open(&self, path: &Path, _writable: bool) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(MemoryFile(self.clone(), self.look()?.find(path)?)))
    }

    fn length(&self, path: &Path) -> io::Result<u64> {
        self.open(path, false)?.length()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.change()?;
        let added = Some((to.to_owned(), Some(state.find(from)?)));
        state.take(NameStep { removed: Some(from.to_owned()), added });
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        let mut state = self.change()?;
        state.find(path)?;
        state.take(NameStep { removed: Some(path.to_owned()), added: None });
        Ok(())
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.change()?.take(NameStep { removed: None, added: Some((path.to_owned(), None)) });
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let state = self.0.lock();
        let children = state.names.keys().filter(|path| path.parent() == Some(folder));
        Ok(children.filter_map(|path| Some(path.file_name()?.to_string_lossy().into_owned())).collect())
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let State { synced_names, unsynced_names, .. } = &mut *self.change()?;
        unsynced_names.extract_if(.., |step| step.folder() == Some(folder)).for_each(|step| step.apply(synced_names));
        Ok(())
    }

    fn space(&self) -> io::Result<Space> {
        let available_bytes = if self.0.lock().is_full { 0 } else { CAPACITY_BYTES };
        Ok(Space { capacity_bytes: CAPACITY_BYTES, available_bytes })
    }
}

struct MemoryFile(MemoryDisk, usize);

impl FileExt for MemoryFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut self.0.look()?.files[self.1].now.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<usize> {
        let (mut state, mut offset) = (self.0.change()?, offset as usize);
        if offset + bytes.len() > state.files[self.1].now.len() {
            state.require_room()?;
        }
        let (first, rest) = bytes.split_at(bytes.len().min(SECTOR_BYTES - offset % SECTOR_BYTES));
        for sector in [first].into_iter().chain(rest.chunks(SECTOR_BYTES)) {
            state.files[self.1].take(FileStep::Write { offset, bytes: sector.to_vec() });
            offset += sector.len();
        }
        Ok(bytes.len())
    }
}

impl DiskFile for MemoryFile {
    fn length(&self) -> io::Result<u64> {
        Ok(self.0.0.lock().files[self.1].now.len() as u64)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.0.change()?.files[self.1].take(FileStep::Resize(length as usize));
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let Contents { synced, unsynced, .. } = &mut self.0.change()?.files[self.1];
        unsynced.drain(..).for_each(|step| step.apply(synced));
        Ok(())
    }
}
