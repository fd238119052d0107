//! Decompresses on a thread of its own, a few chunks ahead of the map.
//!
//! A compressed file is usually one split, so its map would otherwise leave the other cores idle, and spend half of
//! its time decompressing.

use std::{
    sync::mpsc::{Receiver, sync_channel},
    thread,
};

use bytes::Bytes;
use minidfs_protocol::{Result, error};

use crate::chunks::Chunks;

const CHUNKS_AHEAD: usize = 16;

pub(super) struct Ahead {
    /// Each with the source's count of stored bytes at that point. The last is empty, or an error.
    chunks: Receiver<(Result<Bytes>, Option<u64>)>,
    stored_bytes: Option<u64>,
    has_ended: bool,
}

impl Ahead {
    /// The thread ends with the source, or once this is dropped.
    pub fn of(mut source: impl Chunks + 'static) -> Result<Self> {
        let (sender, chunks) = sync_channel(CHUNKS_AHEAD);
        let stored_bytes = source.stored_bytes();
        thread::Builder::new().name("decompress".to_owned()).spawn(move || {
            loop {
                let chunk = source.next_chunk();
                let is_last = !chunk.as_ref().is_ok_and(|chunk| !chunk.is_empty());
                if sender.send((chunk, source.stored_bytes())).is_err() || is_last {
                    return;
                }
            }
        })?;
        Ok(Self { chunks, stored_bytes, has_ended: false })
    }
}

impl Chunks for Ahead {
    fn next_chunk(&mut self) -> Result<Bytes> {
        if self.has_ended {
            return Ok(Bytes::new());
        }
        let (chunk, stored_bytes) = self.chunks.recv().map_err(|_| error!(Io, "the decompressor stopped"))?;
        self.stored_bytes = stored_bytes;
        self.has_ended = chunk.as_ref().is_ok_and(Bytes::is_empty);
        chunk
    }

    fn stored_bytes(&self) -> Option<u64> {
        self.stored_bytes
    }
}
