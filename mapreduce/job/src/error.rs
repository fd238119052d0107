//! A job's own functions may fail with any error at all, so `?` works on whatever they call.

use minidfs_protocol::ErrorKind;

pub type Error = Box<dyn std::error::Error + Send + Sync>;
pub type Result<T = (), E = Error> = std::result::Result<T, E>;

/// The same error, in the form that the engine reports.
pub fn for_engine(error: Error) -> minidfs_protocol::Error {
    match error.downcast() {
        Ok(ours) => *ours,
        Err(other) => minidfs_protocol::Error::new(ErrorKind::Io, other.to_string()),
    }
}
