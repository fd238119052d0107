//! The file `VERSION`, which says how the folder is laid out and whose blocks it holds.
//!
//! A NameNode deletes replicas that it does not know. So one that was started on an empty or an older folder must be
//! recognised, and this is what the DataNode recognises it by.

use std::io;

use minidfs_protocol::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::Store;

const FILE: &str = "VERSION";
const LAYOUT_VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    pub cluster_id: String,
    /// The newest change that the NameNode is known to have made.
    pub last_transaction: u64,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    layout_version: u32,
    #[serde(flatten)]
    rest: T,
}

impl Store {
    /// `None` if this folder has never joined a cluster.
    pub fn identity(&self) -> Result<Option<Identity>> {
        let path = self.dir.join(FILE);
        let cannot = || format!("cannot read {}", path.display());
        let file = match self.disk.open(&path, false) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            outcome => outcome.context(cannot)?,
        };
        let mut text = vec![0; file.length()? as usize];
        file.read_exact_at(&mut text, 0).context(cannot)?;
        let Versioned { layout_version, rest } = serde_json::from_slice(&text).context(cannot)?;
        if layout_version != LAYOUT_VERSION {
            bail!(Unsupported, "{} has layout version {layout_version}; it needs a newer minidfs", self.dir.display());
        }
        serde_json::from_value(rest).map(Some).context(cannot)
    }

    pub fn save_identity(&self, identity: &Identity) -> Result<()> {
        let text = serde_json::to_vec_pretty(&Versioned { layout_version: LAYOUT_VERSION, rest: identity })?;
        let (path, draft) = (self.dir.join(FILE), self.dir.join("VERSION.new"));
        let publish = || {
            let file = self.disk.create(&draft)?;
            file.write_all_at(&text, 0)?;
            file.sync()?;
            self.disk.rename(&draft, &path)?;
            self.disk.sync_folder(&self.dir)
        };
        publish().context(|| format!("cannot write {}", path.display()))
    }
}
