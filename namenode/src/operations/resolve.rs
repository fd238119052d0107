//! Following a path from the root, one name at a time.

use minidfs_protocol::{DfsPath, Error, ErrorKind, Result, bail, error, ids::InodeId, messages::namenode::EXECUTE};

use super::trash::require_room_for_checkpoint;
use crate::{
    Namesystem, User,
    namespace::{NOW, ROOT, Version},
};

pub const SNAPSHOT_FOLDER: &str = ".snapshot";
const RESERVED_FOLDER: &str = "/.reserved";

/// How far a path leads.
pub struct Resolved {
    pub path: DfsPath,
    /// The root, and then what each name led to, for as long as there was something.
    pub steps: Vec<Version>,
    /// How many names led to nothing.
    pub missing: usize,
}

impl Resolved {
    pub fn deepest(&self) -> Version {
        *self.steps.last().expect("the root is always there")
    }

    pub fn target(&self) -> Option<Version> {
        (self.missing == 0).then(|| self.deepest())
    }

    pub fn parent(&self) -> Option<Version> {
        self.steps.iter().rev().nth(1usize.checked_sub(self.missing)?).copied()
    }

    /// The path ends in `.snapshot`, and its target is the folder whose snapshots that lists.
    pub fn lists_snapshots(&self) -> bool {
        self.missing == 0 && self.path.name() == SNAPSHOT_FOLDER
    }

    /// The target, or an error that calls the missing thing `what`.
    pub fn existing(&self, what: &str) -> Result<Version> {
        self.target().ok_or_else(|| error!(NotFound, "{what} does not exist: {}", self.path))
    }

    /// The same, with the words that HDFS uses for ACLs and extended attributes.
    pub fn found(&self) -> Result<Version> {
        self.target().ok_or_else(|| error!(NotFound, "cannot find {}", self.path))
    }

    /// The start of the path, up to one of its steps.
    pub fn path_to(&self, step: Version) -> String {
        let names = self.steps.iter().rposition(|&other| other == step).expect("it is one of the steps");
        format!("/{}", self.path.names().take(names).collect::<Vec<_>>().join("/"))
    }
}

impl Namesystem {
    /// Checks that the user may pass through each folder on the way.
    fn follow(&self, user: &User, path: &DfsPath) -> Result<Resolved> {
        let mut at = Resolved { path: self.expand(path)?, steps: vec![Version::now(ROOT)], missing: 0 };
        let mut in_snapshot_list = false;
        let mut names = at.path.names();
        while let Some(name) = names.next() {
            let here = at.deepest();
            let inode = self.namespace.found(here);
            if !inode.is_folder() {
                bail!(ParentNotDirectory, "{} (is not a directory)", at.path_to(here));
            }
            self.require(user, &at, here, EXECUTE)?;
            let next = if std::mem::take(&mut in_snapshot_list) {
                self.namespace.history.snapshot_named(here.id, name).map(|at| Version { at, ..here })
            } else if name == SNAPSHOT_FOLDER {
                in_snapshot_list = true;
                (inode.attributes.snapshottable && here.at == NOW).then_some(here)
            } else {
                self.namespace.child(here, name)
            };
            match next {
                Some(next) => at.steps.push(next),
                None => at.missing = 1 + names.by_ref().count(),
            }
        }
        drop(names);
        Ok(at)
    }

    /// Replaces a leading `/.reserved/.inodes/ID` with that inode's path, and drops a leading `/.reserved/raw`.
    fn expand(&self, path: &DfsPath) -> Result<DfsPath> {
        let Some(rest) = path.as_str().strip_prefix("/.reserved/") else { return Ok(path.clone()) };
        let (start, rest) = match rest.split_once('/').unwrap_or((rest, "")) {
            ("raw", rest) => (Some(DfsPath::root()), rest),
            (".inodes", rest) => {
                let (id, rest) = rest.split_once('/').unwrap_or((rest, ""));
                let id = id.parse().map_err(|_| error!(NotFound, "Invalid inode path: {path}"))?;
                (self.namespace.path_of(InodeId(id)), rest)
            }
            _ => return Ok(path.clone()),
        };
        start.ok_or_else(|| error!(NotFound, "File for given inode path does not exist: {path}"))?.join(rest)
    }

    /// For reading. As in HDFS, a file in the middle of the path is reported as a lack of permission.
    pub(super) fn resolve(&self, user: &User, path: &DfsPath) -> Result<Resolved> {
        self.follow(user, path).map_err(as_denial)
    }

    /// The same, except that for the superuser a path through a file just leads nowhere.
    pub(super) fn look_up(&self, user: &User, path: &DfsPath) -> Result<Option<Resolved>> {
        match self.follow(user, path) {
            Ok(at) => Ok(at.target().is_some().then_some(at)),
            Err(error) if error.kind == ErrorKind::ParentNotDirectory && self.is_superuser(user) => Ok(None),
            Err(error) => Err(as_denial(error)),
        }
    }

    /// For a change. `doing` completes "Cannot ... PATH" when safe mode forbids it.
    pub(super) fn resolve_to_change(&self, user: &User, path: &DfsPath, doing: &str) -> Result<Resolved> {
        self.resolve_to_create(user, path, doing).map_err(as_denial)
    }

    pub(super) fn resolve_to_create(&self, user: &User, path: &DfsPath, doing: &str) -> Result<Resolved> {
        self.refuse_in_safe_mode(format_args!("{doing} {path}"))?;
        let at = self.follow(user, path)?;
        if at.path.name() == SNAPSHOT_FOLDER && at.missing > 0 {
            bail!(IllegalArgument, "\"{SNAPSHOT_FOLDER}\" is a reserved name.");
        }
        if at.path.names().any(|name| name == SNAPSHOT_FOLDER) {
            bail!(SnapshotReadOnly, "Modification on a read-only snapshot is disallowed");
        }
        if at.path.as_str().strip_prefix(RESERVED_FOLDER).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')) {
            bail!(InvalidPath, "Invalid path name {path}: {RESERVED_FOLDER} is reserved");
        }
        if at.missing > 0 {
            require_room_for_checkpoint(&at.path)?;
        }
        Ok(at)
    }

    /// The target, which must be a file.
    pub(super) fn existing_file(&self, at: &Resolved) -> Result<Version> {
        let file = at.existing("File")?;
        if self.namespace.found(file).is_folder() {
            bail!(NotFound, "Path is not a file: {}", at.path);
        }
        Ok(file)
    }

    /// The target, which must be a folder.
    pub(super) fn existing_folder(&self, at: &Resolved) -> Result<Version> {
        let folder = at.existing("Directory")?;
        if !self.namespace.found(folder).is_folder() {
            bail!(NotDirectory, "`{}': Is not a directory", at.path);
        }
        Ok(folder)
    }
}

fn as_denial(error: Error) -> Error {
    if error.kind == ErrorKind::ParentNotDirectory {
        Error { kind: ErrorKind::PermissionDenied, ..error }
    } else {
        error
    }
}
