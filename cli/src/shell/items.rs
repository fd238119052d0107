//! The paths that a command works on. Each is shown the way it was typed: relative, absolute or as a URI.

use futures_util::{StreamExt, stream};
use minidfs_client::{
    FsPath, Status,
    address::FsUrl,
    glob::{NamePattern, has_wildcard},
};
use minidfs_protocol::{DfsPath, Error, Result, error};

use super::Shell;

pub const CHANGES_AT_ONCE: usize = 32;

/// A path that may or may not exist.
#[derive(Clone)]
pub struct Item {
    pub path: FsPath,
    pub shown: String,
    pub status: Option<Status>,
}

/// A file or folder that exists.
#[derive(Clone)]
pub struct Entry {
    pub shown: String,
    pub status: Status,
}

/// Where a path that names no file system lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Cluster,
    Local,
}

/// An error in the form that Hadoop's shell gives to trouble with a path.
pub fn path_error(shown: &str, trouble: &str) -> Error {
    error!(Io, "`{shown}': {trouble}")
}

pub const NO_SUCH_FILE: &str = "No such file or directory";
pub const FILE_EXISTS: &str = "File exists";
pub const IS_A_DIRECTORY: &str = "Is a directory";
pub const NOT_A_DIRECTORY: &str = "Is not a directory";

impl Item {
    pub fn existing(self) -> Result<Entry> {
        match self.status {
            Some(status) => Ok(Entry { shown: self.shown, status }),
            None => Err(self.not_found("")),
        }
    }

    pub fn is_folder(&self) -> bool {
        self.status.as_ref().is_some_and(|status| status.is_folder)
    }

    /// A child whose status is not looked up.
    pub fn child(&self, name: &str) -> Result<Self> {
        Ok(Self { path: self.path.join(name)?, shown: shown_child(&self.shown, name), status: None })
    }

    pub async fn looked_up(self) -> Result<Self> {
        Ok(Self { status: self.path.status().await?, ..self })
    }

    /// Fails unless the folder that would hold this exists.
    pub async fn require_parent(&self) -> Result<()> {
        match self.path.parent() {
            Some(parent) if parent.status().await?.is_none() => Err(self.no_place()),
            _ => Ok(()),
        }
    }

    pub fn no_place(&self) -> Error {
        self.not_found(&format!(": `{}'", self.path))
    }

    fn not_found(&self, detail: &str) -> Error {
        // A newcomer's first `-ls` fails because the home folder is missing, which nothing in Hadoop's message says.
        let hint = match self.shown.as_str() {
            "." if !self.path.is_local() => "; make your home folder with `-mkdir -p .`, or start the path with /",
            _ => "",
        };
        path_error(&self.shown, &format!("{NO_SUCH_FILE}{detail}{hint}"))
    }
}

impl Entry {
    pub fn path(&self) -> &FsPath {
        &self.status.path
    }

    /// For what only the cluster can do.
    pub fn dfs_path(&self) -> Result<DfsPath> {
        self.path().dfs_path().cloned().ok_or_else(|| self.error("Operation not supported on a local file"))
    }

    pub fn error(&self, trouble: &str) -> Error {
        path_error(&self.shown, trouble)
    }

    pub fn require_file(&self) -> Result<()> {
        if self.status.is_folder { Err(self.error(IS_A_DIRECTORY)) } else { Ok(()) }
    }

    pub fn require_folder(&self) -> Result<()> {
        if self.status.is_folder { Ok(()) } else { Err(self.error(NOT_A_DIRECTORY)) }
    }

    pub async fn children(&self) -> Result<Vec<Self>> {
        let children = self.path().list().await?.into_iter();
        Ok(children.map(|status| Self { shown: shown_child(&self.shown, status.path.name()), status }).collect())
    }
}

fn shown_child(parent: &str, name: &str) -> String {
    match parent {
        "." => name.to_owned(),
        _ if parent.ends_with('/') => format!("{parent}{name}"),
        _ => format!("{parent}/{name}"),
    }
}

impl Shell {
    fn resolve(&self, text: &str, side: Side) -> Result<FsPath> {
        if side == Side::Local { self.session.local_path(text) } else { self.session.path(text) }
    }

    /// The one path that `text` names, with no character taken as a wildcard.
    pub async fn item(&self, text: &str, side: Side) -> Result<Item> {
        let path = self.resolve(text, side)?;
        Item { shown: self.show(text, &path, side)?, path, status: None }.looked_up().await
    }

