//! Settings of the cluster as a whole, and of the shell.

use super::settings;

settings! {
    /// The file system of paths that name none: a cluster's URL, or `file:///`. The default is the local cluster.
    DEFAULT_FS: Option<String> = "fs.defaultFS", default "", was ["fs.default.name"];
}
