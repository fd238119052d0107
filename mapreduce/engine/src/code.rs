//! What a job gives the engine: its formats, its functions, and the rules by which its keys are shuffled.

use std::{cmp::Ordering, sync::Arc};

use minidfs_formats::{InputFormat, OutputFormat, WritableKind};
use minidfs_protocol::{Result, messages::jobs::TaskId};

use crate::{Collector, Groups, MapInput, OutputFiles, Task};

pub trait TaskCode: Sync {
    /// The format of the input of this name. A job with one input calls it `""`.
    fn input_format(&self, input: &str) -> Result<&dyn InputFormat>;

    /// The format of the output of this name. The main output is `""`.
    fn output_format(&self, output: &str) -> &dyn OutputFormat;

    /// The types in the main output, which a part file needs even if it has no records.
    fn output_kinds(&self) -> (WritableKind, WritableKind);

    /// What follows `part-` in the name of a task's file.
    fn file_suffix(&self, task: TaskId) -> String {
        format!("{}-{:05}", task.kind.letter(), task.index)
    }

    fn shuffle_rules(&self, task: &Arc<Task>) -> Result<ShuffleRules>;

    /// Maps a whole split. A job with no reduces has no collector, and writes to the files.
    fn map(
        &self,
        task: &Arc<Task>,
        input: &mut MapInput,
        collector: Option<&mut Collector>,
        files: &mut OutputFiles,
    ) -> Result<()>;

    /// Reduces a whole partition.
    fn reduce(&self, task: &Arc<Task>, groups: &mut Groups, files: &mut OutputFiles) -> Result<()>;
}

/// Takes one key and value.
pub type Emit<'a> = dyn FnMut(&[u8], &[u8]) -> Result<()> + Send + 'a;

/// Combines the sorted records of one partition of one spill. What it emits stays in that partition, in any order.
pub type Combiner = Box<dyn Fn(&mut Groups, &mut Emit) -> Result<()> + Send + Sync>;

type Partitioner = Box<dyn Fn(&[u8]) -> Result<u32> + Send + Sync>;
type Comparator = Arc<dyn Fn(&[u8], &[u8]) -> Ordering + Send + Sync>;
type Describer = Box<dyn Fn(&[u8], &[u8]) -> (Vec<u8>, Vec<u8>) + Send + Sync>;

pub struct ShuffleRules {
    /// Which reduce gets a key. It is not asked when there is only one.
    pub partitioner: Partitioner,
    pub sort_order: KeyOrder,
    /// Neighbouring keys that are equal in this order go to one call of the reducer.
    pub grouping: KeyOrder,
    pub combiner: Option<Combiner>,
    /// A key and its value as text, for the job's trace.
    pub describe: Describer,
}

#[derive(Clone)]
pub enum KeyOrder {
    /// By far the faster: the engine then compares numbers that hold the keys' first bytes.
    Bytes,
    Custom(Comparator),
}

impl KeyOrder {
    #[inline]
    pub fn compare(&self, a: &[u8], b: &[u8]) -> Ordering {
        match self {
            Self::Bytes => a.cmp(b),
            Self::Custom(compare) => compare(a, b),
        }
    }

    #[inline]
    pub fn equal(&self, a: &[u8], b: &[u8]) -> bool {
        match self {
            Self::Bytes => a == b,
            Self::Custom(compare) => compare(a, b).is_eq(),
        }
    }
}

/// Hadoop's HashPartitioner, given a key's Java hash code.
#[inline]
pub fn hash_partition(java_hash: i32, reduces: u32) -> u32 {
    (java_hash & i32::MAX) as u32 % reduces
}
