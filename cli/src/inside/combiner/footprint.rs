//! What a run of the job left in the file system, so that it can be compared and then removed.
//!
//! A job reports its output folder, which did not exist when it started. Its driver may then delete that folder, as
//! between the jobs of a chain, or rename it to a path from the command line. So we note beforehand which of the
//! command's words name something, and which name nothing yet.

use minidfs_client::{FsPath, Session};
use minidfs_engine::driver::Finished;
use minidfs_protocol::Result;

pub struct Footprint {
    session: Session,
    existing: Vec<FsPath>,
    absent: Vec<FsPath>,
    /// Folders above the absent paths that were absent too.
    absent_parents: Vec<FsPath>,
    started_ms: u64,
}

impl Footprint {
    pub async fn before(session: &Session, command: &[String]) -> Self {
        let (mut existing, mut absent, mut absent_parents) = (Vec::new(), Vec::new(), Vec::new());
        // Most words are no path at all. They stay absent, and nothing comes of them.
        for path in command.iter().filter_map(|word| session.path(word).ok()) {
            match path.status().await {
                Ok(Some(_)) => existing.push(path),
                Ok(None) => {
                    for parent in std::iter::successors(path.parent(), FsPath::parent) {
                        if !matches!(parent.status().await, Ok(None)) {
                            break;
                        }
                        absent_parents.push(parent);
                    }
                    absent.push(path);
                }
                Err(_) => {}
            }
        }
        Self { session: session.clone(), existing, absent, absent_parents, started_ms: crate::times::now_ms() }
    }

    /// The outputs that are there now, none of them inside another.
    pub async fn outputs(&self, jobs: &[Finished]) -> Result<Vec<FsPath>> {
        let mut found: Vec<FsPath> = Vec::new();
        let mut candidates = Vec::new();
        // If no job finished, whatever has appeared is not ours. Nor is older data that the driver moved there.
        for path in self.absent.iter().filter(|_| !jobs.is_empty()) {
            if path.status().await?.is_some() && !self.holds_older_file(path).await? {
                candidates.push(path.clone());
            }
        }
        for job in jobs {
            candidates.push(self.session.path(&job.output)?);
        }
        for path in candidates {
            if !found.iter().any(|other| path.starts_with(other)) && path.status().await?.is_some() {
                found.retain(|other| !other.starts_with(&path));
                found.push(path);
            }
        }
        Ok(found)
    }

    async fn holds_older_file(&self, path: &FsPath) -> Result<bool> {
        let mut unseen = path.list().await?;
        while let Some(status) = unseen.pop() {
            if status.is_folder {
                unseen.extend(status.path.list().await?);
            } else if status.modified_ms < self.started_ms {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub async fn remove(&self, outputs: &[FsPath]) -> Result<()> {
        for output in outputs {
            if self.existing.iter().any(|existing| existing.starts_with(output)) {
                eprintln!("The job's driver replaced {output}, which was there before, so it stays.");
            } else {
                output.delete(true).await?;
            }
        }
        let mut parents: Vec<_> = self.absent_parents.iter().collect();
        parents.sort_by_key(|parent| std::cmp::Reverse(parent.as_str().len()));
        for parent in parents {
            // This fails if somebody else has put something there meanwhile, and then the folder should stay.
            let _ = parent.delete(false).await;
        }
        Ok(())
    }
}
