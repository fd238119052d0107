//! The records of the store, version 1. `docs/namenode.md` has the layout as a table.
//!
//! A key is a letter and some big-endian numbers, and a value is written by postcard, which stores fields in their
//! order and without names. So changing any type that is written here needs a new version, and code to read the old.

use std::{borrow::Cow, sync::Arc};

use minidfs_protocol::{
    Result, bail, error,
    ids::{BlockId, GenerationStamp, InodeId, NodeId},
    messages::namenode::{DataNodeInfo, ServiceState},
};
use serde::{Deserialize, Serialize};

use super::{Change, Store, encode};
use crate::{
    Namesystem,
    blocks::{BlockInfo, BlockManager, Counters, DETACHED, Liveness, Node},
    namespace::{Attributes, Epoch, File, FileParts, Inode, OldVersion, Writer},
    namesystem::Identity,
};

const VERSION: u32 = 1;

// The kinds of record. They load in the order of their letters: the version first, inodes before their blocks,
// and blocks and nodes before pipelines.
const FORMAT: u8 = b'A';
const HEADER: u8 = b'H';
const INODES: u8 = b'I';
const BLOCKS: u8 = b'K';
const LEAPS: u8 = b'L';
const NODES: u8 = b'N';
const OLD_VERSION: u8 = b'O';
const PIPELINES: u8 = b'P';
const REPLIES: u8 = b'R';
const SNAPSHOT: u8 = b'S';

#[derive(Serialize, Deserialize)]
struct Header {
    identity: Identity,
    blocks: Counters,
    last_inode: u64,
    epoch: Epoch,
}

/// A page is a list of the different attributes in it, and a list of these, each with the position of its attributes.
#[derive(Serialize, Deserialize)]
struct InodeRecord<'a> {
    parent: InodeId,
    name: &'a str,
    modified_ms: u64,
    accessed_ms: u64,
    since: Epoch,
    /// A file's length and writer. Its blocks name it, so a file of a million blocks is not written anew for each.
    file: Option<(u64, Option<Writer>)>,
}

type InodePage<'a> = (Vec<Cow<'a, Attributes>>, Vec<(u64, usize, InodeRecord<'a>)>);

#[derive(Serialize, Deserialize)]
struct BlockRecord {
    id: BlockId,
    file: InodeId,
    position: u32,
    stamp: GenerationStamp,
    length: u64,
    replication: u16,
    open: bool,
}

/// The open blocks of a page of blocks, each with its nodes.
type PipelinePage = Vec<(BlockId, Vec<NodeId>)>;

#[derive(Serialize, Deserialize)]
struct OldVersionRecord<'a> {
    #[serde(borrow)]
    inode: InodeRecord<'a>,
    attributes: Cow<'a, Attributes>,
    blocks: Cow<'a, [BlockId]>,
    until: Epoch,
    child_count: u64,
}

#[derive(Serialize, Deserialize)]
struct NodeRecord {
    info: Arc<DataNodeInfo>,
    service: ServiceState,
    dead: bool,
}

impl<'a> InodeRecord<'a> {
    fn of(inode: &'a Inode) -> Self {
        let Inode { parent, modified_ms, accessed_ms, since, .. } = *inode;
        let file = inode.file.as_ref().map(|file| (file.length, file.writer().cloned()));
        Self { parent, name: &inode.name, modified_ms, accessed_ms, since, file }
    }

    fn into_inode(self, attributes: Arc<Attributes>, blocks: Vec<BlockId>) -> Inode {
        let Self { parent, name, modified_ms, accessed_ms, since, file } = self;
        let file = file.map(|(length, writer)| File::new(length, FileParts { blocks, writer }));
        Inode { parent, name: name.into(), modified_ms, accessed_ms, attributes, since, file }
    }
}

fn key(kind: u8, numbers: &[u64]) -> Vec<u8> {
    [kind].into_iter().chain(numbers.iter().flat_map(|number| number.to_be_bytes())).collect()
}

fn decode<'a, T: Deserialize<'a>>(value: &'a [u8]) -> Result<T> {
    postcard::from_bytes(value).map_err(|cause| error!(Corrupt, "the metadata has a damaged record: {cause}"))
}

