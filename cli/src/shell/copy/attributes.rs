//! What `-p` carries from a file to its copy.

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
