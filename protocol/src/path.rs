//! Paths in the cluster. A [`DfsPath`] is checked once, when it is made, so no server meets a `..` or a `//`.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, bail, ids::InodeId, limits};

/// An absolute, normalised path: `/`, or names each preceded by one slash.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct DfsPath(String);

impl DfsPath {
    pub fn root() -> Self {
        Self("/".to_owned())
    }

    /// Leads to the same file or folder after a rename, and never to another that has taken its name.
    pub fn of_inode(id: InodeId) -> Self {
        Self(format!("/.reserved/.inodes/{id}"))
    }

    /// Follows `path` from here, as `cd` would: it may be absolute, and may hold `.` and `..`.
    pub fn join(&self, path: &str) -> Result<Self> {
        let mut names: Vec<&str> = if path.starts_with('/') { Vec::new() } else { self.names().collect() };
        for name in path.split('/') {
            match name {
                "" | "." => {}
                ".." if names.pop().is_none() => bail!(InvalidPath, "invalid path {path}: it leads above the root"),
                ".." => {}
                _ if name.contains([':', '\0']) => {
                    bail!(InvalidPath, "invalid path {path}: a name may not hold a colon or a zero byte")
                }
                _ if name.len() > limits::NAME.as_usize() => {
                    bail!(InvalidPath, "invalid name {name:.40}...: {}", limits::NAME.refusal())
                }
                _ => names.push(name),
            }
        }
        let joined = format!("/{}", names.join("/"));
        if let Err(refusal) = limits::PATH_DEPTH.check(names.len()).and(limits::PATH.check(joined.chars().count())) {
            bail!(InvalidPath, "invalid path {joined:.40}...: {refusal}");
        }
        Ok(Self(joined))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0 == "/"
    }

    /// The names from the root down. The root has none.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.0.split('/').filter(|name| !name.is_empty())
    }

    /// The last name, which is empty for the root.
    pub fn name(&self) -> &str {
        self.names().next_back().unwrap_or_default()
    }

    pub fn parent(&self) -> Option<Self> {
        let slash = self.0.rfind('/').filter(|_| !self.is_root())?;
        Some(Self(self.0[..slash.max(1)].to_owned()))
    }

    /// Whether this is `ancestor` or lies below it.
    pub fn starts_with(&self, ancestor: &Self) -> bool {
        ancestor.is_root()
            || self.0.strip_prefix(&ancestor.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl FromStr for DfsPath {
    type Err = Error;

    fn from_str(path: &str) -> Result<Self> {
        if !path.starts_with('/') {
            bail!(InvalidPath, "invalid path {path}: it does not start with a slash");
        }
        Self::root().join(path)
    }
}

impl TryFrom<String> for DfsPath {
    type Error = Error;

    fn try_from(path: String) -> Result<Self> {
        path.parse()
    }
}

impl fmt::Display for DfsPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> DfsPath {
        text.parse().unwrap()
    }

    #[test]
    fn paths_are_normalised() {
        assert_eq!(path("/a//./b/../成绩 表/").as_str(), "/a/成绩 表");
        assert_eq!(path("/a").join("b/c").unwrap().as_str(), "/a/b/c");
        assert_eq!(path("/a").join("/b").unwrap().as_str(), "/b");
    }

    #[test]
    fn bad_paths_are_refused() {
        for bad in ["a", "/..", "/a:b", &format!("/{}", "n".repeat(256)), &"/d".repeat(1001)] {
            assert!(bad.parse::<DfsPath>().is_err(), "{bad}");
        }
        assert!(serde_json::from_str::<DfsPath>("\"/../etc\"").is_err());
    }

    #[test]
    fn ancestors_go_by_whole_names() {
        assert_eq!(path("/a/b").parent(), Some(path("/a")));
        assert_eq!(path("/a").parent(), Some(DfsPath::root()));
        assert_eq!(DfsPath::root().parent(), None);
        assert!(path("/a/b").starts_with(&path("/a")));
        assert!(!path("/ab").starts_with(&path("/a")));
    }
}
