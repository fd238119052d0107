//! Hiding a file from this process and all that it starts, although their user owns it.
//!
//! The process takes a view of the file system of its own, a mount namespace, and there lays `/dev/null` over the file.
//! A user who is not root may do so only in a user namespace, and a program that is started there has no right to undo
//! it. Landlock cannot do this job: it can only allow, so to deny one file it must deny whatever is later made in the
//! folders above it, such as `/tmp` and the user's home.

use std::{fs, io, path::PathBuf};

use nix::{
    mount::{MsFlags, mount},
    sched::{CloneFlags, unshare},
    sys::wait::{WaitStatus, waitpid},
    unistd::{ForkResult, Gid, Uid, fork},
};

/// Makes these files read as empty from now on. Call it before the process has a second thread.
pub fn hide_files(files: &[PathBuf]) -> io::Result<()> {
    if !Uid::effective().is_root() {
        rehearse()?;
        // Asked from inside a user namespace, the kernel would call every other user "nobody".
        super::linux::with_sock_diag(|_| Some(()));
    }
    take_own_view()?;
    for file in files.iter().filter(|file| file.is_file()) {
        mount(Some("/dev/null"), file, None::<&str>, MsFlags::MS_BIND, None::<&str>)?;
    }
    Ok(())
}

/// Some systems let a process into a user namespace and then allow it nothing there. There is no way back, so a child
/// goes first.
fn rehearse() -> io::Result<()> {
    // SAFETY: the process has one thread, so the child may do whatever its parent could.
    match unsafe { fork() }? {
        // SAFETY: it only ends the child, without running the parent's exit handlers.
        ForkResult::Child => unsafe { libc::_exit(take_own_view().is_err().into()) },
        ForkResult::Parent { child } => match waitpid(child, None)? {
            WaitStatus::Exited(_, 0) => Ok(()),
            _ => Err(io::Error::other("this system does not allow user namespaces")),
        },
    }
}

fn take_own_view() -> io::Result<()> {
    let (user, group) = (Uid::effective(), Gid::effective());
    if !user.is_root() {
        unshare(CloneFlags::CLONE_NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    unshare(CloneFlags::CLONE_NEWNS)?;
    // The machine's later mounts still reach us, and ours reach nobody.
    Ok(mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_SLAVE, None::<&str>)?)
}
