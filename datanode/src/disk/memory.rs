//! A disk in memory, whose power can be cut after any number of operations.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::{Mutex, MutexGuard};

use super::{Disk, DiskFile, Space};

#[derive(Clone, Default)]
pub struct MemoryDisk(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// `None` stands for a folder, and a number for a file.
    names: BTreeMap<PathBuf, Option<usize>>,
    synced_names: BTreeMap<PathBuf, Option<usize>>,
    files: Vec<Contents>,
    changes_left: Option<usize>,
}

#[derive(Default)]
struct Contents {
    now: Vec<u8>,
    synced: Vec<u8>,
}

impl MemoryDisk {
    /// Makes every change after the next `changes` fail.
    pub fn fail_after(&self, changes: usize) {
        self.0.lock().changes_left = Some(changes);
    }

    /// What a restart finds. `survives` says, of the names and then of each file, whether what was not synced had
    /// reached the disk anyway.
    pub fn after_power_cut(&self, mut survives: impl FnMut() -> bool) -> Self {
        let state = self.0.lock();
        let mut names = if survives() { state.names.clone() } else { state.synced_names.clone() };
        let known: BTreeSet<_> = names.keys().cloned().collect();
        names.retain(|path, _| path.ancestors().all(|above| above.parent().is_none() || known.contains(above)));
        let files = state.files.iter().map(|file| if survives() { &file.now } else { &file.synced });
        let files = files.map(|bytes| Contents { now: bytes.clone(), synced: bytes.clone() }).collect();
        Self(Arc::new(Mutex::new(State { synced_names: names.clone(), names, files, changes_left: None })))
    }

    fn change(&self) -> io::Result<MutexGuard<'_, State>> {
        let mut state = self.0.lock();
        if let Some(left) = &mut state.changes_left {
            *left = left.checked_sub(1).ok_or_else(|| io::Error::other("the power is off"))?;
        }
        Ok(state)
    }
}

impl Disk for MemoryDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        let mut state = self.change()?;
        let number = state.files.len();
        state.files.push(Contents::default());
        state.names.insert(path.to_owned(), Some(number));
        Ok(Box::new(MemoryFile(self.clone(), number)))
    }

    fn open(&self, path: &Path, _writable: bool) -> io::Result<Box<dyn DiskFile>> {
        let number = self.0.lock().names.get(path).copied().flatten().ok_or(io::ErrorKind::NotFound)?;
        Ok(Box::new(MemoryFile(self.clone(), number)))
    }

    fn length(&self, path: &Path) -> io::Result<u64> {
        self.open(path, false)?.length()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let mut state = self.change()?;
        let file = state.names.remove(from).ok_or(io::ErrorKind::NotFound)?;
        state.names.insert(to.to_owned(), file);
        Ok(())
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        Ok(self.change()?.names.remove(path).map(drop).ok_or(io::ErrorKind::NotFound)?)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        self.change()?.names.insert(path.to_owned(), None);
        Ok(())
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let state = self.0.lock();
        let children = state.names.keys().filter(|path| path.parent() == Some(folder));
        Ok(children.map(|path| path.file_name().unwrap().to_string_lossy().into_owned()).collect())
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        let State { names, synced_names, .. } = &mut *self.change()?;
        synced_names.retain(|path, _| path.parent() != Some(folder));
        synced_names.extend(names.clone().into_iter().filter(|(path, _)| path.parent() == Some(folder)));
        Ok(())
    }

    fn space(&self) -> io::Result<Space> {
        Ok(Space::default())
    }
}

struct MemoryFile(MemoryDisk, usize);

impl FileExt for MemoryFile {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        io::Read::read(&mut self.0.0.lock().files[self.1].now.get(offset as usize..).unwrap_or_default(), buffer)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<usize> {
        let mut state = self.0.change()?;
        let mut cursor = io::Cursor::new(&mut state.files[self.1].now);
        cursor.set_position(offset);
        io::Write::write(&mut cursor, bytes)
    }
}

impl DiskFile for MemoryFile {
    fn length(&self) -> io::Result<u64> {
        Ok(self.0.0.lock().files[self.1].now.len() as u64)
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.0.change()?.files[self.1].now.resize(length as usize, 0);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        let file = &mut self.0.change()?.files[self.1];
        file.synced = file.now.clone();
        Ok(())
    }
}
