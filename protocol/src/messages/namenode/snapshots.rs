//! Snapshots: read-only views of a folder as it once was, found under `FOLDER/.snapshot/NAME`.

use super::{FileStatus, messages};
use crate::{DfsPath, calls};

messages! {
    /// `dfsadmin -allowSnapshot` and `-disallowSnapshot`.
    pub struct SetSnapshottable {
        pub path: DfsPath,
        pub allowed: bool,
    }

    /// Answered with the snapshot's path. With no name, it is named after the time.
    pub struct CreateSnapshot {
        pub path: DfsPath,
        pub name: Option<String>,
    }

    pub struct DeleteSnapshot {
        pub path: DfsPath,
        pub name: String,
    }

    pub struct RenameSnapshot {
        pub path: DfsPath,
        pub old_name: String,
        pub new_name: String,
    }

    /// Those that the caller owns, or all for the superuser.
    pub struct ListSnapshottable;

    pub struct SnapshottableFolder {
        pub status: FileStatus,
        pub snapshot_count: u32,
        pub snapshot_limit: u32,
    }

    pub struct ListSnapshots {
        pub path: DfsPath,
    }

    pub struct SnapshotStatus {
        pub id: u32,
        /// Of `FOLDER/.snapshot/NAME`.
        pub status: FileStatus,
    }

    /// An empty name stands for the folder as it is now.
    pub struct GetSnapshotDiff {
        pub path: DfsPath,
        pub from: String,
        pub to: String,
    }

    /// Paths are relative to the folder, which is itself the empty path.
    #[derive(Eq, PartialOrd, Ord)]
    pub enum Difference {
        Modified(String),
        Created(String),
        Deleted(String),
        Renamed { from: String, to: String },
    }
}

calls! {
    SetSnapshottable => (), needs Files;
    CreateSnapshot => DfsPath, needs Files;
    DeleteSnapshot => (), needs Files;
    RenameSnapshot => (), needs Files;
    ListSnapshottable => Vec<SnapshottableFolder>, needs Files;
    ListSnapshots => Vec<SnapshotStatus>, needs Files;
    GetSnapshotDiff => Vec<Difference>, needs Files;
}
