//! Reading the runs of records that one split owns.

use std::ops::Range;

use minidfs_protocol::{Result, limits};

use super::{
    Header, SYNC_ESCAPE,
    encoding::{damaged, take_vint},
    header::read_length,
};
use crate::{Record, chunks::Cursor};

pub(crate) struct Reader {
    header: Header,
    cursor: Cursor,
    end: u64,
    finished: bool,
    /// In a file without blocks, the cursor holds the record, and its key is this long.
    key_length: usize,
    /// The record's value, if it was compressed by itself.
    value: Vec<u8>,
    records_left_in_block: usize,
    block_keys: Column,
    block_values: Column,
}

/// The keys of a block, or its values.
#[derive(Default)]
struct Column {
    lengths: Vec<u8>,
    lengths_used: usize,
    bytes: Vec<u8>,
    current: Range<usize>,
}

impl Column {
    fn advance(&mut self) -> Result<()> {
        let mut lengths = &self.lengths[self.lengths_used..];
        let length = u32::try_from(take_vint(&mut lengths)?).map_err(|_| damaged())?;
        self.lengths_used = self.lengths.len() - lengths.len();
        self.current = self.current.end..self.current.end + length as usize;
        Ok(())
    }

    fn current(&self) -> Result<&[u8]> {
        self.bytes.get(self.current.clone()).ok_or_else(damaged)
    }
}

impl Reader {
    /// For the split that holds the end of the header, or ends before it.
    pub fn after_header(header: Header, cursor: Cursor, end: u64) -> Self {
        // In a file of blocks, the first run is empty: a sync follows at once, at this same offset.
        let finished = cursor.position() >= end;
        let (value, block_keys, block_values) = Default::default();
        Self { header, cursor, end, finished, key_length: 0, value, records_left_in_block: 0, block_keys, block_values }
    }

    /// For a later split, at whose start the cursor stands.
    pub fn at_next_sync(header: Header, mut cursor: Cursor) -> Result<Self> {
        let sync = [&SYNC_ESCAPE[..], &header.marker].concat();
        let end = cursor.split_end();
        cursor.start_joining();
        let finished = !cursor.join_through(&sync, end + sync.len() as u64 - 1, false)?;
        let mut reader = Self { finished, ..Self::after_header(header, cursor, end) };
        if !finished && reader.header.in_blocks {
            reader.read_block()?;
        }
        Ok(reader)
    }

    pub fn advance(&mut self) -> Result<bool> {
        while self.records_left_in_block == 0 {
            if self.finished || !self.cursor.fill()? {
                return Ok(false);
            }
            let position = self.cursor.position();
            match self.cursor.take_array()? {
                SYNC_ESCAPE if position >= self.end => self.finished = true,
                SYNC_ESCAPE if self.cursor.take_array()? != self.header.marker => return Err(damaged()),
                SYNC_ESCAPE if self.header.in_blocks => self.read_block()?,
                SYNC_ESCAPE => {}
                _ if self.header.in_blocks => return Err(damaged()),
                length => return self.read_record(u32::from_be_bytes(length) as usize).map(|()| true),
            }
        }
        self.records_left_in_block -= 1;
        self.block_keys.advance()?;
        self.block_values.advance()?;
        Ok(true)
    }

    pub fn record(&self) -> Result<Record<'_>> {
        let (key, value) = if self.header.in_blocks {
            (self.block_keys.current()?, self.block_values.current()?)
        } else {
            let (key, value) = self.cursor.taken().split_at(self.key_length);
            (key, if self.header.codec.is_some() { &self.value } else { value })
        };
        Ok((self.header.key.decode(key)?, self.header.value.decode(value)?))
    }

    pub fn stored_bytes(&self) -> u64 {
        self.cursor.stored_bytes()
    }

    fn read_record(&mut self, length: usize) -> Result<()> {
        limits::SEQUENCE_RECORD.check(length)?;
        self.key_length = u32::from_be_bytes(self.cursor.take_array()?) as usize;
        let value = self.cursor.take_exactly(length)?.get(self.key_length..).ok_or_else(damaged)?;
        if let Some(codec) = self.header.codec {
            self.value.clear();
            codec.decompress(value, &mut self.value)?;
        }
        Ok(())
    }

    fn read_block(&mut self) -> Result<()> {
        let codec = self.header.codec.ok_or_else(damaged)?;
        self.records_left_in_block = read_length(&mut self.cursor)?;
        for column in [&mut self.block_keys, &mut self.block_values] {
            (column.lengths_used, column.current) = (0, 0..0);
            for buffer in [&mut column.lengths, &mut column.bytes] {
                let length = read_length(&mut self.cursor)?;
                buffer.clear();
                codec.decompress(self.cursor.take_exactly(length)?, buffer)?;
            }
        }
        Ok(())
    }
}
