//! Collects a map's output in a bounded buffer.
//!
//! When the buffer is 80% full, a background thread sorts and spills that part while the map goes on filling the
//! other 20%. The map waits only if it fills that too before the spill is done. At the end, the spills are merged into
//! one file. Hadoop wraps around a single array; we hand the full part to the thread and start a new one, within the
//! same total.

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
};

use minidfs_protocol::{Result, Settings, bail, limits, messages::jobs::Counter, settings::engine};

use crate::{Spill, Spiller, sort::SortBuffer, trace::Tally};

const MAX_BUFFER_BYTES: u64 = limits::SORT_BUFFER.most;
const MAX_RECORD_BYTES: usize = limits::SORT_BUFFER.as_usize();

pub struct Collector {
    pub(super) spiller: Arc<Spiller>,
    buffer: SortBuffer,
    capacity: usize,
    spill_fraction: f64,
    /// How much the buffer may hold now: up to the spill threshold, or less while a spill holds the rest.
    room: usize,
    spilling: Option<JoinHandle<Result<Vec<Spill>>>>,
    spills: Vec<Spill>,
    /// False when the records come combined already.
    combine_spills: bool,
    pub(super) emitted: Tally,
}

/// The buffer's size, and the part of it that starts a spill.
pub fn buffer_limits(settings: &Settings) -> Result<(usize, f64)> {
    let mebibytes = u64::from(settings.get(engine::SORT_MEBIBYTES)?.get());
    let capacity = settings.get(engine::SORT_BYTES)?.map_or(mebibytes << 20, |size| size.0);
    if capacity > MAX_BUFFER_BYTES {
        bail!(InvalidArgument, "the sort buffer (mapreduce.task.io.sort.mb) may be 2047 MiB at most");
    }
    let spill_fraction = settings.get(engine::SPILL_FRACTION)?;
    if !(spill_fraction > 0.0 && spill_fraction <= 1.0) {
        bail!(InvalidArgument, "mapreduce.map.sort.spill.percent must be above 0 and at most 1, not {spill_fraction}");
    }
    Ok((capacity as usize, spill_fraction))
}

impl Collector {
    pub fn new(spiller: Spiller) -> Result<Self> {
        let (capacity, spill_fraction) = buffer_limits(&spiller.task.settings)?;
        Ok(Self {
            spiller: Arc::new(spiller),
            buffer: SortBuffer::default(),
            capacity,
            spill_fraction,
            room: 0,
            spilling: None,
            spills: Vec::new(),
            combine_spills: true,
            emitted: Tally::default(),
        })
    }

    #[inline]
    pub fn collect(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let spiller = &self.spiller;
        self.emitted.add(key.len() + value.len(), || spiller.rules.traced(key, value, spiller.partition_of(key).ok()));
        self.push(key, value)
    }

    /// For a map that chooses each record's partition itself, and keeps its own count of them.
    #[inline]
    pub fn collect_into(&mut self, partition: u16, key: &[u8], value: &[u8]) -> Result<()> {
        self.push(key, value)?;
        self.buffer.assign_last(partition);
        Ok(())
    }

    #[inline]
    pub(super) fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        let needed = SortBuffer::bytes_for(key, value);
        if self.buffer.bytes() + needed > self.room {
            self.make_room(needed)?;
        }
        self.buffer.push(key, value);
        Ok(())
    }

    /// Gives up half of the memory to a hash table that will do the combining, and says how much that is.
    pub(super) fn share_with_table(&mut self) -> usize {
        self.combine_spills = false;
        self.capacity /= 2;
        self.capacity
    }

    fn threshold(&self) -> usize {
        (self.capacity as f64 * self.spill_fraction) as usize
    }

    /// A record larger than the whole buffer is let in alone, and makes a spill of its own.
    #[cold]
    fn make_room(&mut self, needed: usize) -> Result<()> {
        if needed > MAX_RECORD_BYTES {
            bail!(InvalidArgument, "a map's output record may be 2047 MiB at most, and this one is {needed} bytes");
        }
        self.finish_spill()?;
        if self.buffer.is_empty() {
            self.buffer = SortBuffer::with_capacity(self.threshold());
        } else if self.buffer.bytes() + needed > self.room {
            self.start_spill();
            if needed > self.room {
                self.finish_spill()?;
            }
        }
        Ok(())
    }

    fn start_spill(&mut self) {
        let empty = SortBuffer::with_capacity(self.threshold());
        let full = std::mem::replace(&mut self.buffer, empty);
        self.room = self.threshold().min(self.capacity.saturating_sub(full.bytes()));
        let (spiller, capacity, combine) = (self.spiller.clone(), self.capacity, self.combine_spills);
        self.spilling = Some(thread::spawn(move || spiller.spill(full, capacity, combine)));
    }

    fn finish_spill(&mut self) -> Result<()> {
        if let Some(spilling) = self.spilling.take() {
            self.spills.extend(spilling.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        self.room = self.threshold();
        Ok(())
    }

    /// Spills what is left, and merges all the spills into the map's output.
    pub fn finish(mut self) -> Result<Spill> {
        self.finish_spill()?;
        let Self { spiller, buffer, mut spills, .. } = self;
        if !buffer.is_empty() || spills.is_empty() {
            spills.extend(spiller.spill(buffer, self.capacity, self.combine_spills)?);
        }
        let mut combine = spills.len() >= spiller.task.settings.get(engine::COMBINE_MIN_SPILLS)?;
        while spills.len() > 1 {
            spills = spiller.merge(&spiller.narrow(spills)?, std::mem::take(&mut combine))?;
        }
        let output = spills.pop().expect("there is always a last spill");
        spiller.task.count(Counter::MapOutputBytes, self.emitted.bytes);
        spiller.task.count(Counter::MapOutputMaterializedBytes, output.bytes());
        Ok(output)
    }
}
