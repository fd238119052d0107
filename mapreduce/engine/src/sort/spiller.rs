//! Makes spills, from a full buffer or by merging other spills, and runs the combiner on the way.

use std::{sync::Arc, time::Instant};

use minidfs_formats::Codec;
use minidfs_protocol::{
    Result, bail,
    messages::jobs::{Counter, Stage, TaskKind, TraceStep},
    settings::engine,
};

use super::{Groups, Records, SortBuffer, Spill, merge::Merge, spill::SpillWriter};
use crate::{Combiner, ShuffleRules, Task, trace::Tally};

/// How much of a combiner's out-of-order output is sorted at once.
const STRAY_BYTES: usize = 8 << 20;

pub struct Spiller {
    pub(crate) task: Arc<Task>,
    pub(crate) rules: ShuffleRules,
    pub(crate) codec: Option<Codec>,
    /// How many times the combiner runs on a spill of the buffer.
    pub(crate) combiner_passes: u32,
    /// A map's spills have a partition for each reduce. A reduce's have one.
    partitions: u32,
    merge_factor: usize,
}

impl Spiller {
    pub fn new(task: &Arc<Task>, rules: ShuffleRules) -> Result<Self> {
        let settings = &task.settings;
        let compress = settings.get(engine::COMPRESS_MAP_OUTPUT)?;
        let combines = rules.combiner.is_some() && settings.get(engine::COMBINER)?;
        // Scripts look for these counters even when they stay at zero.
        for counter in [Counter::CombineInputRecords, Counter::CombineOutputRecords, Counter::SpilledRecords] {
            task.count(counter, 0);
        }
        Ok(Self {
            task: task.clone(),
            rules,
            codec: compress.then(|| Codec::named(&settings.get(engine::MAP_OUTPUT_CODEC)?)).transpose()?,
            combiner_passes: if combines { 1 + u32::from(settings.get(engine::REPEAT_COMBINER)?) } else { 0 },
            partitions: if task.attempt.task.kind == TaskKind::Map { task.reduces } else { 1 },
            merge_factor: settings.get(engine::MERGE_FACTOR)?.get().max(2),
        })
    }

    pub(crate) fn partition_of(&self, key: &[u8]) -> Result<u32> {
        let partition = if self.partitions == 1 { 0 } else { (self.rules.partitioner)(key)? };
        if partition >= self.partitions {
            bail!(InvalidArgument, "the partitioner chose reduce {partition}, but there are {}", self.partitions);
        }
        Ok(partition)
    }

    /// Partitions, sorts and writes a buffer. See [`Self::write`] for why that may give several spills.
    pub(crate) fn spill(&self, buffer: SortBuffer, capacity: usize, combine: bool) -> Result<Vec<Spill>> {
        let (start, filled) = (Instant::now(), buffer.bytes() as u64);
        let sorted = buffer.sort(&self.rules.sort_order, |key| self.partition_of(key))?;
        let describe = |step| TraceStep { bytes_in: filled, buffer_bytes: Some(capacity as u64), ..step };
        let mut spills =
            self.write(Stage::Spill, start, combine, |partition| Ok(sorted.partition(partition)), describe)?;
        for _ in 1..self.combiner_passes {
            spills = self.merge(&spills, true)?;
        }
        Ok(spills)
    }

    pub(crate) fn merge(&self, spills: &[Spill], combine: bool) -> Result<Vec<Spill>> {
        let describe = |step| TraceStep { note: format!("{} runs, to disk", spills.len()), ..step };
        let open = |partition| {
            let is_empty = spills.iter().all(|spill| spill.segment_bytes(partition) == 0);
            (!is_empty).then(|| self.read(spills, partition)).transpose()
        };
        self.write(Stage::Merge, Instant::now(), combine, open, describe)
    }

    /// One partition of all the spills, in order.
    pub fn read(&self, spills: &[Spill], partition: u32) -> Result<impl Records + use<>> {
        let mut segments = Vec::new();
        for spill in spills {
            segments.extend(spill.read(partition, self.codec)?);
        }
        let from_disk = spills.iter().filter(|spill| !spill.is_in_memory());
        self.task.count(Counter::FileBytesRead, from_disk.map(|spill| spill.segment_bytes(partition)).sum());
        Ok(Merge::new(segments, self.rules.sort_order.clone()))
    }

