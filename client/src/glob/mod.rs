//! Finding the files that a pattern such as `/logs/2026-*/part-{0,1}` names.
//!
//! The pattern is followed one name at a time. A folder is listed only where the next name has a wildcard, so a plain
//! path costs one call.

mod pattern;

use std::collections::{BTreeMap, btree_map::Entry};

use minidfs_protocol::{ErrorKind, Result};
pub use pattern::{NamePattern, expand_braces, has_wildcard};

use crate::{FsPath, Session, Status};

impl Session {
    /// Everything that matches, in path order. A plain path matches itself, if it exists.
    pub async fn glob(&self, pattern: &str) -> Result<Vec<Status>> {
        self.glob_in(pattern, self.is_local_by_default()).await
    }

    /// The same, but a pattern that names no file system is a local one.
    pub async fn local_glob(&self, pattern: &str) -> Result<Vec<Status>> {
        self.glob_in(pattern, true).await
    }

    async fn glob_in(&self, pattern: &str, local_by_default: bool) -> Result<Vec<Status>> {
        let (mut found, mut listings) = (Vec::new(), Listings::new());
        for alternative in expand_braces(pattern)? {
            let (start, rest) = self.starting_point(&alternative, local_by_default)?;
            found.extend(follow(start, rest, &mut listings).await?);
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found.dedup_by(|a, b| a.path == b.path);
        Ok(found)
    }
}

/// Each folder's children in name order. The alternatives of `/logs/{01,02,03}-*` share one listing.
type Listings = BTreeMap<String, Vec<Status>>;

async fn follow(start: FsPath, pattern: &str, listings: &mut Listings) -> Result<Vec<Status>> {
    let mut paths = vec![start];
    let mut names = pattern.split('/').filter(|name| !name.is_empty()).peekable();
    while let Some(name) = names.next() {
        let name = NamePattern::new(name)?;
        if let Some(literal) = name.literal() {
            paths = paths.iter().map(|path| path.join(&literal)).collect::<Result<_>>()?;
            // A `..` leads many paths to one. Kept apart, they would multiply at each further wildcard.
            paths.dedup();
            continue;
        }
        let (mut matches, prefix) = (Vec::new(), name.prefix());
        for folder in &paths {
            let children = match listings.entry(folder.uri()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(place) => place.insert(or_nothing(folder.list().await)?),
            };
            let first = children.partition_point(|child| child.path.name() < prefix.as_str());
            let near = children[first..].iter().take_while(|child| child.path.name().starts_with(&prefix));
            // Listing a file gives the file itself, which is no child.
            matches.extend(near.filter(|child| child.path != *folder && name.matches(child.path.name())).cloned());
        }
        if names.peek().is_none() {
            return Ok(matches);
        }
        paths = matches.into_iter().filter(|status| status.is_folder).map(|status| status.path).collect();
    }
    let mut found = Vec::new();
    for path in paths {
        found.extend(or_nothing(path.status().await)?);
    }
    Ok(found)
}

fn or_nothing<T: Default>(result: Result<T>) -> Result<T> {
    match result {
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::ParentNotDirectory) => Ok(T::default()),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_pattern_finds_each_match_once_and_in_order() {
        let folder = tempfile::tempdir().unwrap();
        let session = Session::local(Default::default());
        let root = session.path(folder.path().to_str().unwrap()).unwrap();
        for file in ["b/2.txt", "a/1.txt", "a/[1].log", "c"] {
            root.join(file).unwrap().create(false).await.unwrap().close().await.unwrap();
        }
        for (pattern, expected) in [
            ("*/*.txt", "a/1.txt b/2.txt"),
            ("{b/2.txt,c,?}", "a b b/2.txt c"),
            (r"a/\[1].log", "a/[1].log"),
            ("*/../c", "c"),
            (&("*/../".repeat(60) + "c"), "c"),
            ("{c,a,b2}*", "a c"),
            ("c/*", ""),
            ("missing", ""),
        ] {
            let found = session.glob(&format!("{root}/{pattern}")).await.unwrap();
            let names: Vec<_> = found.iter().map(|it| &it.path.as_str()[root.as_str().len() + 1..]).collect();
            assert_eq!(names.join(" "), expected, "{pattern}");
        }
    }
}