fn inode_page(inodes: &[(u64, &Inode)]) -> Vec<u8> {
    let (mut shared, mut records): InodePage = Default::default();
    for &(id, inode) in inodes {
        let known = shared.iter().position(|other| std::ptr::eq(&**other, &*inode.attributes));
        records.push((id, known.unwrap_or(shared.len()), InodeRecord::of(inode)));
        shared.extend(known.is_none().then_some(Cow::Borrowed(&*inode.attributes)));
    }
    encode(&(shared, records))
}

fn pipeline_page(blocks: &BlockManager, open: Vec<BlockId>) -> Option<Vec<u8>> {
    let names = |id| blocks.pipeline(id).iter().map(|&node| blocks.nodes[node].info.id.clone()).collect();
    let page: PipelinePage =
        open.into_iter().filter(|&id| !blocks.is_forgotten(id)).map(|id| (id, names(id))).collect();
    (!page.is_empty()).then(|| encode(&page))
}

impl Namesystem {
    pub fn has_changes(&self) -> bool {
        let history = &self.namespace.history;
        self.namespace.inodes.has_changes()
            || self.blocks.map.has_changes()
            || self.blocks.nodes.changed
            || self.blocks.absent.leaps_changed
            || self.retries.has_changes()
            || !(history.changed_snapshots.is_empty() && history.changed_versions.is_empty())
            || self
                .stored_header
                .as_ref()
                .is_none_or(|(id, counters)| *id != self.identity || *counters != self.blocks.counters)
    }

    /// All that has changed since the last time, as one transaction, and that transaction's number.
    pub fn take_changes(&mut self) -> (u64, Vec<Change>) {
        if !self.has_changes() {
            return (self.identity.transaction, Vec::new());
        }
        self.identity.transaction += 1;
        let (identity, counters, transaction) =
            (self.identity.clone(), self.blocks.counters, self.identity.transaction);
        let mut changes = Vec::new();
        if self.stored_header.replace((identity.clone(), counters)).is_none() {
            changes.push((key(FORMAT, &[]), Some(encode(&VERSION))));
        }
        let history = &mut self.namespace.history;
        let header = Header { identity, blocks: counters, last_inode: self.namespace.last_id, epoch: history.epoch };
        changes.push((key(HEADER, &[]), Some(encode(&header))));
        for (page, inodes) in self.namespace.inodes.take_changed_pages() {
            changes.push((key(INODES, &[page]), (!inodes.is_empty()).then(|| inode_page(&inodes))));
        }
        let mut open_blocks = Vec::new();
        for (page, blocks) in self.blocks.map.take_changed_pages() {
            let record = |&(id, info): &(u64, &BlockInfo)| {
                let BlockInfo { file, position, stamp, length, replication, open, .. } = *info;
                BlockRecord { id: BlockId(id), file, position, stamp, length, replication, open }
            };
            let records: Vec<_> = blocks.iter().map(record).collect();
            changes.push((key(BLOCKS, &[page]), (!records.is_empty()).then(|| encode(&records))));
            open_blocks.push((page, records.iter().filter(|record| record.open).map(|record| record.id).collect()));
        }
        for (page, blocks) in open_blocks {
            changes.push((key(PIPELINES, &[page]), pipeline_page(&self.blocks, blocks)));
        }
        for (id, since) in std::mem::take(&mut history.changed_versions) {
            let record = history.versions.get(&(id, since)).map(|old| OldVersionRecord {
                inode: InodeRecord::of(&old.inode),
                attributes: Cow::Borrowed(&old.inode.attributes),
                blocks: Cow::Borrowed(old.inode.blocks()),
                until: old.until,
                child_count: old.child_count,
            });
            changes.push((key(OLD_VERSION, &[id.0, since.into()]), record.as_ref().map(encode)));
        }
        for epoch in std::mem::take(&mut history.changed_snapshots) {
            changes.push((key(SNAPSHOT, &[epoch.into()]), history.snapshots.get(&epoch).map(encode)));
        }
        if std::mem::take(&mut self.blocks.absent.leaps_changed) {
            changes.push((key(LEAPS, &[]), Some(encode(&self.blocks.absent.leaps))));
        }
        if std::mem::take(&mut self.blocks.nodes.changed) {
            let record = |(_, node): (_, &Node)| NodeRecord {
                info: node.info.clone(),
                service: node.service,
                dead: node.liveness == Liveness::Dead,
            };
            changes.push((key(NODES, &[]), Some(encode(&self.blocks.nodes.iter().map(record).collect::<Vec<_>>()))));
        }
        // A few at a time, so that no commit is held up by the expiry of thousands.
        let expired = std::iter::from_fn(|| self.retries.expire_one(self.now.wall_ms)).take(16);
        changes.extend(expired.map(|old| (key(REPLIES, &[old]), None)));
        changes.extend(
            self.retries.commit(transaction).map(|replies| (key(REPLIES, &[transaction]), Some(encode(&replies)))),
        );
        (transaction, changes)
    }

