//! What the NameNode knows of one file or folder.

use std::sync::Arc;

use compact_str::CompactString;
use minidfs_protocol::{
    ids::{BlockId, InodeId},
    messages::namenode::{AclEntry, Usage, XAttr},
};
use serde::{Deserialize, Serialize};

use super::Epoch;

#[derive(Clone)]
pub struct Inode {
    pub parent: InodeId,
    pub name: CompactString,
    pub modified_ms: u64,
    pub accessed_ms: u64,
    pub attributes: Arc<Attributes>,
    /// The epoch of its last change. Snapshots from then on see it as it is.
    pub since: Epoch,
    /// `None` for a folder.
    pub file: Option<File>,
}

/// The part of an inode that most others have in common with it, and that is therefore shared.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attributes {
    pub owner: Arc<str>,
    pub group: Arc<str>,
    pub mode: u16,
    pub replication: u16,
    pub block_size: u64,
    /// Only the entries that the mode does not give.
    pub acl: Vec<AclEntry>,
    pub xattrs: Vec<XAttr>,
    pub name_quota: Option<u64>,
    pub space_quota: Option<u64>,
    pub snapshottable: bool,
}

#[derive(Clone)]
pub struct File {
    /// The sum of its blocks' lengths, as far as the NameNode has been told them.
    pub length: u64,
    parts: Parts,
}

#[derive(Clone)]
enum Parts {
    /// A closed file of no block or one, as most are, needs no allocation.
    Empty,
    Single(BlockId),
    General(Box<FileParts>),
}

#[derive(Clone, Default)]
pub struct FileParts {
    pub blocks: Vec<BlockId>,
    pub writer: Option<Writer>,
}

/// Present while a file is open.
#[derive(Clone, Serialize, Deserialize)]
pub struct Writer {
    pub client: Arc<str>,
    /// The room left in the block being written, which counts against quotas.
    pub reserved_bytes: u64,
    /// While the last block is being truncated: the block whose bytes it gets, which may be itself.
    pub cut_from: Option<BlockId>,
}

impl File {
    pub fn new(length: u64, parts: FileParts) -> Self {
        let mut file = Self { length, parts: Parts::General(Box::new(parts)) };
        file.shrink();
        file
    }

    pub fn blocks(&self) -> &[BlockId] {
        match &self.parts {
            Parts::Empty => &[],
            Parts::Single(block) => std::slice::from_ref(block),
            Parts::General(parts) => &parts.blocks,
        }
    }

    pub fn last_block(&self) -> Option<BlockId> {
        self.blocks().last().copied()
    }

    pub fn writer(&self) -> Option<&Writer> {
        match &self.parts {
            Parts::Empty | Parts::Single(_) => None,
            Parts::General(parts) => parts.writer.as_ref(),
        }
    }

    pub fn parts_mut(&mut self) -> &mut FileParts {
        if !matches!(self.parts, Parts::General(_)) {
            self.parts = Parts::General(Box::new(FileParts { blocks: self.blocks().to_vec(), writer: None }));
        }
        let Parts::General(parts) = &mut self.parts else { unreachable!("it was just made general") };
        parts
    }

    pub fn shrink(&mut self) {
        match (self.blocks(), self.writer()) {
            ([], None) => self.parts = Parts::Empty,
            (&[block], None) => self.parts = Parts::Single(block),
            _ => {}
        }
    }
}

impl Inode {
    pub fn is_folder(&self) -> bool {
        self.file.is_none()
    }

    pub fn blocks(&self) -> &[BlockId] {
        self.file.as_ref().map_or(&[], File::blocks)
    }

    pub fn writer(&self) -> Option<&Writer> {
        self.file.as_ref()?.writer()
    }

    pub fn length(&self) -> u64 {
        self.file.as_ref().map_or(0, |file| file.length)
    }

    /// What it uses by itself, without any children.
    pub fn own_usage(&self) -> Usage {
        let Some(file) = &self.file else { return Usage { folders: 1, ..Usage::default() } };
        let bytes = file.length + file.writer().map_or(0, |writer| writer.reserved_bytes);
        Usage { files: 1, folders: 0, length: file.length, space: bytes * u64::from(self.attributes.replication) }
    }
}

#[test]
fn an_inode_stays_small() {
    assert!(size_of::<Inode>() <= 88, "{}", size_of::<Inode>());
}
