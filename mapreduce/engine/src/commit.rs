//! Publishes a job's output all at once, or not at all.
//!
//! Each attempt writes into a folder of its own, under a hidden staging folder beside the output:
//!
//! ```text
//! /results/.job_…_0001.5d0c9f3a/attempt_…_r_000000_0/part-r-00000
//! /results/.job_…_0001.5d0c9f3a/output/                             becomes /results/out
//! ```
//!
//! Several attempts of a task may finish, and the JobTracker picks one. The commit task moves the winners' files
//! together and renames their folder into place. So the output folder is either absent or complete. Hadoop works inside
//! the output folder instead, and a job that fails there leaves a folder that blocks the next run.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use minidfs_client::{FsPath, Session};
use minidfs_protocol::{
    ErrorKind, Result, bail, error,
    messages::jobs::{AttemptId, JobId, TaskKind},
    settings::engine,
};

const SUCCESS_FILE: &str = "_SUCCESS";
/// Calls that are under way together share one sync on the NameNode.
const PARALLEL_CALLS: usize = 32;

pub struct Staging {
    output: FsPath,
    folder: FsPath,
}

pub fn already_exists(output: &FsPath) -> minidfs_protocol::Error {
    let name = if output.is_local() { output.as_str().to_owned() } else { output.uri() };
    error!(AlreadyExists, "Output directory {name} already exists; remove it or name another")
}

impl Staging {
    pub fn of(session: &Session, job: JobId) -> Result<Self> {
        let output = session.settings().get(engine::OUTPUT_FOLDER)?;
        let output = session.path(&output.ok_or_else(|| error!(InvalidArgument, "the job has no output folder"))?)?;
        let parent = output.parent().ok_or_else(|| already_exists(&output))?;
        // Two throw-away clusters may give the same id to jobs that write side by side.
        let folder = parent.join(&format!(".{job}.{:08x}", crc32fast::hash(output.name().as_bytes())))?;
        Ok(Self { output, folder })
    }

    pub fn folder_of(&self, attempt: AttemptId) -> Result<FsPath> {
        self.folder.join(&attempt.to_string())
    }

    /// May be run again after a crash at any point.
    pub async fn commit(&self, winners: &[AttemptId], has_reduces: bool, is_retry: bool) -> Result<()> {
        let (gathered, begun) = (self.folder.join("output")?, self.folder.join("commit-begun")?);
        if !(is_retry
            && (self.is_published(&gathered, &begun).await? || self.has_moved_out(winners, &gathered).await?))
        {
            gathered.mkdirs().await?;
            let mark = async {
                if self.folder.session().settings().get(engine::MARK_SUCCESS)? {
                    gathered.join(SUCCESS_FILE)?.create(true).await?.close().await?;
                }
                Ok(())
            };
            tokio::try_join!(self.gather(winners, has_reduces, &gathered), mark, begun.mkdirs())?;
            match gathered.rename_to(&self.output).await {
                Err(error) if error.kind == ErrorKind::AlreadyExists => return Err(already_exists(&self.output)),
                renamed => renamed?,
            }
        }
        self.remove().await
    }

    /// An output folder that exists may be another job's. It is ours if we made `gathered` and that is gone.
    async fn is_published(&self, gathered: &FsPath, begun: &FsPath) -> Result<bool> {
        let exists = async |path: &FsPath| path.status().await.map(|status| status.is_some());
        let had_begun = exists(begun).await? || !exists(&self.folder).await?;
        Ok(had_begun && !exists(gathered).await? && exists(&self.output).await?)
    }

    /// A late call of an earlier attempt can make `gathered` anew after it was published. The output is then known to be
    /// ours because the winners' files have left the staging folder. A lazy job may never have had any.
    async fn has_moved_out(&self, winners: &[AttemptId], gathered: &FsPath) -> Result<bool> {
        let is_lazy = self.folder.session().settings().get(engine::LAZY_OUTPUT)?;
        if is_lazy || winners.is_empty() || self.output.status().await?.is_none() {
            return Ok(false);
        }
        // Files move towards `gathered`, so it is looked at last.
        let mut folders = vec![gathered.clone()];
        for &winner in winners {
            folders.push(self.folder_of(winner)?);
        }
        while let Some(folder) = folders.pop() {
            let children = match folder.list().await {
                Err(error) if error.kind == ErrorKind::NotFound => continue,
                children => children?,
            };
            if children.iter().any(|child| !child.is_folder && child.path.name() != SUCCESS_FILE) {
                return Ok(false);
            }
            folders.extend(children.into_iter().filter(|child| child.is_folder).map(|child| child.path));
        }
        Ok(true)
    }

