//! One fault at a time, on real processes. `docs/faults.md` says what each should lead to.

#[cfg(target_os = "linux")]
mod disks;
mod leftovers;
mod lost_replies;
mod wrong_folder;

use std::{collections::BTreeSet, path::PathBuf};

use minidfs_tests::{Cluster, files_under, wait_until};

use crate::messages::assert_says;

/// The data files of all replicas.
fn replicas(cluster: &Cluster) -> BTreeSet<PathBuf> {
    let is_replica = |file: &PathBuf| file.to_string_lossy().contains("/blk_") && file.extension().is_none();
    files_under(&cluster.home().join("workers")).into_iter().filter(is_replica).collect()
}

fn await_no_running_job(cluster: &Cluster) {
    wait_until("no job is running", || cluster.ok(&["job", "list", "--running", "--json"]).trim() == "[]");
}
