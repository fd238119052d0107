//! Writing a file. The caller's bytes are gathered into packets here, and a task in the background sends them on.
//!
//! Three calls make three promises. After [`FileWriter::hflush`], every DataNode of the pipeline has the bytes, and
//! new readers see them. After [`FileWriter::hsync`] they are also on those nodes' disks. After
//! [`FileWriter::close`] the same holds, and the file is free for another writer.

use bytes::{Bytes, BytesMut};
use minidfs_protocol::{
    Error, Result, error,
    messages::namenode::{FileStatus, Opened},
    simulated,
    transfer::PACKET_BYTES,
};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
};

use super::{
    Client,
    streamer::{Order, Streamer},
};

/// How far the caller may run ahead of the streamer.
const QUEUED_ORDERS: usize = 2;

/// If it is dropped without [`Self::close`], the file stays open until its lease runs out.
pub struct FileWriter {
    status: FileStatus,
    length: u64,
    buffer: BytesMut,
    orders: mpsc::Sender<Order>,
    /// The streamer, or the error with which it ended.
    streamer: Result<JoinHandle<Result<()>>>,
}

impl FileWriter {
    pub(super) fn start(client: Client, name: String, opened: Opened) -> Self {
        let (orders, queue) = mpsc::channel(QUEUED_ORDERS);
        let status = opened.status.clone();
        let streamer = Ok(tokio::spawn(simulated::inherit(Streamer::new(client, name, opened).run(queue))));
        Self { length: status.length, status, buffer: BytesMut::new(), orders, streamer }
    }

    /// The file as it was when it was opened.
    pub fn status(&self) -> &FileStatus {
        &self.status
    }

    /// The file's length, with all that has been written.
    pub fn position(&self) -> u64 {
        self.length
    }

    pub async fn write(&mut self, mut bytes: &[u8]) -> Result<()> {
        while !bytes.is_empty() {
            // Packets end at multiples of their size, so after a flush or an append they soon hold whole chunks again.
            let room = PACKET_BYTES - (self.length % PACKET_BYTES as u64) as usize;
            let (now, later) = bytes.split_at(room.min(bytes.len()));
            if self.buffer.is_empty() && self.length > self.status.length {
                self.buffer.reserve(room);
            }
            self.buffer.extend_from_slice(now);
            self.length += now.len() as u64;
            if now.len() == room {
                self.send_buffer().await?;
            }
            bytes = later;
        }
        Ok(())
    }

    /// As [`Self::write`], but large pieces go out without being copied. [`PACKET_BYTES`] is the best size.
    pub async fn write_bytes(&mut self, bytes: Bytes) -> Result<()> {
        if bytes.len() < PACKET_BYTES / 4 {
            return self.write(&bytes).await;
        }
        self.send_buffer().await?;
        self.length += bytes.len() as u64;
        self.order(Order::Write(bytes)).await
    }

    pub async fn hflush(&mut self) -> Result<()> {
        self.order_and_wait(|done| Order::Flush { sync: false, done }).await
    }

    pub async fn hsync(&mut self) -> Result<()> {
        self.order_and_wait(|done| Order::Flush { sync: true, done }).await
    }

    pub async fn close(mut self) -> Result<()> {
        self.order_and_wait(|done| Order::Close { done }).await
    }

    async fn send_buffer(&mut self) -> Result<()> {
        if self.buffer.is_empty() {
            return Ok(());
        }
        let bytes = self.buffer.split().freeze();
        self.order(Order::Write(bytes)).await
    }

    async fn order_and_wait(&mut self, order: impl FnOnce(oneshot::Sender<()>) -> Order) -> Result<()> {
        self.send_buffer().await?;
        let (done, wait) = oneshot::channel();
        self.order(order(done)).await?;
        if wait.await.is_err() { Err(self.failure().await) } else { Ok(()) }
    }

    async fn order(&mut self, order: Order) -> Result<()> {
        if self.orders.send(order).await.is_err() { Err(self.failure().await) } else { Ok(()) }
    }

    /// Why the streamer has ended early. Every later call fails the same way.
    async fn failure(&mut self) -> Error {
        let error = match &mut self.streamer {
            Err(known) => known.clone(),
            Ok(task) => match task.await {
                Ok(Err(error)) => error,
                _ => error!(Io, "the writer of {} has stopped", self.status.path),
            },
        };
        self.streamer = Err(error.clone());
        error
    }
}

impl Drop for FileWriter {
    fn drop(&mut self) {
        if let Ok(task) = &self.streamer {
            task.abort();
        }
    }
}
