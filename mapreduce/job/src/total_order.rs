//! The total-order partitioner: each reduce gets a range of keys, so the part files are sorted end to end.
//!
//! Ranges of equal width would give one reduce most of the work. So the driver maps the start of a few splits, sorts
//! the keys that come out, and cuts that sample into equal shares. The cuts reach the maps as a side file.

use std::sync::Arc;

use minidfs_engine::{KeyOrder, MapInput, Task, driver::SideFile};
use minidfs_formats::{Files, InputSplit};

use crate::{Context, Datum, Job, Result, Text, TextBuf};

const CUTS_FILE: &str = "_partition.lst";
const SAMPLED_SPLITS: usize = 10;
const SAMPLED_RECORDS: u64 = 100_000;
/// A key is cut short here, which bounds the sample. That is safe only for keys that sort by their bytes.
const SAMPLED_KEY_BYTES: usize = 256;

pub fn sample(job: &Job, files: &Files, task: &Arc<Task>, splits: &[(&str, InputSplit)]) -> Result<SideFile> {
    let (order, sampled) = (job.map_stage.sort_order(), splits.len().min(SAMPLED_SPLITS));
    let kept_bytes = if matches!(order, KeyOrder::Bytes) { SAMPLED_KEY_BYTES } else { usize::MAX };
    let mut keys = Vec::new();
    for (name, split) in (0..sampled).map(|index| &splits[index * splits.len() / sampled]) {
        let records = SAMPLED_RECORDS / sampled as u64;
        let most_keys = keys.len() + 2 * records as usize;
        job.map_stage.sample(job, task, &mut MapInput::open(task, job, files, name, split)?, records, &mut |key| {
            if keys.len() < most_keys {
                keys.push(Text::new(&key[..key.len().min(kept_bytes)]).to_owned());
            }
        })?;
    }
    keys.sort_unstable_by(|a, b| order.compare(a, b));
    let reduces = task.reduces as usize;
    let cuts: Vec<TextBuf> = (1..reduces).filter_map(|cut| keys.get(cut * keys.len() / reduces).cloned()).collect();
    Ok(SideFile::from_bytes(CUTS_FILE, cuts.encode(&mut Vec::new()).to_vec()))
}

pub fn partitioner(
    context: &Context,
    order: KeyOrder,
) -> Result<impl Fn(&[u8]) -> minidfs_protocol::Result<u32> + use<>> {
    let cuts = match context.reduces() {
        1 => Vec::new(),
        _ => Vec::<TextBuf>::decode(&context.read_side_file(CUTS_FILE)?)?.into_owned(),
    };
    Ok(move |key: &[u8]| Ok(cuts.partition_point(|cut| order.compare(cut, key).is_le()) as u32))
}
