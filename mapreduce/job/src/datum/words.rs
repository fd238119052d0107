//! Finds words 64 bytes at a time.
//!
//! Looking at one byte after another costs a mispredicted branch at the end of each word. Here a block of text becomes
//! a mask with a bit for each byte that is part of a word. A word starts and ends where that mask changes.

use wide::u8x16;

const BLOCK_BYTES: usize = 64;

pub struct Words<'a> {
    text: &'a [u8],
    block_start: usize,
    /// A bit for each place in the block where a word starts or ends, and that has not been used.
    edges: u64,
    /// Whether the block's last byte is part of a word.
    ends_in_word: bool,
}

impl<'a> Words<'a> {
    #[inline]
    pub fn new(text: &'a [u8]) -> Self {
        let mut words = Self { text, block_start: 0, edges: 0, ends_in_word: false };
        words.scan_block();
        words
    }

    #[inline]
    fn scan_block(&mut self) {
        let rest = &self.text[self.block_start..];
        let in_word = match (rest.first_chunk(), self.text.last_chunk()) {
            (Some(block), _) => word_mask(block),
            (None, Some(last)) => word_mask(last).unbounded_shr((BLOCK_BYTES - rest.len()) as u32),
            (None, None) => {
                let mut padded = [b' '; BLOCK_BYTES];
                padded[..rest.len()].copy_from_slice(rest);
                word_mask(&padded)
            }
        };
        self.edges = in_word ^ (in_word << 1 | u64::from(self.ends_in_word));
        self.ends_in_word = in_word >> (BLOCK_BYTES - 1) == 1;
    }

    #[inline]
    fn next_edge(&mut self) -> Option<usize> {
        while self.edges == 0 {
            if self.block_start + BLOCK_BYTES > self.text.len() {
                return None;
            }
            self.block_start += BLOCK_BYTES;
            self.scan_block();
        }
        let edge = self.block_start + self.edges.trailing_zeros() as usize;
        self.edges &= self.edges - 1;
        Some(edge)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let start = self.next_edge()?;
        Some(&self.text[start..self.next_edge()?])
    }
}

#[inline]
fn word_mask(block: &[u8; BLOCK_BYTES]) -> u64 {
    let mut spaces = 0;
    for (index, &bytes) in block.as_chunks::<16>().0.iter().enumerate() {
        let is = |byte| u8x16::from(bytes).simd_eq(u8x16::splat(byte));
        let is_space = is(b' ') | is(b'\t') | is(b'\n') | is(b'\r') | is(b'\x0c');
        spaces |= u64::from(is_space.to_bitmask()) << (16 * index);
    }
    !spaces
}
