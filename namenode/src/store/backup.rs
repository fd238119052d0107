//! A backup of the metadata: all records of the store in one file, which does not depend on sled.
//!
//! ```text
//! "minidfs metadata backup 1\n"  |  postcard list of (key, value)  |  CRC32 of all before it, 4 bytes, big-endian
//! ```

use std::{fs, path::Path};

use minidfs_protocol::{Context, Result, bail};

use super::{Store, encode};

const MAGIC: &[u8] = b"minidfs metadata backup 1\n";

type Records = Vec<(Vec<u8>, Vec<u8>)>;

pub fn backup(store: &mut dyn Store) -> Result<Vec<u8>> {
    let mut records = Records::new();
    store.scan(&mut |key, value| {
        records.push((key.to_vec(), value.to_vec()));
        Ok(())
    })?;
    let mut bytes = [MAGIC, &encode(&records)].concat();
    bytes.extend(crc32fast::hash(&bytes).to_be_bytes());
    Ok(bytes)
}

/// Makes the NameNode folder `dir` from a backup. The folder must hold no metadata: nothing is ever overwritten.
pub fn restore(dir: &Path, backup_file: &Path) -> Result<()> {
    let name = backup_file.display();
    let bytes = fs::read(backup_file).context(|| format!("cannot read {name}"))?;
    let Some((content, checksum)) = bytes.split_last_chunk().filter(|(content, _)| content.starts_with(MAGIC)) else {
        bail!(InvalidArgument, "{name} is not a backup that this minidfs can read");
    };
    let intact = crc32fast::hash(content) == u32::from_be_bytes(*checksum);
    let Some(records) = intact.then(|| postcard::from_bytes::<Records>(&content[MAGIC.len()..]).ok()).flatten() else {
        bail!(Corrupt, "{name} is damaged or cut short: its checksum does not match; use another backup");
    };
    let mut store = super::open(dir)?;
    store.scan(&mut |_, _| bail!(AlreadyExists, "{} already holds metadata; move it aside first", dir.display()))?;
    store.commit(records.into_iter().map(|(key, value)| (key, Some(value))).collect())
}
