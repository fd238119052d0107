//! Looking at the tree of files and folders, and changing its shape.

use std::{
    ops::{Add, Sub},
    sync::Arc,
    time::Duration,
};

use super::{LocatedBlocks, messages};
use crate::{DfsPath, calls, ids::InodeId, transfer::Published};

/// The mode of a new file, before the umask.
pub const FILE_MODE: u16 = 0o666;
/// The mode of a new folder, before the umask.
pub const FOLDER_MODE: u16 = 0o777;
pub const DEFAULT_UMASK: u16 = 0o022;

messages! {
    pub struct FileStatus {
        pub path: DfsPath,
        pub id: InodeId,
        pub is_folder: bool,
        /// 0 for a folder, as are the replication and the block size.
        pub length: u64,
        pub replication: u16,
        pub block_size: u64,
        pub modified_ms: u64,
        pub accessed_ms: u64,
        pub owner: Arc<str>,
        pub group: Arc<str>,
        /// Permission bits, with the sticky bit at `0o1000`.
        pub mode: u16,
        pub has_acl: bool,
        pub snapshottable: bool,
        pub child_count: u64,
        /// Given for a file when locations were asked for.
        pub locations: Option<Box<LocatedBlocks>>,
    }

    /// Answered with `None` if there is nothing at the path.
    pub struct GetFileStatus {
        pub path: DfsPath,
        pub with_locations: bool,
    }

    /// One page of a folder's children in name order, or a file itself. A missing path is `NotFound`.
    pub struct GetListing {
        pub path: DfsPath,
        /// The last name of the page before, or empty.
        pub start_after: String,
        pub with_locations: bool,
    }

    pub struct Listing {
        pub entries: Vec<FileStatus>,
        /// How many entries later pages hold.
        pub remaining: u64,
    }

    /// Succeeds if the folder is already there.
    pub struct Mkdirs {
        pub path: DfsPath,
        pub mode: u16,
        /// Taken off the mode, unless the parent has a default ACL.
        pub umask: u16,
        pub create_parents: bool,
    }

    /// Answered with whether anything was renamed, which only [`RenameMode::IntoFolder`] can deny without an error.
    pub struct Rename {
        pub source: DfsPath,
        pub target: DfsPath,
        pub mode: RenameMode,
    }

    #[derive(Copy, Eq)]
    pub enum RenameMode {
        /// Hadoop's old `rename`: a target that is a folder receives the source, and most failures are just `false`.
        IntoFolder,
        /// Hadoop's `rename2`: the target is the new path, and must not exist.
        Exact,
        /// The same, but a file replaces a file and a folder replaces an empty folder.
        Overwrite,
        /// As `Exact`, for a caller who must also be allowed to delete all of the source.
        ToTrash,
    }

    /// Answered with `false` if there was nothing at the path, and for the root.
    pub struct Delete {
        pub path: DfsPath,
        pub recursive: bool,
    }

    /// Answered with `false` for a folder or a missing path.
    pub struct SetReplication {
        pub path: DfsPath,
        pub replication: u16,
    }

    pub struct SetTimes {
        pub path: DfsPath,
        pub modified_ms: Option<u64>,
        pub accessed_ms: Option<u64>,
    }

    pub struct GetContentSummary {
        pub path: DfsPath,
    }

    #[derive(Default)]
    pub struct ContentSummary {
        /// Includes what only snapshots keep.
        pub total: Usage,
        /// The part of the total that only snapshots keep.
        pub snapshots: Usage,
        pub name_quota: Option<u64>,
        pub space_quota: Option<u64>,
    }

    #[derive(Copy, Default, Eq)]
    pub struct Usage {
        pub files: u64,
        pub folders: u64,
        pub length: u64,
        /// Bytes of all replicas. A block being written counts as a whole one.
        pub space: u64,
    }

    pub struct GetServerDefaults;

    pub struct ServerDefaults {
        pub cluster_id: String,
        /// The name of this cluster's blocks on the wire, such as `BP-1f2e3d`.
        pub block_pool: String,
        pub block_size: u64,
        pub replication: u16,
        /// Zero when there is no trash.
        pub trash_interval: Duration,
        pub superuser: String,
        #[serde(default)]
        pub published: Published,
    }
}

impl Usage {
    fn combine(self, other: Self, operation: fn(u64, u64) -> u64) -> Self {
        Self {
            files: operation(self.files, other.files),
            folders: operation(self.folders, other.folders),
            length: operation(self.length, other.length),
            space: operation(self.space, other.space),
        }
    }
}

/// It wraps, so that a total which huge open blocks have overflowed is right again once they are taken out.
impl Add for Usage {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, u64::wrapping_add)
    }
}

impl Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, u64::wrapping_sub)
    }
}

impl Mkdirs {
    /// As `mkdir -p` with the usual umask.
    pub fn new(path: DfsPath) -> Self {
        Self { path, mode: FOLDER_MODE, umask: DEFAULT_UMASK, create_parents: true }
    }
}

calls! {
    GetFileStatus => Option<FileStatus>, needs Files;
    GetListing => Listing, needs Files;
    Mkdirs => (), needs Files;
    Rename => bool, needs Files;
    Delete => bool, needs Files;
    SetReplication => bool, needs Files;
    SetTimes => (), needs Files;
    GetContentSummary => ContentSummary, needs Files;
    GetServerDefaults => ServerDefaults, needs Files;
}
