//! Planning splits: one map task for each.
//!
//! A block is where bytes are stored; a split is who reads them. By default they coincide, so that a map can run
//! beside its bytes, but a split may be part of a block or span several. Planning reads no data: it needs only each
//! file's length and where its blocks lie. 2,100 bytes with a split size of 1,000 give 0+1000 and 1000+1100, because a
//! last split may be a tenth too long rather than leave a map with next to nothing.

use std::{cmp::Reverse, fmt};

use minidfs_client::BlockLocation;
use minidfs_protocol::{Result, Settings, ids::NodeId, limits, settings::formats};
use serde::{Deserialize, Serialize};

use super::InputFile;

const SLOP: f64 = 1.1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRange {
    /// A URI, which means the same file to every task.
    pub path: String,
    pub offset: u64,
    pub length: u64,
}

impl FileRange {
    pub fn end(&self) -> u64 {
        self.offset + self.length
    }

    /// The path as people know it, without the scheme and the cluster's address.
    pub fn short_path(&self) -> &str {
        let rest = self.path.split_once(':').map_or(self.path.as_str(), |(_, rest)| rest);
        let Some(rest) = rest.strip_prefix("//") else { return rest };
        rest.find('/').map_or(rest, |slash| &rest[slash..])
    }
}

/// `/input/a.txt:0+1024`.
impl fmt::Display for FileRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}+{}", self.short_path(), self.offset, self.length)
    }
}

/// One map's share of the input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct InputSplit {
    /// One range, unless the format combines files.
    pub ranges: Vec<FileRange>,
    /// The workers that hold the most of its bytes.
    pub workers: Vec<NodeId>,
}

impl InputSplit {
    pub(crate) fn of(file: &InputFile, offset: u64, length: u64) -> Self {
        let ranges = vec![FileRange { path: file.uri.clone(), offset, length }];
        Self { ranges, workers: best_workers(&file.blocks, offset, offset + length) }
    }

    pub fn length(&self) -> u64 {
        self.ranges.iter().map(|range| range.length).sum()
    }

    pub fn label(&self) -> String {
        match self.ranges.as_slice() {
            [] => "no input".to_owned(),
            [only] => only.to_string(),
            [first, rest @ ..] => format!("{first} and {} more", rest.len()),
        }
    }
}

/// Cuts files as Hadoop's `FileInputFormat` does. A file that cannot be split, or an empty one, is one split.
pub fn plan_splits(
    files: &[InputFile],
    settings: &Settings,
    is_splittable: impl Fn(&InputFile) -> bool,
) -> Result<Vec<InputSplit>> {
    let min_bytes = settings.get(formats::SPLIT_MIN_SIZE)?.0.max(1);
    let goal_bytes = if settings.get(formats::NEW_API)? {
        settings.get(formats::SPLIT_MAX_SIZE)?.map_or(u64::MAX, |size| size.0)
    } else {
        files.iter().map(|file| file.length).sum::<u64>() / settings.get(formats::MAPS)?.max(1)
    };
    let mut splits = Vec::new();
    for file in files {
        let split_bytes = if is_splittable(file) { goal_bytes.min(file.block_size).max(min_bytes) } else { u64::MAX };
        limits::SPLITS.check(splits.len() as u64 + file.length / split_bytes)?;
        let mut offset = 0;
        while (file.length - offset) as f64 / split_bytes as f64 > SLOP {
            splits.push(InputSplit::of(file, offset, split_bytes));
            offset += split_bytes;
        }
        splits.push(InputSplit::of(file, offset, file.length - offset));
    }
    Ok(splits)
}

/// Ranks workers by how much of the range they hold, and names as many as a block has replicas.
pub fn best_workers(blocks: &[BlockLocation], start: u64, end: u64) -> Vec<NodeId> {
    let first = blocks.partition_point(|block| block.offset + block.length <= start);
    let mut held: Vec<(&NodeId, u64)> = Vec::new();
    let mut replica_count = 0;
    for block in blocks[first..].iter().take_while(|block| block.offset < end) {
        let bytes = end.min(block.offset + block.length) - start.max(block.offset);
        replica_count = replica_count.max(block.workers.len());
        for worker in &block.workers {
            match held.iter_mut().find(|(known, _)| *known == worker) {
                Some((_, total)) => *total += bytes,
                None => held.push((worker, bytes)),
            }
        }
    }
    held.sort_by_key(|&(_, bytes)| Reverse(bytes));
    held.into_iter().take(replica_count).map(|(worker, _)| worker.clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(length: u64, assignments: &[&str]) -> Result<Vec<InputSplit>> {
        let mut settings = Settings::default();
        assignments.iter().for_each(|assignment| settings.assign(assignment).unwrap());
        plan_splits(&[InputFile::example("a", length, 1024)], &settings, |_| true)
    }

    fn lengths(length: u64, assignments: &[&str]) -> Vec<u64> {
        plan(length, assignments).unwrap().iter().map(InputSplit::length).collect()
    }

    #[test]
    fn splits_follow_blocks_unless_told_otherwise() {
        assert_eq!(lengths(2500, &[]), [1024, 1024, 452]);
        assert_eq!(lengths(2100, &["mapred.max.split.size=1000"]), [1000, 1100]);
        assert_eq!(lengths(8893, &["mapred.min.split.size=8100"]), [8893]);
        assert_eq!(lengths(8893, &["mapred.min.split.size=8000"]), [8000, 893]);
        assert_eq!(lengths(0, &[]), [0]);
    }

    #[test]
    fn the_old_rule_aims_at_a_number_of_maps() {
        assert_eq!(lengths(12, &["mapred.mapper.new-api=false"]), [6, 6]);
        assert_eq!(lengths(2, &["mapred.mapper.new-api=false", "mapred.map.tasks=5"]), [1, 1]);
    }

    #[test]
    fn a_split_across_blocks_prefers_the_worker_with_most_of_it() {
        let splits = plan(4096, &["mapred.min.split.size=1500"]).unwrap();
        assert_eq!(splits[0].workers, [NodeId("w1".into()), NodeId("w0".into())]);
        assert_eq!(splits[0].label(), "/a:0+1500");
    }

    #[test]
    fn millions_of_splits_are_refused() {
        assert!(plan(2_000_000, &["mapred.max.split.size=1"]).unwrap_err().message.contains("larger splits"));
    }
}