    /// Merges as few spills as will leave no more files than one merge may read. Only neighbours are merged, which
    /// keeps values in order.
    pub(crate) fn narrow(&self, mut spills: Vec<Spill>) -> Result<Vec<Spill>> {
        let mut next = 0;
        loop {
            let files: Vec<usize> = (0..spills.len()).filter(|&index| !spills[index].is_in_memory()).collect();
            if files.len() <= self.merge_factor {
                return Ok(spills);
            }
            let width = self.merge_factor.min(files.len() - self.merge_factor + 1);
            if next + width > files.len() {
                next = 0;
            }
            let neighbours = files[next]..=files[next + width - 1];
            let merged = self.merge(&spills[neighbours.clone()], false)?;
            spills.splice(neighbours, merged);
            next += 1;
        }
    }

    /// Writes each partition's sorted records, through the combiner if asked.
    ///
    /// A combiner may emit its keys in any order, as a script with a hash table does. Hadoop would write them as they
    /// come and hand the reducer one key twice. We sort such strays into further spills, which the next merge takes in.
    fn write<R: Records>(
        &self,
        stage: Stage,
        start: Instant,
        combine: bool,
        mut open: impl FnMut(u32) -> Result<Option<R>>,
        describe: impl FnOnce(TraceStep) -> TraceStep,
    ) -> Result<Vec<Spill>> {
        let combiner = self.rules.combiner.as_ref().filter(|_| combine && self.combiner_passes > 0);
        let mut writers = vec![self.new_writer()?];
        let (mut input, mut combined) = (Tally::default(), Tally::default());
        for partition in 0..self.partitions {
            let Some(mut records) = open(partition)? else { continue };
            writers[0].start_partition(partition)?;
            match combiner {
                Some(combiner) => {
                    let groups = Groups::new(&mut records, &self.rules, &self.task, Some(partition), &mut input);
                    self.combine(combiner, groups, partition, &mut writers, &mut combined)?;
                }
                None => self.copy(&mut records, partition, &mut writers[0], &mut input)?,
            }
        }
        let spills: Vec<Spill> =
            writers.into_iter().map(|writer| writer.finish(self.partitions)).collect::<Result<_>>()?;

        let task = &self.task;
        task.trace.note(describe(task.trace.step(stage, start, &input, &input)));
        if combiner.is_some() {
            task.trace.note(task.trace.step(Stage::Combine, start, &input, &combined));
            task.count(Counter::CombineInputRecords, input.records);
            task.count(Counter::CombineOutputRecords, combined.records);
        }
        task.count(Counter::SpilledRecords, if combiner.is_some() { combined.records } else { input.records });
        task.count(Counter::FileBytesWritten, spills.iter().map(Spill::bytes).sum());
        Ok(spills)
    }

    fn copy(&self, records: &mut impl Records, partition: u32, to: &mut SpillWriter, tally: &mut Tally) -> Result<()> {
        while records.advance()? {
            let (key, value) = records.record();
            tally.add(key.len() + value.len(), || self.rules.traced(key, value, Some(partition)));
            self.task.keep_alive();
            to.push(key, value)?;
        }
        Ok(())
    }

    fn combine(
        &self,
        combiner: &Combiner,
        mut groups: Groups,
        partition: u32,
        writers: &mut Vec<SpillWriter>,
        tally: &mut Tally,
    ) -> Result<()> {
        let mut last_key: Option<Vec<u8>> = None;
        let mut strays = SortBuffer::default();
        let mut writers_used = 1;
        let mut write_strays = |strays: SortBuffer, writers: &mut Vec<SpillWriter>| {
            let sorted = strays.sort(&self.rules.sort_order, |_| Ok(0))?;
            let Some(mut records) = sorted.partition(0) else { return Ok(()) };
            if writers_used == writers.len() {
                writers.push(self.new_writer()?);
            }
            let writer = &mut writers[writers_used];
            writers_used += 1;
            writer.start_partition(partition)?;
            self.copy(&mut records, partition, writer, &mut Tally::default())
        };
        combiner(&mut groups, &mut |key, value| {
            tally.add(key.len() + value.len(), || self.rules.traced(key, value, Some(partition)));
            if last_key.as_ref().is_none_or(|last| self.rules.sort_order.compare(last, key).is_le()) {
                key.clone_into(last_key.get_or_insert_default());
                return writers[0].push(key, value);
            }
            strays.push(key, value);
            if strays.bytes() < STRAY_BYTES { Ok(()) } else { write_strays(std::mem::take(&mut strays), writers) }
        })?;
        write_strays(strays, writers)
    }

    fn new_writer(&self) -> Result<SpillWriter> {
        SpillWriter::create(self.task.new_scratch_file(), self.codec)
    }
}
