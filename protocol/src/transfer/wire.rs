//! The protobuf messages of Hadoop's data-transfer protocol, with only the fields that we use.
//!
//! The tags are Hadoop's. Tags from 100 up are ours, and Hadoop's clients neither send nor see them.

use prost::Enumeration;
pub use prost::Message;

/// How an operation or a packet fared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Status {
    Success = 0,
    Error = 1,
    ErrorChecksum = 2,
    ErrorAccessToken = 5,
    ChecksumOk = 6,
}

/// Why a pipeline is being set up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum Stage {
    Append = 0,
    AppendRecovery = 1,
    StreamingRecovery = 3,
    CloseRecovery = 5,
    Create = 6,
    /// A copy of an unfinished replica, for a node that joins a pipeline.
    TransferUnfinished = 7,
}

#[derive(Clone, PartialEq, Message)]
pub struct ExtendedBlock {
    #[prost(string, required, tag = "1")]
    pub pool_id: String,
    #[prost(uint64, required, tag = "2")]
    pub block_id: u64,
    #[prost(uint64, required, tag = "3")]
    pub generation_stamp: u64,
    #[prost(uint64, optional, tag = "4")]
    pub num_bytes: Option<u64>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Token {
    #[prost(bytes, required, tag = "1")]
    pub identifier: Vec<u8>,
    #[prost(bytes, required, tag = "2")]
    pub password: Vec<u8>,
    #[prost(string, required, tag = "3")]
    pub kind: String,
    #[prost(string, required, tag = "4")]
    pub service: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct DatanodeId {
    #[prost(string, required, tag = "1")]
    pub ip_addr: String,
    #[prost(string, required, tag = "2")]
    pub host_name: String,
    /// The worker's name.
    #[prost(string, required, tag = "3")]
    pub uuid: String,
    #[prost(uint32, required, tag = "4")]
    pub xfer_port: u32,
    #[prost(uint32, required, tag = "5")]
    pub info_port: u32,
    #[prost(uint32, required, tag = "6")]
    pub ipc_port: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct DatanodeInfo {
    #[prost(message, required, tag = "1")]
    pub id: DatanodeId,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Checksum {
    #[prost(int32, required, tag = "1")]
    pub kind: i32,
    #[prost(uint32, required, tag = "2")]
    pub bytes_per_checksum: u32,
}

#[derive(Clone, PartialEq, Message)]
pub struct BaseHeader {
    #[prost(message, required, tag = "1")]
    pub block: ExtendedBlock,
    #[prost(message, optional, tag = "2")]
    pub token: Option<Token>,
}

#[derive(Clone, PartialEq, Message)]
pub struct ClientHeader {
    #[prost(message, required, tag = "1")]
    pub base: BaseHeader,
    /// Empty when a DataNode copies a replica.
    #[prost(string, required, tag = "2")]
    pub client_name: String,
}

#[derive(Clone, PartialEq, Message)]
pub struct ReadBlock {
    #[prost(message, required, tag = "1")]
    pub header: ClientHeader,
    #[prost(uint64, required, tag = "2")]
    pub offset: u64,
    #[prost(uint64, required, tag = "3")]
    pub length: u64,
    /// The worker on which the reader runs, which decides the link that its bytes cross.
    #[prost(string, optional, tag = "100")]
    pub reader_node: Option<String>,
}

#[derive(Clone, PartialEq, Message)]
pub struct WriteBlock {
    #[prost(message, required, tag = "1")]
    pub header: ClientHeader,
    /// The rest of the pipeline, after the receiver of this message.
    #[prost(message, repeated, tag = "2")]
    pub targets: Vec<DatanodeInfo>,
    #[prost(enumeration = "Stage", required, tag = "4")]
    pub stage: i32,
    #[prost(uint32, required, tag = "5")]
    pub pipeline_size: u32,
    #[prost(uint64, required, tag = "6")]
    pub min_bytes_received: u64,
    #[prost(uint64, required, tag = "7")]
    pub max_bytes_received: u64,
    #[prost(uint64, required, tag = "8")]
    pub latest_generation_stamp: u64,
    #[prost(message, required, tag = "9")]
    pub checksum: Checksum,
    #[prost(message, optional, tag = "10")]
    pub caching: Option<Caching>,
    /// Ours. The nodes after the receiver are to drop behind.
    #[prost(bool, optional, tag = "100")]
    pub cache_first_only: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct Caching {
    /// What has reached the disk is to leave the kernel's cache.
    #[prost(bool, optional, tag = "1")]
    pub drop_behind: Option<bool>,
}

#[derive(Clone, PartialEq, Message)]
pub struct TransferBlock {
    #[prost(message, required, tag = "1")]
    pub header: ClientHeader,
    #[prost(message, repeated, tag = "2")]
    pub targets: Vec<DatanodeInfo>,
}

#[derive(Clone, PartialEq, Message)]
pub struct BlockChecksum {
    #[prost(message, required, tag = "1")]
    pub header: BaseHeader,
    #[prost(message, optional, tag = "2")]
    pub options: Option<BlockChecksumOptions>,
}

/// An MD5 of the chunks' CRCs, or one CRC of all the data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Enumeration)]
#[repr(i32)]
pub enum BlockChecksumType {
    Md5OfCrcs = 1,
    CompositeCrc = 2,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct BlockChecksumOptions {
    #[prost(enumeration = "BlockChecksumType", optional, tag = "1")]
    pub kind: Option<i32>,
}

/// The answer to any operation.
#[derive(Clone, PartialEq, Message)]
pub struct Response {
    #[prost(enumeration = "Status", required, tag = "1")]
    pub status: i32,
    /// The `ip:port` of the node at which a pipeline could not be set up.
    #[prost(string, optional, tag = "2")]
    pub first_bad_link: Option<String>,
    #[prost(message, optional, tag = "3")]
    pub block_checksum: Option<BlockChecksumResult>,
    #[prost(message, optional, tag = "4")]
    pub read_info: Option<ReadInfo>,
    #[prost(string, optional, tag = "5")]
    pub message: Option<String>,
    #[prost(uint64, optional, tag = "100")]
    pub visible_length: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct ReadInfo {
    #[prost(message, required, tag = "1")]
    pub checksum: Checksum,
    /// Where the first packet starts: at the chunk that holds the offset asked for.
    #[prost(uint64, required, tag = "2")]
    pub chunk_offset: u64,
}

#[derive(Clone, PartialEq, Message)]
pub struct BlockChecksumResult {
    #[prost(uint32, required, tag = "1")]
    pub bytes_per_crc: u32,
    #[prost(uint64, required, tag = "2")]
    pub crcs_per_block: u64,
    #[prost(bytes, required, tag = "3")]
    pub digest: Vec<u8>,
    #[prost(int32, optional, tag = "4")]
    pub crc_type: Option<i32>,
    #[prost(message, optional, tag = "5")]
    pub options: Option<BlockChecksumOptions>,
}

/// What a reader sends when it has read all that it asked for and wants to keep the connection.
#[derive(Clone, Copy, PartialEq, Message)]
pub struct ReadStatus {
    #[prost(enumeration = "Status", required, tag = "1")]
    pub status: i32,
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct PacketHeader {
    #[prost(sfixed64, required, tag = "1")]
    pub offset_in_block: i64,
    #[prost(sfixed64, required, tag = "2")]
    pub sequence: i64,
    #[prost(bool, required, tag = "3")]
    pub last: bool,
    #[prost(sfixed32, required, tag = "4")]
    pub data_length: i32,
    #[prost(bool, optional, tag = "5")]
    pub sync: Option<bool>,
}

#[derive(Clone, PartialEq, Message)]
pub struct Ack {
    #[prost(sint64, required, tag = "1")]
    pub sequence: i64,
    /// One for each node, from the sender of this message down to the first that failed.
    #[prost(enumeration = "Status", repeated, packed = "false", tag = "2")]
    pub replies: Vec<i32>,
    /// Why that node failed.
    #[prost(string, optional, tag = "100")]
    pub message: Option<String>,
}
