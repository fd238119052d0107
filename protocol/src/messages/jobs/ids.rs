//! The names of jobs, tasks and attempts, spelled as Hadoop spells them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, error};

/// `job_1798000000000_0001`: when the JobTracker started, in milliseconds, and a count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct JobId {
    pub epoch: u64,
    pub number: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TaskKind {
    Map,
    Reduce,
    /// Publishes the output, once every map and reduce has succeeded.
    Commit,
    /// Removes what a failed or killed job wrote.
    Abort,
}

/// `task_1798000000000_0001_m_000003`: the fourth map of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct TaskId {
    pub job: JobId,
    pub kind: TaskKind,
    pub index: u32,
}

/// `attempt_1798000000000_0001_m_000003_0`: the first try at that task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct AttemptId {
    pub task: TaskId,
    pub number: u32,
}

impl TaskKind {
    pub fn letter(self) -> &'static str {
        match self {
            Self::Map => "m",
            Self::Reduce => "r",
            Self::Commit => "c",
            Self::Abort => "a",
        }
    }
}

impl JobId {
    fn digits(&self) -> String {
        format!("{}_{:04}", self.epoch, self.number)
    }

    fn from_digits(digits: &str) -> Option<Self> {
        let (epoch, number) = digits.split_once('_')?;
        Some(Self { epoch: epoch.parse().ok()?, number: number.parse().ok()? })
    }
}

impl TaskId {
    fn digits(&self) -> String {
        format!("{}_{}_{:06}", self.job.digits(), self.kind.letter(), self.index)
    }

    fn from_digits(digits: &str) -> Option<Self> {
        let (rest, index) = digits.rsplit_once('_')?;
        let (job, letter) = rest.rsplit_once('_')?;
        let kinds = [TaskKind::Map, TaskKind::Reduce, TaskKind::Commit, TaskKind::Abort];
        let kind = kinds.into_iter().find(|kind| kind.letter() == letter)?;
        Some(Self { job: JobId::from_digits(job)?, kind, index: index.parse().ok()? })
    }
}

impl AttemptId {
    fn digits(&self) -> String {
        format!("{}_{}", self.task.digits(), self.number)
    }

    fn from_digits(digits: &str) -> Option<Self> {
        let (task, number) = digits.rsplit_once('_')?;
        Some(Self { task: TaskId::from_digits(task)?, number: number.parse().ok()? })
    }
}

macro_rules! spelled_with_prefix {
    ($($id:ty: $prefix:literal),*) => {$(
        impl fmt::Display for $id {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&format!("{}_{}", $prefix, self.digits()))
            }
        }

        impl FromStr for $id {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let id = text.strip_prefix(concat!($prefix, "_")).and_then(Self::from_digits);
                id.ok_or_else(|| error!(InvalidArgument, "{text} is not a valid {} id", $prefix))
            }
        }

        impl From<$id> for String {
            fn from(id: $id) -> String {
                id.to_string()
            }
        }

        impl TryFrom<String> for $id {
            type Error = Error;

            fn try_from(text: String) -> Result<Self> {
                text.parse()
            }
        }
    )*};
}
spelled_with_prefix!(JobId: "job", TaskId: "task", AttemptId: "attempt");

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_spelled_as_in_hadoop() {
        let text = "attempt_1798000000000_0012_r_000003_1";
        let attempt: AttemptId = text.parse().unwrap();
        assert_eq!(attempt.to_string(), text);
        assert_eq!(attempt.task.to_string(), "task_1798000000000_0012_r_000003");
        assert_eq!(attempt.task.job.to_string(), "job_1798000000000_0012");
        assert!("job_1_../2".parse::<JobId>().is_err());
    }
}