    async fn gather(&self, winners: &[AttemptId], has_reduces: bool, gathered: &FsPath) -> Result<()> {
        let present: BTreeSet<String> = self.folder.list().await?.iter().map(|s| s.path.name().to_owned()).collect();
        let is_lazy = self.folder.session().settings().get(engine::LAZY_OUTPUT)?;
        let mut folders = Vec::new();
        for &winner in winners {
            if present.contains(&winner.to_string()) {
                folders.push(self.folder_of(winner)?);
            } else if !is_lazy && (winner.task.kind == TaskKind::Reduce || !has_reduces) {
                bail!(NotFound, "the output of {winner} was removed from {} while the job ran", self.folder);
            }
        }
        let moves = stream::iter(folders).map(|folder| move_files(folder, gathered.clone()));
        moves.buffer_unordered(PARALLEL_CALLS).try_collect().await
    }

    pub async fn remove(&self) -> Result<()> {
        self.folder.delete(true).await.map(drop)
    }
}

async fn move_files(from: FsPath, to: FsPath) -> Result<()> {
    let mut folders = vec![(from, to)];
    while let Some((from, to)) = folders.pop() {
        for child in from.list().await? {
            let target = to.join(child.path.name())?;
            if child.is_folder {
                target.mkdirs().await?;
                folders.push((child.path, target));
            } else {
                child.path.rename_to(&target).await?;
            }
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use minidfs_formats::Files;
    use minidfs_protocol::Settings;

    use super::*;

    struct Job {
        dir: tempfile::TempDir,
        files: Files,
        staging: Staging,
        winner: AttemptId,
    }

    impl Job {
        /// Two attempts of its one reduce have written a file.
        fn ready_to_commit() -> Self {
            let (dir, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
            settings.set(engine::OUTPUT_FOLDER, dir.path().join("out").display());
            let files = Files::local(settings).unwrap();
            let [loser, winner] =
                [0, 1].map(|try_| format!("attempt_1_0001_r_000000_{try_}").parse::<AttemptId>().unwrap());
            let staging = Staging::of(files.session(), winner.task.job).unwrap();
            for (attempt, text) in [(loser, "lost"), (winner, "won")] {
                let folder = staging.folder_of(attempt).unwrap();
                fs::create_dir_all(folder.as_str()).unwrap();
                fs::write(folder.join("part").unwrap().as_str(), text).unwrap();
            }
            Self { dir, files, staging, winner }
        }

        fn commit(&self, is_retry: bool) -> Result<()> {
            self.files.block_on(self.staging.commit(&[self.winner], true, is_retry))
        }
    }

    #[test]
    fn only_the_winner_is_published_however_often_the_commit_runs() {
        let job = Job::ready_to_commit();
        job.commit(false).unwrap();
        job.commit(true).unwrap();
        assert_eq!(fs::read_to_string(job.dir.path().join("out/part")).unwrap(), "won");
        assert_eq!(fs::read_dir(job.dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_late_call_of_an_earlier_commit_does_not_hide_that_the_output_is_ours() {
        let job = Job::ready_to_commit();
        job.commit(false).unwrap();
        let gathered = job.staging.folder.join("output").unwrap();
        fs::create_dir_all(gathered.as_str()).unwrap();
        fs::write(gathered.join(SUCCESS_FILE).unwrap().as_str(), "").unwrap();
        job.commit(true).unwrap();
        assert_eq!(fs::read_dir(job.dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn another_jobs_output_is_never_taken_for_ours() {
        let job = Job::ready_to_commit();
        fs::create_dir(job.dir.path().join("out")).unwrap();
        fs::write(job.dir.path().join("out/theirs"), "").unwrap();
        for _ in 0..2 {
            assert_eq!(job.commit(true).unwrap_err().kind, ErrorKind::AlreadyExists);
        }
    }
}