    pub(crate) fn load(&mut self, store: &mut dyn Store) -> Result<()> {
        store.scan(&mut |key, value| {
            let (&kind, numbers) = key.split_first().unwrap_or((&0, &[]));
            let numbers: Vec<u64> = numbers.as_chunks().0.iter().copied().map(u64::from_be_bytes).collect();
            self.load_record(kind, &numbers, value)
        })?;
        self.namespace.finish_loading();
        Ok(())
    }

    fn load_record(&mut self, kind: u8, numbers: &[u64], value: &[u8]) -> Result<()> {
        match (kind, numbers) {
            (FORMAT, []) => match decode(value)? {
                VERSION => {}
                other => {
                    bail!(Unsupported, "the metadata has format {other}, and this minidfs reads {VERSION}; upgrade it")
                }
            },
            (HEADER, []) => {
                let Header { identity, blocks, last_inode, epoch } = decode(value)?;
                self.stored_header = Some((identity.clone(), blocks));
                (self.identity, self.blocks.counters) = (identity, blocks);
                (self.namespace.last_id, self.namespace.history.epoch) = (last_inode, epoch);
            }
            (INODES, [_]) => {
                let (shared, records): InodePage = decode(value)?;
                let shared: Vec<_> = shared.into_iter().map(|one| self.namespace.share(one.into_owned())).collect();
                for (id, attributes, record) in records {
                    self.namespace.inodes.insert_loaded(id, record.into_inode(shared[attributes].clone(), Vec::new()));
                }
            }
            (BLOCKS, [_]) => decode::<Vec<BlockRecord>>(value)?.into_iter().for_each(|block| self.load_block(block)),
            (LEAPS, []) => self.blocks.absent.leaps = decode(value)?,
            (NODES, []) => {
                let records: Vec<NodeRecord> = decode(value)?;
                // If all were dead, the cluster was being stopped, and they are likely to come back with us.
                let all_dead = records.iter().all(|record| record.dead);
                for NodeRecord { info, service, dead } in records {
                    let liveness = if dead && !all_dead { Liveness::Dead } else { Liveness::Awaited };
                    let node = self.blocks.nodes.add(Node::new(info, liveness, service));
                    self.blocks.nodes[node].last_heard = self.now.uptime;
                }
            }
            (OLD_VERSION, &[id, _]) => {
                let OldVersionRecord { inode, attributes, blocks, until, child_count } = decode(value)?;
                let inode = inode.into_inode(self.namespace.share(attributes.into_owned()), blocks.into_owned());
                self.namespace.history.insert(InodeId(id), OldVersion { inode, until, child_count });
            }
            (PIPELINES, [_]) => {
                decode::<PipelinePage>(value)?.iter().for_each(|(id, nodes)| self.blocks.load_pipeline(*id, nodes));
            }
            (REPLIES, &[transaction]) => self.retries.load(transaction, decode(value)?),
            (SNAPSHOT, &[epoch]) => self.namespace.history.insert_snapshot(epoch as Epoch, decode(value)?),
            _ => bail!(Corrupt, "the metadata has a record of the unknown kind {kind}"),
        }
        Ok(())
    }

    fn load_block(&mut self, BlockRecord { id, file, position, stamp, length, replication, open }: BlockRecord) {
        let inode = self.namespace.inodes.get_mut_unstored(file.0).filter(|_| position & DETACHED == 0);
        if let Some(file) = inode.and_then(|inode| inode.file.as_mut()) {
            // After a concat, a file's blocks do not come in the order of their ids.
            let blocks = &mut file.parts_mut().blocks;
            blocks.resize(blocks.len().max(position as usize + 1), id);
            blocks[position as usize] = id;
            file.shrink();
        }
        let holders = self.blocks.no_holders();
        self.blocks.load(id, BlockInfo { file, position, stamp, length, replication, open, holders });
    }
}
