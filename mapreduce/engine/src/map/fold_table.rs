//! The hash table of the fast path.
//!
//! With a million keys the table is far larger than the processor's cache, and an ordinary one spends its time waiting
//! for memory. Two things avoid that. A key of up to 15 bytes is kept in its slot, so a look-up touches one place. And
//! records wait in a short queue while their slots are prefetched, so that many loads are under way at once.

use std::{hash::BuildHasher, hint::select_unpredictable, ops::Range};

use foldhash::quality::FixedState;
use minidfs_protocol::{Result, os};

use crate::sort::prefetch;

const LONGEST_SHORT_KEY: usize = 15;
const QUEUE_LENGTH: usize = 48;
/// Enough that a whole queue fits in a table that is three quarters full.
const FEWEST_SLOTS: usize = 256;
const GROWTH: usize = 4;

/// A short key itself, or a long key's hash and its place in `long_keys`. The lowest byte of `tail` tells which: it is
/// a short key's length plus one, or `LONG`. An empty slot is all zeros.
#[derive(Clone, Copy, Default, PartialEq)]
struct Key {
    head: u64,
    tail: u64,
}

const LONG: u8 = 0xff;

impl Key {
    /// Loads four overlapping pieces. The length of a word is a coin toss, so no branch may depend on it.
    #[inline(always)]
    fn short(key: &[u8]) -> Self {
        let Some(last) = key.len().checked_sub(1) else { return Self { head: 0, tail: 1 } };
        let is_tiny = key.len() < 4;
        let source = select_unpredictable(is_tiny, &[0; 4][..], key);
        let piece = |at: usize| {
            let at = at.min(source.len() - 4);
            u64::from(u32::from_le_bytes(source[at..at + 4].try_into().expect("four bytes")))
        };
        let tiny = u64::from(key[0]) | u64::from(key[key.len() / 2]) << 8 | u64::from(key[last]) << 16;
        let head = select_unpredictable(is_tiny, tiny, piece(0) | piece(4) << 32);
        // The first byte of the last piece is in an earlier piece too, so the length can take its place.
        Self { head, tail: piece(8) << 32 | piece(12) & !0xff | (key.len() as u64 + 1) }
    }

    fn unpack_short(self, bytes: &mut [u8; 16]) -> &[u8] {
        let length = usize::from(self.tail as u8) - 1;
        if let Some(last_start) = length.checked_sub(4) {
            for (at, piece) in [(12, self.tail), (8, self.tail >> 32), (4, self.head >> 32), (0, self.head)] {
                bytes[last_start.min(at)..][..4].copy_from_slice(&(piece as u32).to_le_bytes());
            }
        } else if length > 0 {
            [bytes[0], bytes[length / 2], bytes[length - 1], ..] = self.head.to_le_bytes();
        }
        &bytes[..length]
    }

    /// A long key is stored after its length.
    fn long(hash: u64, stored_at: usize) -> Self {
        Self { head: hash, tail: (stored_at as u64) << 8 | u64::from(LONG) }
    }

    #[inline(always)]
    fn is_long(self) -> bool {
        self.tail as u8 == LONG
    }

    fn place_in(self, long_keys: &[u8]) -> Range<usize> {
        let (start, length_bytes) = ((self.tail >> 8) as usize, size_of::<usize>());
        let length = usize::from_ne_bytes(*long_keys[start..].first_chunk().expect("a stored length"));
        start + length_bytes..start + length_bytes + length
    }

    #[inline(always)]
    fn hash(self) -> u64 {
        if self.is_long() { self.head } else { FixedState::default().hash_one((self.head, self.tail)) }
    }
}

#[derive(Clone, Copy)]
struct Slot<T> {
    key: Key,
    value: T,
}

pub struct FoldTable<T, F> {
    fold: F,
    /// Open addressing: a key is in the first slot at or after its home that is not another's.
    slots: Vec<Slot<T>>,
    used: usize,
    most_slots: usize,
    long_keys: Vec<u8>,
    most_long_key_bytes: usize,
    /// Records and their hashes. The long keys among them lie in `queued_long_keys`.
    queue: Vec<(Slot<T>, u64)>,
    queued_long_keys: Vec<u8>,
}

#[inline(always)]
fn home(hash: u64, slots: usize) -> usize {
    ((u128::from(hash) * slots as u128) >> 64) as usize
}

fn store_long_key(key: &[u8], hash: u64, long_keys: &mut Vec<u8>) -> Key {
    let stored = Key::long(hash, long_keys.len());
    long_keys.extend_from_slice(&key.len().to_ne_bytes());
    long_keys.extend_from_slice(key);
    stored
}

impl<T: Copy, F: Fn(T, T) -> T> FoldTable<T, F> {
    pub fn new(memory_bytes: usize, fold: F) -> Self {
        let most_long_key_bytes = memory_bytes / 2;
        let mut long_keys = Vec::with_capacity(most_long_key_bytes);
        os::advise_huge_pages(long_keys.spare_capacity_mut());
        Self {
            fold,
            slots: Vec::new(),
            used: 0,
            most_slots: FEWEST_SLOTS.max(memory_bytes / 2 / size_of::<Slot<T>>()),
            long_keys,
            most_long_key_bytes,
            queue: Vec::with_capacity(QUEUE_LENGTH),
            queued_long_keys: Vec::new(),
        }
    }

