//! One error type for every process. The kind says what the caller can do next, and the message names the cause.
//!
//! An error crosses the network unchanged, so the shell prints what the NameNode wrote. This is also the one place
//! where errors map to HTTP statuses and to the Java exceptions that Hadoop's clients rebuild.

use std::{fmt, io};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
}

macro_rules! error_kinds {
    ($($(#[$doc:meta])* $kind:ident = $status:literal, $java:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        pub enum ErrorKind { $($(#[$doc])* $kind,)* }

        impl ErrorKind {
            /// The status that WebHDFS gives this error. Our own calls use it too.
            pub fn http_status(self) -> u16 {
                match self { $(Self::$kind => $status,)* }
            }

            /// The exception that HDFS throws in the same situation.
            pub fn java_class(self) -> &'static str {
                match self { $(Self::$kind => $java,)* }
            }
        }
    };
}

error_kinds! {
    NotFound = 404, "java.io.FileNotFoundException";
    AlreadyExists = 403, "org.apache.hadoop.fs.FileAlreadyExistsException";
    ParentNotDirectory = 403, "org.apache.hadoop.fs.ParentNotDirectoryException";
    DirectoryNotEmpty = 403, "org.apache.hadoop.fs.PathIsNotEmptyDirectoryException";
    InvalidPath = 400, "org.apache.hadoop.fs.InvalidPathException";
    InvalidArgument = 400, "java.lang.IllegalArgumentException";
    Unsupported = 400, "java.lang.UnsupportedOperationException";
    /// The file's permissions forbid this user.
    PermissionDenied = 403, "org.apache.hadoop.security.AccessControlException";
    /// The caller lacks the secret or token that the call needs.
    Unauthenticated = 401, "java.lang.SecurityException";
    /// Another client is writing the file.
    AlreadyBeingCreated = 403, "org.apache.hadoop.hdfs.protocol.AlreadyBeingCreatedException";
    /// This client may no longer write the file.
    LeaseExpired = 403, "org.apache.hadoop.hdfs.server.namenode.LeaseExpiredException";
    /// The file is being closed for a writer that is gone. The same call will succeed soon.
    RecoveryInProgress = 403, "org.apache.hadoop.hdfs.protocol.RecoveryInProgressException";
    NameQuotaExceeded = 403, "org.apache.hadoop.hdfs.protocol.NSQuotaExceededException";
    SpaceQuotaExceeded = 403, "org.apache.hadoop.hdfs.protocol.DSQuotaExceededException";
    SafeMode = 403, "org.apache.hadoop.hdfs.server.namenode.SafeModeException";
    InvalidAcl = 403, "org.apache.hadoop.hdfs.protocol.AclException";
    XAttrNotFound = 403, "org.apache.hadoop.hdfs.protocol.XAttrNotFoundException";
    Snapshot = 403, "org.apache.hadoop.hdfs.protocol.SnapshotException";
    SnapshotReadOnly = 403, "org.apache.hadoop.hdfs.protocol.SnapshotAccessControlException";
    NotDirectory = 403, "org.apache.hadoop.fs.PathIsNotDirectoryException";
    /// An argument that HDFS itself refuses, as opposed to its Java libraries.
    IllegalArgument = 400, "org.apache.hadoop.HadoopIllegalArgumentException";
    NoSuchMethod = 400, "org.apache.hadoop.ipc.RpcNoSuchMethodException";
    NoSuchProtocol = 400, "org.apache.hadoop.ipc.RpcNoSuchProtocolException";
    /// This DataNode does not have the block.
    ReplicaNotFound = 403, "org.apache.hadoop.hdfs.server.datanode.ReplicaNotFoundException";
    /// Stored or received bytes do not match their checksum.
    Corrupt = 403, "org.apache.hadoop.fs.ChecksumException";
    /// The server could not be reached, or is not ready. The same call may succeed later.
    Unavailable = 503, "org.apache.hadoop.ipc.RetriableException";
    /// Any other failure.
    Io = 403, "java.io.IOException";
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// Builds an [`Error`] of the named kind from a format string.
#[macro_export]
macro_rules! error {
    ($kind:ident, $($message:tt)*) => { $crate::Error::new($crate::ErrorKind::$kind, format!($($message)*)) };
}

/// Returns early with an [`Error`] of the named kind.
#[macro_export]
macro_rules! bail {
    ($kind:ident, $($message:tt)*) => { return Err($crate::error!($kind, $($message)*).into()) };
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        // One of ours comes back out as it went in, after passing through a `Read` or a `Write`.
        let error = match error.downcast::<Error>() {
            Ok(ours) => return ours,
            Err(other) => other,
        };
        let kind = match error.kind() {
            io::ErrorKind::NotFound => ErrorKind::NotFound,
            io::ErrorKind::AlreadyExists => ErrorKind::AlreadyExists,
            io::ErrorKind::NotADirectory => ErrorKind::ParentNotDirectory,
            io::ErrorKind::DirectoryNotEmpty => ErrorKind::DirectoryNotEmpty,
            io::ErrorKind::PermissionDenied => ErrorKind::PermissionDenied,
            _ => ErrorKind::Io,
        };
        Self::new(kind, error.to_string())
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        io::Error::other(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(ErrorKind::InvalidArgument, error.to_string())
    }
}

/// Puts what was being done in front of an error's message: `cannot open a.txt: Permission denied`.
pub trait Context<T> {
    fn context<D: fmt::Display>(self, doing: impl FnOnce() -> D) -> Result<T>;
}

impl<T, E: Into<Error>> Context<T> for Result<T, E> {
    #[inline(always)]
    fn context<D: fmt::Display>(self, doing: impl FnOnce() -> D) -> Result<T> {
        self.map_err(|error| {
            let error = error.into();
            Error::new(error.kind, format!("{}: {}", doing(), error.message))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_keeps_its_kind_through_std_io() {
        let error = error!(Corrupt, "block 7 is damaged");
        assert_eq!(Error::from(io::Error::from(error.clone())), error);
    }
}
