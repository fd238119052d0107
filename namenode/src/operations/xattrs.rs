//! Extended attributes: small named values that users hang on a file or folder.
//!
//! A name starts with its namespace. `user.` is for everyone who may read or write the inode, `trusted.` for the
//! superuser, and `raw.` for backup tools that go through `/.reserved/raw`. The others are closed to all.

use minidfs_protocol::{DfsPath, Result, bail, error, limits, messages::namenode::*};

use crate::{Namesystem, User, namespace::Version};

const MAX_XATTRS: usize = limits::XATTRS.as_usize();
const MAX_XATTR_BYTES: usize = limits::XATTR_SIZE.as_usize();

/// The namespace in lower case, and the rest.
fn split_name(name: &str) -> Result<(String, &str)> {
    let (namespace, rest) = name.split_once('.').unwrap_or_default();
    let namespace = namespace.to_ascii_lowercase();
    if !["user", "trusted", "security", "system", "raw"].contains(&&*namespace) {
        bail!(
            IllegalArgument,
            "An XAttr name must be prefixed with user/trusted/security/system/raw, followed by a '.'"
        );
    } else if rest.is_empty() {
        bail!(IllegalArgument, "XAttr name cannot be empty.");
    }
    Ok((namespace, rest))
}

impl Namesystem {
    /// The name as it is stored, if the user may use its namespace by this path.
    fn usable_name(&self, user: &User, path: &DfsPath, name: &str) -> Result<String> {
        let (namespace, rest) = split_name(name)?;
        let allowed = match &*namespace {
            "user" => true,
            "trusted" => self.is_superuser(user),
            "raw" => path.as_str().starts_with("/.reserved/raw"),
            _ => false,
        };
        if !allowed {
            bail!(PermissionDenied, "User doesn't have permission for xattr: {namespace}.{rest}");
        }
        Ok(format!("{namespace}.{rest}"))
    }

    fn xattrs_to_change(&self, user: &User, path: &DfsPath, doing: &str) -> Result<(Version, Vec<XAttr>)> {
        let at = self.resolve_to_change(user, path, doing)?;
        let target = at.found()?;
        let inode = self.namespace.found(target);
        if inode.is_folder() && inode.attributes.mode & STICKY != 0 {
            self.require_owner(user, &at)?;
        } else {
            self.require(user, &at, target, WRITE)?;
        }
        Ok((target, inode.attributes.xattrs.clone()))
    }

    pub(super) fn set_xattr(&mut self, user: &User, call: &SetXAttr) -> Result<()> {
        let (name, value) = (self.usable_name(user, &call.path, &call.xattr.name)?, &call.xattr.value);
        let short_name = split_name(&name)?.1;
        let size = short_name.len() + value.len();
        if size > MAX_XATTR_BYTES {
            bail!(
                IllegalArgument,
                "The XAttr is too big. The maximum combined size of the name and value is {MAX_XATTR_BYTES}, but the \
                 total size is {size}"
            );
        }
        let (target, mut xattrs) = self.xattrs_to_change(user, &call.path, "set XAttr on")?;
        match xattrs.iter().position(|xattr| xattr.name == name) {
            Some(_) if !call.may_replace => {
                bail!(Io, "XAttr: {short_name} already exists. The REPLACE flag must be specified.")
            }
            None if !call.may_create => {
                bail!(Io, "XAttr: {short_name} does not exist. The CREATE flag must be specified.")
            }
            None if xattrs.len() == MAX_XATTRS => {
                bail!(Io, "Cannot add additional XAttr to inode, would exceed limit of {MAX_XATTRS}")
            }
            Some(position) => xattrs[position].value.clone_from(value),
            None => xattrs.push(XAttr { name, value: value.clone() }),
        }
        self.namespace.edit_attributes(target.id, |attributes| attributes.xattrs = xattrs);
        Ok(())
    }

    pub(super) fn remove_xattr(&mut self, user: &User, call: &RemoveXAttr) -> Result<()> {
        let name = self.usable_name(user, &call.path, &call.name)?;
        let (target, mut xattrs) = self.xattrs_to_change(user, &call.path, "remove XAttr entry on")?;
        if xattrs.extract_if(.., |xattr| xattr.name == name).count() == 0 {
            bail!(Io, "No matching attributes found for remove operation");
        }
        self.namespace.edit_attributes(target.id, |attributes| attributes.xattrs = xattrs);
        Ok(())
    }

    pub(super) fn xattrs(&self, user: &User, call: &GetXAttrs) -> Result<Vec<XAttr>> {
        let names: Vec<_> =
            call.names.iter().map(|name| self.usable_name(user, &call.path, name)).collect::<Result<_>>()?;
        let at = self.resolve(user, &call.path)?;
        let target = at.found()?;
        self.require(user, &at, target, READ)?;
        let all = self.namespace.found(target).attributes.xattrs.iter();
        if names.is_empty() {
            return Ok(all.filter(|xattr| self.usable_name(user, &call.path, &xattr.name).is_ok()).cloned().collect());
        }
        let found = names.iter().map(|name| all.clone().find(|xattr| xattr.name == *name).cloned());
        found
            .collect::<Option<_>>()
            .ok_or_else(|| error!(XAttrNotFound, "At least one of the attributes provided was not found."))
    }

    pub(super) fn list_xattrs(&self, user: &User, call: &ListXAttrs) -> Result<Vec<String>> {
        let xattrs = self.xattrs(user, &GetXAttrs { path: call.path.clone(), names: Vec::new() })?;
        Ok(xattrs.into_iter().map(|xattr| xattr.name).collect())
    }
}
