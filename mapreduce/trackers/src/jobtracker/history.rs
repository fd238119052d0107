//! Job history on the master's disk. Each job has a folder `history-v1/JOB_ID` of JSON files:
//!
//! | File | Holds | Written |
//! |---|---|---|
//! | `submission.json` | A [`Submission`] | At submission; removed at the end |
//! | `checkpoint.json` | A [`Checkpoint`] | Before commit or abort; removed at the end |
//! | `traces.jsonl` | An [`AttemptTrace`] a line | As each attempt ends |
//! | `logs.jsonl` | An [`AttemptLogs`] a line | As each attempt that printed something ends |
//! | `report.json` | A [`JobReport`] | At the end |
//! | `leftovers.json` | A [`Submission`] with no splits | At the end, if no abort task could run; removed once one has |
//! | `summary.json` | A [`Summary`] | Last: a job without it was interrupted |
//!
//! Traces and logs never stay in memory, so a job of many tasks costs the master little. Nothing here is synced: a
//! power cut may lose the history of the last seconds, and a file that it damaged is passed over.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{BufRead, BufReader, ErrorKind, Write},
    path::{Path, PathBuf},
};

use minidfs_protocol::{
    Context, Result,
    call::CallId,
    limits,
    messages::{
        jobs::{AttemptId, JobId, JobSpec, SplitSpec},
        trackers::{AttemptLogs, AttemptTrace, JobReport, JobSummary},
    },
};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::scheduler::Checkpoint;

const SUBMISSION: &str = "submission.json";
const CHECKPOINT: &str = "checkpoint.json";
const TRACES: &str = "traces.jsonl";
const LOGS: &str = "logs.jsonl";
const REPORT: &str = "report.json";
const LEFTOVERS: &str = "leftovers.json";
const SUMMARY: &str = "summary.json";

/// All that is needed to run a job again.
#[derive(Serialize, Deserialize)]
pub struct Submission {
    pub user: String,
    pub spec: JobSpec,
    pub splits: Vec<SplitSpec>,
    pub call: Option<CallId>,
    pub restarts: u32,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Summary {
    #[serde(flatten)]
    pub job: JobSummary,
    /// The call that submitted it, which a driver that lost the reply may yet repeat.
    pub call: Option<CallId>,
}

#[derive(Clone)]
pub struct History {
    dir: PathBuf,
}

impl History {
    pub fn open(parent: &Path) -> Result<Self> {
        let dir = parent.join("history-v1");
        fs::create_dir_all(&dir).context(|| format!("cannot create {}", dir.display()))?;
        Ok(Self { dir })
    }

    /// The jobs that finished, and those that were interrupted.
    pub fn load(&self) -> Result<(BTreeMap<JobId, Summary>, BTreeMap<JobId, Submission>)> {
        let (mut finished, mut interrupted) = (BTreeMap::new(), BTreeMap::new());
        for entry in fs::read_dir(&self.dir)? {
            let Ok(id) = entry?.file_name().to_string_lossy().parse() else { continue };
            if let Ok(summary) = self.read(id, SUMMARY) {
                finished.insert(id, summary);
            } else if let Ok(submission) = self.read(id, SUBMISSION) {
                interrupted.insert(id, submission);
            } else {
                tracing::warn!("the history of {id} is damaged, and is passed over");
            }
        }
        Ok((finished, interrupted))
    }

    pub fn save_submission(&self, id: JobId, submission: &Submission) -> Result<()> {
        let folder = self.folder(id);
        fs::create_dir_all(&folder).context(|| format!("cannot create {}", folder.display()))?;
        self.write(id, SUBMISSION, submission)
    }

    pub fn save_checkpoint(&self, id: JobId, checkpoint: &Checkpoint) -> Result<()> {
        self.write(id, CHECKPOINT, checkpoint)
    }

    pub fn checkpoint(&self, id: JobId) -> Option<Checkpoint> {
        self.read(id, CHECKPOINT).ok()
    }

