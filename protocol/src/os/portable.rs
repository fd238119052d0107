//! The forms for other Unix systems, such as macOS. Each function is described in `linux.rs`.

use std::{
    fs::File,
    io,
    net::SocketAddr,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::FileExt,
    },
    process::Command,
    thread,
    time::Duration,
};

use nix::{
    sys::signal::{Signal, raise},
    unistd::getppid,
};

pub const UTF8_LOCALE: &str = "en_US.UTF-8";

/// Asks `id`, as Hadoop does. macOS's own call gives no more than 16 groups.
pub fn groups_of(user: &str) -> Option<Vec<String>> {
    let answer = Command::new("id").args(["-Gn", "--", user]).output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8_lossy(&answer.stdout).split_whitespace().map(str::to_owned).collect())
}

pub fn memory_limit() -> Option<u64> {
    None
}

/// Asks `lsof`, which prints a line `uUID` for each process, and then a line `nFROM->TO` for each of its sockets.
pub fn socket_owner(client: SocketAddr, server: SocketAddr) -> Option<u32> {
    let listing = Command::new("lsof").args(["-nP", "-Fun", &format!("-iTCP@{client}")]).output().ok()?;
    owner_in(&String::from_utf8_lossy(&listing.stdout), client, server)
}

fn owner_in(listing: &str, client: SocketAddr, server: SocketAddr) -> Option<u32> {
    let (before, _) = listing.split_once(&format!("\nn{client}->{server}\n"))?;
    before.lines().rev().find_map(|line| line.strip_prefix('u'))?.parse().ok()
}

pub fn hide_files(_files: &[std::path::PathBuf]) -> io::Result<()> {
    Err(io::Error::other("only Linux can hide a file from its owner"))
}

pub fn start_write_back(_file: &File, _offset: u64, _length: u64) {}

pub fn reserve_space(_file: &File, _offset: u64, _length: u64) {}

pub fn drop_from_cache(_file: &File, _end: u64) {}

pub fn advise_huge_pages<T>(_memory: &[T]) {}

pub fn keep_heap_compact() {}

/// A parent cannot arrange this here. Our own programs call [`follow_parent`].
pub fn die_with_parent(_command: &mut Command) {}

pub fn follow_parent() {
    let parent = getppid();
    thread::spawn(move || {
        while getppid() == parent {
            thread::sleep(Duration::from_millis(200));
        }
        let _ = raise(Signal::SIGKILL);
    });
}

pub fn enlarge_pipe(_pipe: impl AsFd) {}

pub fn send_with_next(socket: BorrowedFd<'_>, bytes: &[u8]) -> io::Result<usize> {
    Ok(nix::unistd::write(socket, bytes)?)
}

pub fn send_file(socket: BorrowedFd<'_>, file: &File, offset: u64, length: usize) -> io::Result<usize> {
    let mut buffer = vec![0; length.min(256 << 10)];
    let read = file.read_at(&mut buffer, offset)?;
    Ok(nix::unistd::write(socket, &buffer[..read])?)
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Read, Write},
        os::unix::net::UnixStream,
    };

    use super::*;

    #[test]
    fn the_owner_is_the_user_of_the_process_at_the_clients_end() {
        let listing = "p7\nu0\nf9\nn127.0.0.1:9000->127.0.0.1:5001\np8\nu501\nf3\nn127.0.0.1:5001->127.0.0.1:9000\n";
        let owner = |client: &str| owner_in(listing, client.parse().unwrap(), "127.0.0.1:9000".parse().unwrap());
        assert_eq!([owner("127.0.0.1:5001"), owner("127.0.0.1:500")], [Some(501), None]);
    }

    #[test]
    fn a_users_groups_are_those_that_the_system_gives() {
        let sorted = |groups: Option<Vec<String>>| groups.map(std::collections::BTreeSet::from_iter);
        assert_eq!(sorted(groups_of("root")).unwrap(), sorted(crate::os::groups_of("root")).unwrap());
        assert_eq!([groups_of("no such user"), groups_of("--help")], [None, None]);
    }

    #[test]
    fn a_range_of_a_file_reaches_the_socket() {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(b"0123456789").unwrap();
        let (near, mut far) = UnixStream::pair().unwrap();
        assert_eq!([(2, 3), (8, 5), (10, 5)].map(|(at, n)| send_file(near.as_fd(), &file, at, n).unwrap()), [3, 2, 0]);
        let mut received = [0; 5];
        far.read_exact(&mut received).unwrap();
        assert_eq!(&received, b"23489");
    }
}
