//! Input arrives in chunks: a packet from a DataNode, or a block from a decompressor.
//!
//! Nearly every record lies inside one chunk, and is handed out where it lies. Only a record that straddles two chunks
//! is copied.

use std::{io, ops::Range};

use bytes::Bytes;
use memchr::memmem;
use minidfs_protocol::Result;

pub(crate) trait Chunks: Send {
    /// Empty only at the end of the input.
    fn next_chunk(&mut self) -> Result<Bytes>;

    /// For a decompressor, how many stored bytes it has taken.
    fn stored_bytes(&self) -> Option<u64> {
        None
    }

    /// For a splittable decompressor, how many bytes it yields before the next split's, once it has got that far.
    fn own_bytes(&self) -> Option<u64> {
        None
    }
}

/// A position in a stream of chunks.
pub(crate) struct Cursor {
    source: Box<dyn Chunks>,
    chunk: Bytes,
    offset_in_chunk: usize,
    chunk_position: u64,
    start: u64,
    end: u64,
    /// Holds a record that straddles chunks.
    pub joined: Vec<u8>,
    /// Where in the chunk the last record lies, or `None` if it is in `joined`.
    taken: Option<Range<usize>>,
}

impl Cursor {
    /// `split` says where the first chunk lies, and where the next split's bytes begin. Reading may go on past that.
    pub fn new(source: impl Chunks + 'static, split: Range<u64>) -> Self {
        let Range { start, end } = split;
        let (source, chunk, joined) = (Box::new(source), Bytes::new(), Vec::new());
        Self { source, chunk, offset_in_chunk: 0, chunk_position: start, start, end, joined, taken: None }
    }

    pub fn whole(source: impl Chunks + 'static) -> Self {
        Self::new(source, 0..u64::MAX)
    }

    #[inline]
    pub fn position(&self) -> u64 {
        self.chunk_position + self.offset_in_chunk as u64
    }

    #[inline]
    pub fn split_end(&self) -> u64 {
        self.end
    }

    pub fn stored_bytes(&self) -> u64 {
        self.source.stored_bytes().unwrap_or(self.position() - self.start)
    }

    /// What is left of the current chunk.
    #[inline]
    pub fn rest(&self) -> &[u8] {
        &self.chunk[self.offset_in_chunk..]
    }

    /// Moves to the next chunk if this one is used up. False at the end of the input.
    #[inline]
    pub fn fill(&mut self) -> Result<bool> {
        if self.offset_in_chunk == self.chunk.len() {
            self.chunk_position = self.position();
            self.offset_in_chunk = 0;
            self.chunk = Bytes::new(); // Lets the source use the buffer again.
            self.chunk = self.source.next_chunk()?;
            self.end = self.source.own_bytes().map_or(self.end, |length| self.start + length);
        }
        Ok(!self.chunk.is_empty())
    }

    /// Takes the next `length` bytes of this chunk as the record, and passes over `skip` more.
    #[inline]
    pub fn take_in_chunk(&mut self, length: usize, skip: usize) {
        self.taken = Some(self.offset_in_chunk..self.offset_in_chunk + length);
        self.offset_in_chunk += length + skip;
    }

    /// Starts a record that [`Self::join`] puts together.
    pub fn start_joining(&mut self) {
        self.joined.clear();
        self.taken = None;
    }

    pub fn join(&mut self, length: usize) {
        self.joined.extend_from_slice(&self.chunk[self.offset_in_chunk..][..length]);
        self.offset_in_chunk += length;
    }

    /// Takes the next `length` bytes as the record, or fewer if the input ends first. Memory grows only as bytes
    /// arrive, so a damaged length cannot exhaust it.
    #[inline]
    pub fn take_up_to(&mut self, length: usize) -> Result<&[u8]> {
        if length <= self.rest().len() {
            self.take_in_chunk(length, 0);
        } else {
            self.start_joining();
            while self.joined.len() < length && self.fill()? {
                self.join(self.rest().len().min(length - self.joined.len()));
            }
        }
        Ok(self.taken())
    }

    /// Joins bytes through the next `mark`, and says whether there was one. It gives up past the position `limit`.
    /// Unless `keep` is set, only the mark itself is left joined.
    pub fn join_through(&mut self, mark: &[u8], limit: u64, keep: bool) -> Result<bool> {
        let start = self.position();
        while self.position() < limit && self.fill()? {
            let carried = ((self.position() - start) as usize).min(mark.len() - 1);
            let rest = self.rest();
            let seam = [&self.joined[self.joined.len() - carried..], &rest[..rest.len().min(mark.len())]].concat();
            let in_seam = memmem::find(&seam, mark).map(|at| at + mark.len() - carried);
            let end = in_seam.or_else(|| Some(memmem::find(rest, mark)? + mark.len()));
            self.join(end.unwrap_or(rest.len()));
            if !keep {
                self.joined.drain(..self.joined.len().saturating_sub(mark.len()));
            }
            if end.is_some() {
                return Ok(self.position() <= limit);
            }
        }
        Ok(false)
    }

    pub fn take_exactly(&mut self, length: usize) -> Result<&[u8]> {
        let taken = self.take_up_to(length)?;
        if taken.len() < length { Err(cut_short()) } else { Ok(taken) }
    }

    pub fn take_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take_exactly(N)?.try_into().expect("the length was checked"))
    }

    /// The last record taken.
    #[inline]
    pub fn taken(&self) -> &[u8] {
        self.taken.clone().map_or(&self.joined, |range| &self.chunk[range])
    }
}

pub(crate) fn cut_short() -> minidfs_protocol::Error {
    minidfs_protocol::error!(Io, "the file ends too soon, so it was cut short or damaged; copy it again")
}

impl io::BufRead for Cursor {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.fill()?;
        Ok(self.rest())
    }

    fn consume(&mut self, length: usize) {
        self.offset_in_chunk += length;
    }
}

impl io::Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill()?;
        let length = self.rest().read(buffer)?;
        self.offset_in_chunk += length;
        Ok(length)
    }
}

/// Bytes in memory, in chunks of at most the given size.
#[cfg(test)]
pub(crate) struct InMemory(pub Bytes, pub usize);

#[cfg(test)]
impl Chunks for InMemory {
    fn next_chunk(&mut self) -> Result<Bytes> {
        Ok(self.0.split_to(self.1.min(self.0.len())))
    }
}

/// No more than the given number of another source's bytes.
pub(crate) struct Limited<C>(pub C, pub u64);

impl<C: Chunks> Chunks for Limited<C> {
    fn next_chunk(&mut self) -> Result<Bytes> {
        let mut chunk = if self.1 == 0 { Bytes::new() } else { self.0.next_chunk()? };
        chunk.truncate(self.1.min(chunk.len() as u64) as usize);
        self.1 -= chunk.len() as u64;
        Ok(chunk)
    }
}
