//! The calls that differ between operating systems.
//!
//! Linux has a direct way to do each of these. `portable` does the same job more slowly, or does nothing where the
//! call is only a hint. It is compiled on every system, so that it cannot rot unseen.

#[cfg(target_os = "linux")]
mod hiding;
#[cfg(target_os = "linux")]
mod linux;
#[cfg_attr(target_os = "linux", allow(dead_code))]
mod portable;

#[cfg(target_os = "linux")]
pub use hiding::hide_files;
#[cfg(target_os = "linux")]
pub use linux::*;
use nix::unistd::{Gid, Group, Uid, User};
#[cfg(not(target_os = "linux"))]
pub use portable::*;

/// The name of the user who runs this process.
pub fn login_name() -> String {
    user_name(Uid::effective().as_raw())
}

/// A user's name, or the number if it has none, as is common in containers.
pub fn user_name(uid: u32) -> String {
    User::from_uid(Uid::from_raw(uid)).ok().flatten().map_or_else(|| uid.to_string(), |user| user.name)
}

pub fn group_name(gid: u32) -> String {
    Group::from_gid(Gid::from_raw(gid)).ok().flatten().map_or_else(|| gid.to_string(), |group| group.name)
}

pub fn host_name() -> String {
    nix::unistd::gethostname().map_or_else(|_| "localhost".to_owned(), |name| name.to_string_lossy().into_owned())
}

/// A temporary folder that other users cannot enter. `tempfile::tempdir` makes one that they can.
pub fn private_temp_dir() -> std::io::Result<tempfile::TempDir> {
    let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("minidfs-").permissions(owner_only).tempdir()
}

/// Allows this process as many open files as the system lets it ask for. The usual 1,024 is too few for a server.
pub fn raise_open_file_limit() {
    use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
    if let Ok((soft, hard)) = getrlimit(RLIMIT_NOFILE) {
        let ask_for = |wanted| setrlimit(RLIMIT_NOFILE, hard.min(wanted).max(soft), hard);
        // macOS states no hard limit, yet may refuse more than 10,240.
        let _ = ask_for(1 << 16).or_else(|_| ask_for(10_240));
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_socket_has_an_owner_only_while_it_is_open() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let stream = TcpStream::connect(server).unwrap();
        let (_accepted, client) = listener.accept().unwrap();
        assert_eq!(socket_owner(client, server), Some(Uid::effective().as_raw()));
        // The kernel reports a closed socket as root's, which would let anyone in who wrote a request and hung up.
        drop(stream);
        assert_eq!(socket_owner(client, server), None);
        // Nor may a listener answer for a connection that it does not have.
        assert_eq!(socket_owner(server, "127.0.0.1:1".parse().unwrap()), None);
    }
}
