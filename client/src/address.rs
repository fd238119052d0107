//! The part of a URL that says which file system is meant. As in Hadoop, nothing in a path is percent-decoded.

use std::{fmt, net::IpAddr, str::FromStr};

use minidfs_protocol::{Error, Result, bail, error};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FsUrl {
    /// `file:///`
    Local,
    /// `hdfs://HOST:PORT`, or `hdfs:///` for the default cluster.
    Hdfs(Option<Address>),
    /// `http://HOST:PORT` or `webhdfs://HOST:PORT`
    Http(Address),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub host: String,
    pub port: Option<u16>,
}

impl FsUrl {
    /// Splits `hdfs://host:9000/a` into its file system and `/a`. A plain path names no file system.
    pub fn split(text: &str) -> Result<(Option<Self>, &str)> {
        let is_scheme = |scheme: &str| !scheme.is_empty() && scheme.chars().all(|c| c.is_ascii_alphanumeric());
        let Some((scheme, rest)) = text.split_once(':').filter(|(name, rest)| is_scheme(name) && rest.starts_with('/'))
        else {
            return Ok((None, text));
        };
        let (authority, path) = match rest.strip_prefix("//") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => ("", rest),
        };
        let url = match (scheme.to_ascii_lowercase().as_str(), authority) {
            ("file", "" | "localhost") => Self::Local,
            ("file", _) => bail!(InvalidPath, "Wrong FS: {text}; a local path starts with file:/// (three slashes)"),
            ("hdfs" | "webhdfs", "") => Self::Hdfs(None),
            ("hdfs", _) => Self::Hdfs(Some(authority.parse()?)),
            ("http" | "webhdfs", _) => Self::Http(authority.parse()?),
            _ => bail!(Unsupported, "No FileSystem for scheme \"{scheme}\"; minidfs knows hdfs:// and file://"),
        };
        Ok((Some(url), path))
    }
}

impl FromStr for FsUrl {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Self::split(text.trim())? {
            (Some(url), _) => Ok(url),
            (None, "local") => Ok(Self::Local),
            (None, authority) => Ok(Self::Hdfs(Some(authority.parse()?))),
        }
    }
}

impl Address {
    pub fn is_loopback(&self) -> bool {
        let address = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        self.host == "localhost" || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
    }

    /// The host and port of one of our own URLs.
    pub fn of_url(url: &str) -> Result<Self> {
        url.split_once("://").map_or(url, |(_, authority)| authority).trim_end_matches('/').parse()
    }
}

impl FromStr for Address {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let bad = || error!(InvalidArgument, "\"{text}\" is not HOST or HOST:PORT");
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| bad())?)),
            None => (text, None),
        };
        if host.is_empty() || !host.chars().all(|c| c.is_ascii_alphanumeric() || "-._[:]".contains(c)) {
            return Err(bad());
        }
        Ok(Self { host: host.to_ascii_lowercase(), port })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_splits_into_its_file_system_and_its_path() {
        let hdfs = |address: &str| Some(FsUrl::Hdfs(Some(address.parse().unwrap())));
        assert_eq!(FsUrl::split("hdfs://Master:9000/a%20b"), Ok((hdfs("master:9000"), "/a%20b")));
        assert_eq!(FsUrl::split("hdfs://[::1]"), Ok((hdfs("[::1]"), "")));
        assert_eq!(FsUrl::split("hdfs:///a"), Ok((Some(FsUrl::Hdfs(None)), "/a")));
        assert_eq!(FsUrl::split("file:/a"), Ok((Some(FsUrl::Local), "/a")));
        assert_eq!(FsUrl::split("/a:/b"), Ok((None, "/a:/b")));
        for bad in ["s3a://bucket/a", "file://home/a", "hdfs://host:port/a"] {
            assert!(FsUrl::split(bad).is_err(), "{bad}");
        }
    }
}
