//! What clients and DataNodes say to the NameNode.
//!
//! The client calls follow Hadoop's `ClientProtocol`, so WebHDFS and Hadoop RPC only have to translate. No file data
//! passes through here: the NameNode says where blocks are, and the client goes to the DataNodes.
//!
//! Times are milliseconds since 1970. A path may lead into a snapshot (`/data/.snapshot/monday/a.txt`), or start from
//! an inode (`/.reserved/.inodes/16386`).

mod admin;
mod attributes;
mod blocks;
mod datanodes;
mod files;
mod snapshots;
mod writing;

pub use admin::*;
pub use attributes::*;
pub use blocks::*;
pub use datanodes::*;
pub use files::*;
pub use snapshots::*;
pub use writing::*;

/// Gives each item the derives that every message has.
macro_rules! messages {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        $item
    )*};
}
use messages;
