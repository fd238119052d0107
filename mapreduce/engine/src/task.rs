//! One attempt of a task, as its threads share it: what it was told, and what it has to report.

use std::{
    path::PathBuf,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
};

use minidfs_protocol::{
    Context, Result, Settings, limits,
    messages::jobs::{AttemptId, Counter, Counters, ReportProgress},
};
use parking_lot::Mutex;

use crate::trace::Trace;

pub struct Task {
    pub attempt: AttemptId,
    pub settings: Settings,
    pub reduces: u32,
    /// Where spills go. With none they stay in memory, as in a job's unit test.
    scratch_dir: Option<PathBuf>,
    scratch_files: AtomicU32,
    reported: Mutex<Reported>,
    /// Raised by the reporter and lowered by the work, so that only an attempt that gets somewhere is heard from.
    progress_is_due: AtomicBool,
    pub trace: Trace,
}

#[derive(Default)]
struct Reported {
    progress: f32,
    status: String,
    counters: Counters,
    user_counters: usize,
}

impl Task {
    pub fn new(attempt: AttemptId, settings: Settings, reduces: u32, scratch_dir: Option<PathBuf>) -> Self {
        Self {
            attempt,
            settings,
            reduces,
            scratch_dir,
            scratch_files: AtomicU32::new(0),
            reported: Mutex::default(),
            progress_is_due: AtomicBool::new(false),
            trace: Trace::new(),
        }
    }

    /// Adds to one of the job's own counters.
    pub fn add_to_counter(&self, group: &str, name: &str, amount: i64) -> Result<()> {
        self.keep_alive();
        let mut reported = self.reported.lock();
        if let Some(value) = reported.counters.0.get_mut(group).and_then(|names| names.get_mut(name)) {
            *value = value.wrapping_add(amount);
            return Ok(());
        }
        limits::COUNTER_NAME
            .check(group.len() + name.len())
            .and(limits::TASK_COUNTERS.check(reported.user_counters + 1))
            .context(|| format!("cannot count {group:.40}.{name:.40}"))?;
        reported.user_counters += 1;
        reported.counters.add(group, name, amount);
        Ok(())
    }

    pub(crate) fn count(&self, counter: Counter, amount: u64) {
        self.reported.lock().counters.count(counter, amount);
    }

    /// Takes values that were counted elsewhere, in place of any earlier ones of the same names.
    pub fn set_counters(&self, counters: Counters) {
        let mut reported = self.reported.lock();
        for (group, values) in counters.0 {
            reported.counters.0.entry(group).or_default().extend(values);
        }
    }

    pub fn counters(&self) -> Counters {
        self.reported.lock().counters.clone()
    }

    pub fn set_status(&self, status: &str) {
        self.keep_alive();
        limits::TASK_MESSAGE.cut(status).clone_into(&mut self.reported.lock().status);
    }

    /// Says that the attempt is getting somewhere, so that it is not timed out.
    #[inline]
    pub fn keep_alive(&self) {
        if self.progress_is_due.load(Relaxed) {
            self.progress_is_due.store(false, Relaxed);
        }
    }

    /// The same, with how far it has got, from 0 to 1. Cheap enough to call for each record.
    #[inline]
    pub fn advance(&self, progress: impl FnOnce() -> f32) {
        if self.progress_is_due.load(Relaxed) {
            self.reported.lock().progress = progress();
            self.progress_is_due.store(false, Relaxed);
        }
    }

    /// A report, if the attempt got anywhere since this was last asked.
    pub fn take_progress(&self) -> Option<ReportProgress> {
        let idle = self.progress_is_due.swap(true, Relaxed);
        let Reported { progress, status, counters, .. } = &*self.reported.lock();
        let (attempt, progress) = (self.attempt, *progress);
        (!idle).then(|| ReportProgress { attempt, progress, status: status.clone(), counters: counters.clone() })
    }

    pub(crate) fn new_scratch_file(&self) -> Option<PathBuf> {
        Some(self.scratch_dir.as_ref()?.join(format!("spill{}.out", self.scratch_files.fetch_add(1, Relaxed))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_status_is_cut() {
        let task = Task::new("attempt_1_0001_m_000000_0".parse().unwrap(), Settings::default(), 1, None);
        task.set_status(&"s".repeat(100_000));
        assert_eq!(task.take_progress().unwrap().status.len(), limits::TASK_MESSAGE.as_usize());
    }
}
