//! What `-p` and `-crc` carry from a file to its copy.

use std::{
    fs::File,
    io::{self, BufReader, BufWriter, Read, Write},
    path::Path,
};

use minidfs_client::{FsPath, Status};
use minidfs_protocol::{
    Result,
    messages::namenode::{AclChange, ChangeAcl, GetAclStatus, GetXAttrs, SetXAttr},
};

use crate::shell::{
    acl::whole_acl,
    create::set_times,
    modes::{set_mode, set_owner},
};

/// Some of the letters `topax`: times, owner, permissions, ACL and extended attributes.
#[derive(Clone, Default)]
pub struct Preserve(pub String);

impl Preserve {
    pub async fn apply(&self, source: &Status, target: &FsPath) -> Result<()> {
        if self.0.contains('t') {
            set_times(target, Some(source.modified_ms), Some(source.accessed_ms)).await?;
        }
        if self.0.contains(['p', 'a']) {
            set_mode(target, source.mode).await?;
        }
        if let (Some(from), Some(to)) = (source.path.dfs_path(), target.dfs_path()) {
            let caller = target.session().caller()?;
            if self.0.contains('a') && source.has_acl {
                let change = AclChange::Set(whole_acl(&caller.call(&GetAclStatus { path: from.clone() }).await?));
                caller.call(&ChangeAcl { path: to.clone(), change }).await?;
            }
            if self.0.contains('x') {
                for xattr in caller.call(&GetXAttrs { path: from.clone(), names: Vec::new() }).await? {
                    caller.call(&SetXAttr { path: to.clone(), xattr, may_create: true, may_replace: true }).await?;
                }
            }
        }
        // Last, since the copy may not be ours to change afterwards.
        if self.0.contains('o') {
            match set_owner(target, Some(&source.owner), Some(&source.group)).await {
                // As with `cp -p`, a local copy keeps its owner where it cannot get another: no host has `supergroup`.
                Err(_) if target.is_local() => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }
}

/// Writes `.NAME.crc`: `crc\0`, the length of a chunk, and each chunk's CRC-32. The numbers are 4 bytes, big-endian.
pub fn write_crc_file(file: &Path) -> io::Result<()> {
    const CHUNK_BYTES: u32 = 512;
    let name = format!(".{}.crc", file.file_name().unwrap_or_default().display());
    let mut input = BufReader::new(File::open(file)?);
    let mut output = BufWriter::new(File::create(file.with_file_name(name))?);
    output.write_all(&[*b"crc\0", CHUNK_BYTES.to_be_bytes()].concat())?;
    let mut chunk = Vec::new();
    while input.by_ref().take(CHUNK_BYTES.into()).read_to_end(&mut chunk)? > 0 {
        output.write_all(&crc32fast::hash(&chunk).to_be_bytes())?;
        chunk.clear();
    }
    output.flush()
}
