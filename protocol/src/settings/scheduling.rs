//! Settings of the JobTracker and the TaskTrackers.

use std::{fmt, num::NonZero, time::Duration};

use super::{ByteSize, SettingValue, settings};

settings! {
    /// How many maps a worker runs at once. The default is its share of the machine's cores and memory.
    MAP_SLOTS: Option<NonZero<u32>> = "mapreduce.tasktracker.map.tasks.maximum", default "",
        was ["mapred.tasktracker.map.tasks.maximum"];
    /// How many reduces a worker runs at once. The default is the same share.
    REDUCE_SLOTS: Option<NonZero<u32>> = "mapreduce.tasktracker.reduce.tasks.maximum", default "",
        was ["mapred.tasktracker.reduce.tasks.maximum"];
    /// How a job's maps are placed: `delay`, `greedy` or `blind`.
    POLICY: PolicyName = "minidfs.scheduler", default "delay";
    /// How many milliseconds a job waits for a node-local slot, and then again for a rack-local one.
    LOCALITY_DELAY_MILLIS: u32 = "mapred.fairscheduler.locality.delay", default "200";
    /// The share of a job's maps, rounded down, that must finish before its reduces start.
    SLOW_START: f64 = "mapreduce.job.reduce.slowstart.completedmaps", default "0.05",
        was ["mapred.reduce.slowstart.completed.maps"];
    /// How many times a map may fail before its job does.
    MAP_ATTEMPTS: NonZero<u32> = "mapreduce.map.maxattempts", default "4", was ["mapred.map.max.attempts"];
    /// How many times a reduce may fail before its job does.
    REDUCE_ATTEMPTS: NonZero<u32> = "mapreduce.reduce.maxattempts", default "4", was ["mapred.reduce.max.attempts"];
    /// How many milliseconds an attempt may go without reading, writing or reporting. 0 means for ever.
    TASK_TIMEOUT_MILLIS: u64 = "mapreduce.task.timeout", default "600000", was ["mapred.task.timeout"];
    /// Whether a slow map gets a second attempt to race it.
    MAP_SPECULATION: bool = "mapreduce.map.speculative", default "true",
        was ["mapred.map.tasks.speculative.execution"];
    /// Whether a slow reduce gets a second attempt to race it.
    REDUCE_SPECULATION: bool = "mapreduce.reduce.speculative", default "true",
        was ["mapred.reduce.tasks.speculative.execution"];
    /// How long an attempt runs before it can be thought slow.
    SPECULATE_AFTER: Duration = "minidfs.speculative.after", default "5s";
    /// How many of a job's attempts may fail on one worker before the job sets it aside.
    FAILURES_PER_WORKER: NonZero<u32> = "mapreduce.job.maxtaskfailures.per.tracker", default "3",
        was ["mapred.max.tracker.failures"];
    /// How many KiB are kept of the end of an attempt's standard output, and of its standard error. At most 16384,
    /// which 0 also means.
    LOG_LIMIT_KIB: u32 = "mapreduce.task.userlog.limit.kb", default "256", was ["mapred.userlog.limit.kb"];
    /// How many finished jobs the master remembers.
    HISTORY_JOBS: NonZero<usize> = "mapreduce.jobhistory.joblist.cache.size", default "1000";
    /// How much the master, and each worker, keeps of the programs and files of past jobs, to save sending them again.
    STAGED_CACHE_SIZE: ByteSize = "mapreduce.tasktracker.cache.local.size", default "1g", was ["local.cache.size"];
}

/// The built-in ways to place maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PolicyName {
    Blind,
    Greedy,
    Delay,
}

impl fmt::Display for PolicyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl SettingValue for PolicyName {
    fn parse(text: &str) -> Result<Self, String> {
        let named = [Self::Blind, Self::Greedy, Self::Delay].into_iter().find(|name| name.to_string() == text.trim());
        named.ok_or_else(|| "delay, greedy or blind".to_owned())
    }
}
