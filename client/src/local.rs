//! The local disk, behaving as the cluster does. These calls block, which for a local disk is brief.

use std::{
    collections::BTreeMap,
    fs::{self, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use minidfs_protocol::{Context, Result, bail, error, os};
use parking_lot::Mutex;

use crate::{FsPath, Status};

/// What Hadoop reports for a local file. It becomes the size of a split.
const BLOCK_SIZE: u64 = 32 << 20;

/// Removes `.` and `..`. A `..` after a symbolic link leads where the system would take it.
pub fn normalise(path: &Path) -> Result<String> {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            if normal.is_symlink() {
                normal = normal.canonicalize().context(|| normal.display())?;
            }
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    let not_text = |name| error!(InvalidPath, "the name {name:?} is not UTF-8; rename it, for instance with convmv");
    normal.into_os_string().into_string().map_err(not_text)
}

pub fn status(path: &FsPath) -> Result<Option<Status>> {
    match fs::metadata(path.as_str()) {
        Ok(metadata) => Ok(Some(describe(path.clone(), &metadata))),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error).context(|| path.as_str()),
    }
}

pub fn list(path: &FsPath) -> Result<Vec<Status>> {
    let own = status(path)?.ok_or_else(|| error!(NotFound, "File {path} does not exist"))?;
    if !own.is_folder {
        return Ok(vec![own]);
    }
    let mut children = Vec::new();
    for entry in fs::read_dir(path.as_str()).context(|| path.as_str())? {
        let child = entry?.path();
        // A broken link is listed as itself, so that whoever opens it is told.
        match child.metadata().or_else(|_| child.symlink_metadata()) {
            Ok(metadata) => children.push(describe(FsPath::on_disk(path.session(), &child)?, &metadata)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(error).context(|| child.display()),
        }
    }
    children.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(children)
}

fn describe(path: FsPath, metadata: &Metadata) -> Status {
    static USERS: Names = Mutex::new(BTreeMap::new());
    static GROUPS: Names = Mutex::new(BTreeMap::new());
    let milliseconds = |seconds: i64, nanoseconds: i64| (seconds * 1000 + nanoseconds / 1_000_000).max(0) as u64;
    Status {
        path,
        is_folder: metadata.is_dir(),
        length: if metadata.is_dir() { 0 } else { metadata.len() },
        replication: 1,
        block_size: BLOCK_SIZE,
        modified_ms: milliseconds(metadata.mtime(), metadata.mtime_nsec()),
        accessed_ms: milliseconds(metadata.atime(), metadata.atime_nsec()),
        owner: name(&USERS, metadata.uid(), os::user_name),
        group: name(&GROUPS, metadata.gid(), os::group_name),
        mode: (metadata.mode() & 0o1777) as u16,
        has_acl: false,
        blocks: None,
    }
}

/// Looking a name up reads `/etc/passwd`, which would take longer than the rest of a listing.
type Names = Mutex<BTreeMap<u32, Arc<str>>>;

fn name(known: &Names, id: u32, look_up: fn(u32) -> String) -> Arc<str> {
    known.lock().entry(id).or_insert_with(|| look_up(id).into()).clone()
}

pub fn rename(source: &str, target: &str, overwrite: bool) -> Result<()> {
    if !overwrite && fs::symlink_metadata(target).is_ok() {
        bail!(AlreadyExists, "cannot rename {source}: {target} already exists");
    }
    fs::rename(source, target).context(|| format!("cannot rename {source} to {target}"))
}

pub fn delete(path: &str, recursive: bool) -> Result<bool> {
    let outcome = match fs::symlink_metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(false),
        Ok(_) if path == "/" => return Ok(false),
        Ok(metadata) if metadata.is_dir() && recursive => fs::remove_dir_all(path),
        Ok(metadata) if metadata.is_dir() => fs::remove_dir(path),
        _ => fs::remove_file(path),
    };
    outcome.map(|()| true).context(|| format!("cannot delete {path}"))
}
