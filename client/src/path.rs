//! A path in the cluster or on the local disk, with the operations that both have.

use std::{cmp::Ordering, fmt, fs, path::Path};

use minidfs_protocol::{
    Context, DfsPath, Result, bail, error,
    messages::namenode::{Delete, GetBlockLocations, GetFileStatus, GetListing, Mkdirs, Rename, RenameMode},
};

use crate::{BlockLocation, Session, Status, local};

/// Absolute and normalised. It prints as its URI.
#[derive(Clone)]
pub struct FsPath {
    session: Session,
    place: Place,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Cluster(DfsPath),
    Local(String),
}

impl FsPath {
    pub(crate) fn in_cluster(session: &Session, path: DfsPath) -> Self {
        Self { session: session.clone(), place: Place::Cluster(path) }
    }

    pub(crate) fn on_disk(session: &Session, absolute: &Path) -> Result<Self> {
        Ok(Self { session: session.clone(), place: Place::Local(local::normalise(absolute)?) })
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    /// `None` for a local path.
    pub fn dfs_path(&self) -> Option<&DfsPath> {
        match &self.place {
            Place::Cluster(path) => Some(path),
            Place::Local(_) => None,
        }
    }

    pub fn is_local(&self) -> bool {
        self.dfs_path().is_none()
    }

    /// The path without its file system, such as `/input/a.txt`.
    pub fn as_str(&self) -> &str {
        match &self.place {
            Place::Cluster(path) => path.as_str(),
            Place::Local(path) => path,
        }
    }

    /// Such as `hdfs://localhost:9000/a` or `file:/tmp/a`. [`Session::path`] reads it back, in a task too.
    pub fn uri(&self) -> String {
        self.to_string()
    }

    /// The last name, which is empty for the root.
    pub fn name(&self) -> &str {
        self.as_str().rsplit('/').next().unwrap_or_default()
    }

    /// Follows `path` from here, in the same file system.
    pub fn join(&self, path: &str) -> Result<Self> {
        match &self.place {
            Place::Cluster(start) => Ok(Self::in_cluster(&self.session, start.join(path)?)),
            Place::Local(start) => Self::on_disk(&self.session, &Path::new(start).join(path)),
        }
    }

    pub fn parent(&self) -> Option<Self> {
        let place = match &self.place {
            Place::Cluster(path) => Place::Cluster(path.parent()?),
            Place::Local(path) => Place::Local(Path::new(path).parent()?.to_str()?.to_owned()),
        };
        Some(Self { session: self.session.clone(), place })
    }

    /// Whether this is `ancestor` or lies below it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.is_local() == ancestor.is_local() && Path::new(self.as_str()).starts_with(ancestor.as_str())
    }

    /// `None` if nothing is there.
    pub async fn status(&self) -> Result<Option<Status>> {
        let Some(path) = self.dfs_path() else { return local::status(self) };
        let status = self.session.caller()?.call(&GetFileStatus { path: path.clone(), with_locations: false }).await?;
        Ok(status.map(|status| Status::in_cluster(&self.session, status)))
    }

    /// A folder's children in name order, or a file itself. A missing path is `NotFound`.
    pub async fn list(&self) -> Result<Vec<Status>> {
        self.list_all(false).await
    }

    /// The same with each file's [`Status::blocks`], which saves a call for each file when a job is planned.
    pub async fn list_with_blocks(&self) -> Result<Vec<Status>> {
        self.list_all(true).await
    }

    async fn list_all(&self, with_locations: bool) -> Result<Vec<Status>> {
        let Some(path) = self.dfs_path() else {
            let mut entries = local::list(self)?;
            for file in entries.iter_mut().filter(|entry| with_locations && !entry.is_folder) {
                file.blocks = Some(BlockLocation::of_local_file(file.length));
            }
            return Ok(entries);
        };
        let mut entries: Vec<Status> = Vec::new();
        loop {
            let start_after = entries.last().map(|last| last.path.name().to_owned()).unwrap_or_default();
            let request = GetListing { path: path.clone(), start_after, with_locations };
            let page = self.session.caller()?.call(&request).await?;
            entries.extend(page.entries.into_iter().map(|status| Status::in_cluster(&self.session, status)));
            if page.remaining == 0 {
                return Ok(entries);
            }
        }
    }

    pub async fn block_locations(&self) -> Result<Vec<BlockLocation>> {
        let Some(path) = self.dfs_path() else {
            let status = local::status(self)?.ok_or_else(|| error!(NotFound, "File {self} does not exist"))?;
            return Ok(BlockLocation::of_local_file(status.length));
        };
        let request = GetBlockLocations { path: path.clone(), offset: 0, length: i64::MAX as u64, near: None };
        Ok(BlockLocation::all_of(&self.session.caller()?.call(&request).await?))
    }

    /// As `mkdir -p`.
    pub async fn mkdirs(&self) -> Result<()> {
        match &self.place {
            Place::Cluster(path) => {
                let request = Mkdirs { umask: self.session.dfs()?.umask(), ..Mkdirs::new(path.clone()) };
                self.session.caller()?.call(&request).await
            }
            Place::Local(path) => fs::create_dir_all(path).context(|| format!("cannot create {path}")),
        }
    }

    /// Gives this file or folder the path `target`, which must be free and must have a parent.
    pub async fn rename_to(&self, target: &Self) -> Result<()> {
        self.rename(target, RenameMode::Exact).await
    }

    /// The same, but it replaces a file, or an empty folder, in one step.
    pub async fn rename_over(&self, target: &Self) -> Result<()> {
        self.rename(target, RenameMode::Overwrite).await
    }

    async fn rename(&self, target: &Self, mode: RenameMode) -> Result<()> {
        match (&self.place, &target.place) {
            (Place::Cluster(source), Place::Cluster(target)) => {
                let request = Rename { source: source.clone(), target: target.clone(), mode };
                self.session.caller()?.call(&request).await.map(drop)
            }
            (Place::Local(source), Place::Local(target)) => {
                local::rename(source, target, mode == RenameMode::Overwrite)
            }
            _ => bail!(InvalidArgument, "cannot rename {self} to {target}, which is in another file system"),
        }
    }

    /// Returns whether there was anything to delete.
    pub async fn delete(&self, recursive: bool) -> Result<bool> {
        match &self.place {
            Place::Cluster(path) => self.session.caller()?.call(&Delete { path: path.clone(), recursive }).await,
            Place::Local(path) => local::delete(path, recursive),
        }
    }
}

impl fmt::Display for FsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file_system = if self.is_local() { "file:" } else { self.session.cluster_uri().unwrap_or("hdfs://") };
        write!(f, "{file_system}{}", self.as_str())
    }
}

impl fmt::Debug for FsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl PartialEq for FsPath {
    fn eq(&self, other: &Self) -> bool {
        self.place == other.place
    }
}

impl Eq for FsPath {}

impl PartialOrd for FsPath {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for FsPath {
    fn cmp(&self, other: &Self) -> Ordering {
        self.place.cmp(&other.place)
    }
}
