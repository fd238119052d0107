//! The small process that owns one JVM and lends it out.
//!
//! A borrower connects and is sent the JVM's pipes. It writes one byte to give the JVM back. If it hangs up instead,
//! the JVM is killed. If the JVM ends by itself, the borrower is sent its exit status.

use std::{
    fs,
    io::{self, IoSlice, PipeReader, Read, Write},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        unix::{
            net::{UnixListener, UnixStream},
            process::{CommandExt, ExitStatusExt},
        },
    },
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};

use minidfs_client::home::ProcessLock;
use minidfs_protocol::{Context, Result, os};
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    poll::{PollFd, PollFlags, PollTimeout, poll},
    sys::{
        signal::{Signal, killpg},
        socket::{ControlMessage, MsgFlags, sendmsg},
    },
    unistd::Pid,
};
use serde::{Deserialize, Serialize};

use super::{
    Recipe, Role,
    archive::Archive,
    pool::{SOCKET, WORK},
    utf8_locale,
};

/// The orders hold a job's variables, which may be passwords, and every user can read a command line.
pub const ORDERS_VARIABLE: &str = "MINIDFS_KEEPER";
/// How often an idle keeper looks whether its cluster is still there.
const OWNER_CHECK: Duration = Duration::from_millis(250);
/// How long a keeper waits for whoever started it, however short the idle time.
const FIRST_WAIT: Duration = Duration::from_secs(30);
/// A driver gets this long to run its shutdown hooks.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub slot: PathBuf,
    pub recipe: Recipe,
}

struct Jvm {
    process: Child,
    /// The borrower's ends: standard output, standard error, and the way in and the way out of each channel.
    pipes: [OwnedFd; 6],
    /// Only the JVM has the other end, so this becomes readable when it exits.
    pulse: PipeReader,
    /// The process that the recipe's owner was at first. One that is restarted is another, with another address.
    owner_pid: Option<u32>,
}

pub fn main() -> Result<()> {
    close_inherited_files()?;
    let Orders { slot, recipe } = &serde_json::from_str(&std::env::var(ORDERS_VARIABLE).unwrap_or_default())?;
    if !recipe.hidden.is_empty() {
        // Where this fails, the worker's log has said why.
        let _ = os::hide_files(&recipe.hidden);
    }
    let listener = UnixListener::from(io::stdin().as_fd().try_clone_to_owned()?);
    let archive = Archive::of(recipe, slot);
    let is_spare_driver = recipe.role == Role::Driver && recipe.is_spare();
    let served = thread::scope(|scope| {
        let served = Jvm::start(recipe, slot, archive.as_ref()).and_then(|mut jvm| {
            if is_spare_driver && let Some(archive) = &archive {
                scope.spawn(|| archive.build());
            }
            let served = jvm.serve(&listener, recipe, || archive.iter().for_each(Archive::keep_class_list));
            jvm.end(recipe.role);
            served
        });
        let _ = fs::remove_file(slot.join(SOCKET));
        let _ = fs::remove_dir_all(slot);
        // Closing the socket tells anyone who is waiting on it to look elsewhere.
        drop(listener);
        let _ = fs::File::open("/dev/null").map(nix::unistd::dup2_stdin);
        served
    });
    served.context(|| "cannot keep a JVM")
}

/// A script's pipe or lock would otherwise stay open for as long as the JVM waits.
fn close_inherited_files() -> io::Result<()> {
    let open: Vec<i32> =
        fs::read_dir("/dev/fd")?.flatten().filter_map(|fd| fd.file_name().to_str()?.parse().ok()).collect();
    for fd in open.into_iter().filter(|fd| *fd > nix::libc::STDERR_FILENO) {
        // SAFETY: this process has opened nothing yet, so no object owns the descriptor.
        unsafe { nix::libc::close(fd) };
    }
    Ok(())
}