    /// What a pattern matches. A plain path gives one item, whether or not it exists. Otherwise the list may be empty.
    pub async fn matches(&self, pattern: &str, side: Side) -> Result<Vec<Item>> {
        if !has_wildcard(pattern) {
            let unescaped = NamePattern::new(pattern)?.literal().expect("it has no wildcard");
            return Ok(vec![self.item(&unescaped, side).await?]);
        }
        let found = match side {
            Side::Local => self.session.local_glob(pattern).await?,
            Side::Cluster => self.session.glob(pattern).await?,
        };
        let item = |status: Status| {
            Ok(Item { shown: self.show(pattern, &status.path, side)?, path: status.path.clone(), status: Some(status) })
        };
        found.into_iter().map(item).collect()
    }

    /// Expands all the patterns, reporting each that matches nothing.
    pub async fn expand(&self, patterns: &[String], side: Side) -> Vec<Item> {
        let mut items = Vec::new();
        for pattern in patterns {
            // The user's own shell has already expanded local names, so a `[` in one is probably just a `[`.
            if side == Side::Local
                && let Ok(item) = self.item(pattern, side).await
                && (item.status.is_some() || !has_wildcard(pattern))
            {
                items.push(item);
                continue;
            }
            let found = self.matches(pattern, side).await;
            let found = found
                .and_then(|found| if found.is_empty() { Err(path_error(pattern, NO_SUCH_FILE)) } else { Ok(found) });
            items.extend(self.check(found).into_iter().flatten());
        }
        items
    }

    /// Does `work` on everything that the patterns name.
    pub async fn each(&self, patterns: &[String], work: impl AsyncFnMut(&Entry) -> Result<()>) {
        self.walk(patterns, false, work).await;
    }

    /// The same, and if `recursive` on everything below too, each folder before its children.
    pub async fn walk(&self, patterns: &[String], recursive: bool, mut work: impl AsyncFnMut(&Entry) -> Result<()>) {
        for item in self.expand(patterns, Side::Cluster).await {
            let mut waiting = Vec::from_iter(self.check(item.existing()));
            while let Some(entry) = waiting.pop() {
                if self.check(work(&entry).await).is_some() && recursive && entry.status.is_folder {
                    waiting.extend(self.check(entry.children().await).into_iter().flatten().rev());
                }
            }
        }
    }

    /// As [`Self::walk`], for changes that print nothing. Files are changed many at a time, to share the NameNode's syncs.
    pub async fn change(&self, patterns: &[String], recursive: bool, work: impl AsyncFn(&Entry) -> Result<()>) {
        let change_files = async |files: Vec<Entry>| {
            let mut outcomes = stream::iter(&files).map(|file| work(file)).buffered(CHANGES_AT_ONCE);
            while let Some(outcome) = outcomes.next().await {
                self.check(outcome);
            }
        };
        let mut files = Vec::new();
        let visit = async |entry: &Entry| {
            if !entry.status.is_folder {
                files.push(entry.clone());
                return Ok(());
            }
            change_files(std::mem::take(&mut files)).await;
            work(entry).await
        };
        self.walk(patterns, recursive, visit).await;
        change_files(files).await;
    }

    fn show(&self, typed: &str, path: &FsPath, side: Side) -> Result<String> {
        Ok(match FsUrl::split(typed)? {
            (Some(FsUrl::Local), _) => format!("file://{}", path.as_str()),
            (Some(_), rest) => format!("{}{}", &typed[..typed.len() - rest.len()], path.as_str()),
            (None, rest) if rest.starts_with(['/', '{']) => path.as_str().to_owned(),
            (None, _) => relative(self.resolve(".", side)?.as_str(), path.as_str()),
        })
    }
}

/// The way from one absolute path to another.
fn relative(from: &str, to: &str) -> String {
    let [from, to] = [from, to].map(|path| path.split('/').filter(|name| !name.is_empty()).collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
    let steps = [&vec![".."; from.len() - shared], &to[shared..]].concat();
    if steps.is_empty() { ".".to_owned() } else { steps.join("/") }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_relative_path_stays_relative() {
        for (to, shown) in [("/user/a", "."), ("/user/a/x/y", "x/y"), ("/user/ab", "../ab"), ("/", "../..")] {
            assert_eq!(super::relative("/user/a", to), shown);
        }
    }
}
