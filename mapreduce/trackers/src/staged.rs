//! Staged files: the programs and side files of jobs, on their way from the driver to the workers.
//!
//! A file is stored under the hash of its contents. So a file that a host has already is never sent again, and a file
//! that arrives changed is noticed. The master and each worker have one such store.
//!
//! A task gets a large file as a hard link, and may write to it. So each file bears one fixed modification time, and a
//! file with any other is hashed again before another job gets it. The access time says when it was last used.

use std::{
    collections::BTreeSet,
    fs::{self, File, FileTimes, Permissions},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use minidfs_protocol::{
    Context, Result, Settings, bail,
    messages::jobs::{JobSpec, Program},
    settings::scheduling,
};
use parking_lot::Mutex;
use tokio::io::AsyncWriteExt;

/// A file used this recently is kept whatever the size: its job may be about to be submitted.
const GRACE: Duration = Duration::from_secs(600);
/// The modification time of an unchanged file, in 2001.
const UNCHANGED: Duration = Duration::from_secs(1_000_000_000);
/// Trimming looks at every file, so a job that ships a thousand must not do it for each.
const TRIM_INTERVAL: Duration = Duration::from_secs(1);
const PARTIAL_PREFIX: &str = "partial-";

#[derive(Clone)]
pub struct StagedStore {
    dir: PathBuf,
    capacity_bytes: u64,
    last_trim: Arc<Mutex<Option<Instant>>>,
}

/// The digests of everything that a job needs.
pub fn digests(spec: &JobSpec) -> impl Iterator<Item = &String> {
    let program = match &spec.program {
        Program::Staged { digest, .. } => Some(digest),
        Program::Minidfs { .. } => None,
    };
    program.into_iter().chain(spec.files.iter().map(|file| &file.digest))
}

impl StagedStore {
    pub fn open(dir: PathBuf, settings: &Settings) -> Result<Self> {
        fs::create_dir_all(&dir).context(|| format!("cannot create {}", dir.display()))?;
        for entry in fs::read_dir(&dir)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(PARTIAL_PREFIX) {
                fs::remove_file(entry.path())?;
            }
        }
        Ok(Self { dir, capacity_bytes: settings.get(scheduling::STAGED_CACHE_SIZE)?.0, last_trim: Arc::default() })
    }

    fn path(&self, digest: &str) -> Result<PathBuf> {
        match blake3::Hash::from_hex(digest) {
            Ok(hash) => Ok(self.dir.join(hash.to_hex().as_str())),
            Err(_) => bail!(InvalidArgument, "{digest:.80} is not the digest of a staged file"),
        }
    }

    /// Where the file is. Finding it counts as a use.
    pub fn find(&self, digest: &str) -> Result<PathBuf> {
        let path = self.path(digest)?;
        let missing = || format!("the staged file {digest} is missing; submit the job again");
        let file = File::open(&path).context(missing)?;
        if file.metadata()?.modified()? != SystemTime::UNIX_EPOCH + UNCHANGED
            && !blake3::Hasher::new().update_reader(&file)?.finalize().to_hex().eq_ignore_ascii_case(digest)
        {
            fs::remove_file(&path)?;
            bail!(NotFound, "{}", missing());
        }
        file.set_times(unchanged_and_used_now())?;
        Ok(path)
    }

    /// Stores a file whole, or not at all.
    pub async fn receive(&self, digest: &str, chunks: impl Stream<Item = Result<Bytes>>) -> Result<PathBuf> {
        let path = self.path(digest)?;
        let (file, partial) = tempfile::Builder::new().prefix(PARTIAL_PREFIX).tempfile_in(&self.dir)?.into_parts();
        let mut file = tokio::fs::File::from_std(file);
        let mut hasher = blake3::Hasher::new();
        let mut chunks = std::pin::pin!(chunks);
        while let Some(chunk) = chunks.next().await.transpose()? {
            hasher.update(&chunk);
            file.write_all(&chunk).await.context(|| format!("cannot write in {}", self.dir.display()))?;
        }
        if !hasher.finalize().to_hex().eq_ignore_ascii_case(digest) {
            bail!(Corrupt, "a staged file does not match its digest {digest}; did it change while it was sent?");
        }
        file.flush().await?;
        // Without this, a power cut could leave the name with the wrong contents for every later job.
        file.sync_data().await?;
        file.set_permissions(Permissions::from_mode(0o555)).await?;
        file.into_std().await.set_times(unchanged_and_used_now())?;
        partial.persist(&path).map_err(|failure| failure.error)?;
        Ok(path)
    }

    /// Removes the files that have gone longest unused, until the rest fit.
    pub fn trim(&self, in_use: &BTreeSet<String>) -> Result<()> {
        let mut last_trim = self.last_trim.lock();
        if last_trim.is_some_and(|time| time.elapsed() < TRIM_INTERVAL) {
            return Ok(());
        }
        *last_trim = Some(Instant::now());
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.dir)?.flatten() {
            if let Ok(metadata) = entry.metadata() {
                files.push((metadata.accessed()?, metadata.len(), entry.file_name().to_string_lossy().into_owned()));
            }
        }
        files.sort();
        let mut total_bytes: u64 = files.iter().map(|(_, bytes, _)| bytes).sum();
        for (used, bytes, name) in files {
            let is_stale = used.elapsed().is_ok_and(|age| age > GRACE) && !in_use.contains(&name);
            let is_arriving = name.starts_with(PARTIAL_PREFIX);
            if total_bytes > self.capacity_bytes && is_stale && !is_arriving {
                fs::remove_file(self.dir.join(name))?;
                total_bytes -= bytes;
            }
        }
        Ok(())
    }
}

