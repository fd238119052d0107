//! From our types to Hadoop's, and back.

use minidfs_protocol::{
    Result, error,
    ids::{InodeId, NodeId},
    messages::namenode::*,
    transfer::wire::{DatanodeInfo, ExtendedBlock},
};
use prost::Message;

use super::{Connection, wire};

pub const DISK: i32 = 1;
const IS_FOLDER: i32 = 1;
const IS_FILE: i32 = 2;
const FLAG_HAS_ACL: u32 = 1;
const FLAG_SNAPSHOTTABLE: u32 = 8;
/// Clients before Hadoop 3 look for the ACL among the permission bits.
const PERMISSION_HAS_ACL: u32 = 1 << 12;
const XATTR_NAMESPACES: [&str; 5] = ["user", "trusted", "security", "system", "raw"];

impl Connection {
    pub(super) fn datanode(&self, node: &DataNodeInfo) -> wire::Datanode {
        let mut id = DatanodeInfo::from(node).id;
        self.published.rewrite(&mut id);
        wire::Datanode { id, rack: Some(node.rack.to_string()), ..Default::default() }
    }

    pub(super) fn block(&self, located: &LocatedBlock) -> wire::LocatedBlock {
        let nodes = &located.locations;
        wire::LocatedBlock {
            block: ExtendedBlock::new(&self.block_pool, located.block),
            offset: located.offset,
            locations: nodes.iter().map(|node| self.datanode(node)).collect(),
            corrupt: located.corrupt,
            token: (&located.token).into(),
            cached: vec![false; nodes.len()],
            storage_types: vec![DISK; nodes.len()],
            storage_ids: nodes.iter().map(|node| node.id.to_string()).collect(),
        }
    }

    pub(super) fn blocks(&self, located: &LocatedBlocks) -> wire::LocatedBlocks {
        wire::LocatedBlocks {
            file_length: located.file_length,
            blocks: located.blocks.iter().map(|block| self.block(block)).collect(),
            under_construction: located.under_construction,
            last_block: located.last_block.as_ref().map(|block| self.block(block)),
            last_block_complete: located.last_block_complete,
        }
    }

    /// The name is empty when the status is that of the path which was asked about.
    pub(super) fn status(&self, status: &FileStatus, name: &str) -> wire::FileStatus {
        let when = |condition: bool, bit: u32| if condition { bit } else { 0 };
        wire::FileStatus {
            kind: if status.is_folder { IS_FOLDER } else { IS_FILE },
            name: name.to_owned(),
            length: status.length,
            permission: wire::Permission { bits: u32::from(status.mode) | when(status.has_acl, PERMISSION_HAS_ACL) },
            owner: status.owner.to_string(),
            group: status.group.to_string(),
            modified_ms: status.modified_ms,
            accessed_ms: status.accessed_ms,
            replication: status.replication.into(),
            block_size: status.block_size,
            locations: status.locations.as_ref().map(|located| self.blocks(located)),
            id: status.id.0,
            child_count: status.child_count.try_into().unwrap_or(i32::MAX),
            flags: when(status.has_acl, FLAG_HAS_ACL) | when(status.snapshottable, FLAG_SNAPSHOTTABLE),
        }
    }
}

/// The response whose first field holds these messages: none, one or a list.
pub fn wrap<M: Message>(items: impl IntoIterator<Item = M>) -> Vec<u8> {
    wire::Wrapped { items: items.into_iter().map(|item| item.encode_to_vec()).collect() }.encode_to_vec()
}

pub fn flag(flag: bool) -> Vec<u8> {
    wire::Flag { flag }.encode_to_vec()
}

pub fn nothing((): ()) -> Vec<u8> {
    Vec::new()
}

/// A number that is too large stays too large, and is refused further on.
pub fn narrow(number: impl Into<u64>) -> u16 {
    number.into().try_into().unwrap_or(u16::MAX)
}

/// Clients apply their umask themselves. The newer ones also send the mode as it was, for default ACLs.
pub fn mode_and_umask(masked: &wire::Permission, unmasked: Option<&wire::Permission>) -> (u16, u16) {
    let mode = unmasked.unwrap_or(masked).bits;
    (mode as u16, (mode & !masked.bits) as u16)
}

pub fn open_file(path: &str, id: u64, client: String) -> Result<OpenFile> {
    Ok(OpenFile { path: path.parse()?, id: (id != 0).then_some(InodeId(id)), client })
}

pub fn node_ids(nodes: &[wire::Datanode]) -> Vec<NodeId> {
    nodes.iter().map(|node| node.id.uuid.as_str().into()).collect()
}

impl From<AclEntry> for wire::AclEntry {
    fn from(AclEntry { default, kind, name, access }: AclEntry) -> Self {
        Self { kind: kind as u32, default, access: access.into(), name: Some(name).filter(|name| !name.is_empty()) }
    }
}

impl wire::AclEntry {
    pub fn ours(self) -> Result<AclEntry> {
        let kind =
            AclKind::ALL.get(self.kind as usize).ok_or_else(|| error!(InvalidAcl, "Invalid ACL: unknown type"))?;
        Ok(AclEntry {
            default: self.default,
            kind: *kind,
            name: self.name.unwrap_or_default(),
            access: self.access as u8,
        })
    }
}

impl wire::XAttr {
    pub fn new(full_name: &str, value: Option<Vec<u8>>) -> Self {
        let (namespace, name) = full_name.split_once('.').unwrap_or_default();
        let namespace = XATTR_NAMESPACES.iter().position(|&known| known == namespace).unwrap_or_default();
        Self { namespace: namespace as u32, name: name.to_owned(), value }
    }

    pub fn full_name(&self) -> String {
        format!("{}.{}", XATTR_NAMESPACES.get(self.namespace as usize).unwrap_or(&""), self.name)
    }
}
