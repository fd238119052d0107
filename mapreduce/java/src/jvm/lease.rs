//! A borrowed JVM. What it prints goes to our own standard output and standard error.

use std::{
    fs::File,
    io::{self, IoSliceMut, PipeReader, PipeWriter, Read, Write},
    net::Shutdown,
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, RawFd},
        unix::{net::UnixStream, process::ExitStatusExt},
    },
    path::{Path, PathBuf},
    process::ExitStatus,
    thread::{self, JoinHandle},
};

use minidfs_protocol::Result;
use nix::sys::socket::{ControlMessageOwned, MsgFlags, recvmsg};

use super::{
    keeper::readable,
    pool::{LOCK, SOCKET, WORK},
};

const RELAY_BYTES: usize = 64 << 10;
/// More than a pipe holds, so that all is passed on and yet a process that never stops printing cannot hold us.
const LAST_READS: usize = 32;

/// Dropping it without [`Lease::give_back`] has the JVM killed.
pub struct Lease {
    pub first: Channel,
    pub second: Channel,
    /// A task's current folder. A driver has the user's, and may use this for anything.
    pub folder: PathBuf,
    keeper: UnixStream,
    relay: Option<(PipeWriter, JoinHandle<io::Result<()>>)>,
    _lock: File,
}

pub struct Channel {
    pub to_jvm: File,
    pub from_jvm: File,
}

impl Lease {
    /// `None` if the keeper has gone.
    pub(super) fn take(slot: &Path, lock: File) -> Result<Option<Self>> {
        let Ok(keeper) = UnixStream::connect(slot.join(SOCKET)) else { return Ok(None) };
        let Some([stdout, stderr, to_first, from_first, to_second, from_second]) = receive_pipes(&keeper) else {
            return Ok(None);
        };
        let (stopped, stop) = io::pipe()?;
        Ok(Some(Self {
            first: Channel { to_jvm: to_first, from_jvm: from_first },
            second: Channel { to_jvm: to_second, from_jvm: from_second },
            folder: slot.join(WORK),
            keeper,
            relay: Some((stop, thread::spawn(move || relay([stdout, stderr], &stopped)))),
            _lock: lock,
        }))
    }

    /// Hanging up has the JVM killed.
    pub(super) fn dismiss(slot: &Path, _lock: File) {
        if UnixStream::connect(slot.join(SOCKET)).is_err() {
            let _ = std::fs::remove_dir_all(slot);
        }
    }

    /// Where the JVM may keep files from one attempt of a job to the next. It goes with the JVM.
    pub fn job_folder(&self) -> PathBuf {
        self.folder.with_file_name("job")
    }

    pub fn give_back(mut self) -> Result<()> {
        self.stop_relay();
        Ok(self.keeper.write_all(&[0])?)
    }

    /// For a JVM that has ended. Until its keeper has tidied up, the pool would take a slot with a lock for a spare.
    pub fn discard(self) {
        let _ = std::fs::remove_file(self.folder.with_file_name(LOCK));
    }

    /// Any thread that is reading from the JVM or writing to it then fails.
    pub fn kill(&self) {
        let _ = self.keeper.shutdown(Shutdown::Write);
    }

    /// Waits for the JVM to end. `None` if it did not end by itself.
    pub fn exit_status(&self) -> Option<ExitStatus> {
        let mut status = [0; 4];
        (&self.keeper).read_exact(&mut status).ok()?;
        Some(ExitStatus::from_raw(i32::from_be_bytes(status)))
    }

    fn stop_relay(&mut self) {
        if let Some((stop, relay)) = self.relay.take() {
            drop(stop);
            let _ = relay.join();
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.stop_relay();
    }
}

fn receive_pipes(keeper: &UnixStream) -> Option<[File; 6]> {
    let (mut byte, mut space) = ([0], nix::cmsg_space!([RawFd; 6]));
    let mut parts = [IoSliceMut::new(&mut byte)];
    let message = recvmsg::<()>(keeper.as_raw_fd(), &mut parts, Some(&mut space), MsgFlags::empty()).ok()?;
    let ControlMessageOwned::ScmRights(pipes) = message.cmsgs().ok()?.next()? else { return None };
    // SAFETY: the kernel has just made these descriptors, and nothing else owns them.
    let pipes: Vec<File> = pipes.into_iter().map(|pipe| unsafe { File::from_raw_fd(pipe) }).collect();
    // They arrive ready to be inherited, and a copy is not.
    pipes.iter().map(File::try_clone).collect::<io::Result<Vec<_>>>().ok()?.try_into().ok()
}

fn relay(mut pipes: [File; 2], stopped: &PipeReader) -> io::Result<()> {
    let mut chunk = vec![0; RELAY_BYTES];
    let mut reads_left = LAST_READS;
    while reads_left > 0 {
        let [out, err, is_stopped] = readable([pipes[0].as_fd(), pipes[1].as_fd(), stopped.as_fd()], None)?;
        let mut moved = 0;
        for (index, _) in [out, err].into_iter().enumerate().filter(|(_, is_ready)| *is_ready) {
            let count = pipes[index].read(&mut chunk)?;
            // Like Java itself, we carry on when nobody is reading.
            let _ = match index {
                0 => io::stdout().write_all(&chunk[..count]).and_then(|()| io::stdout().flush()),
                _ => io::stderr().write_all(&chunk[..count]),
            };
            moved += count;
        }
        reads_left = if moved == 0 { 0 } else { reads_left - usize::from(is_stopped) };
    }
    Ok(())
}
