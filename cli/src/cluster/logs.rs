//! The logs of the local cluster. Each is its process's standard error, so it also catches a panic's last words.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    time::Duration,
};

use minidfs_protocol::{Context, Result};

/// A log that has passed this size is set aside as `NAME.log.1`, in place of the one before.
const MAX_LOG_BYTES: u64 = 16 << 20;
const CHECK_INTERVAL: Duration = Duration::from_secs(2);

pub fn open(log: &Path) -> Result<File> {
    super::daemon::create_private_dir(log.parent().expect("a log is in a folder"))?;
    File::options().create(true).append(true).open(log).context(|| format!("cannot write {}", log.display()))
}

/// Runs in the process that writes the log, for as long as that lasts.
pub async fn keep_short(log: PathBuf) {
    loop {
        tokio::time::sleep(CHECK_INTERVAL).await;
        // On a disk that takes no new file, the old one stays in use and this is tried again.
        let _ = set_aside_if_long(&log);
    }
}

fn set_aside_if_long(log: &Path) -> Result<()> {
    if log.metadata().is_ok_and(|metadata| metadata.len() > MAX_LOG_BYTES) {
        fs::rename(log, log.with_extension("log.1"))?;
    }
    if !log.exists() && log.parent().is_some_and(Path::exists) {
        nix::unistd::dup2_stderr(open(log)?).map_err(std::io::Error::from)?;
    }
    Ok(())
}
