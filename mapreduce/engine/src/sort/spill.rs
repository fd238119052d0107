//! A spill: one sorted segment for each partition, end to end, in a file or in memory.
//!
//! A map's final output is a spill, and so is a segment that a reduce fetched: one with a single partition.
//! Spills are never synced. If a machine loses them, the task runs again.

use std::{
    fs::{self, File},
    io::Write,
    ops::Range,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use bytes::{Buf, Bytes};
use minidfs_formats::Codec;
use minidfs_protocol::{
    Context, Result,
    messages::jobs::{MAP_INDEX_FILE, MAP_OUTPUT_FILE},
};
use tempfile::TempPath;

use super::{
    frames::{self, FRAME_BYTES, HEADER_BYTES, SegmentReader, Source},
    pieces::Pieces,
    record,
};

const WRITE_BYTES: usize = 256 << 10;

pub struct Spill {
    storage: Storage,
    /// Where each segment starts, and then where the last one ends.
    offsets: Vec<u64>,
}

enum Storage {
    Memory(Pieces),
    /// Removed when dropped.
    Scratch(TempPath),
    /// The output of a map on this worker, read where it lies.
    MapOutput(PathBuf),
}

impl Spill {
    pub(crate) fn segment_in_memory(pieces: Pieces) -> Self {
        Self { offsets: vec![0, pieces.remaining() as u64], storage: Storage::Memory(pieces) }
    }

    pub(crate) fn segment_in_file(path: TempPath, length: u64) -> Self {
        Self { offsets: vec![0, length], storage: Storage::Scratch(path) }
    }

    /// One segment of what [`Self::publish`] left in a map's folder.
    pub(crate) fn segment_of_map(map_dir: &Path, partition: u32) -> Result<Self> {
        let mut offsets = [[0; 8]; 2];
        File::open(map_dir.join(MAP_INDEX_FILE))?
            .read_exact_at(offsets.as_flattened_mut(), u64::from(partition) * 8)?;
        let [start, end] = offsets.map(u64::from_le_bytes);
        Ok(Self { offsets: vec![start, end.max(start)], storage: Storage::MapOutput(map_dir.join(MAP_OUTPUT_FILE)) })
    }

    /// Leaves this spill in a map's folder as its output, where the TaskTracker serves it to the reduces.
    pub fn publish(self, map_dir: &Path) -> Result<()> {
        let Storage::Scratch(path) = self.storage else { unreachable!("a task with a folder spills to it") };
        path.persist(map_dir.join(MAP_OUTPUT_FILE)).map_err(std::io::Error::from)?;
        let index: Vec<u8> = self.offsets.iter().flat_map(|offset| offset.to_le_bytes()).collect();
        Ok(fs::write(map_dir.join(MAP_INDEX_FILE), index)?)
    }

    /// One segment, in memory.
    pub fn load(&self, partition: u32) -> Result<Self> {
        let bytes = SegmentReader::new(self.open()?, self.range(partition), None).into_bytes()?;
        Ok(Self::segment_in_memory(bytes.into()))
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.offsets[self.offsets.len() - 1] - self.offsets[0]
    }

    pub(crate) fn segment_bytes(&self, partition: u32) -> u64 {
        self.range(partition).end - self.range(partition).start
    }

    pub(crate) fn is_in_memory(&self) -> bool {
        matches!(self.storage, Storage::Memory(_))
    }

    /// `None` if the segment is empty.
    pub(super) fn read(&self, partition: u32, codec: Option<Codec>) -> Result<Option<SegmentReader>> {
        let range = self.range(partition);
        (!range.is_empty()).then(|| Ok(SegmentReader::new(self.open()?, range, codec))).transpose()
    }

    /// Checks every frame of a fetched segment, and counts its records.
    pub(crate) fn verify(&self) -> Result<u64> {
        let mut records = 0;
        if let Some(mut segment) = self.read(0, None)? {
            while let Some(in_frame) = segment.next_frame()? {
                records += u64::from(in_frame);
            }
        }
        Ok(records)
    }

    fn range(&self, partition: u32) -> Range<u64> {
        self.offsets[partition as usize]..self.offsets[partition as usize + 1]
    }

    fn open(&self) -> Result<Source> {
        let path: &Path = match &self.storage {
            Storage::Memory(pieces) => return Ok(Source::Memory(pieces.clone())),
            Storage::Scratch(path) => path,
            Storage::MapOutput(path) => path,
        };
        File::open(path).map(Source::File).context(|| format!("cannot read {}", path.display()))
    }
}

pub struct SpillWriter {
    file: Option<(File, TempPath)>,
    codec: Option<Codec>,
    /// Sealed frames that wait to be written, and then the frame being filled.
    pending: Vec<u8>,
    written: u64,
    frame_start: usize,
    frame_records: u32,
    offsets: Vec<u64>,
}

impl SpillWriter {
    /// With no path, the spill stays in memory.
    pub fn create(path: Option<PathBuf>, codec: Option<Codec>) -> Result<Self> {
        let file = path.map(create_scratch_file).transpose()?;
        Ok(Self { file, codec, pending: Vec::new(), written: 0, frame_start: 0, frame_records: 0, offsets: Vec::new() })
    }

    /// Later records belong to this partition. Any that were skipped are empty.
    pub fn start_partition(&mut self, partition: u32) -> Result<()> {
        self.seal_frame()?;
        self.offsets.resize(partition as usize + 1, self.written + self.pending.len() as u64);
        Ok(())
    }

    #[inline(always)]
    pub fn push(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        if self.frame_records == 0 {
            self.frame_start = self.pending.len();
            self.pending.extend_from_slice(&[0; HEADER_BYTES]);
        }
        record::append(&mut self.pending, key, value);
        self.frame_records += 1;
        if self.pending.len() - self.frame_start >= FRAME_BYTES { self.seal_frame() } else { Ok(()) }
    }

    pub fn finish(mut self, partitions: u32) -> Result<Spill> {
        self.start_partition(partitions)?;
        self.write_pending()?;
        let storage = match self.file {
            Some((_, path)) => Storage::Scratch(path),
            None => Storage::Memory(Bytes::from(self.pending).into()),
        };
        Ok(Spill { storage, offsets: self.offsets })
    }

    fn seal_frame(&mut self) -> Result<()> {
        if self.frame_records > 0 {
            frames::seal(&mut self.pending, self.frame_start, std::mem::take(&mut self.frame_records), self.codec)?;
        }
        if self.pending.len() >= WRITE_BYTES { self.write_pending() } else { Ok(()) }
    }

    fn write_pending(&mut self) -> Result<()> {
        if let Some((file, path)) = &mut self.file {
            file.write_all(&self.pending).context(|| format!("cannot spill to {}", path.display()))?;
            self.written += self.pending.len() as u64;
            self.pending.clear();
        }
        Ok(())
    }
}

/// A file that is removed when its path is dropped, so that a failed spill leaves nothing.
pub fn create_scratch_file(path: PathBuf) -> Result<(File, TempPath)> {
    let file = File::create(&path).context(|| format!("cannot spill to {}", path.display()))?;
    Ok((file, TempPath::try_from_path(path)?))
}
