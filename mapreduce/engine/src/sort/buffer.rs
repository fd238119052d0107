//! The sort buffer: records in the order they came, and an index that sorts them.
//!
//! Sorting moves index entries, never records. An entry is one 128-bit number:
//!
//! ```text
//! | partition: 2 bytes | the key's first 9 bytes | its length, up to 10: 1 byte | the record's offset: 4 bytes |
//! ```
//!
//! So sorting the numbers sorts by partition, then by key, then by arrival, without a look at the records, which lie
//! all over memory. Entries that tie on nine bytes are loaded with the next nine and sorted again.

use minidfs_protocol::{Result, os};

use super::record::{self, Place, Records, is_whole_key, key_prefix, prefetch};
use crate::KeyOrder;

const PREFIX_BYTES: usize = 9;
const ENTRY_BYTES: usize = size_of::<u128>();
const OFFSET_BITS: u32 = 32;
const PARTITION_SHIFT: u32 = 112;
/// Fewer tied entries than this, or a tie on more bytes than this, and comparing whole keys is quicker.
const FEWEST_RELOADED: usize = 4;
const DEEPEST_RELOAD: usize = 16 * PREFIX_BYTES;
const PREFETCH_AHEAD: usize = 24;

#[derive(Default)]
pub struct SortBuffer {
    records: Vec<u8>,
    count: usize,
    /// Of each record, if the map chose them. Otherwise empty, and the partitioner is asked.
    partitions: Vec<u16>,
}

impl SortBuffer {
    /// Reserves addresses only. Memory is used as records arrive.
    pub fn with_capacity(bytes: usize) -> Self {
        let mut records = Vec::with_capacity(bytes);
        os::advise_huge_pages(records.spare_capacity_mut());
        Self { records, ..Self::default() }
    }

    /// What a record takes, with its index entry.
    #[inline]
    pub fn bytes_for(key: &[u8], value: &[u8]) -> usize {
        2 + key.len() + value.len() + ENTRY_BYTES
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.records.len() + self.count * ENTRY_BYTES
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        record::append(&mut self.records, key, value);
        self.count += 1;
    }

    #[inline]
    pub fn assign_last(&mut self, partition: u16) {
        self.partitions.push(partition);
        debug_assert_eq!(self.partitions.len(), self.count);
    }

    pub fn sort(self, order: &KeyOrder, partition_of: impl Fn(&[u8]) -> Result<u32>) -> Result<SortedBuffer> {
        let Self { records, count, partitions } = self;
        let mut index = Vec::with_capacity(count);
        os::advise_huge_pages(index.spare_capacity_mut());
        let mut offset = 0;
        while offset < records.len() {
            let place = Place::of_record_at(&records, offset);
            let partition = match partitions.get(index.len()) {
                Some(&chosen) => u128::from(chosen),
                None => u128::from(partition_of(&records[place.key()])?),
            };
            let prefix = match order {
                KeyOrder::Bytes => key_prefix::<PREFIX_BYTES>(&records, place.key()),
                KeyOrder::Custom(_) => 0,
            };
            index.push(partition << PARTITION_SHIFT | prefix << OFFSET_BITS | offset as u128);
            offset = place.end;
        }
        index.sort_unstable();
        for_each_tie(&records, &mut index, |tied| match order {
            KeyOrder::Bytes => break_tie(&records, tied, PREFIX_BYTES),
            KeyOrder::Custom(_) => sort_by_whole_keys(&records, tied, order),
        });
        Ok(SortedBuffer { records, index })
    }
}

#[inline]
fn place_of(records: &[u8], entry: u128) -> Place {
    Place::of_record_at(records, entry as u32 as usize)
}

#[inline]
fn prefetch_record(records: &[u8], entry: Option<&u128>) {
    if let Some(&entry) = entry {
        let record = records.as_ptr().wrapping_add(entry as u32 as usize);
        [0, 64].into_iter().for_each(|cache_line| prefetch(record.wrapping_add(cache_line)));
    }
}

/// Hands over each run of entries that differ only in their offsets. Settling one means looking at its records, so
/// those of the next few entries are fetched meanwhile.
fn for_each_tie(records: &[u8], entries: &mut [u128], mut settle: impl FnMut(&mut [u128])) {
    let (mut start, mut prefetched) = (0, 0);
    while let Some(&first) = entries.get(start) {
        let length = entries[start..].iter().take_while(|&&entry| entry >> OFFSET_BITS == first >> OFFSET_BITS).count();
        if length > 1 {
            (prefetched.max(start)..start + PREFETCH_AHEAD).for_each(|at| prefetch_record(records, entries.get(at)));
            prefetched = start + PREFETCH_AHEAD;
            settle(&mut entries[start..start + length]);
        }
        start += length;
    }
}

/// Sorts entries whose keys agree on their first `depth` bytes.
fn break_tie(records: &[u8], tied: &mut [u128], depth: usize) {
    if is_whole_key::<PREFIX_BYTES>(tied[0] >> OFFSET_BITS) {
        return;
    }
    if tied.len() < FEWEST_RELOADED || depth > DEEPEST_RELOAD {
        return sort_by_whole_keys(records, tied, &KeyOrder::Bytes);
    }
    const PARTITION_AND_OFFSET: u128 = u128::MAX << PARTITION_SHIFT | u32::MAX as u128;
    for index in 0..tied.len() {
        prefetch_record(records, tied.get(index + PREFETCH_AHEAD));
        let entry = &mut tied[index];
        let key = place_of(records, *entry).key();
        let prefix = key_prefix::<PREFIX_BYTES>(records, key.start + depth..key.end);
        *entry = *entry & PARTITION_AND_OFFSET | prefix << OFFSET_BITS;
    }
    tied.sort_unstable();
    for_each_tie(records, tied, |still_tied| break_tie(records, still_tied, depth + PREFIX_BYTES));
}

fn sort_by_whole_keys(records: &[u8], tied: &mut [u128], order: &KeyOrder) {
    let key = |entry| &records[place_of(records, entry).key()];
    tied.sort_unstable_by(|&a, &b| order.compare(key(a), key(b)).then(a.cmp(&b)));
}

pub struct SortedBuffer {
    records: Vec<u8>,
    index: Vec<u128>,
}

impl SortedBuffer {
    pub fn partition(&self, partition: u32) -> Option<impl Records> {
        let start_of = |partition| self.index.partition_point(|entry| ((entry >> PARTITION_SHIFT) as u32) < partition);
        let index = &self.index[start_of(partition)..start_of(partition + 1)];
        (!index.is_empty()).then(|| SortedRecords { records: &self.records, index, next: 0, place: Place::default() })
    }
}

struct SortedRecords<'a> {
    records: &'a [u8],
    index: &'a [u128],
    next: usize,
    place: Place,
}

impl Records for SortedRecords<'_> {
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        let Some(&entry) = self.index.get(self.next) else { return Ok(false) };
        prefetch_record(self.records, self.index.get(self.next + PREFETCH_AHEAD));
        self.place = place_of(self.records, entry);
        self.next += 1;
        Ok(true)
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        self.place.split(self.records)
    }

    fn progress(&self) -> f32 {
        self.next as f32 / self.index.len() as f32
    }
}
