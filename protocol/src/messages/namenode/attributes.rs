//! Owners, modes, access control lists, extended attributes and quotas.

use std::{fmt, str::FromStr, sync::Arc};

use super::messages;
use crate::{DfsPath, Error, Result, bail, calls, error};

pub const READ: u8 = 4;
pub const WRITE: u8 = 2;
pub const EXECUTE: u8 = 1;
pub const STICKY: u16 = 0o1000;

messages! {
    pub struct SetPermission {
        pub path: DfsPath,
        pub mode: u16,
    }

    pub struct SetOwner {
        pub path: DfsPath,
        pub owner: Option<String>,
        pub group: Option<String>,
    }

    /// Fails unless the caller has this access: a sum of [`READ`], [`WRITE`] and [`EXECUTE`].
    pub struct CheckAccess {
        pub path: DfsPath,
        pub access: u8,
    }

    /// Written `user:bob:r--` or `default:group::r-x`. Entries sort in the order that `getfacl` prints.
    #[derive(Eq, PartialOrd, Ord, Hash)]
    pub struct AclEntry {
        /// Is handed down to new children, and does not govern the folder itself.
        pub default: bool,
        pub kind: AclKind,
        /// Empty for the owner, the owning group, the mask and others.
        pub name: String,
        pub access: u8,
    }

    #[derive(Copy, Eq, PartialOrd, Ord, Hash)]
    pub enum AclKind {
        User,
        Group,
        Mask,
        Other,
    }

    pub struct ChangeAcl {
        pub path: DfsPath,
        pub change: AclChange,
    }

    pub enum AclChange {
        /// `setfacl -m`
        Modify(Vec<AclEntry>),
        /// `setfacl -x`
        Remove(Vec<AclEntry>),
        /// `setfacl -k`
        RemoveDefault,
        /// `setfacl -b`
        RemoveAll,
        /// `setfacl --set`
        Set(Vec<AclEntry>),
    }

    pub struct GetAclStatus {
        pub path: DfsPath,
    }

    pub struct AclStatus {
        pub owner: Arc<str>,
        pub group: Arc<str>,
        /// When there are access entries, the group's bits here are the mask.
        pub mode: u16,
        /// As in Hadoop, only what the mode does not say: no access entry for the owner, the mask or others.
        pub entries: Vec<AclEntry>,
    }

    #[derive(Eq, Hash)]
    pub struct XAttr {
        /// With its namespace, as in `user.course`.
        pub name: String,
        pub value: Vec<u8>,
    }

    pub struct SetXAttr {
        pub path: DfsPath,
        pub xattr: XAttr,
        pub may_create: bool,
        pub may_replace: bool,
    }

    /// With no names, all that the caller may see. A name that is not there is an error.
    pub struct GetXAttrs {
        pub path: DfsPath,
        pub names: Vec<String>,
    }

    pub struct ListXAttrs {
        pub path: DfsPath,
    }

    pub struct RemoveXAttr {
        pub path: DfsPath,
        pub name: String,
    }

    pub struct SetQuota {
        pub path: DfsPath,
        pub names: QuotaChange,
        pub space: QuotaChange,
    }

    #[derive(Copy)]
    pub enum QuotaChange {
        Keep,
        Clear,
        Set(u64),
    }
}

/// Three permission bits as `ls` shows them, such as `r-x`.
pub fn access_symbol(access: u8) -> &'static str {
    ["---", "--x", "-w-", "-wx", "r--", "r-x", "rw-", "rwx"][usize::from(access & 7)]
}

pub fn parse_access(symbol: &str) -> Option<u8> {
    (0..8).find(|&access| access_symbol(access) == symbol)
}

/// A mode as `ls` shows it, such as `rwxrwxrwt`.
pub fn mode_symbol(mode: u16) -> String {
    let mut symbol = [6, 3, 0].map(|shift| access_symbol((mode >> shift) as u8)).concat();
    if mode & STICKY != 0 {
        symbol.replace_range(8.., if mode & 1 != 0 { "t" } else { "T" });
    }
    symbol
}

impl AclKind {
    pub const ALL: [Self; 4] = [Self::User, Self::Group, Self::Mask, Self::Other];

    pub fn name(self) -> &'static str {
        ["user", "group", "mask", "other"][self as usize]
    }
}

impl AclEntry {
    /// Reads entries separated by commas. Those of `setfacl -x` come without their access.
    pub fn parse_list(list: &str, with_access: bool) -> Result<Vec<Self>> {
        list.split(',').filter(|entry| !entry.is_empty()).map(|entry| Self::parse(entry.trim(), with_access)).collect()
    }

    fn parse(text: &str, with_access: bool) -> Result<Self> {
        let rest = text.strip_prefix("default:");
        let mut fields = rest.unwrap_or(text).trim_end_matches(':').split(':');
        let kind = fields.next().unwrap_or_default();
        let Some(kind) = AclKind::ALL.into_iter().find(|known| known.name().eq_ignore_ascii_case(kind)) else {
            bail!(InvalidArgument, "Invalid type of acl in <aclSpec> :{text}");
        };
        let name = fields.next().unwrap_or_default().to_owned();
        let access = match (fields.next(), with_access, fields.next()) {
            (None, false, _) => 0,
            (Some(symbol), true, None) => parse_access(symbol)
                .ok_or_else(|| error!(InvalidArgument, "Invalid permission in <aclSpec> : {text}"))?,
            _ => bail!(InvalidArgument, "Invalid <aclSpec> : {text}"),
        };
        Ok(Self { default: rest.is_some(), kind, name, access })
    }
}

impl FromStr for AclEntry {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text, true)
    }
}

impl fmt::Display for AclEntry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scope = if self.default { "default:" } else { "" };
        write!(f, "{scope}{}:{}:{}", self.kind.name(), self.name, access_symbol(self.access))
    }
}

calls! {
    SetPermission => (), needs Files;
    SetOwner => (), needs Files;
    CheckAccess => (), needs Files;
    ChangeAcl => (), needs Files;
    GetAclStatus => AclStatus, needs Files;
    SetXAttr => (), needs Files;
    GetXAttrs => Vec<XAttr>, needs Files;
    ListXAttrs => Vec<String>, needs Files;
    RemoveXAttr => (), needs Files;
    SetQuota => (), needs Files;
}
