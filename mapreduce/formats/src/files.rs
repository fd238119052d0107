//! The file system, for code that blocks.
//!
//! The client library is asynchronous, and a map function is a plain loop. [`Files`] joins the two: it owns the runtime
//! on which the client's connections live, and each call waits for its answer.

use std::{io, sync::Arc};

use bytes::Bytes;
use minidfs_client::{FsPath, Reader, Session, Writer};
use minidfs_protocol::{Result, Settings, messages::jobs::TaskLaunch};
use tokio::runtime::{Builder, Handle, Runtime};

use crate::{FileRange, chunks::Chunks};

/// Cheap to clone. Use it outside any tokio runtime.
#[derive(Clone)]
pub struct Files {
    session: Session,
    runtime: Arc<Runtime>,
}

impl Files {
    /// The runtime must be the session's own, and must have a worker thread, as [`Files::runtime`] gives it.
    pub fn new(session: Session, runtime: Runtime) -> Self {
        Self { session, runtime: Arc::new(runtime) }
    }

    /// One thread keeps connections and leases going while the caller computes.
    pub fn runtime() -> Result<Runtime> {
        Ok(Builder::new_multi_thread().worker_threads(1).enable_all().build()?)
    }

    /// See [`Session::discover`].
    pub fn discover(settings: Settings) -> Result<Self> {
        let runtime = Self::runtime()?;
        Ok(Self::new(runtime.block_on(Session::discover(settings))?, runtime))
    }

    pub fn for_task(launch: &TaskLaunch) -> Result<Self> {
        let runtime = Self::runtime()?;
        Ok(Self::new(runtime.block_on(async { Session::for_task(launch) })?, runtime))
    }

    /// The local disk alone.
    pub fn local(settings: Settings) -> Result<Self> {
        Ok(Self::new(Session::local(settings), Self::runtime()?))
    }

    pub fn session(&self) -> &Session {
        &self.session
    }

    pub fn handle(&self) -> &Handle {
        self.runtime.handle()
    }

    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.runtime.block_on(future)
    }

    pub fn open(&self, path: &FsPath) -> Result<FileInput> {
        Ok(FileInput { reader: self.block_on(path.open())?, unread: Bytes::new(), files: self.clone() })
    }

    /// Opens a file at the start of a range. Reading may go on past its end, but little is fetched ahead there.
    pub fn open_range(&self, range: &FileRange) -> Result<FileInput> {
        let path = self.session.path(&range.path)?;
        let reader = self.block_on(path.open_range(range.offset..range.end()))?;
        Ok(FileInput { reader, unread: Bytes::new(), files: self.clone() })
    }

    /// Creates a file, and the folders above it. It must not exist.
    pub fn create(&self, path: &FsPath) -> Result<FileOutput> {
        let writer = self.block_on(path.create(false))?;
        Ok(FileOutput { writer: Some(writer), length: 0, files: self.clone() })
    }
}

/// A file open for reading.
pub struct FileInput {
    reader: Reader,
    unread: Bytes,
    files: Files,
}

impl Chunks for FileInput {
    fn next_chunk(&mut self) -> Result<Bytes> {
        io::BufRead::fill_buf(self)?;
        Ok(std::mem::take(&mut self.unread))
    }
}

impl io::BufRead for FileInput {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread.is_empty() {
            self.unread = Bytes::new(); // Lets the reader use the buffer again.
            self.unread = self.files.block_on(self.reader.read_chunk())?.unwrap_or_default();
        }
        Ok(&self.unread)
    }

    fn consume(&mut self, length: usize) {
        bytes::Buf::advance(&mut self.unread, length);
    }
}

impl io::Read for FileInput {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = io::BufRead::fill_buf(self)?.read(buffer)?;
        io::BufRead::consume(self, length);
        Ok(length)
    }
}

/// A file open for writing. It is complete only once closed.
pub struct FileOutput {
    /// Present until it is closed or dropped.
    writer: Option<Writer>,
    length: u64,
    files: Files,
}

impl FileOutput {
    /// A whole packet, of `PACKET_BYTES`, goes to the DataNodes without being copied.
    pub fn write_bytes(&mut self, bytes: Bytes) -> Result<()> {
        self.length += bytes.len() as u64;
        self.files.block_on(self.writer.as_mut().expect("the file is open").write(bytes))
    }

    /// Returns the file's length.
    pub fn close(mut self) -> Result<u64> {
        self.files.block_on(self.writer.take().expect("the file is open").close())?;
        Ok(self.length)
    }
}

impl io::Write for FileOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_bytes(Bytes::copy_from_slice(bytes))?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for FileOutput {
    fn drop(&mut self) {
        // An abandoned writer may start tasks of its own to clean up.
        let _runtime = self.files.handle().enter();
        self.writer = None;
    }
}
