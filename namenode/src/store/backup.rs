//! A backup of the metadata: all records of the store in one file, which does not depend on sled.
//!
//! ```text
//! "minidfs metadata backup 1\n"  |  postcard list of (key, value)  |  CRC32 of all before it, 4 bytes, big-endian
//! ```

use std::{fs, path::Path};

use minidfs_protocol::{Context, Result, bail};

use super::{Record, Store, encode, records, sealed, unsealed};

const MAGIC: &[u8] = b"minidfs metadata backup 1\n";

pub fn backup(store: &mut dyn Store) -> Result<Vec<u8>> {
    Ok(sealed(&[MAGIC, &encode(&records(store)?)]))
}

/// Makes the NameNode folder `dir` from a backup. The folder must hold no metadata: nothing is ever overwritten.
pub fn restore(dir: &Path, backup_file: &Path) -> Result<()> {
    let name = backup_file.display();
    let bytes = fs::read(backup_file).context(|| format!("cannot read {name}"))?;
    if !bytes.starts_with(MAGIC) {
        bail!(InvalidArgument, "{name} is not a backup that this minidfs can read");
    }
    let content = unsealed(&bytes).and_then(|content| content.strip_prefix(MAGIC));
    let Some(records) = content.and_then(|content| postcard::from_bytes::<Vec<Record>>(content).ok()) else {
        bail!(Corrupt, "{name} is damaged or cut short: its checksum does not match; use another backup");
    };
    let mut store = super::open(dir)?;
    store.scan(&mut |_, _| bail!(AlreadyExists, "{} already holds metadata; move it aside first", dir.display()))?;
    store.commit(records.into_iter().map(|(key, value)| (key, Some(value))).collect())
}
