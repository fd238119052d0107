//! Reading and writing the bytes of an [`FsPath`].

use std::{
    fs::{self, File},
    io::{Read, Seek, SeekFrom, Write},
};

use bytes::Bytes;
use minidfs_protocol::{Context, Result};

use crate::{
    FsPath,
    dfs::{CreateOptions, FileReader, FileWriter},
};

/// A chunk of this size goes to the DataNodes as one packet, without being copied.
const LOCAL_CHUNK_BYTES: u64 = minidfs_protocol::transfer::PACKET_BYTES as u64;

pub struct Reader(Source);

enum Source {
    Cluster(Box<FileReader>),
    Local { file: File, path: String, length: u64 },
}

/// A file is complete only once [`Self::close`] has succeeded.
pub struct Writer(Sink);

enum Sink {
    Cluster(Box<FileWriter>),
    Local { file: File, path: String },
}

impl FsPath {
    pub async fn open(&self) -> Result<Reader> {
        self.open_range(0..u64::MAX).await
    }

    /// Opens a file at the start of `range`, expecting to stop at its end. The reader may still go anywhere.
    pub async fn open_range(&self, range: std::ops::Range<u64>) -> Result<Reader> {
        if let Some(path) = self.dfs_path() {
            return Ok(Reader(Source::Cluster(Box::new(self.session().dfs()?.open_range(path, range).await?))));
        }
        let path = self.as_str().to_owned();
        let file = File::open(&path).context(|| &path)?;
        let mut reader = Reader(Source::Local { length: file.metadata()?.len(), file, path });
        // A pipe cannot seek, even to where it is.
        if range.start > 0 {
            reader.seek(range.start)?;
        }
        Ok(reader)
    }

    /// Creates a file and any missing parents. In the cluster it gets the session's block size and replication.
    pub async fn create(&self, overwrite: bool) -> Result<Writer> {
        self.create_with(&CreateOptions { overwrite, ..CreateOptions::default() }).await
    }

    /// On the local disk, only `overwrite` has an effect.
    pub async fn create_with(&self, options: &CreateOptions) -> Result<Writer> {
        match self.dfs_path() {
            Some(path) => Ok(Writer(Sink::Cluster(Box::new(self.session().dfs()?.create(path, options).await?)))),
            None => {
                self.open_local(File::options().write(true).create_new(!options.overwrite).create(true).truncate(true))
            }
        }
    }

    /// Opens a file that exists for writing at its end. With `new_block`, a partly filled last block stays as it is.
    pub async fn append(&self, new_block: bool) -> Result<Writer> {
        match self.dfs_path() {
            Some(path) => Ok(Writer(Sink::Cluster(Box::new(self.session().dfs()?.append(path, new_block).await?)))),
            None => self.open_local(File::options().append(true)),
        }
    }

    fn open_local(&self, options: &fs::OpenOptions) -> Result<Writer> {
        let path = self.as_str().to_owned();
        let file = options.open(&path).or_else(|error| match self.parent() {
            Some(parent) if error.kind() == std::io::ErrorKind::NotFound => {
                fs::create_dir_all(parent.as_str()).and_then(|()| options.open(&path))
            }
            _ => Err(error),
        });
        Ok(Writer(Sink::Local { file: file.context(|| &path)?, path }))
    }
}

impl Reader {
    /// The file's length when it was opened.
    pub fn len(&self) -> u64 {
        match &self.0 {
            Source::Cluster(reader) => reader.len(),
            Source::Local { length, .. } => *length,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn seek(&mut self, offset: u64) -> Result<()> {
        match &mut self.0 {
            Source::Cluster(reader) => reader.seek(offset),
            Source::Local { file, path, .. } => drop(file.seek(SeekFrom::Start(offset)).context(|| path)?),
        }
        Ok(())
    }

    /// The next bytes, or `None` at the end of the file.
    pub async fn read_chunk(&mut self) -> Result<Option<Bytes>> {
        match &mut self.0 {
            Source::Cluster(reader) => Ok(Some(reader.read_chunk().await?).filter(|chunk| !chunk.is_empty())),
            Source::Local { file, path, length } => {
                // A pipe has no length. For a small file, one spare byte lets a single read find its end.
                let expected = if *length == 0 { LOCAL_CHUNK_BYTES } else { LOCAL_CHUNK_BYTES.min(*length + 1) };
                let mut chunk = Vec::with_capacity(expected as usize);
                file.take(LOCAL_CHUNK_BYTES).read_to_end(&mut chunk).context(|| path)?;
                Ok((!chunk.is_empty()).then(|| chunk.into()))
            }
        }
    }
}

impl Writer {
    pub async fn write(&mut self, bytes: Bytes) -> Result<()> {
        match &mut self.0 {
            Sink::Cluster(writer) => writer.write_bytes(bytes).await,
            Sink::Local { file, path } => file.write_all(&bytes).context(|| path),
        }
    }

    pub async fn close(self) -> Result<()> {
        match self.0 {
            Sink::Cluster(writer) => writer.close().await,
            Sink::Local { .. } => Ok(()),
        }
    }
}