impl Jvm {
    fn start(recipe: &Recipe, slot: &Path, archive: Option<&Archive>) -> Result<Self> {
        let ((stdout, jvms_stdout), (stderr, jvms_stderr)) = (io::pipe()?, io::pipe()?);
        let ((first_in, to_first), (from_first, first_out)) = (io::pipe()?, io::pipe()?);
        let ((second_in, to_second), (from_second, second_out)) = (io::pipe()?, io::pipe()?);
        let (pulse, jvms_pulse) = io::pipe()?;
        // The JVM inherits its ends, and opens them by number.
        let channels = [first_in.as_fd(), first_out.as_fd(), second_in.as_fd(), second_out.as_fd()];
        for pipe in channels.into_iter().chain([jvms_pulse.as_fd()]) {
            fcntl(pipe, FcntlArg::F_SETFD(FdFlag::empty())).map_err(io::Error::from)?;
        }
        channels.iter().for_each(os::enlarge_pipe);

        let mut command = Command::new(&recipe.java);
        command.args(archive.map(Archive::options).unwrap_or_default()).args(&recipe.options);
        command.args(["-cp", &recipe.class_path, "minidfs.bridge.Main", recipe.role.name(), &recipe.rehearsal]);
        command.args(channels.map(|pipe| format!("/dev/fd/{}", pipe.as_raw_fd())));
        if recipe.role == Role::Task {
            for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"MINIDFS_")) {
                command.env_remove(name);
            }
            command.current_dir(slot.join(WORK)).env("PWD", slot.join(WORK));
        }
        command.env_remove(ORDERS_VARIABLE).envs(utf8_locale()).envs(&recipe.variables).process_group(0);
        os::die_with_parent(&mut command);
        let process = command.stdin(Stdio::null()).stdout(jvms_stdout).stderr(jvms_stderr).spawn()?;
        let pipes =
            [stdout.into(), stderr.into(), to_first.into(), from_first.into(), to_second.into(), from_second.into()];
        Ok(Self { process, pipes, pulse, owner_pid: owner_pid(recipe) })
    }

    fn serve(&mut self, listener: &UnixListener, recipe: &Recipe, after_each: impl Fn()) -> Result<()> {
        // Whoever had the JVM started is about to connect, and is told if it could not start. Others look elsewhere.
        let mut is_awaited = !recipe.is_spare();
        while self.await_borrower(listener, recipe, is_awaited)? {
            let given_back = self.lend(listener.accept()?.0, &after_each)?;
            if !given_back || recipe.idle_time.is_zero() {
                break;
            }
            is_awaited = false;
        }
        Ok(())
    }

    fn await_borrower(&self, listener: &UnixListener, recipe: &Recipe, is_awaited: bool) -> Result<bool> {
        let patience = if is_awaited { recipe.idle_time.max(FIRST_WAIT) } else { recipe.idle_time };
        let since = Instant::now();
        loop {
            let [is_wanted] = readable([listener.as_fd()], Some(OWNER_CHECK))?;
            let [has_ended] = readable([self.pulse.as_fd()], Some(Duration::ZERO))?;
            if has_ended && !is_awaited {
                return Ok(false);
            }
            let is_orphan = recipe.owner.is_some() && owner_pid(recipe).is_none_or(|pid| Some(pid) != self.owner_pid);
            if is_wanted || is_orphan || since.elapsed() >= patience {
                return Ok(is_wanted);
            }
        }
    }

    /// Says whether the JVM was given back.
    fn lend(&mut self, mut borrower: UnixStream, after: impl Fn()) -> Result<bool> {
        let pipes = self.pipes.each_ref().map(AsRawFd::as_raw_fd);
        let rights = [ControlMessage::ScmRights(&pipes)];
        sendmsg::<()>(borrower.as_raw_fd(), &[IoSlice::new(&[0])], &rights, MsgFlags::empty(), None)
            .map_err(io::Error::from)?;
        let [_, has_ended] = readable([borrower.as_fd(), self.pulse.as_fd()], None)?;
        after();
        if has_ended {
            borrower.write_all(&self.process.wait()?.into_raw().to_be_bytes())?;
            return Ok(false);
        }
        Ok(borrower.read(&mut [0])? == 1)
    }

    fn end(&mut self, role: Role) {
        let group = Pid::from_raw(self.process.id() as i32);
        // Once the JVM is reaped, its number may be a stranger's.
        if matches!(self.process.try_wait(), Ok(None)) {
            if role == Role::Driver {
                let _ = killpg(group, Signal::SIGTERM);
                let _ = readable([self.pulse.as_fd()], Some(GRACE));
            }
            let _ = killpg(group, Signal::SIGKILL);
            let _ = self.process.wait();
        }
    }
}

fn owner_pid(recipe: &Recipe) -> Option<u32> {
    ProcessLock::holder(recipe.owner.as_ref()?).ok()?
}

/// Waits until one of these can be read or is closed, and says which.
pub fn readable<const N: usize>(files: [BorrowedFd; N], timeout: Option<Duration>) -> io::Result<[bool; N]> {
    let mut watched = files.map(|file| PollFd::new(file, PollFlags::POLLIN));
    let timeout = timeout.map_or(PollTimeout::NONE, |time| time.try_into().unwrap_or(PollTimeout::MAX));
    while let Err(errno) = poll(&mut watched, timeout) {
        if errno != nix::Error::EINTR {
            return Err(errno.into());
        }
    }
    Ok(watched.map(|file| file.any() == Some(true)))
}
