//! The Linux forms.

use std::{
    ffi::CString,
    fs::{self, File},
    io,
    net::{IpAddr, SocketAddr},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd},
        unix::process::CommandExt,
    },
    path::Path,
    process::Command,
};

use nix::{
    sys::{
        prctl,
        signal::Signal,
        socket::{self, AddressFamily, MsgFlags, SockFlag, SockProtocol, SockType},
    },
    unistd::{User, getgrouplist, getpid, getppid},
};

/// A UTF-8 locale that needs no installing.
pub const UTF8_LOCALE: &str = "C.UTF-8";

/// The names of a user's groups on this host, if it knows the user.
pub fn groups_of(user: &str) -> Option<Vec<String>> {
    let groups = getgrouplist(&CString::new(user).ok()?, User::from_name(user).ok()??.gid).ok()?;
    Some(groups.iter().map(|group| super::group_name(group.as_raw())).collect())
}

/// The memory that this process may use, if its container or its service sets a limit.
pub fn memory_limit() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").ok()?;
    let own = Path::new(groups.lines().find_map(|line| line.strip_prefix("0::/"))?);
    let limit_of = |group: &Path| {
        fs::read_to_string(Path::new("/sys/fs/cgroup").join(group).join("memory.max")).ok()?.trim().parse().ok()
    };
    own.ancestors().filter_map(limit_of).min()
}

