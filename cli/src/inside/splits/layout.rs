//! How a file is cut three ways: into blocks, into splits, and into the records that each split owns.
//!
//! The splits come from the planner that jobs use, and the records' edges from the reader that maps use. Only the
//! bytes around each edge are read, so a large file takes no longer than a small one with as many splits.

use std::{cmp::Reverse, io::Read, ops::Range};

use minidfs_formats::{Codec, FileRange, Files, InputSplit, TextInput, input::InputFile};
use minidfs_protocol::{Result, Settings, ids::NodeId, settings::formats};
use serde::{Deserialize, Serialize};

use crate::inside::words::as_text;

/// How much is shown of a record on each side of a cut.
const GLIMPSE_BYTES: u64 = 24;

#[derive(Serialize, Deserialize)]
pub struct FileLayout {
    pub path: String,
    pub length: u64,
    pub block_size: u64,
    /// Its records lie at no offset of the file, so none is given.
    pub compressed: bool,
    pub block_count: usize,
    pub split_count: usize,
    /// Those that the splits below lie in or read from.
    pub blocks: Vec<Block>,
    pub splits: Vec<Split>,
}

#[derive(Serialize, Deserialize)]
pub struct Block {
    pub index: usize,
    pub offset: u64,
    pub length: u64,
    pub workers: Vec<NodeId>,
}

#[derive(Serialize, Deserialize)]
pub struct Split {
    pub index: usize,
    /// The number of the map that reads it.
    pub map: usize,
    pub offset: u64,
    pub length: u64,
    /// Where the map would rather run.
    pub workers: Vec<NodeId>,
    pub records_offset: Option<u64>,
    pub records_length: Option<u64>,
    /// The record that the split's end cuts, or that starts just there.
    pub straddler: Option<Straddler>,
}

#[derive(Serialize, Deserialize)]
pub struct Straddler {
    /// Its last bytes inside the split, and its first ones outside.
    pub before: String,
    pub after: String,
    /// What the map reads past its split's end to finish the record.
    pub reads: Vec<BlockRead>,
}

#[derive(Serialize, Deserialize)]
pub struct BlockRead {
    pub block: usize,
    pub bytes: u64,
    pub workers: Vec<NodeId>,
}

/// Lays out the splits of `listed` whose places in the whole plan are `wanted`, file by file.
pub fn lay_out(
    files: &Files,
    settings: &Settings,
    listed: &[InputFile],
    wanted: Range<usize>,
) -> Result<Vec<FileLayout>> {
    let plan = TextInput::plan_listed(listed, settings)?;
    let mut longest_first: Vec<usize> = (0..plan.len()).collect();
    longest_first.sort_by_key(|&place| Reverse(plan[place].length()));
    let mut maps = vec![0; plan.len()];
    longest_first.into_iter().enumerate().for_each(|(map, place)| maps[place] = map);

    let (mut layouts, mut start) = (Vec::new(), 0);
    for (file, splits) in listed.iter().zip(plan.chunk_by(|_, next| next.ranges[0].offset > 0)) {
        let shown = wanted.start.saturating_sub(start)..wanted.end.saturating_sub(start).min(splits.len());
        if !shown.is_empty() {
            layouts.push(Cutter { files, settings, file }.lay_out(splits, &maps[start..], shown)?);
        }
        start += splits.len();
    }
    Ok(layouts)
}

struct Cutter<'a> {
    files: &'a Files,
    settings: &'a Settings,
    file: &'a InputFile,
}

impl Cutter<'_> {
    fn lay_out(&self, planned: &[InputSplit], maps: &[usize], shown: Range<usize>) -> Result<FileLayout> {
        let file = self.file;
        let compressed = Codec::of_file(&file.uri).is_some();
        let first = &planned[shown.start].ranges[0];
        let mut records_start = if compressed { None } else { Some(self.boundary(first.offset, 0)?) };
        let (mut splits, mut reach) = (Vec::new(), 0);
        for index in shown {
            let range = &planned[index].ranges[0];
            let owned =
                records_start.map(|start| self.boundary(range.end(), start).map(|end| start..end)).transpose()?;
            let overrun = owned.as_ref().filter(|owned| !owned.is_empty() && owned.end > range.end());
            splits.push(Split {
                index,
                map: maps[index],
                offset: range.offset,
                length: range.length,
                workers: planned[index].workers.clone(),
                records_offset: records_start,
                records_length: owned.as_ref().map(|owned| owned.end - owned.start),
                straddler: overrun.map(|owned| self.straddler(owned, range.end())).transpose()?,
            });
            records_start = owned.map(|owned| owned.end);
            reach = range.end().max(records_start.unwrap_or(0));
        }
        Ok(FileLayout {
            path: first.short_path().to_owned(),
            length: file.length,
            block_size: file.block_size,
            compressed,
            block_count: file.blocks.len(),
            split_count: planned.len(),
            blocks: self.blocks_of(first.offset..reach).collect(),
            splits,
        })
    }

    /// Where the splits on either side of `edge` meet. `earlier` is the boundary of an edge before it.
    fn boundary(&self, edge: u64, earlier: u64) -> Result<u64> {
        let delimiter_bytes = self.settings.get(formats::RECORD_DELIMITER)?.map_or(2, |text| text.len() as u64);
        // A record that runs over many splits is searched for its end once, and not once for each.
        if edge == 0 || edge == self.file.length || earlier > edge + 2 * delimiter_bytes {
            return Ok(edge.max(earlier));
        }
        TextInput::record_boundary(self.files, self.settings, &self.file.uri, edge)
    }

    fn straddler(&self, owned: &Range<u64>, edge: u64) -> Result<Straddler> {
        let (start, end) = (edge.saturating_sub(GLIMPSE_BYTES).max(owned.start), owned.end.min(edge + GLIMPSE_BYTES));
        let range = FileRange { path: self.file.uri.clone(), offset: start, length: end - start };
        let mut bytes = vec![0; range.length as usize];
        self.files.open_range(&range)?.read_exact(&mut bytes)?;
        let (before, after) = bytes.split_at((edge - start) as usize);

        let delimiter = self.settings.get(formats::RECORD_DELIMITER)?;
        let ends_record = |length: &usize| match (&delimiter, &bytes[..*length]) {
            (Some(delimiter), head) => head.ends_with(delimiter.as_bytes()),
            (None, head) => head.ends_with(b"\n") || head.ends_with(b"\r") && bytes[*length] != b'\n',
        };
        let record_start = (1..=before.len()).rfind(ends_record);
        let dots = |is_cut| if is_cut { "…" } else { "" };
        let reads = self.blocks_of(edge..owned.end).map(|block| BlockRead {
            block: block.index,
            bytes: owned.end.min(block.offset + block.length) - edge.max(block.offset),
            workers: block.workers,
        });
        Ok(Straddler {
            before: dots(record_start.is_none() && start > owned.start).to_owned()
                + &as_text(&before[record_start.unwrap_or(0)..]),
            after: as_text(after) + dots(end < owned.end),
            reads: reads.collect(),
        })
    }

    fn blocks_of(&self, bytes: Range<u64>) -> impl Iterator<Item = Block> {
        let blocks = &self.file.blocks;
        let first = blocks.partition_point(|block| block.offset + block.length <= bytes.start);
        let overlapping = blocks[first..].iter().take_while(move |block| block.offset < bytes.end);
        overlapping.zip(first..).map(|(block, index)| Block {
            index,
            offset: block.offset,
            length: block.length,
            workers: block.workers.clone(),
        })
    }
}
