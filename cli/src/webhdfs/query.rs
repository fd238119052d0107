//! A request's parameters. As in Hadoop, the case of a name does not matter, an empty value counts as none, the first
//! of a repeated one wins, and unknown ones are ignored.

use std::str::FromStr;

use axum::http::Uri;
use minidfs_protocol::{DfsPath, Error, Result, error, messages::namenode::AclEntry};

pub struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(uri: &Uri) -> Result<Self> {
        let pairs = axum::extract::Query::try_from_uri(uri).map_err(|cause| error!(InvalidArgument, "{cause}"))?;
        Ok(Self(pairs.0))
    }

    pub fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        let given = self.0.iter().filter(move |(key, value)| key.eq_ignore_ascii_case(name) && !value.is_empty());
        given.map(|(_, value)| value.as_str())
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.all(name).next()
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.text(name).ok_or_else(|| missing(name))
    }

    /// `expected` describes what `parse` accepts.
    pub fn parsed<T>(&self, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let invalid = |text| {
            error!(InvalidArgument, "Invalid value for webhdfs parameter \"{name}\": \"{text}\" is not {expected}")
        };
        self.text(name).filter(|text| *text != "null").map(|text| parse(text).ok_or_else(|| invalid(text))).transpose()
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        self.parsed(name, "a whole number in the allowed range", |text| text.parse().ok())
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        Ok(self.parsed(name, "true or false", |text| text.to_ascii_lowercase().parse().ok())?.unwrap_or(default))
    }

    /// Whether a list such as `flag=CREATE,REPLACE` holds this word.
    pub fn lists(&self, name: &str, word: &str) -> bool {
        self.text(name).is_some_and(|list| list.split(',').any(|item| item.trim().eq_ignore_ascii_case(word)))
    }

    pub fn mode(&self, name: &str) -> Result<Option<u16>> {
        let octal = |text: &str| u16::from_str_radix(text, 8).ok().filter(|mode| *mode <= 0o1777);
        self.parsed(name, "an octal mode up to 1777", octal)
    }

    /// The mode and the umask of something new. WebHDFS applies no umask, but Java's client sends the mode both with
    /// its own applied and without, because a default ACL overrides it.
    pub fn creation_mode(&self, default: u16) -> Result<(u16, u16)> {
        let masked = self.mode("permission")?.unwrap_or(default);
        let unmasked = self.mode("unmaskedpermission")?.unwrap_or(masked) | masked;
        Ok((unmasked, unmasked & !masked))
    }

    pub fn path(&self, name: &str) -> Result<DfsPath> {
        self.required(name)?
            .parse()
            .map_err(|cause| error!(InvalidArgument, "Invalid value for webhdfs parameter \"{name}\": {cause}"))
    }

    pub fn acl(&self, with_access: bool) -> Result<Vec<AclEntry>> {
        AclEntry::parse_list(self.required("aclspec")?, with_access)
    }
}

pub fn missing(name: &str) -> Error {
    error!(InvalidArgument, "Required param {name} is null or empty")
}
