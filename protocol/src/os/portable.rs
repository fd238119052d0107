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

/// Asks `lsof`, which prints a line `uUID` for each process, and then a line `nFROM->TO` for each of its sockets.
pub fn socket_owner(client: SocketAddr, server: SocketAddr) -> Option<u32> {
    let listing = Command::new("lsof").args(["-nP", "-Fun", &format!("-iTCP@{client}")]).output().ok()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    let (before, _) = listing.split_once(&format!("\nn{client}->{server}\n"))?;
    before.lines().rev().find_map(|line| line.strip_prefix('u'))?.parse().ok()
}

pub fn start_write_back(_file: &File, _offset: u64, _length: u64) {}

pub fn reserve_space(_file: &File, _offset: u64, _length: u64) {}

pub fn advise_huge_pages<T>(_memory: &[T]) {}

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

pub fn send_file(socket: BorrowedFd<'_>, file: &File, offset: u64, length: usize) -> io::Result<usize> {
    let mut buffer = vec![0; length.min(256 << 10)];
    let read = file.read_at(&mut buffer, offset)?;
    Ok(nix::unistd::write(socket, &buffer[..read])?)
}
