//! The protobuf messages of Hadoop's `ClientProtocol`, with only the fields that we use.
//!
//! Only the tags and types are Hadoop's. So where several of its messages have one shape, one message serves here.

use minidfs_protocol::{
    protobuf_messages,
    transfer::wire::{DatanodeId, ExtendedBlock, Token},
};

// What requests and responses are made of.
protobuf_messages! {
    Text {
        text: String = 1 string required,
    }
    Number {
        number: u64 = 1 uint64 required,
    }
    Flag {
        flag: bool = 1 bool required,
    }
    /// A path, and up to two names.
    Names {
        path: String = 1 string required,
        first: Option<String> = 2 string optional,
        second: Option<String> = 3 string optional,
    }
    /// A path, and up to two numbers. Java's -1 arrives as `u64::MAX`.
    Numbers {
        path: String = 1 string required,
        first: u64 = 2 uint64 required,
        second: u64 = 3 uint64 required,
    }
    /// A response of one message, already encoded, or of a list of them.
    Wrapped {
        items: Vec<Vec<u8>> = 1 bytes repeated,
    }
    Permission {
        bits: u32 = 1 uint32 required,
    }
    Datanode {
        id: DatanodeId = 1 message required,
        capacity: Option<u64> = 2 uint64 optional,
        used: Option<u64> = 3 uint64 optional,
        remaining: Option<u64> = 4 uint64 optional,
        pool_used: Option<u64> = 5 uint64 optional,
        last_heard_ms: Option<u64> = 6 uint64 optional,
        transfers: Option<u32> = 7 uint32 optional,
        rack: Option<String> = 8 string optional,
        service: Option<i32> = 10 int32 optional,
        replica_count: Option<u32> = 17 uint32 optional,
    }
    LocatedBlock {
        block: ExtendedBlock = 1 message required,
        offset: u64 = 2 uint64 required,
        locations: Vec<Datanode> = 3 message repeated,
        corrupt: bool = 4 bool required,
        token: Token = 5 message required,
        cached: Vec<bool> = 6 bool repeated,
        storage_types: Vec<i32> = 7 int32 repeated,
        storage_ids: Vec<String> = 8 string repeated,
    }
    LocatedBlocks {
        file_length: u64 = 1 uint64 required,
        blocks: Vec<LocatedBlock> = 2 message repeated,
        under_construction: bool = 3 bool required,
        last_block: Option<LocatedBlock> = 4 message optional,
        last_block_complete: bool = 5 bool required,
    }
    FileStatus {
        kind: i32 = 1 int32 required,
        name: String = 2 string required,
        length: u64 = 3 uint64 required,
        permission: Permission = 4 message required,
        owner: String = 5 string required,
        group: String = 6 string required,
        modified_ms: u64 = 7 uint64 required,
        accessed_ms: u64 = 8 uint64 required,
        replication: u32 = 10 uint32 required,
        block_size: u64 = 11 uint64 required,
        locations: Option<LocatedBlocks> = 12 message optional,
        id: u64 = 13 uint64 required,
        child_count: i32 = 14 int32 required,
        flags: u32 = 18 uint32 required,
    }
    AclEntry {
        kind: u32 = 1 uint32 required,
        default: bool = 2 bool required,
        access: u32 = 3 uint32 required,
        name: Option<String> = 4 string optional,
    }
    XAttr {
        namespace: u32 = 1 uint32 required,
        name: String = 2 string required,
        value: Option<Vec<u8>> = 3 bytes optional,
    }
}

