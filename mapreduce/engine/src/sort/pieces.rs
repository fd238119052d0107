//! Bytes in memory, kept in pieces so that a merge frees each piece once it has read past it.
//!
//! A reduce's input thus shrinks as its output grows, and the machine never has to hold both whole.

use std::{collections::VecDeque, io};

use bytes::{Buf, Bytes};
use minidfs_protocol::os;

/// Large enough to lie mostly on huge pages.
const PIECE_BYTES: usize = 16 << 20;

/// Cheap to clone: the pieces are shared.
#[derive(Clone, Default)]
pub struct Pieces(VecDeque<Bytes>);

impl From<Bytes> for Pieces {
    fn from(bytes: Bytes) -> Self {
        Self([bytes].into())
    }
}

impl Buf for Pieces {
    fn remaining(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    fn chunk(&self) -> &[u8] {
        self.0.front().map_or(&[], |piece| piece)
    }

    fn advance(&mut self, mut length: usize) {
        while let Some(piece) = self.0.pop_front_if(|piece| piece.len() <= length) {
            length -= piece.len();
        }
        if length > 0 {
            self.0[0].advance(length);
        }
    }

    /// Copies only what straddles two pieces.
    fn copy_to_bytes(&mut self, length: usize) -> Bytes {
        let taken = match self.0.front() {
            Some(piece) if length <= piece.len() => piece.slice(..length),
            _ => {
                let mut joined = vec![0; length];
                self.clone().copy_to_slice(&mut joined);
                joined.into()
            }
        };
        self.advance(length);
        taken
    }
}

/// Gathers a known number of bytes.
pub struct PieceWriter {
    full: Pieces,
    last: Vec<u8>,
    expected: usize,
}

impl PieceWriter {
    pub fn expecting(bytes: usize) -> Self {
        Self { full: Pieces::default(), last: Vec::new(), expected: bytes }
    }

    pub fn finish(mut self) -> Pieces {
        self.end_piece();
        self.full
    }

    fn end_piece(&mut self) {
        self.full.0.extend(Some(std::mem::take(&mut self.last).into()).filter(|piece: &Bytes| !piece.is_empty()));
    }
}

impl io::Write for PieceWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.last.len() == self.last.capacity() {
            self.end_piece();
            self.last.reserve_exact(self.expected.min(PIECE_BYTES));
            os::advise_huge_pages(self.last.spare_capacity_mut());
        }
        let length = bytes.len().min(self.last.capacity() - self.last.len());
        self.last.extend_from_slice(&bytes[..length]);
        self.expected = self.expected.saturating_sub(length);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn bytes_come_back_across_pieces_and_read_pieces_are_let_go() {
        let pattern: Vec<u8> = (0..=250).collect();
        let bytes = pattern.repeat(2 * PIECE_BYTES / pattern.len() + 1);
        let mut writer = PieceWriter::expecting(bytes.len());
        bytes.chunks(1_000_003).for_each(|chunk| writer.write_all(chunk).unwrap());
        let mut pieces = writer.finish();
        assert_eq!((pieces.remaining(), pieces.0.len()), (bytes.len(), 3));

        pieces.advance(PIECE_BYTES - 10);
        assert_eq!(pieces.copy_to_bytes(20), bytes[PIECE_BYTES - 10..][..20]);
        assert_eq!(pieces.0.len(), 2);
        assert!(pieces.copy_to_bytes(pieces.remaining()) == bytes[PIECE_BYTES + 10..]);
        assert!(pieces.0.is_empty());
    }
}
