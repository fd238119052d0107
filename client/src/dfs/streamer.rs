//! The background half of a writer. It cuts the stream of bytes into blocks, asks the NameNode for each, and keeps
//! the lease and the pipeline alive while the caller has nothing to write.

use std::time::Duration;

use bytes::Bytes;
use minidfs_protocol::{
    DfsPath, ErrorKind, Result,
    ids::NodeId,
    messages::namenode::{
        AddBlock, Block, Complete, Fsync, LEASE_RENEWAL_INTERVAL, LocatedBlock, OpenFile, Opened, RecoverLease,
        RenewLease,
    },
};
use tokio::{
    sync::{mpsc, oneshot},
    time::Instant,
};

use super::{Client, block_writer::BlockWriter};

/// Well within the time after which a DataNode hangs up on a silent writer.
const KEEP_ALIVE_INTERVAL: Duration = Duration::from_secs(30);

/// As in HDFS. A writer may live for months, and a node that failed it once may long since be well again.
const EXCLUDED_FOR: Duration = Duration::from_mins(10);

pub enum Order {
    Write(Bytes),
    Flush { sync: bool, done: oneshot::Sender<()> },
    Close { done: oneshot::Sender<()> },
}

/// What all the blocks of one writer share.
pub struct Destination {
    pub client: Client,
    pub file: OpenFile,
    pub replication: u16,
    /// Nodes that have failed this writer, and when.
    pub failed: Vec<(NodeId, Instant)>,
    /// The last block that was filled.
    pub previous: Option<Block>,
}

impl Destination {
    pub fn excluded(&self) -> Vec<NodeId> {
        self.failed.iter().filter(|(_, when)| when.elapsed() < EXCLUDED_FOR).map(|(node, _)| node.clone()).collect()
    }

    /// If no other node is left, those that failed before `forgiven` get another chance.
    pub async fn add_block(&mut self, forgiven: Instant) -> Result<LocatedBlock> {
        loop {
            let hints = self.client.placement(self.excluded());
            match self.client.call(&AddBlock { file: self.file.clone(), previous: self.previous, hints }).await {
                Err(error) if error.kind == ErrorKind::Io && self.failed.iter().any(|(_, when)| *when < forgiven) => {
                    self.failed.retain(|(_, when)| *when >= forgiven);
                }
                outcome => return outcome,
            }
        }
    }
}

pub struct Streamer {
    to: Destination,
    block_size: u64,
    /// A block that came with the file, and that nothing has yet been written to.
    untouched: Option<LocatedBlock>,
    current: Option<BlockWriter>,
}

impl Streamer {
    pub fn new(client: Client, name: String, Opened { status, block }: Opened) -> Self {
        let file = OpenFile { path: status.path, id: Some(status.id), client: name };
        let to = Destination { client, file, replication: status.replication, failed: Vec::new(), previous: None };
        Self { to, block_size: status.block_size, untouched: block, current: None }
    }

    pub async fn run(self, orders: mpsc::Receiver<Order>) -> Result<()> {
        let (client, renew) = (self.to.client.clone(), RenewLease { client: self.to.file.client.clone() });
        let file = self.to.file.clone();
        let keep_lease = async {
            loop {
                tokio::time::sleep(LEASE_RENEWAL_INTERVAL).await;
                // If the lease is lost, the next call that needs it says so.
                let _ = client.call(&renew).await;
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = self.obey(orders) => outcome,
            never = keep_lease => never,
        };
        if outcome.as_ref().is_err_and(|error| error.kind != ErrorKind::Unavailable) {
            // If this fails too, the lease runs out as it would for a writer that died.
            let _ = give_up(&client, file).await;
        }
        outcome
    }

    async fn obey(mut self, mut orders: mpsc::Receiver<Order>) -> Result<()> {
        loop {
            match tokio::time::timeout(KEEP_ALIVE_INTERVAL, orders.recv()).await {
                Ok(Some(Order::Write(bytes))) => self.write(bytes).await?,
                Ok(Some(Order::Flush { sync, done })) => {
                    self.flush(sync).await?;
                    let _ = done.send(());
                }
                Ok(Some(Order::Close { done })) => {
                    self.close().await?;
                    let _ = done.send(());
                    return Ok(());
                }
                Ok(None) => return Ok(()),
                Err(_idle) => {
                    if let Some(block) = &mut self.current {
                        block.ping(&mut self.to, false).await?;
                    }
                }
            }
        }
    }

    async fn write(&mut self, mut bytes: Bytes) -> Result<()> {
        while !bytes.is_empty() {
            let mut block = match (self.current.take(), self.untouched.take()) {
                (Some(block), _) => block,
                (None, Some(located)) => BlockWriter::open(&mut self.to, located).await?,
                (None, None) => {
                    let located = self.to.add_block(Instant::now()).await?;
                    BlockWriter::open(&mut self.to, located).await?
                }
            };
            let room = self.block_size.saturating_sub(block.length());
            block.write(&mut self.to, bytes.split_to(room.min(bytes.len() as u64) as usize)).await?;
            if block.length() < self.block_size {
                self.current = Some(block);
            } else {
                self.to.previous = Some(block.finish(&mut self.to).await?);
            }
        }
        Ok(())
    }

    async fn flush(&mut self, sync: bool) -> Result<()> {
        match &mut self.current {
            Some(block) if sync => {
                block.ping(&mut self.to, true).await?;
                let fsync = Fsync { file: self.to.file.clone(), last_block_length: Some(block.length()) };
                self.to.client.call(&fsync).await
            }
            Some(block) => block.flush(&mut self.to).await,
            // A block is synced when it is filled.
            None => Ok(()),
        }
    }

    async fn close(mut self) -> Result<()> {
        let last = match self.current {
            Some(block) => Some(block.finish(&mut self.to).await?),
            None => self.untouched.map(|located| located.block).or(self.to.previous),
        };
        self.to.client.call(&Complete { file: self.to.file, last }).await
    }
}

/// Has the NameNode close the file of a writer that has failed, so that the next one need not wait for its lease.
async fn give_up(client: &Client, file: OpenFile) -> Result<()> {
    let (master, Some(id)) = (client.caller().with_patience(Duration::ZERO), file.id) else { return Ok(()) };
    // This changes nothing, but fails if the file has passed to another writer, whom we must not disturb.
    master.call(&Fsync { file, last_block_length: None }).await?;
    master.call(&RecoverLease { path: DfsPath::of_inode(id) }).await.map(drop)
}
