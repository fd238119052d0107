//! Child processes that leave nothing behind.
//!
//! An attempt leads a process group of its own, which the scripts that it starts inherit. When the leader exits, or
//! the attempt is killed, the whole group is killed. A worker that is itself killed cannot do that, so it keeps a
//! [`Janitor`]: a shell that waits for the worker's end of a pipe to close, and then kills the groups last named.

use std::{
    collections::BTreeSet,
    io::{self, Write},
    mem::MaybeUninit,
    os::{
        fd::OwnedFd,
        unix::process::{CommandExt, ExitStatusExt},
    },
    process::{ChildStdin, Command, ExitStatus, Stdio},
    time::Duration,
};

use nix::{
    errno::Errno,
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::blocking;

const JANITOR_SCRIPT: &str =
    r#"while read -r line; do groups=$line; done; for g in $groups; do kill -s KILL -- "-$g"; done"#;
/// The unit of `ru_maxrss`.
const RSS_UNIT_BYTES: u64 = if cfg!(target_os = "macos") { 1 } else { 1024 };
/// A program that was just written cannot be run while some other new child still holds it open, for a moment.
const BUSY_RETRIES: u32 = 200;
const BUSY_PAUSE: Duration = Duration::from_millis(5);

#[derive(Default)]
pub struct Janitor(Mutex<JanitorState>);

#[derive(Default)]
struct JanitorState {
    groups: BTreeSet<i32>,
    /// Started with the first attempt, so that an idle worker is one process.
    shell: Option<std::process::Child>,
}

impl Janitor {
    fn update(&self, change: impl FnOnce(&mut BTreeSet<i32>)) -> io::Result<()> {
        let state = &mut *self.0.lock();
        change(&mut state.groups);
        let line: String = state.groups.iter().map(|group| format!("{group} ")).chain(["\n".to_owned()]).collect();
        state.pipe()?.write_all(line.as_bytes())
    }
}

impl JanitorState {
    /// Starts the shell if it is not running.
    fn pipe(&mut self) -> io::Result<&mut ChildStdin> {
        if !self.shell.as_mut().is_some_and(|shell| matches!(shell.try_wait(), Ok(None))) {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", JANITOR_SCRIPT, "minidfs-janitor"]).env_clear().current_dir("/").process_group(0);
            self.shell = Some(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        }
        Ok(self.shell.as_mut().and_then(|shell| shell.stdin.as_mut()).expect("it was given a pipe"))
    }
}

impl Drop for JanitorState {
    fn drop(&mut self) {
        // Waiting closes its pipe.
        let _ = self.shell.as_mut().map(std::process::Child::wait);
    }
}

pub struct ProcessGroup<'a> {
    leader: Pid,
    janitor: &'a Janitor,
}

/// How a leader ended, and what it and the children that it waited for used.
pub struct Exit {
    pub status: ExitStatus,
    pub cpu_time: Duration,
    pub peak_memory_bytes: u64,
}

impl<'a> ProcessGroup<'a> {
    /// Also gives the leader's standard output and standard error.
    pub async fn spawn(mut command: Command, janitor: &'a Janitor) -> io::Result<(Self, [OwnedFd; 2])> {
        janitor.0.lock().pipe()?;
        command.process_group(0).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut retries = 0..BUSY_RETRIES;
        let mut child = loop {
            match command.spawn() {
                Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy && retries.next().is_some() => {}
                spawned => break spawned?,
            }
            tokio::time::sleep(BUSY_PAUSE).await;
        };
        let group = Self { leader: Pid::from_raw(child.id() as i32), janitor };
        group.tell_janitor(|groups| _ = groups.insert(group.leader.as_raw()));
        let pipes = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        Ok((group, [pipes.0.into(), pipes.1.into()]))
    }

    /// Waits for the leader to exit, or kills it if `kill` comes first.
    pub async fn wait(self, kill: &CancellationToken) -> io::Result<Exit> {
        let leader = self.leader;
        let mut exited = std::pin::pin!(blocking(move || await_exit(leader)));
        if kill.run_until_cancelled(&mut exited).await.is_none() {
            let _ = killpg(leader, Signal::SIGKILL);
            exited.await;
        }
        // Until the leader is reaped, no other process can have its number, so this cannot hit a stranger.
        drop(self);
        reap(leader)
    }

    fn tell_janitor(&self, change: impl FnOnce(&mut BTreeSet<i32>)) {
        if let Err(error) = self.janitor.update(change) {
            tracing::warn!("tasks may outlive this worker if it is killed: {error}");
        }
    }
}

impl Drop for ProcessGroup<'_> {
    fn drop(&mut self) {
        let _ = killpg(self.leader, Signal::SIGKILL);
        self.tell_janitor(|groups| _ = groups.remove(&self.leader.as_raw()));
    }
}

/// Blocks until the process has exited, and leaves it unreaped.
fn await_exit(process: Pid) {
    let mut info = MaybeUninit::uninit();
    let (id, flags) = (process.as_raw() as libc::id_t, libc::WEXITED | libc::WNOWAIT);
    // SAFETY: `info` is valid for the call to write.
    while Errno::result(unsafe { libc::waitid(libc::P_PID, id, info.as_mut_ptr(), flags) }) == Err(Errno::EINTR) {}
}

fn reap(process: Pid) -> io::Result<Exit> {
    let (mut status, mut usage) = (0, MaybeUninit::uninit());
    // SAFETY: both pointers are valid for the call to write, and when it succeeds it has filled `usage`.
    let usage: libc::rusage = unsafe {
        Errno::result(libc::wait4(process.as_raw(), &mut status, 0, usage.as_mut_ptr()))?;
        usage.assume_init()
    };
    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    Ok(Exit {
        status: ExitStatus::from_raw(status),
        cpu_time: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_memory_bytes: usage.ru_maxrss as u64 * RSS_UNIT_BYTES,
    })
}

#[cfg(test)]
mod tests {
    use super::{super::tail::Tail, *};

    async fn shell<'a>(script: &str, janitor: &'a Janitor) -> (ProcessGroup<'a>, OwnedFd) {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        let (group, [stdout, _]) = ProcessGroup::spawn(command, janitor).await.unwrap();
        (group, stdout)
    }

    /// The pipe closes only when every process that inherited it is gone.
    async fn assert_all_gone(stdout: OwnedFd) {
        tokio::time::timeout(Duration::from_secs(30), Tail::new(0).follow(stdout)).await.unwrap().unwrap();
    }

    #[tokio::test]
    async fn what_a_task_leaves_running_dies_with_it() {
        let janitor = Janitor::default();
        let (group, stdout) = shell("sleep 100 & exit 3", &janitor).await;
        let exit = group.wait(&CancellationToken::new()).await.unwrap();
        assert_eq!(exit.status.code(), Some(3));
        assert!(exit.peak_memory_bytes > 100_000);
        assert_all_gone(stdout).await;
    }

    #[tokio::test]
    async fn the_janitor_kills_the_groups_of_a_worker_that_vanished() {
        let janitor = Janitor::default();
        let (group, stdout) = shell("sleep 100 & sleep 100", &janitor).await;
        let leader = group.leader;
        std::mem::forget(group);
        drop(janitor);
        assert_all_gone(stdout).await;
        assert_eq!(reap(leader).unwrap().status.signal(), Some(libc::SIGKILL));
    }
}
