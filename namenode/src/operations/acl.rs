//! Access control lists, as in POSIX.
//!
//! A full ACL has entries for the owner, the owning group and others, perhaps some for named users and groups, and
//! then a *mask* that caps all but the owner's and the others'. The mode holds the owner's, the mask and the others',
//! so `chmod` goes on working, and only the rest is stored as a list. A folder may also have a *default* ACL, which
//! its new children start from.

use std::collections::BTreeMap;

use minidfs_protocol::{Result, bail, limits, messages::namenode::*};

use crate::{Namesystem, User, namespace::Attributes};

const MAX_ENTRIES: usize = limits::ACL_ENTRIES.as_usize();

/// One full ACL: the access of each kind and name.
type Acl = BTreeMap<(AclKind, String), u8>;

fn unnamed(kind: AclKind) -> (AclKind, String) {
    (kind, String::new())
}

fn entries_of(entries: &[AclEntry], default: bool) -> Acl {
    let entries = entries.iter().filter(|entry| entry.default == default);
    entries.map(|entry| ((entry.kind, entry.name.clone()), entry.access & 7)).collect()
}

/// The kinds whose access the mode holds, each with the position of its bits.
fn in_mode(has_mask: bool) -> [(AclKind, u16); 3] {
    [(AclKind::User, 6), (if has_mask { AclKind::Mask } else { AclKind::Group }, 3), (AclKind::Other, 0)]
}

fn full_access_acl(attributes: &Attributes) -> Acl {
    let mut acl = entries_of(&attributes.acl, false);
    acl.extend(in_mode(!acl.is_empty()).map(|(kind, shift)| (unnamed(kind), (attributes.mode >> shift) as u8 & 7)));
    acl
}

/// The permission bits and the list that stand for two full ACLs.
fn pack(mut access: Acl, default: Acl) -> (u16, Vec<AclEntry>) {
    let held = in_mode(access.contains_key(&unnamed(AclKind::Mask)));
    let mode = held.iter().map(|&(kind, shift)| u16::from(access.remove(&unnamed(kind)).unwrap_or(0)) << shift).sum();
    let list =
        |acl: Acl, default| acl.into_iter().map(move |((kind, name), access)| AclEntry { default, kind, name, access });
    (mode, list(access, false).chain(list(default, true)).collect())
}

/// The mode and ACL of a new child, if its parent has a default ACL. That takes the place of the umask.
pub(super) fn inherit(parent: &[AclEntry], mode: u16, is_folder: bool) -> Option<(u16, Vec<AclEntry>)> {
    let default = Some(entries_of(parent, true)).filter(|default| !default.is_empty())?;
    let (allowed, acl) = pack(default.clone(), if is_folder { default } else { Acl::new() });
    Some((mode & (allowed | STICKY), acl))
}

/// Applies a change to the access ACL or the default one. A default ACL takes the base entries it lacks from `base`.
fn changed(mut acl: Acl, change: &AclChange, default: bool, base: &Acl) -> Result<Acl> {
    let mask = unnamed(AclKind::Mask);
    let (AclChange::Modify(given) | AclChange::Remove(given) | AclChange::Set(given)) = change else {
        if default {
            acl.clear();
        } else if *change == AclChange::RemoveAll {
            acl.retain(|(kind, name), _| name.is_empty() && *kind != AclKind::Mask);
        }
        return Ok(acl);
    };
    let scope = if default { "default" } else { "access" };
    let (count, given) = (given.iter().filter(|entry| entry.default == default).count(), entries_of(given, default));
    if count > given.len() {
        bail!(InvalidAcl, "Invalid ACL: multiple entries with same scope, type and name.");
    }
    let (before, removing) = (acl.clone(), matches!(change, AclChange::Remove(_)));
    match change {
        AclChange::Remove(_) => acl.retain(|key, _| !given.contains_key(key)),
        AclChange::Set(_) if !given.is_empty() => acl.clone_from(&given),
        _ => acl.extend(given.clone()),
    }
    if given.is_empty() || (removing && acl == before) || (default && acl.is_empty()) {
        return Ok(acl);
    }
    for key in [AclKind::User, AclKind::Group, AclKind::Other].map(unnamed) {
        if !acl.contains_key(&key) && !default {
            bail!(InvalidAcl, "Invalid ACL: the user, group and other entries are required.");
        }
        acl.entry(key.clone()).or_insert_with(|| base[&key]);
    }
    if let Some((kind, _)) = acl.keys().find(|(kind, name)| *kind >= AclKind::Mask && !name.is_empty()) {
        bail!(InvalidAcl, "Invalid ACL: this entry type must not have a name: {}.", kind.name().to_uppercase());
    }
    let has_names = acl.keys().any(|(_, name)| !name.is_empty());
    if has_names && removing && given.contains_key(&mask) {
        bail!(InvalidAcl, "Invalid ACL: mask is required and cannot be deleted.");
    }
    if !given.contains_key(&mask) && (has_names || acl.contains_key(&mask)) {
        let capped = acl.iter().filter(|((kind, name), _)| *kind == AclKind::Group || !name.is_empty());
        acl.insert(mask, capped.fold(0, |union, (_, access)| union | access));
    }
    if !removing {
        given.keys().try_for_each(|(_, name)| limits::USER_NAME.check(name.len()))?;
    }
    if acl.len() > MAX_ENTRIES {
        bail!(
            InvalidAcl,
            "Invalid ACL: ACL has {} {scope} entries, which exceeds maximum of {MAX_ENTRIES}.",
            acl.len()
        );
    }
    Ok(acl)
}

impl Namesystem {
    pub(super) fn change_acl(&mut self, user: &User, call: &ChangeAcl) -> Result<()> {
        let at = self.resolve_to_change(user, &call.path, "modify ACL entries on")?;
        let id = self.require_owner(user, &at)?;
        let inode = self.namespace.inode(id);
        let access = changed(full_access_acl(&inode.attributes), &call.change, false, &Acl::new())?;
        let default = changed(entries_of(&inode.attributes.acl, true), &call.change, true, &access)?;
        if !default.is_empty() && !inode.is_folder() {
            bail!(InvalidAcl, "Invalid ACL: only directories may have a default ACL. Path: {}", at.path);
        }
        let (mode, acl) = pack(access, default);
        self.namespace.edit_attributes(id, |old| (old.mode, old.acl) = (old.mode & STICKY | mode, acl));
        Ok(())
    }

    pub(super) fn acl_status(&self, user: &User, call: &GetAclStatus) -> Result<AclStatus> {
        let target = self.resolve(user, &call.path)?.found()?;
        let Attributes { owner, group, mode, acl, .. } = Attributes::clone(&self.namespace.found(target).attributes);
        Ok(AclStatus { owner, group, mode, entries: acl })
    }
}
