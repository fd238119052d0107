//! Sorted records as a reducer or a combiner sees them: a key, and then each of its values.
//!
//! Nothing is gathered into a list. Values stream from the merge as they are asked for, so a key may have more of them
//! than memory holds.

use minidfs_protocol::Result;

use super::Records;
use crate::{KeyOrder, ShuffleRules, Task, trace::Tally};

pub struct Groups<'a> {
    records: &'a mut dyn Records,
    grouping: &'a KeyOrder,
    rules: &'a ShuffleRules,
    task: &'a Task,
    /// A combiner's partition. A reducer has none, and its progress is the task's.
    partition: Option<u32>,
    first_key: Vec<u8>,
    position: Position,
    pub(crate) count: u64,
    tally: &'a mut Tally,
}

/// What the current one of the records is.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    BeforeAll,
    /// The first of this group, not yet handed out.
    First,
    HandedOut,
    FirstOfNextGroup,
    AfterAll,
}

impl<'a> Groups<'a> {
    pub(crate) fn new(
        records: &'a mut dyn Records,
        rules: &'a ShuffleRules,
        task: &'a Task,
        partition: Option<u32>,
        tally: &'a mut Tally,
    ) -> Self {
        // As in Hadoop, the grouping order is the reducer's alone. A combiner sees only keys that sort as equal.
        let grouping = if partition.is_some() { &rules.sort_order } else { &rules.grouping };
        let position = Position::BeforeAll;
        Self { records, grouping, rules, task, partition, first_key: Vec::new(), position, count: 0, tally }
    }

    /// Moves to the next key, past any values of this one that were not read.
    #[inline]
    pub fn next_group(&mut self) -> Result<bool> {
        if self.position == Position::BeforeAll {
            self.position = if self.advance()? { Position::FirstOfNextGroup } else { Position::AfterAll };
        }
        while self.next_record()?.is_some() {}
        if self.position == Position::AfterAll {
            return Ok(false);
        }
        self.first_key.clear();
        self.first_key.extend_from_slice(self.records.record().0);
        self.position = Position::First;
        self.count += 1;
        Ok(true)
    }

    /// The key of the group's first record.
    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.first_key
    }

    /// The group's next key and value. With a grouping order, its keys may differ.
    #[inline(always)]
    pub fn next_record(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        let is_first = match self.position {
            Position::First => true,
            Position::HandedOut => false,
            _ => return Ok(None),
        };
        if !is_first && !self.advance()? {
            self.position = Position::AfterAll;
            return Ok(None);
        }
        let (key, value) = self.records.record();
        if !is_first && !self.grouping.equal(key, &self.first_key) {
            self.position = Position::FirstOfNextGroup;
            return Ok(None);
        }
        self.position = Position::HandedOut;
        self.tally.add(key.len() + value.len(), || self.rules.traced(key, value, self.partition));
        Ok(Some((key, value)))
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        match self.partition {
            Some(_) => self.task.keep_alive(),
            // Hadoop gives a third of a reduce's progress to each of fetching, merging and reducing.
            None => self.task.advance(|| (2.0 + self.records.progress()) / 3.0),
        }
        self.records.advance()
    }
}