// Requests.
protobuf_messages! {
    Create {
        path: String = 1 string required,
        masked: Permission = 2 message required,
        client: String = 3 string required,
        flags: u32 = 4 uint32 required,
        create_parents: bool = 5 bool required,
        replication: u32 = 6 uint32 required,
        block_size: u64 = 7 uint64 required,
        unmasked: Option<Permission> = 9 message optional,
    }
    Append {
        path: String = 1 string required,
        client: String = 2 string required,
        flags: u32 = 3 uint32 required,
    }
    AddBlock {
        path: String = 1 string required,
        client: String = 2 string required,
        previous: Option<ExtendedBlock> = 3 message optional,
        excluded: Vec<Datanode> = 4 message repeated,
        file_id: u64 = 5 uint64 required,
        favoured: Vec<String> = 6 string repeated,
    }
    AbandonBlock {
        block: ExtendedBlock = 1 message required,
        path: String = 2 string required,
        client: String = 3 string required,
        file_id: u64 = 4 uint64 required,
    }
    GetAdditionalDatanode {
        path: String = 1 string required,
        block: ExtendedBlock = 2 message required,
        existing: Vec<Datanode> = 3 message repeated,
        excluded: Vec<Datanode> = 4 message repeated,
        count: u32 = 5 uint32 required,
        client: String = 6 string required,
        file_id: u64 = 8 uint64 required,
    }
    Complete {
        path: String = 1 string required,
        client: String = 2 string required,
        last: Option<ExtendedBlock> = 3 message optional,
        file_id: u64 = 4 uint64 required,
    }
    Fsync {
        path: String = 1 string required,
        client: String = 2 string required,
        last_block_length: Option<i64> = 3 sint64 optional,
        file_id: u64 = 4 uint64 required,
    }
    NewStamp {
        block: ExtendedBlock = 1 message required,
        client: String = 2 string required,
    }
    UpdatePipeline {
        client: String = 1 string required,
        old: ExtendedBlock = 2 message required,
        new: ExtendedBlock = 3 message required,
        nodes: Vec<DatanodeId> = 4 message repeated,
    }
    BadBlocks {
        blocks: Vec<LocatedBlock> = 1 message repeated,
    }
    Concat {
        target: String = 1 string required,
        sources: Vec<String> = 2 string repeated,
    }
    Truncate {
        path: String = 1 string required,
        length: u64 = 2 uint64 required,
        client: String = 3 string required,
    }
    Rename {
        source: String = 1 string required,
        target: String = 2 string required,
        overwrite: bool = 3 bool required,
        to_trash: bool = 4 bool required,
    }
    /// Also the request of `setPermission`, which has only the first two fields.
    Mkdirs {
        path: String = 1 string required,
        masked: Permission = 2 message required,
        create_parents: bool = 3 bool required,
        unmasked: Option<Permission> = 4 message optional,
    }
    GetListing {
        path: String = 1 string required,
        start_after: String = 2 string required,
        with_locations: bool = 3 bool required,
    }
    SetQuota {
        path: String = 1 string required,
        names: i64 = 2 int64 required,
        space: i64 = 3 int64 required,
        storage_type: Option<i32> = 4 int32 optional,
    }
    ChangeAcl {
        path: String = 1 string required,
        entries: Vec<AclEntry> = 2 message repeated,
    }
    XAttrs {
        path: String = 1 string required,
        xattrs: Vec<XAttr> = 2 message repeated,
        flags: u32 = 3 uint32 required,
    }
    ListOpenFiles {
        after_id: u64 = 1 uint64 required,
        path: Option<String> = 3 string optional,
    }
}

// Responses.
protobuf_messages! {
    Appended {
        block: Option<LocatedBlock> = 1 message optional,
        status: FileStatus = 2 message required,
    }
    Listing {
        entries: Vec<FileStatus> = 1 message repeated,
        remaining: u32 = 2 uint32 required,
    }
    ServerDefaults {
        block_size: u64 = 1 uint64 required,
        bytes_per_checksum: u32 = 2 uint32 required,
        packet_bytes: u32 = 3 uint32 required,
        replication: u32 = 4 uint32 required,
        buffer_bytes: u32 = 5 uint32 required,
        trash_minutes: u64 = 7 uint64 required,
        checksum_type: i32 = 8 int32 required,
        key_provider: String = 9 string required,
        storage_policy: u32 = 10 uint32 required,
    }
    ContentSummary {
        length: u64 = 1 uint64 required,
        files: u64 = 2 uint64 required,
        folders: u64 = 3 uint64 required,
        name_quota: u64 = 4 uint64 required,
        space: u64 = 5 uint64 required,
        space_quota: u64 = 6 uint64 required,
        snapshot_length: u64 = 8 uint64 required,
        snapshot_files: u64 = 9 uint64 required,
        snapshot_folders: u64 = 10 uint64 required,
        snapshot_space: u64 = 11 uint64 required,
        erasure_coding: String = 12 string required,
    }
    /// Several responses are a row of required numbers, and differ only in what those mean.
    Statistics {
        first: u64 = 1 uint64 required,
        second: u64 = 2 uint64 required,
        third: u64 = 3 uint64 required,
        fourth: u64 = 4 uint64 required,
        fifth: Option<u64> = 5 uint64 optional,
        sixth: Option<u64> = 6 uint64 optional,
    }
    AclStatus {
        owner: String = 1 string required,
        group: String = 2 string required,
        sticky: bool = 3 bool required,
        entries: Vec<AclEntry> = 4 message repeated,
        permission: Permission = 5 message required,
    }
    SnapshottableFolder {
        status: FileStatus = 1 message required,
        limit: u32 = 2 uint32 required,
        count: u32 = 3 uint32 required,
        parent: String = 4 string required,
    }
    Snapshot {
        status: FileStatus = 1 message required,
        id: u32 = 2 uint32 required,
        folder: String = 3 string required,
        deleted: bool = 4 bool required,
    }
    SnapshotDiff {
        folder: String = 1 string required,
        from: String = 2 string required,
        to: String = 3 string required,
        entries: Vec<Names> = 4 message repeated,
    }
    OpenFile {
        id: u64 = 1 uint64 required,
        path: String = 2 string required,
        client: String = 3 string required,
        machine: String = 4 string required,
    }
    /// One page of a list.
    Batch {
        items: Vec<Vec<u8>> = 1 bytes repeated,
        has_more: bool = 2 bool required,
    }
    CorruptFiles {
        lines: Vec<String> = 1 string repeated,
        cookie: String = 2 string required,
    }
    StoragePolicy {
        id: u32 = 1 uint32 required,
        name: String = 2 string required,
        storage_types: Number = 3 message required,
    }
}
