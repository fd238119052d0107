//! Reading a file: find the block that holds the position, and read it from the nearest replica that works.
//!
//! When a replica fails half way, the read goes on from the same byte of the next one. A replica that fails its
//! checksums is reported, so that the NameNode replaces it. No unchecked byte ever reaches the caller.

use std::{
    ops::Range,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use bytes::Bytes;
use minidfs_protocol::{
    DfsPath, Error, ErrorKind, Result, error,
    ids::NodeId,
    messages::namenode::{DataNodeInfo, LocatedBlock, ReportBadBlock},
};

use super::{
    Client, Distance,
    block_reader::BlockReader,
    locate::{locate, locate_with_growing_block},
};

/// Past the place where the caller meant to stop, reads start this small and double. A line is seldom longer.
const FIRST_OVERRUN_BYTES: u64 = 4 << 10;
/// When every replica has failed, the NameNode is asked again after each of these pauses. It may know of new ones.
const RETRY_PAUSES: [Duration; 3] = [Duration::ZERO, Duration::from_millis(200), Duration::from_secs(1)];

pub struct FileReader {
    client: Client,
    path: DfsPath,
    /// The path for later look-ups, since the file may be renamed or replaced meanwhile.
    lasting_path: DfsPath,
    length: u64,
    position: u64,
    planned_stop: u64,
    /// Some of the file's blocks, in order.
    blocks: Vec<LocatedBlock>,
    /// A last block that was being written when the file was opened, with the length that was then visible.
    growing: Option<LocatedBlock>,
    current: Option<(BlockReader, Distance, Arc<DataNodeInfo>)>,
    /// Nodes that have failed this reader. They are tried last.
    suspects: Vec<NodeId>,
}

impl FileReader {
    pub(super) async fn open(client: Client, path: DfsPath, range: Range<u64>) -> Result<Self> {
        let (located, growing) = locate_with_growing_block(&client, &path, &range).await?;
        let in_snapshot = path.names().any(|name| name == ".snapshot");
        Ok(Self {
            client,
            lasting_path: if in_snapshot { path.clone() } else { DfsPath::of_inode(located.file) },
            path,
            length: growing.as_ref().map_or(located.file_length, |last| last.offset + last.block.length),
            position: range.start,
            planned_stop: range.end,
            blocks: located.blocks,
            growing,
            current: None,
            suspects: Vec::new(),
        })
    }

    /// The length when the file was opened, with all that a writer had flushed.
    pub fn len(&self) -> u64 {
        self.length
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn seek(&mut self, position: u64) {
        if position != self.position {
            self.position = position;
            self.current = None;
        }
    }

    /// Says where the caller expects to stop, so that little is fetched in vain. A chunk ends there, and reading may
    /// still go on.
    pub fn plan_stop(&mut self, position: u64) {
        self.planned_stop = position;
    }

    /// The next bytes of the file. They are empty only at its end.
    pub async fn read_chunk(&mut self) -> Result<Bytes> {
        if self.position >= self.length {
            return Ok(Bytes::new());
        }
        let mut failures = Vec::new();
        if let Some((reader, distance, node)) = self.current.take() {
            let local = reader.is_local();
            match self.read_from(reader, distance, &node).await {
                Ok(bytes) => return Ok(bytes),
                Err(_) if local => {}
                Err(error) => {
                    let block = self.block_here().await?;
                    self.note_failure(&block, &node, error, &mut failures).await;
                }
            }
        }
        let mut pauses = RETRY_PAUSES.into_iter();
        loop {
            let block = self.block_here().await?;
            if let Some(bytes) = self.try_replicas(&block, &mut failures).await? {
                return Ok(bytes);
            }
            let all_corrupt = !failures.is_empty() && failures.iter().all(|(_, e)| e.kind == ErrorKind::Corrupt);
            let Some(pause) = pauses.next().filter(|pause| pause.is_zero() || !all_corrupt) else {
                return Err(self.unreadable(&block, &failures, all_corrupt));
            };
            tokio::time::sleep(pause).await;
            self.look_up_blocks().await?;
            failures.clear();
        }
    }

    /// All the rest of the file.
    pub async fn read_to_end(&mut self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while self.position < self.length {
            bytes.extend_from_slice(&self.read_chunk().await?);
        }
        Ok(bytes)
    }

    async fn try_replicas(&mut self, block: &LocatedBlock, failures: &mut Failures) -> Result<Option<Bytes>> {
        let end = self.request_end().min(block.offset + block.block.length);
        let range = self.position - block.offset..end - block.offset;
        let mut nodes = block.locations.clone();
        nodes.retain(|node| failures.iter().all(|(failed, _)| *failed != node.id));
        nodes.sort_by_key(|node| self.suspects.contains(&node.id));
        for node in nodes {
            let distance = self.client.distance_to(&node).await?;
            // If the files disappoint, as they do during an append, their DataNode is asked like any other.
            if let (Distance::Local, Some(worker)) = (distance, &self.client.shared.local)
                && let Ok(reader) = BlockReader::local(&worker.datanode_dir, block.block, range.clone())
                && let Ok(bytes) = self.read_from(reader, distance, &node).await
            {
                return Ok(Some(bytes));
            }
            let outcome = match BlockReader::remote(&self.client, &node, block, range.clone()).await {
                Ok(reader) => self.read_from(reader, distance, &node).await,
                Err(error) => Err(error),
            };
            match outcome {
                Ok(bytes) => return Ok(Some(bytes)),
                Err(error) => self.note_failure(block, &node, error, failures).await,
            }
        }
        Ok(None)
    }

    async fn read_from(&mut self, mut reader: BlockReader, far: Distance, node: &Arc<DataNodeInfo>) -> Result<Bytes> {
        let bytes = reader.next().await?;
        self.current = reader.unless_done(&self.client).await.map(|reader| (reader, far, node.clone()));
        self.position += bytes.len() as u64;
        self.client.shared.bytes_read[far as usize].fetch_add(bytes.len() as u64, Ordering::Relaxed);
        Ok(bytes)
    }

    async fn note_failure(&mut self, block: &LocatedBlock, node: &DataNodeInfo, error: Error, failures: &mut Failures) {
        tracing::debug!("cannot read {} from {}: {error}", block.block.id, node.id);
        if error.kind == ErrorKind::Corrupt {
            // The read can succeed without this call, and the next reader or the scanner would repeat it.
            let _ = self.client.call(&ReportBadBlock { block: block.block, node: node.id.clone() }).await;
        } else if !self.suspects.contains(&node.id) {
            self.suspects.push(node.id.clone());
        }
        failures.push((node.id.clone(), error));
    }

    fn unreadable(&self, block: &LocatedBlock, failures: &Failures, all_corrupt: bool) -> Error {
        let (path, id) = (&self.path, block.block.id);
        let causes: Vec<_> = failures.iter().map(|(node, error)| format!("{node}: {error}")).collect();
        let causes = if causes.is_empty() { "no live DataNode has it".to_owned() } else { causes.join("; ") };
        if all_corrupt {
            error!(Corrupt, "every replica of {id} of {path} is damaged ({causes}); put the file again")
        } else {
            error!(Io, "could not obtain {id} of {path} ({causes}); see `minidfs status`, and start the dead workers")
        }
    }

    /// Where the next request to a DataNode should end.
    fn request_end(&self) -> u64 {
        let end = match self.position.checked_sub(self.planned_stop) {
            None => self.planned_stop,
            Some(overrun) => self.position + overrun.max(FIRST_OVERRUN_BYTES),
        };
        end.min(self.length)
    }

    async fn block_here(&mut self) -> Result<LocatedBlock> {
        if self.known_block_here().is_none() {
            self.look_up_blocks().await?;
        }
        let block = self.known_block_here().cloned();
        block.ok_or_else(|| error!(Io, "{} was truncated while it was being read", self.path))
    }

    fn known_block_here(&self) -> Option<&LocatedBlock> {
        let after = self.blocks.partition_point(|block| block.offset <= self.position);
        let holds = |block: &&LocatedBlock| (block.offset..block.offset + block.block.length).contains(&self.position);
        self.growing.as_ref().filter(holds).or(self.blocks[..after].last().filter(holds))
    }

    async fn look_up_blocks(&mut self) -> Result<()> {
        let located = locate(&self.client, &self.lasting_path, self.position..self.request_end()).await;
        let located = located.map_err(|error| match error.kind {
            ErrorKind::NotFound => error!(NotFound, "{} was deleted while it was being read", self.path),
            _ => error,
        })?;
        if let Some(growing) = &mut self.growing
            && let Some(now) =
                located.blocks.iter().chain(&located.last_block).find(|now| now.block.id == growing.block.id)
        {
            let length = growing.block.length;
            *growing = now.clone();
            growing.block.length = length;
        }
        self.blocks = located.blocks;
        Ok(())
    }
}

type Failures = Vec<(NodeId, Error)>;
