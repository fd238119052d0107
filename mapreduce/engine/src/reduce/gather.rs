//! Holds a reduce's segments until it has them all.
//!
//! Segments stay in memory while they fit, so a small job touches no disk. When memory is full, those in it are merged,
//! combined and spilled. Only segments of neighbouring maps are merged with each other: that way a key's values reach
//! the reducer in the order of the maps, whichever finished first.

use std::collections::BTreeMap;

use minidfs_protocol::{Result, messages::jobs::Counter, settings::engine};

use super::run_reduce;
use crate::{OutputFiles, Records, Spill, Spiller, TaskCode, sort::FRAME_BYTES};

pub struct Gatherer {
    pub(super) spiller: Spiller,
    memory_limit: u64,
    memory_used: u64,
    /// By the number of the map.
    in_memory: BTreeMap<u32, Spill>,
    /// By the number of the first map that they hold records of.
    on_disk: BTreeMap<u32, Vec<Spill>>,
}

impl Gatherer {
    pub fn new(spiller: Spiller) -> Result<Self> {
        let memory_limit = spiller.task.settings.get(engine::REDUCE_MEMORY)?.0;
        Ok(Self { spiller, memory_limit, memory_used: 0, in_memory: BTreeMap::new(), on_disk: BTreeMap::new() })
    }

    /// Says whether a segment of this size may be kept in memory, and if so spills others until it fits.
    pub(super) fn make_room(&mut self, bytes: u64) -> Result<bool> {
        if self.cost(bytes) > self.memory_limit {
            return Ok(false);
        }
        if self.memory_used + self.cost(bytes) > self.memory_limit {
            // A large segment is as good as a spill already, so it goes to disk itself and saves a merge.
            if bytes > self.memory_limit / 16 && self.spiller.combiner_passes == 0 {
                return Ok(false);
            }
            self.spill_memory()?;
        }
        Ok(true)
    }

    /// The merge will unpack a frame of each compressed segment.
    fn cost(&self, bytes: u64) -> u64 {
        bytes + self.spiller.codec.map_or(0, |_| (bytes * 16).min(FRAME_BYTES as u64))
    }

    pub fn add(&mut self, map: u32, segment: Spill) {
        self.spiller.task.count(Counter::ShuffledMaps, 1);
        self.spiller.task.count(Counter::MergedMapOutputs, 1);
        self.spiller.task.count(Counter::ReduceShuffleBytes, segment.bytes());
        if segment.is_in_memory() {
            self.memory_used += self.cost(segment.bytes());
            self.in_memory.insert(map, segment);
        } else {
            self.on_disk.insert(map, vec![segment]);
        }
    }

    fn spill_memory(&mut self) -> Result<()> {
        while let Some((first, segment)) = self.in_memory.pop_first() {
            let mut neighbours = vec![segment];
            while let Some(next) = self.in_memory.remove(&(first + neighbours.len() as u32)) {
                neighbours.push(next);
            }
            self.on_disk.insert(first, self.spiller.merge(&neighbours, true)?);
        }
        self.memory_used = 0;
        Ok(())
    }

    pub fn reduce(self, code: &dyn TaskCode, files: OutputFiles) -> Result<()> {
        self.merge_into(|spiller, sorted| run_reduce(&spiller.task, code, &spiller.rules, sorted, files))
    }

    /// Hands over all the records, in order.
    pub fn merge_into<T>(self, take: impl FnOnce(&Spiller, &mut dyn Records) -> Result<T>) -> Result<T> {
        let Self { spiller, in_memory, on_disk: mut by_map, .. } = self;
        by_map.extend(in_memory.into_iter().map(|(map, segment)| (map, vec![segment])));
        let mut spills = spiller.narrow(by_map.into_values().flatten().collect())?;
        for _ in 1..spiller.combiner_passes {
            spills = spiller.narrow(spiller.merge(&spills, true)?)?;
        }
        let mut sorted = spiller.read(&spills, 0)?;
        // The merge now has the only hold on the segments, and frees them as it goes.
        drop(spills);
        take(&spiller, &mut sorted)
    }
}
