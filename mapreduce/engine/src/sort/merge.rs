//! Merges sorted segments into one sorted stream, with a tournament.
//!
//! Each segment offers its first record. Pairs of them play matches up a binary tree, each node remembers the loser,
//! and the overall winner is the smallest record. When the winner's segment moves on, only the matches on its way to
//! the root are played again: about log2(segments) comparisons for each record. The earlier segment wins a tie.

use std::hint::select_unpredictable;

use minidfs_protocol::Result;

use super::{
    frames::SegmentReader,
    record::{Records, is_whole_key, key_prefix},
};
use crate::KeyOrder;

const PREFIX_BYTES: usize = 15;
/// Loses to every key: no prefix ends with so great a length.
const EXHAUSTED: u128 = u128::MAX;
/// Stands for every key in a custom order, and sends each match on to the comparator.
const UNKNOWN: u128 = PREFIX_BYTES as u128 + 1;

pub struct Merge {
    segments: Vec<SegmentReader>,
    order: KeyOrder,
    /// Of each segment's current key.
    prefixes: Vec<u128>,
    /// Node `n` has the children `2n` and `2n + 1`, and segment `s` is the leaf `segments.len() + s`.
    losers: Vec<usize>,
    winner: Option<usize>,
    total_bytes: u64,
}

impl Merge {
    pub fn new(segments: Vec<SegmentReader>, order: KeyOrder) -> Self {
        let (count, total_bytes) = (segments.len(), segments.iter().map(SegmentReader::unread_bytes).sum());
        Self { segments, order, prefixes: vec![EXHAUSTED; count], losers: vec![0; count], winner: None, total_bytes }
    }

    #[inline(always)]
    fn advance_segment(&mut self, index: usize) -> Result<()> {
        let segment = &mut self.segments[index];
        self.prefixes[index] = match (segment.advance()?, &self.order) {
            (false, _) => EXHAUSTED,
            (true, KeyOrder::Bytes) => key_prefix::<PREFIX_BYTES>(&segment.frame, segment.place.key()),
            (true, KeyOrder::Custom(_)) => UNKNOWN,
        };
        Ok(())
    }

    #[inline(always)]
    fn beats(&self, a: usize, b: usize) -> bool {
        let (prefix_a, prefix_b) = (self.prefixes[a], self.prefixes[b]);
        if !is_whole_key::<PREFIX_BYTES>(prefix_a) && prefix_a == prefix_b && prefix_a != EXHAUSTED {
            let key = |index: usize| &self.segments[index].frame[self.segments[index].place.key()];
            return self.order.compare(key(a), key(b)).then(a.cmp(&b)).is_lt();
        }
        (prefix_a < prefix_b) | ((prefix_a == prefix_b) & (a < b))
    }

    /// Plays every match under a node, and gives the winner.
    fn play(&mut self, node: usize) -> Result<usize> {
        if let Some(segment) = node.checked_sub(self.segments.len()) {
            self.advance_segment(segment)?;
            return Ok(segment);
        }
        let (left, right) = (self.play(2 * node)?, self.play(2 * node + 1)?);
        let (winner, loser) = if self.beats(left, right) { (left, right) } else { (right, left) };
        self.losers[node] = loser;
        Ok(winner)
    }

    #[inline(always)]
    fn replay(&mut self, mut winner: usize) -> Result<usize> {
        let last = self.prefixes[winner];
        self.advance_segment(winner)?;
        if self.prefixes[winner] == last && is_whole_key::<PREFIX_BYTES>(last) {
            return Ok(winner); // The same key again would win the same matches.
        }
        let mut node = (self.segments.len() + winner) / 2;
        while node > 0 {
            let rival = self.losers[node];
            (winner, self.losers[node]) =
                select_unpredictable(self.beats(rival, winner), (rival, winner), (winner, rival));
            node /= 2;
        }
        Ok(winner)
    }
}

impl Records for Merge {
    #[inline]
    fn advance(&mut self) -> Result<bool> {
        let winner = match self.winner {
            Some(last) => self.replay(last)?,
            None if self.segments.is_empty() => return Ok(false),
            None => self.play(1)?,
        };
        self.winner = Some(winner);
        Ok(self.prefixes[winner] != EXHAUSTED)
    }

    #[inline]
    fn record(&self) -> (&[u8], &[u8]) {
        let segment = &self.segments[self.winner.expect("advanced before")];
        segment.place.split(&segment.frame)
    }

    fn progress(&self) -> f32 {
        let unread: u64 = self.segments.iter().map(SegmentReader::unread_bytes).sum();
        1.0 - unread as f32 / self.total_bytes.max(1) as f32
    }
}
