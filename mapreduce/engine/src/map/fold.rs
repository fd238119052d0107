//! The fast path: combining inside the buffer.
//!
//! A reducer used as the combiner needs all of a key's values side by side, so every record must be sorted first. A
//! combiner that folds two values into one needs no such thing. Each record is folded into a hash table as it is
//! emitted, and only the distinct keys are ever sorted. When the table is full it is emptied into the sort buffer, and
//! from there on all is as usual.

use std::time::Instant;

use minidfs_protocol::{
    Result,
    messages::jobs::{Counter, Stage, TraceStep},
};

use super::{Collector, fold_table::FoldTable};
use crate::trace::Tally;

pub struct FoldingCollector<'a, T, F> {
    collector: &'a mut Collector,
    table: FoldTable<T, F>,
    encode: fn(&T, &mut Vec<u8>),
    /// What had been emitted when the table was last emptied, and when that was.
    emptied: (u64, u64, Instant),
}

impl Collector {
    /// Whether the settings leave the combining to a [`FoldingCollector`].
    pub fn may_fold(&self) -> bool {
        self.spiller.combiner_passes == 1
    }
}

impl<'a, T: Copy, F: Fn(T, T) -> T> FoldingCollector<'a, T, F> {
    /// `encode` appends a value's bytes.
    pub fn new(collector: &'a mut Collector, fold: F, encode: fn(&T, &mut Vec<u8>)) -> Self {
        let table = FoldTable::new(collector.share_with_table(), fold);
        Self { collector, table, encode, emptied: (0, 0, Instant::now()) }
    }

    #[inline]
    pub fn collect(&mut self, key: &[u8], value: T) -> Result<()> {
        let (Collector { emitted, spiller, .. }, encode) = (&mut *self.collector, self.encode);
        emitted.add(key.len() + size_of::<T>(), move || {
            let mut encoded = Vec::new();
            encode(&value, &mut encoded);
            spiller.rules.traced(key, &encoded, spiller.partition_of(key).ok())
        });
        let is_full = self.table.add(key, value);
        if is_full { self.empty_table() } else { Ok(()) }
    }

    /// Must be called after the last record.
    #[inline(never)]
    pub fn empty_table(&mut self) -> Result<()> {
        let Self { collector, table, encode, emptied } = self;
        let spiller = collector.spiller.clone();
        let (mut folded, mut encoded) = (Tally::default(), Vec::new());
        table.drain(|key, value| {
            encoded.clear();
            encode(value, &mut encoded);
            folded
                .add(key.len() + encoded.len(), || spiller.rules.traced(key, &encoded, spiller.partition_of(key).ok()));
            collector.push(key, &encoded)
        })?;

        let Tally { records, bytes, .. } = collector.emitted;
        let (records_before, bytes_before, start) = std::mem::replace(emptied, (records, bytes, Instant::now()));
        let (task, input) = (&spiller.task, Tally::of(records - records_before, bytes - bytes_before));
        let step = task.trace.step(Stage::Combine, start, &input, &folded);
        task.trace.note(TraceStep { note: "in the buffer".to_owned(), ..step });
        task.count(Counter::CombineInputRecords, input.records);
        task.count(Counter::CombineOutputRecords, folded.records);
        Ok(())
    }
}