/// The user who holds the TCP socket at `client` that is connected to `server`, if it is open and on this machine.
///
/// This is one exact `sock_diag(7)` query, so its cost does not grow with the number of sockets.
pub fn socket_owner(client: SocketAddr, server: SocketAddr) -> Option<u32> {
    const SOCK_DIAG_BY_FAMILY: u16 = 20;
    const HEADER_BYTES: usize = 16;
    const REQUEST_BYTES: u32 = 72;

    let family = if client.ip().to_canonical().is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    let mut request = Vec::new();
    // struct nlmsghdr: length, type, flags, then a sequence number and a port id that we leave at zero.
    request.extend(REQUEST_BYTES.to_ne_bytes());
    request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request.extend((libc::NLM_F_REQUEST as u16).to_ne_bytes());
    request.extend([0; 8]);
    // struct inet_diag_req_v2: family, protocol, no extensions, any state, both ends, any interface, no cookie.
    request.extend([family as u8, libc::IPPROTO_TCP as u8, 0, 0]);
    request.extend(u32::MAX.to_ne_bytes());
    request.extend(client.port().to_be_bytes());
    request.extend(server.port().to_be_bytes());
    request.extend(address_field(client.ip()));
    request.extend(address_field(server.ip()));
    request.extend([0; 4]);
    request.extend([0xff; 8]);

    let mut reply = [0; 512];
    let reply_bytes = with_sock_diag(|kernel| {
        socket::send(kernel.as_raw_fd(), &request, MsgFlags::empty()).ok()?;
        socket::recv(kernel.as_raw_fd(), &mut reply, MsgFlags::MSG_DONTWAIT).ok()
    })?;
    if reply[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() {
        return None;
    }
    // struct inet_diag_msg has the far port at byte 6, the owner at 64 and the inode at 68.
    let found = reply.get(HEADER_BYTES..reply_bytes)?;
    let number = |at: usize| Some(u32::from_ne_bytes(*found.get(at..)?.first_chunk()?));
    // With no such connection the kernel offers a listener on that port instead. And a socket that its owner has
    // closed lingers with no inode, under root's id.
    let is_open_connection = found.get(6..8)? == server.port().to_be_bytes() && number(68)? != 0;
    number(64).filter(|_| is_open_connection)
}

/// Lends the process's one socket for such queries, which is opened at its first use.
pub(super) fn with_sock_diag<T>(query: impl FnOnce(BorrowedFd<'_>) -> Option<T>) -> Option<T> {
    static KERNEL: parking_lot::Mutex<Option<std::os::fd::OwnedFd>> = parking_lot::Mutex::new(None);
    let mut kernel = KERNEL.lock();
    if kernel.is_none() {
        let flags = SockFlag::SOCK_CLOEXEC;
        *kernel = socket::socket(AddressFamily::Netlink, SockType::Raw, flags, SockProtocol::NetlinkSockDiag).ok();
    }
    query(kernel.as_ref()?.as_fd())
}

fn address_field(address: IpAddr) -> [u8; 16] {
    match address.to_canonical() {
        IpAddr::V4(address) => (u128::from(address.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(address) => address.octets(),
    }
}

/// Starts writing a range of the file to disk and does not wait, so that a later sync finds little left to do.
pub fn start_write_back(file: &File, offset: u64, length: u64) {
    // SAFETY: the call takes no pointer, and the descriptor stays open while `file` is borrowed.
    unsafe { libc::sync_file_range(file.as_raw_fd(), offset as _, length as _, libc::SYNC_FILE_RANGE_WRITE) };
}

/// Gives a range of the file its place on the disk in one step, without changing the file's length.
pub fn reserve_space(file: &File, offset: u64, length: u64) {
    let _ = nix::fcntl::fallocate(file, nix::fcntl::FallocateFlags::FALLOC_FL_KEEP_SIZE, offset as _, length as _);
}

/// Frees the kernel's copy of the bytes before `end`, as far as they are on disk already.
pub fn drop_from_cache(file: &File, end: u64) {
    if end > 0 {
        let _ = nix::fcntl::posix_fadvise(file, 0, end as _, nix::fcntl::PosixFadviseAdvice::POSIX_FADV_DONTNEED);
    }
}

/// Asks for huge pages under a large buffer, which spares random accesses most of their TLB misses.
/// It works best before the memory is first touched, as on a `Vec`'s spare capacity.
pub fn advise_huge_pages<T>(memory: &[T]) {
    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let range = memory.as_ptr_range();
    let start = range.start.addr().next_multiple_of(HUGE_PAGE_BYTES);
    if let Some(length) = range.end.addr().checked_sub(start) {
        let start = range.start.with_addr(start).cast_mut().cast();
        // SAFETY: the range lies within `memory`, and this advice never changes its contents.
        unsafe { libc::madvise(start, length - length % HUGE_PAGE_BYTES, libc::MADV_HUGEPAGE) };
    }
}

/// Keeps a long-lived process from growing while its data only turns over. Call it before starting threads.
///
/// The C library gives each thread a heap that stays as large as it has ever been, so we have them share one. And it
/// cannot reuse the holes that sled's aligned buffers of 512 KiB leave there, so those get mappings of their own.
pub fn keep_heap_compact() {
    #[cfg(target_env = "gnu")]
    for (option, value) in
        [(libc::M_ARENA_MAX, 1), (libc::M_MMAP_THRESHOLD, 500 << 10), (libc::M_TRIM_THRESHOLD, 4 << 20)]
    {
        // SAFETY: the call takes no pointer.
        unsafe { libc::mallopt(option, value) };
    }
}

/// Has the child killed when the *thread* that spawns it ends, so spawn it from one that lives as long as the process.
pub fn die_with_parent(command: &mut Command) {
    let parent = getpid();
    let arm = move || {
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        // The parent may have died before the line above.
        if getppid() == parent { Ok(()) } else { Err(nix::Error::ESRCH.into()) }
    };
    // SAFETY: the closure makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(arm) };
}

/// Has this process killed when the thread that spawned it ends. Unlike [`die_with_parent`], it leaves the parent
/// free to use `posix_spawn`, which is faster than `fork`.
pub fn follow_parent() {
    let _ = prctl::set_pdeathsig(Signal::SIGKILL);
}

/// Makes a pipe hold 1 MiB, so that its two ends take turns less often.
pub fn enlarge_pipe(pipe: impl AsFd) {
    let _ = nix::fcntl::fcntl(pipe, nix::fcntl::FcntlArg::F_SETPIPE_SZ(1 << 20));
}

/// Writes to a socket like `write`, but holds the bytes back until the next write, so that the reader wakes once.
pub fn send_with_next(socket: BorrowedFd<'_>, bytes: &[u8]) -> io::Result<usize> {
    Ok(socket::send(socket.as_raw_fd(), bytes, MsgFlags::from_bits_retain(libc::MSG_MORE))?)
}

/// Sends part of a file to a socket without copying it through this process. It returns how many bytes went, which
/// may be fewer than asked; a non-blocking socket with no room gives `WouldBlock`.
pub fn send_file(socket: BorrowedFd<'_>, file: &File, offset: u64, length: usize) -> io::Result<usize> {
    let mut offset = offset as libc::off_t;
    // SAFETY: `offset` outlives the call, and both descriptors stay open while they are borrowed.
    let sent = unsafe { libc::sendfile(socket.as_raw_fd(), file.as_raw_fd(), &mut offset, length) };
    usize::try_from(sent).map_err(|_| io::Error::last_os_error())
}
