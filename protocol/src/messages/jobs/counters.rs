//! Counters: named sums that tasks add to and the JobTracker totals, over successful attempts only.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Values by group and then by name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters(pub BTreeMap<String, BTreeMap<String, i64>>);

impl Counters {
    pub fn add(&mut self, group: &str, name: &str, amount: i64) {
        match self.0.get_mut(group).and_then(|names| names.get_mut(name)) {
            Some(value) => *value = value.wrapping_add(amount),
            None => drop(self.0.entry(group.to_owned()).or_default().insert(name.to_owned(), amount)),
        }
    }

    /// Zero if nothing added to it.
    pub fn get(&self, group: &str, name: &str) -> i64 {
        self.0.get(group).and_then(|names| names.get(name)).copied().unwrap_or(0)
    }

    pub fn count(&mut self, counter: Counter, amount: u64) {
        self.add(counter.group(), counter.name(), amount as i64);
    }

    pub fn value(&self, counter: Counter) -> u64 {
        self.get(counter.group(), counter.name()) as u64
    }

    /// Adds the other's values to these. A peak is the larger of the two, not their sum.
    pub fn merge(&mut self, other: &Counters) {
        for (group, name, value) in other.iter() {
            let peaks = [Counter::PeakMapMemoryBytes, Counter::PeakReduceMemoryBytes];
            let is_peak = peaks.iter().any(|peak| (peak.group(), peak.name()) == (group, name));
            self.add(group, name, if is_peak { 0.max(value - self.get(group, name)) } else { value });
        }
    }

    /// Each group, name and value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.0
            .iter()
            .flat_map(|(group, names)| names.iter().map(|(name, value)| (group.as_str(), name.as_str(), *value)))
    }

    /// The counters that the job's own code added to.
    pub fn of_user(&self) -> impl Iterator<Item = (&str, &str, i64)> {
        self.iter().filter(|(group, ..)| is_users_group(group))
    }

    /// How many those are, without a look at each.
    pub fn how_many_of_user(&self) -> usize {
        self.0.iter().filter(|(group, _)| is_users_group(group)).map(|(_, names)| names.len()).sum()
    }
}

fn is_users_group(group: &str) -> bool {
    Counter::ALL.iter().all(|counter| counter.group() != group)
}

/// Hadoop's layout and order, which scripts parse.
impl std::fmt::Display for Counters {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let position = |group, name| Counter::ALL.iter().position(|c| (c.group(), c.name()) == (group, name));
        let mut rows: Vec<_> = self.iter().collect();
        rows.sort_by_key(|&(group, name, _)| position(group, name).unwrap_or(usize::MAX));
        write!(f, "Counters: {}", rows.len())?;
        for rows in rows.chunk_by(|a, b| a.0 == b.0) {
            write!(f, "\n\t{}", rows[0].0)?;
            rows.iter().try_for_each(|(_, name, value)| write!(f, "\n\t\t{name}={value}"))?;
        }
        Ok(())
    }
}

macro_rules! counters {
    ($($group:literal { $($counter:ident = $name:literal,)* })*) => {
        /// The counters that every job has, under Hadoop's names.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Counter { $($($counter,)*)* }

        impl Counter {
            pub const ALL: &[Counter] = &[$($(Self::$counter,)*)*];

            pub fn group(self) -> &'static str {
                match self { $($(Self::$counter => $group,)*)* }
            }

            pub fn name(self) -> &'static str {
                match self { $($(Self::$counter => $name,)*)* }
            }
        }
    };
}

counters! {
    "File System Counters" {
        FileBytesRead = "FILE: Number of bytes read",
        FileBytesWritten = "FILE: Number of bytes written",
        HdfsBytesRead = "HDFS: Number of bytes read",
        HdfsBytesWritten = "HDFS: Number of bytes written",
    }
    "Job Counters " {
        FailedMaps = "Failed map tasks",
        FailedReduces = "Failed reduce tasks",
        KilledMaps = "Killed map tasks",
        KilledReduces = "Killed reduce tasks",
        LaunchedMaps = "Launched map tasks",
        LaunchedReduces = "Launched reduce tasks",
        OtherLocalMaps = "Other local map tasks",
        DataLocalMaps = "Data-local map tasks",
        RackLocalMaps = "Rack-local map tasks",
        MapMillis = "Total time spent by all map tasks (ms)",
        ReduceMillis = "Total time spent by all reduce tasks (ms)",
    }
    "Map-Reduce Framework" {
        MapInputRecords = "Map input records",
        MapOutputRecords = "Map output records",
        MapOutputBytes = "Map output bytes",
        MapOutputMaterializedBytes = "Map output materialized bytes",
        CombineInputRecords = "Combine input records",
        CombineOutputRecords = "Combine output records",
        ReduceInputGroups = "Reduce input groups",
        ReduceShuffleBytes = "Reduce shuffle bytes",
        ReduceInputRecords = "Reduce input records",
        ReduceOutputRecords = "Reduce output records",
        SpilledRecords = "Spilled Records",
        ShuffledMaps = "Shuffled Maps ",
        FailedShuffles = "Failed Shuffles",
        MergedMapOutputs = "Merged Map outputs",
        CpuMillis = "CPU time spent (ms)",
        PeakMapMemoryBytes = "Peak Map Physical memory (bytes)",
        PeakReduceMemoryBytes = "Peak Reduce Physical memory (bytes)",
    }
    "File Input Format Counters " {
        InputBytesRead = "Bytes Read",
    }
    "File Output Format Counters " {
        OutputBytesWritten = "Bytes Written",
    }
}
