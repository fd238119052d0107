//! The fast path: combining inside the buffer.
//!
//! A reducer used as the combiner needs all of a key's values side by side, so every record must be sorted first. A
//! combiner that folds two values into one needs no such thing. Each record is folded into a hash table as it is
//! emitted, and only the distinct keys are ever sorted. When the table is full it is emptied into the sort buffer, and
//! from there on all is as usual.
//!
//! If keys hardly repeat, the table costs time and saves nothing. Records then go past it for a while.

use std::time::Instant;

use minidfs_protocol::{
    Result,
    messages::jobs::{Counter, Stage, TraceStep},
};

use super::{Collector, fold_table::FoldTable};
use crate::trace::Tally;

/// A table that folded away less than one record in this many was not worth filling.
const FOLDS_ONE_IN: u64 = 16;
/// The table is tried again after so many times the records that it took, since the keys may change.
const BYPASS_FACTOR: u64 = 8;

pub struct FoldingCollector<'a, T, F> {
    table: FoldTable<T, F>,
    onward: Onward<'a, T>,
    /// Records go past the table until this many have been emitted.
    bypass_until: u64,
    /// What had been emitted when the table was last emptied, and when that was.
    emptied: (u64, u64, Instant),
}

/// The way from the table to the sort buffer.
struct Onward<'a, T> {
    collector: &'a mut Collector,
    encode: fn(&T, &mut Vec<u8>),
    encoded: Vec<u8>,
    /// Since the table was last emptied.
    passed: Tally,
}

impl<T> Onward<'_, T> {
    fn pass(&mut self, key: &[u8], value: &T) -> Result<()> {
        let Self { collector, encode, encoded, passed } = self;
        encoded.clear();
        encode(value, encoded);
        let spiller = &collector.spiller;
        passed.add(key.len() + encoded.len(), || spiller.rules.traced(key, encoded, spiller.partition_of(key).ok()));
        collector.push(key, encoded)
    }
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
        let onward = Onward { collector, encode, encoded: Vec::new(), passed: Tally::default() };
        Self { table, onward, bypass_until: 0, emptied: (0, 0, Instant::now()) }
    }

    #[inline]
    pub fn collect(&mut self, key: &[u8], value: T) -> Result<()> {
        let (Collector { emitted, spiller, .. }, encode) = (&mut *self.onward.collector, self.onward.encode);
        emitted.add(key.len() + size_of::<T>(), move || {
            let mut encoded = Vec::new();
            encode(&value, &mut encoded);
            spiller.rules.traced(key, &encoded, spiller.partition_of(key).ok())
        });
        if emitted.records <= self.bypass_until {
            return self.bypass(key, value);
        }
        let is_full = self.table.add(key, value);
        if is_full { self.empty_table() } else { Ok(()) }
    }

    /// Folding one value gives that value, so the record counts as combined.
    #[inline(never)]
    fn bypass(&mut self, key: &[u8], value: T) -> Result<()> {
        self.onward.pass(key, &value)
    }

    /// Must be called after the last record.
    #[inline(never)]
    pub fn empty_table(&mut self) -> Result<()> {
        let Self { table, onward, bypass_until, emptied } = self;
        let bypassed = onward.passed.records;
        table.drain(|key, value| onward.pass(key, value))?;

        let Tally { records, bytes, .. } = onward.collector.emitted;
        let (records_before, bytes_before, start) = std::mem::replace(emptied, (records, bytes, Instant::now()));
        let input = Tally::of(records - records_before, bytes - bytes_before);
        let output = std::mem::take(&mut onward.passed);
        let (entered, folded_away) = (input.records - bypassed, input.records - output.records);
        if folded_away < entered / FOLDS_ONE_IN {
            *bypass_until = records + entered * BYPASS_FACTOR;
        }

        let task = &onward.collector.spiller.task;
        let step = task.trace.step(Stage::Combine, start, &input, &output);
        task.trace.note(TraceStep { note: "in the buffer".to_owned(), ..step });
        task.count(Counter::CombineInputRecords, input.records);
        task.count(Counter::CombineOutputRecords, output.records);
        Ok(())
    }
}