    /// Says whether the table is now full, and must be drained.
    #[inline(always)]
    pub fn add(&mut self, key: &[u8], value: T) -> bool {
        if key.len() > LONGEST_SHORT_KEY {
            return self.add_long(key, value);
        }
        self.enqueue(Key::short(key), value) && self.fold_queue()
    }

    #[inline(never)]
    fn add_long(&mut self, key: &[u8], value: T) -> bool {
        let key = store_long_key(key, FixedState::default().hash_one(key), &mut self.queued_long_keys);
        (self.enqueue(key, value) || self.queued_long_keys.len() > self.most_long_key_bytes / 16) && self.fold_queue()
    }

    /// Says whether the queue is full.
    #[inline(always)]
    fn enqueue(&mut self, key: Key, value: T) -> bool {
        let hash = key.hash();
        let slot = self.slots.as_ptr().wrapping_add(home(hash, self.slots.len()));
        prefetch(slot);
        prefetch(slot.wrapping_add(2).wrapping_byte_sub(1));
        self.queue.push((Slot { key, value }, hash));
        self.queue.len() == QUEUE_LENGTH
    }

    /// Says whether the table is full.
    #[inline(never)]
    fn fold_queue(&mut self) -> bool {
        let Some(&(Slot { value: filler, .. }, _)) = self.queue.first() else { return false };
        if self.used >= self.slots.len() / 2 && self.slots.len() < self.most_slots {
            self.grow(filler);
        }
        let (slots, long_keys, queued_long_keys) = (&mut self.slots[..], &mut self.long_keys, &self.queued_long_keys);
        if !queued_long_keys.is_empty() {
            for (Slot { key, .. }, hash) in &self.queue {
                let found = slots[home(*hash, slots.len())].key;
                if key.is_long() && found.is_long() {
                    prefetch(long_keys.as_ptr().wrapping_add((found.tail >> 8) as usize));
                }
            }
        }
        for &(Slot { key, value }, hash) in &self.queue {
            let mut index = home(hash, slots.len());
            loop {
                let slot = &mut slots[index];
                let is_same = if key.is_long() {
                    slot.key.head == hash
                        && slot.key.is_long()
                        && long_keys[slot.key.place_in(long_keys)] == queued_long_keys[key.place_in(queued_long_keys)]
                } else {
                    slot.key == key
                };
                if is_same {
                    slot.value = (self.fold)(slot.value, value);
                    break;
                }
                if slot.key.tail == 0 {
                    *slot = Slot { key, value };
                    if key.is_long() {
                        slot.key = store_long_key(&queued_long_keys[key.place_in(queued_long_keys)], hash, long_keys);
                    }
                    self.used += 1;
                    break;
                }
                index = if index + 1 == slots.len() { 0 } else { index + 1 };
            }
        }
        self.queue.clear();
        self.queued_long_keys.clear();
        self.used >= self.most_slots / 4 * 3 || self.long_keys.len() >= self.most_long_key_bytes / 8 * 7
    }

    /// Any value will do to fill the empty slots.
    #[cold]
    fn grow(&mut self, filler: T) {
        let mut size = self.most_slots;
        while size / GROWTH > self.slots.len().max(FEWEST_SLOTS) {
            size /= GROWTH;
        }
        let mut grown = Vec::with_capacity(size);
        os::advise_huge_pages(grown.spare_capacity_mut());
        grown.resize(size, Slot { key: Key::default(), value: filler });
        for slot in self.slots.iter().filter(|slot| slot.key.tail != 0) {
            let mut index = home(slot.key.hash(), size);
            while grown[index].key.tail != 0 {
                index = (index + 1) % size;
            }
            grown[index] = *slot;
        }
        self.slots = grown;
    }

    /// Hands over every key with its folded value, in no useful order.
    pub fn drain(&mut self, mut take: impl FnMut(&[u8], &T) -> Result<()>) -> Result<()> {
        self.fold_queue();
        for slot in self.slots.iter_mut().filter(|slot| slot.key.tail != 0) {
            match std::mem::take(&mut slot.key) {
                key if key.is_long() => take(&self.long_keys[key.place_in(&self.long_keys)], &slot.value)?,
                key => take(key.unpack_short(&mut [0; 16]), &slot.value)?,
            }
        }
        self.used = 0;
        self.long_keys.clear();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_key_of_each_length_unpacks_to_itself() {
        for length in 0..=LONGEST_SHORT_KEY {
            for key in [vec![0; length], vec![0xff; length], (1..=length as u8).collect()] {
                let packed = Key::short(&key);
                assert!(!packed.is_long() && packed != Key::default());
                assert_eq!(packed.unpack_short(&mut [0; 16]), key);
            }
        }
    }
}
