//! The JSON forms that several operations share.

use minidfs_protocol::messages::namenode::{DataNodeInfo, FileStatus, LocatedBlock, LocatedBlocks};
use serde::Serialize;
use serde_json::{Value, json};

/// A struct and not a [`Value`], because a listing may hold a million of them.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status<'a> {
    access_time: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    acl_bit: bool,
    block_size: u64,
    children_num: u64,
    file_id: u64,
    group: &'a str,
    length: u64,
    modification_time: u64,
    owner: &'a str,
    path_suffix: &'a str,
    permission: String,
    replication: u16,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    snapshot_enabled: bool,
    storage_policy: u8,
    r#type: &'static str,
}

/// `path_suffix` is what follows the path that was asked about.
pub fn status<'a>(status: &'a FileStatus, path_suffix: &'a str) -> Status<'a> {
    Status {
        access_time: status.accessed_ms,
        acl_bit: status.has_acl,
        block_size: status.block_size,
        children_num: status.child_count,
        file_id: status.id.0,
        group: &status.group,
        length: status.length,
        modification_time: status.modified_ms,
        owner: &status.owner,
        path_suffix,
        permission: format!("{:o}", status.mode),
        replication: status.replication,
        snapshot_enabled: status.snapshottable,
        storage_policy: 0,
        r#type: if status.is_folder { "DIRECTORY" } else { "FILE" },
    }
}

/// Hadoop writes "none" as -1.
pub fn quota(limit: Option<u64>) -> Value {
    limit.map_or(json!(-1), Value::from)
}

fn each_node(block: &LocatedBlock, describe: impl Fn(&DataNodeInfo) -> Value) -> Vec<Value> {
    block.locations.iter().map(|node| describe(node)).collect()
}

pub fn block_locations(located: &LocatedBlocks) -> Value {
    let describe = |block: &LocatedBlock| {
        json!({
            "cachedHosts": [],
            "corrupt": block.corrupt,
            "hosts": each_node(block, |node| json!(node.host_name)),
            "length": block.block.length,
            "names": each_node(block, |node| json!(node.address)),
            "offset": block.offset,
            "storageTypes": each_node(block, |_| json!("DISK")),
            "topologyPaths": each_node(block, |node| json!(format!("{}/{}", node.rack, node.address))),
        })
    };
    json!({"BlockLocations": {"BlockLocation": Vec::from_iter(located.blocks.iter().map(describe))}})
}

/// The older form of block locations, which Hadoop 2's client asks for. It reads no block itself, so its token is empty.
pub fn located_blocks(located: &LocatedBlocks, block_pool: &str) -> Value {
    let node = |node: &DataNodeInfo| {
        json!({
            "hostName": node.host_name, "infoPort": node.http_port, "ipAddr": node.address.ip(),
            "ipcPort": node.ipc_port, "name": node.address, "networkLocation": node.rack, "storageID": node.id,
            "xferPort": node.address.port(),
        })
    };
    let describe = |located: &LocatedBlock| {
        let block = located.block;
        json!({
            "block": {"blockId": block.id, "blockPoolId": block_pool, "generationStamp": block.stamp, "numBytes": block.length},
            "blockToken": {"urlString": "AAAAAA"},
            "cachedLocations": [],
            "isCorrupt": located.corrupt,
            "locations": each_node(located, node),
            "startOffset": located.offset,
            "storageTypes": each_node(located, |_| json!("DISK")),
        })
    };
    json!({"LocatedBlocks": {
        "fileLength": located.file_length,
        "isLastBlockComplete": located.last_block_complete,
        "isUnderConstruction": located.under_construction,
        "lastLocatedBlock": located.last_block.as_ref().map(describe),
        "locatedBlocks": Vec::from_iter(located.blocks.iter().map(describe)),
    }})
}