    pub fn save_attempt(&self, trace: &AttemptTrace, logs: &AttemptLogs) -> Result<()> {
        self.append(trace.attempt.task.job, TRACES, trace)?;
        if logs.is_empty() { Ok(()) } else { self.append(logs.attempt.task.job, LOGS, logs) }
    }

    /// May be tried again.
    pub fn save_end(&self, summary: &Summary, report: &JobReport, leftovers: Option<&Submission>) -> Result<()> {
        let id = summary.job.id;
        let saved = (leftovers.map_or(Ok(()), |leftovers| self.write(id, LEFTOVERS, leftovers)))
            .and_then(|()| self.write(id, REPORT, report))
            .and_then(|()| self.write(id, SUMMARY, summary));
        // Even if that failed: a job that has ended must not run again after a restart.
        for name in [SUBMISSION, CHECKPOINT] {
            let _ = fs::remove_file(self.folder(id).join(name));
        }
        saved
    }

    pub fn leftovers(&self, id: JobId) -> Option<Submission> {
        self.read(id, LEFTOVERS).ok()
    }

    pub fn forget_leftovers(&self, id: JobId) {
        // If it stays, the next master has the abort task run once more, which does no harm.
        let _ = fs::remove_file(self.folder(id).join(LEFTOVERS));
    }

    pub fn report(&self, id: JobId) -> Result<JobReport> {
        self.read(id, REPORT)
    }

    pub fn traces(&self, id: JobId, wanted: Option<&BTreeSet<AttemptId>>) -> Result<Vec<AttemptTrace>> {
        self.read_lines(id, TRACES, wanted)
    }

    pub fn logs(&self, id: JobId, wanted: Option<&BTreeSet<AttemptId>>) -> Result<Vec<AttemptLogs>> {
        self.read_lines(id, LOGS, wanted)
    }

    pub fn remove(&self, id: JobId) -> Result<()> {
        Ok(fs::remove_dir_all(self.folder(id))?)
    }

    fn folder(&self, id: JobId) -> PathBuf {
        self.dir.join(id.to_string())
    }

    fn write(&self, id: JobId, name: &str, value: &impl Serialize) -> Result<()> {
        let (partial, path) = (self.folder(id).join("partial"), self.folder(id).join(name));
        let written = fs::write(&partial, serde_json::to_vec(value)?).and_then(|()| fs::rename(&partial, &path));
        written.context(|| format!("cannot write {}", path.display()))
    }

    fn read<T: DeserializeOwned>(&self, id: JobId, name: &str) -> Result<T> {
        let path = self.folder(id).join(name);
        let doing = || format!("cannot read {}", path.display());
        serde_json::from_slice(&fs::read(&path).context(doing)?).context(doing)
    }

    /// One write in append mode, so lines do not mix. The newline comes first, to end a line that a crash cut short.
    fn append(&self, id: JobId, name: &str, value: &impl Serialize) -> Result<()> {
        let mut line = vec![b'\n'];
        serde_json::to_writer(&mut line, value)?;
        Ok(File::options().create(true).append(true).open(self.folder(id).join(name))?.write_all(&line)?)
    }

    /// One value for each attempt, in the order of the attempts.
    fn read_lines<T: DeserializeOwned>(
        &self,
        id: JobId,
        name: &str,
        wanted: Option<&BTreeSet<AttemptId>>,
    ) -> Result<Vec<T>> {
        #[derive(Deserialize)]
        struct Owner {
            attempt: AttemptId,
        }
        let file = match File::open(self.folder(id).join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            file => file?,
        };
        let (mut values, mut bytes) = (BTreeMap::new(), 0);
        for line in BufReader::new(file).split(b'\n') {
            let line = line?;
            if let Ok(Owner { attempt }) = serde_json::from_slice(&line)
                && wanted.is_none_or(|wanted| wanted.contains(&attempt))
            {
                bytes += line.len();
                limits::HISTORY_READ.check(bytes)?;
                values.insert(attempt, serde_json::from_slice(&line)?);
            }
        }
        Ok(values.into_values().collect())
    }
}
