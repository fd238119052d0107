//! Containers that keep a million files small. The NameNode holds everything in memory, so its bytes per file decide
//! how many files a cluster can have.

mod id_map;
mod interner;

pub use id_map::IdMap;
pub use interner::Interner;
