//! A file's layout, drawn for a terminal.

use minidfs_protocol::ids::NodeId;

use super::layout::{FileLayout, Split};
use crate::{
    inside::words::{counted, grouped, size, visible},
    output::{print_table, say},
};

const COLUMNS: u64 = 68;
/// One record may run through any number of blocks.
const MAX_READS: usize = 4;

pub fn draw(file: &FileLayout, max_blocks: usize) {
    let (blocks, splits) = (counted(file.block_count as u64, "block"), counted(file.split_count as u64, "split"));
    say!(
        "{}: {} in {blocks} of up to {}, read as {splits}\n",
        visible(&file.path),
        size(file.length),
        size(file.block_size)
    );
    if file.length == 0 {
        return;
    }
    draw_bars(file);

    let mut rows = vec![["BLOCK", "OFFSET", "LENGTH", "REPLICAS"].map(String::from)];
    for block in file.blocks.iter().take(max_blocks) {
        rows.push([block.index.to_string(), grouped(block.offset), grouped(block.length), names(&block.workers)]);
    }
    print_table(&rows);
    if file.blocks.len() > max_blocks {
        say!("and {}", counted((file.blocks.len() - max_blocks) as u64, "more block"));
    }

    let mut rows = vec![["MAP", "OFFSET", "LENGTH", "OWNS THE RECORDS IN", "BEST RUN ON"].map(String::from)];
    for split in &file.splits {
        let owned = match split.records_offset.zip(split.records_length) {
            None => "(compressed)".to_owned(),
            Some((_, 0)) => "nothing".to_owned(),
            Some((offset, length)) => format!("{}..{}", grouped(offset), grouped(offset + length)),
        };
        rows.push([split.map.to_string(), grouped(split.offset), grouped(split.length), owned, names(&split.workers)]);
    }
    say!("");
    print_table(&rows);

    if file.splits.iter().any(|split| split.straddler.is_some()) {
        say!("\nRecords at the ends of splits, with | where the split ends:");
        file.splits.iter().for_each(describe_straddler);
    }
    say!("");
}

fn describe_straddler(split: &Split) {
    let Some(record) = &split.straddler else { return };
    let past = size(record.reads.iter().map(|read| read.bytes).sum());
    say!("  {}|{}  belongs to map {}, which reads {past} past its split:", record.before, record.after, split.map);
    for read in record.reads.iter().take(MAX_READS) {
        let without: Vec<_> = split.workers.iter().filter(|worker| !read.workers.contains(worker)).cloned().collect();
        let route = match without.len() {
            _ if split.workers.is_empty() => String::new(),
            0 => " (a local read)".to_owned(),
            count if count == split.workers.len() => " (over the network)".to_owned(),
            _ => format!(" (over the network if the map runs on {})", names(&without)),
        };
        say!("      {} of block {}, on {}{route}", size(read.bytes), read.block, names(&read.workers));
    }
    if record.reads.len() > MAX_READS {
        say!("      and {}", counted((record.reads.len() - MAX_READS) as u64, "more block"));
    }
}

/// Three rows to one scale, so that their edges can be compared.
fn draw_bars(file: &FileLayout) {
    let reach = |split: &Split| {
        (split.offset + split.length).max(split.records_offset.unwrap_or(0) + split.records_length.unwrap_or(0))
    };
    let end = file.splits.iter().map(reach).max().unwrap_or(1);
    let columns = if end <= COLUMNS { COLUMNS / end * end } else { COLUMNS };
    let column = |offset: u64| (u128::from(offset.min(end)) * u128::from(columns) / u128::from(end)) as usize;
    let bar = |title: &str, pieces: Vec<(usize, u64, u64)>| {
        let mut cells = vec![b' '; columns as usize + 1];
        for (number, offset, length) in pieces.into_iter().filter(|(_, _, length)| *length > 0) {
            let (left, right, label) = (column(offset), column(offset + length), number.to_string());
            cells[left..right].fill(b'-');
            if label.len() < right - left {
                let at = left + (right - left - label.len()).div_ceil(2);
                cells[at..at + label.len()].copy_from_slice(label.as_bytes());
            }
            (cells[left], cells[right]) = (b'|', if offset + length > end { b'>' } else { b'|' });
        }
        say!("{title:9}{}", String::from_utf8_lossy(&cells).trim_end());
    };
    bar("blocks", file.blocks.iter().map(|block| (block.index, block.offset, block.length)).collect());
    bar("splits", file.splits.iter().map(|split| (split.map, split.offset, split.length)).collect());
    if !file.compressed {
        let owned = |split: &Split| Some((split.map, split.records_offset?, split.records_length?));
        bar("records", file.splits.iter().filter_map(owned).collect());
    }
    say!("");
}

fn names(workers: &[NodeId]) -> String {
    if workers.is_empty() {
        return "no worker".to_owned();
    }
    let mut names: Vec<_> = workers.iter().map(|worker| visible(&worker.0)).collect();
    names.sort();
    names.join(", ")
}
