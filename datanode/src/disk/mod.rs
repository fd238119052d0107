//! Everything that a DataNode asks of its disk. It is kept this small so that a test can put a disk in its place
//! which forgets whatever was not synced, as a real one does in a power cut.
//!
//! The rules: a file's bytes are safe after [`DiskFile::sync`], and its name after [`Disk::sync_folder`].

pub mod memory;

use std::{
    fs::{self, File, TryLockError},
    io,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use minidfs_protocol::{Context, Result, bail, os};

pub trait Disk: Send + Sync {
    /// Makes an empty file, in place of any that has the name.
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>>;
    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn DiskFile>>;
    fn length(&self, path: &Path) -> io::Result<u64>;
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove(&self, path: &Path) -> io::Result<()>;
    /// Succeeds if the folder is already there.
    fn create_folder(&self, path: &Path) -> io::Result<()>;
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;
    fn sync_folder(&self, folder: &Path) -> io::Result<()>;
    fn space(&self) -> io::Result<Space>;
}

pub trait DiskFile: FileExt + Send + Sync {
    fn length(&self) -> io::Result<u64>;
    fn truncate(&self, length: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
    /// A hint that these bytes will be synced, so that the disk can work while more arrive.
    fn start_write_back(&self, _offset: u64, _length: u64) {}
    /// A hint that these bytes will be written. [`Self::truncate`] gives back the space that was not used.
    fn reserve(&self, _offset: u64, _length: u64) {}
    /// A hint that the bytes before `end` will not be read soon.
    fn drop_from_cache(&self, _end: u64) {}
    /// The operating system's file, if there is one, for sending without a copy.
    fn as_file(&self) -> Option<&File> {
        None
    }
}

#[derive(Clone, Copy, Default)]
pub struct Space {
    pub capacity_bytes: u64,
    pub available_bytes: u64,
}

/// The real disk, with one folder locked against other DataNodes.
pub struct LocalDisk {
    dir: PathBuf,
    _lock: File,
}

impl LocalDisk {
    pub fn lock(dir: &Path) -> Result<Self> {
        let cannot = || format!("cannot use {} for blocks", dir.display());
        fs::create_dir_all(dir).context(cannot)?;
        let lock = File::create(dir.join("in_use.lock")).context(cannot)?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { dir: dir.to_owned(), _lock: lock }),
            Err(TryLockError::WouldBlock) => {
                bail!(Io, "{} is in use by another DataNode; stop it, or give this one its own folder", dir.display())
            }
            Err(TryLockError::Error(cause)) => Err(cause).context(cannot),
        }
    }
}

impl Disk for LocalDisk {
    fn create(&self, path: &Path) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(File::options().read(true).write(true).create(true).truncate(true).open(path)?))
    }

    fn open(&self, path: &Path, writable: bool) -> io::Result<Box<dyn DiskFile>> {
        Ok(Box::new(File::options().read(true).write(writable).open(path)?))
    }

    fn length(&self, path: &Path) -> io::Result<u64> {
        Ok(fs::metadata(path)?.len())
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn remove(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn create_folder(&self, path: &Path) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn sync_folder(&self, folder: &Path) -> io::Result<()> {
        File::open(folder)?.sync_all()
    }

    #[allow(clippy::unnecessary_cast, reason = "the counts have 32 bits on macOS")]
    fn space(&self) -> io::Result<Space> {
        let counts = nix::sys::statvfs::statvfs(&self.dir)?;
        let unit = counts.fragment_size() as u64;
        Ok(Space {
            capacity_bytes: counts.blocks() as u64 * unit,
            available_bytes: counts.blocks_available() as u64 * unit,
        })
    }
}

impl DiskFile for File {
    fn length(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn truncate(&self, length: u64) -> io::Result<()> {
        self.set_len(length)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }

    fn start_write_back(&self, offset: u64, length: u64) {
        os::start_write_back(self, offset, length);
    }

    fn reserve(&self, offset: u64, length: u64) {
        os::reserve_space(self, offset, length);
    }

    fn drop_from_cache(&self, end: u64) {
        os::drop_from_cache(self, end);
    }

    fn as_file(&self) -> Option<&File> {
        Some(self)
    }
}