fn unchanged_and_used_now() -> FileTimes {
    FileTimes::new().set_modified(SystemTime::UNIX_EPOCH + UNCHANGED).set_accessed(SystemTime::now())
}

#[cfg(test)]
mod tests {
    use minidfs_protocol::ErrorKind;

    use super::*;

    async fn put(store: &StagedStore, claimed: &'static str, sent: &'static str) -> Result<String> {
        let digest = blake3::hash(claimed.as_bytes()).to_string();
        store.receive(&digest, futures_util::stream::iter([Ok(Bytes::from(sent))])).await.map(|_| digest)
    }

    #[tokio::test]
    async fn a_file_that_does_not_match_its_digest_leaves_nothing() {
        let dir = tempfile::tempdir().unwrap();
        let store = StagedStore::open(dir.path().to_owned(), &Settings::default()).unwrap();
        assert_eq!(put(&store, "one", "other").await.unwrap_err().kind, ErrorKind::Corrupt);
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
        assert_eq!(store.find("../secret").unwrap_err().kind, ErrorKind::InvalidArgument);
    }

    #[tokio::test]
    async fn trimming_spares_what_is_recent_in_use_or_arriving() {
        let dir = tempfile::tempdir().unwrap();
        let store = StagedStore { dir: dir.path().to_owned(), capacity_bytes: 0, last_trim: Arc::default() };
        let mut digests = Vec::new();
        for (text, age) in [("old", GRACE * 2), ("in use", GRACE * 2), ("recent", Duration::ZERO)] {
            let digest = put(&store, text, text).await.unwrap();
            let used = FileTimes::new().set_accessed(SystemTime::now() - age);
            File::open(store.find(&digest).unwrap()).unwrap().set_times(used).unwrap();
            digests.push(digest);
        }
        let slow_upload = dir.path().join(PARTIAL_PREFIX);
        fs::write(&slow_upload, "half").unwrap();
        let begun = FileTimes::new().set_accessed(SystemTime::now() - GRACE * 2);
        File::open(&slow_upload).unwrap().set_times(begun).unwrap();
        store.trim(&[digests[1].clone()].into()).unwrap();
        assert!(slow_upload.exists());
        let kept: Vec<_> = digests.iter().map(|digest| store.find(digest).is_ok()).collect();
        assert_eq!(kept, [false, true, true]);
    }
}
