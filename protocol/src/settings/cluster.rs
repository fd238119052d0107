//! Settings of the cluster as a whole, and of the shell.

use std::{num::NonZero, time::Duration};

use super::settings;

settings! {
    /// The file system of paths that name none: a cluster's URL, or `file:///`. The default is the local cluster.
    DEFAULT_FS: Option<String> = "fs.defaultFS", default "", was ["fs.default.name"];
    /// The master's HTTP port, as `HOST:PORT`: for `start`, and for reaching an `hdfs://` cluster on another host.
    HTTP_ADDRESS: Option<String> = "dfs.namenode.http-address", default "", was ["dfs.http.address"];
    /// A file with the secret of the cluster that `fs.defaultFS` or `--master` names.
    SECRET_FILE: Option<String> = "minidfs.secret.file", default "";
    /// Whether a worker hides the secret's file from its tasks. A task that uses `sudo` or submits jobs needs `false`.
    HIDE_SECRET: bool = "minidfs.secret.hide-from-tasks", default "true";
    /// A file of workers, by name, host or address, for `dfsadmin -refreshNodes` to decommission.
    EXCLUDE_FILE: Option<String> = "dfs.hosts.exclude", default "";
    /// How long a command or task keeps trying while the master restarts.
    PATIENCE: Duration = "minidfs.client.patience", default "30s";
    /// How many files `-put`, `-get` and `-cp` move at a time, unless `-t` says otherwise.
    TRANSFERS: NonZero<usize> = "minidfs.shell.transfers", default "64";
    /// `-rm -safely` asks before it deletes more files than this.
    SAFE_DELETE_FILES: u64 = "hadoop.shell.safely.delete.limit.num.files", default "100";
}
