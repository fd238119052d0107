//! What a task can ask about itself and its job.

use std::{fs, path::PathBuf, str::FromStr, sync::Arc};

use minidfs_engine::Task;
use minidfs_formats::FileRange;
use minidfs_protocol::Settings;

use crate::{Result, Text, TextBuf};

/// Given to a set-up function. [`Out`](crate::Out) has its methods too.
#[derive(Clone)]
pub struct Context {
    pub(crate) task: Arc<Task>,
    pub(crate) side_file_dir: PathBuf,
    pub(crate) split: Option<FileRange>,
}

/// The value of a setting, if it is set.
pub(crate) fn parse_setting<T: FromStr>(settings: &Settings, name: &str) -> Result<Option<T>> {
    let parse = |text: &str| text.parse().or_else(|_| Text::new(text).parse());
    Ok(settings.text(name).map(parse).transpose().map_err(|cause| format!("the setting {name}: {cause}"))?)
}

impl Context {
    /// A setting from `-D name=value` or from the driver.
    pub fn setting<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        parse_setting(&self.task.settings, name)
    }

    /// Adds to a counter. The job's total counts each task once, however many attempts it took.
    pub fn count(&self, group: &str, name: &str, amount: i64) -> Result {
        Ok(self.task.add_to_counter(group, name, amount)?)
    }

    /// Shows a line in the job's status, and keeps a task that is slow between records from timing out.
    pub fn set_status(&self, status: &str) {
        self.task.set_status(status);
    }

    /// The part of a file that a map is reading. A combiner or a reducer has none.
    pub fn split(&self) -> Option<&FileRange> {
        self.split.as_ref()
    }

    /// The number of this map or reduce, from 0.
    pub fn task_index(&self) -> u32 {
        self.task.attempt.task.index
    }

    pub fn reduces(&self) -> u32 {
        self.task.reduces
    }

    /// Where the task's copy of a side file is.
    pub fn side_file_path(&self, name: &str) -> PathBuf {
        self.side_file_dir.join(name)
    }

    pub fn read_side_file(&self, name: &str) -> Result<TextBuf> {
        let contents = fs::read(self.side_file_path(name));
        Ok(TextBuf(contents.map_err(|cause| format!("cannot read the side file {name}: {cause}"))?))
    }
}
