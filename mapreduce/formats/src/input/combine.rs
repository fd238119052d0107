//! Many small files to a map.
//!
//! Ten thousand small files would make ten thousand maps, each spending longer starting than reading. This format
//! packs pieces that lie on one worker into full splits, so that those maps stay local, and then packs what is left.

use std::collections::BTreeMap;

use minidfs_protocol::{
    Result, Settings,
    ids::NodeId,
    settings::{formats, storage},
};

use super::{InputFormat, InputSplit, RecordReader, TextInput, list_input, plan_splits, text::is_splittable};
use crate::Files;

/// Reads as [`TextInput`] does. A split is full at the largest split size, or at one block if that is not set.
#[derive(Clone, Copy, Debug, Default)]
pub struct CombineTextInput;

impl InputFormat for CombineTextInput {
    fn plan(&self, files: &Files, settings: &Settings, inputs: &[String]) -> Result<Vec<InputSplit>> {
        let full_bytes = settings.get(formats::SPLIT_MAX_SIZE)?.unwrap_or(settings.get(storage::BLOCK_SIZE)?).0;
        let mut by_size = settings.clone();
        by_size.set(formats::NEW_API, true);
        Ok(pack(plan_splits(&list_input(files, settings, inputs)?, &by_size, is_splittable)?, full_bytes))
    }

    fn open(&self, files: &Files, settings: &Settings, split: &InputSplit) -> Result<Box<dyn RecordReader>> {
        TextInput.open(files, settings, split)
    }
}

fn pack(pieces: Vec<InputSplit>, full_bytes: u64) -> Vec<InputSplit> {
    let mut by_worker: BTreeMap<&NodeId, Vec<usize>> = BTreeMap::new();
    for (index, piece) in pieces.iter().enumerate() {
        piece.workers.iter().for_each(|worker| by_worker.entry(worker).or_default().push(index));
    }
    let local_rounds = by_worker.into_iter().map(|(worker, indexes)| (Some(worker), indexes));
    let mut is_packed = vec![false; pieces.len()];
    let mut splits = Vec::new();
    for (worker, mut indexes) in local_rounds.chain([(None, (0..pieces.len()).collect())]) {
        indexes.retain(|&index| !is_packed[index]);
        let (mut first, mut bytes) = (0, 0);
        for (last, &index) in indexes.iter().enumerate() {
            bytes += pieces[index].length();
            if bytes >= full_bytes || (worker.is_none() && last + 1 == indexes.len()) {
                let members = &indexes[first..=last];
                members.iter().for_each(|&member| is_packed[member] = true);
                splits.push(combined(members.iter().map(|&member| &pieces[member]).collect()));
                (first, bytes) = (last + 1, 0);
            }
        }
    }
    splits
}

/// Its workers are those that hold every piece.
fn combined(pieces: Vec<&InputSplit>) -> InputSplit {
    let mut workers = pieces[0].workers.clone();
    workers.retain(|worker| pieces.iter().all(|piece| piece.workers.contains(worker)));
    InputSplit { ranges: pieces.iter().flat_map(|piece| piece.ranges.clone()).collect(), workers }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::FileRange;

    #[test]
    fn pieces_on_one_worker_are_packed_together_and_the_rest_after() {
        let piece = |(name, worker): (&str, &str)| InputSplit {
            ranges: vec![FileRange { path: name.into(), offset: 0, length: 5 }],
            workers: vec![NodeId(worker.into())],
        };
        let splits = pack([("a", "w1"), ("b", "w2"), ("c", "w1"), ("d", "w1")].map(piece).into(), 10);
        let describe = |split: &InputSplit| {
            (split.ranges.iter().map(|range| range.path.as_str()).collect::<String>(), split.workers.len())
        };
        assert_eq!(splits.iter().map(describe).collect::<Vec<_>>(), [("ac".into(), 1), ("bd".into(), 0)]);
    }
}
