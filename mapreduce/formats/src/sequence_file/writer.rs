//! Writing a SequenceFile.

use std::io::Write;

use minidfs_protocol::{Result, bail, error};

use super::{
    Compression, SYNC_ESCAPE,
    encoding::{encode, write_vint},
    header::{self, Marker},
};
use crate::{Writable, WritableKind};

const SYNC_INTERVAL_BYTES: usize = 100 << 10;

pub struct Writer<W> {
    out: W,
    kinds: (WritableKind, WritableKind),
    compression: Compression,
    marker: Marker,
    /// The run of records since the last sync.
    run: Vec<u8>,
    is_first_run: bool,
    /// The keys' lengths, the keys, the values' lengths and the values.
    block: [Vec<u8>; 4],
    records_in_block: i64,
    value: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W, key: WritableKind, value: WritableKind, compression: Compression) -> Result<Self> {
        let (kinds, marker) = ((key, value), rand::random());
        out.write_all(&header::write(key, value, compression, marker))?;
        let (run, block, value) = Default::default();
        Ok(Self { out, kinds, compression, marker, run, is_first_run: true, block, records_in_block: 0, value })
    }

    pub fn write(&mut self, key: Writable, value: Writable) -> Result<()> {
        let kinds = (key.kind(), value.kind());
        if kinds != self.kinds {
            bail!(InvalidArgument, "a SequenceFile of {:?} cannot take a record of {kinds:?}", self.kinds);
        }
        let is_full = match self.compression {
            Compression::Block { block_bytes, .. } => {
                let [key_lengths, keys, value_lengths, values] = &mut self.block;
                for (item, lengths, bytes) in [(key, key_lengths, keys), (value, value_lengths, values)] {
                    let start = bytes.len();
                    encode(item, bytes);
                    write_vint((bytes.len() - start) as i64, lengths);
                }
                self.records_in_block += 1;
                self.block.iter().map(Vec::len).sum::<usize>() >= block_bytes
            }
            Compression::None | Compression::Record(_) => {
                self.add_record(key, value)?;
                self.run.len() >= SYNC_INTERVAL_BYTES
            }
        };
        if is_full { self.write_run() } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<W> {
        self.write_run()?;
        Ok(self.out)
    }

    fn add_record(&mut self, key: Writable, value: Writable) -> Result<()> {
        let lengths_at = self.run.len();
        self.run.extend([0; 8]);
        let key_at = self.run.len();
        encode(key, &mut self.run);
        let key_length = self.run.len() - key_at;
        if let Compression::Record(codec) = self.compression {
            self.value.clear();
            encode(value, &mut self.value);
            codec.compress(&self.value, &mut self.run)?;
        } else {
            encode(value, &mut self.run);
        }
        let too_long = |_| error!(InvalidArgument, "a SequenceFile cannot hold a record of 2 GiB or more");
        let length = i32::try_from(self.run.len() - key_at).map_err(too_long)?;
        self.run[lengths_at..key_at].copy_from_slice([length, key_length as i32].map(i32::to_be_bytes).as_flattened());
        Ok(())
    }

    fn write_run(&mut self) -> Result<()> {
        if let (Compression::Block { codec, .. }, 1..) = (self.compression, self.records_in_block) {
            self.is_first_run = false; // Even the first block has a sync before it.
            write_vint(std::mem::take(&mut self.records_in_block), &mut self.run);
            for part in &mut self.block {
                self.value.clear();
                codec.compress(part, &mut self.value)?;
                write_vint(self.value.len() as i64, &mut self.run);
                self.run.extend_from_slice(&self.value);
                part.clear();
            }
        }
        if !self.run.is_empty() && !std::mem::take(&mut self.is_first_run) {
            self.out.write_all(&[&SYNC_ESCAPE[..], &self.marker].concat())?;
        }
        self.out.write_all(&self.run)?;
        self.run.clear();
        Ok(())
    }
}
