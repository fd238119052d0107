//! Keeping three pipes moving from one thread.
//!
//! A script may read all its input before it writes, or write much before it reads. If we blocked on either pipe, each
//! could wait for the other forever. So we ask `poll` which pipe is ready, and serve that one.

use std::{
    io::{self, Read, Write},
    os::fd::{AsFd, BorrowedFd},
    process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio},
};

use minidfs_protocol::{Result, limits, os};
use nix::{
    errno::Errno,
    fcntl::{FcntlArg, OFlag, fcntl},
    poll::{PollFd, PollFlags, poll},
};

/// How much goes through a pipe at once.
pub const BATCH_BYTES: usize = 256 << 10;

/// A script's exit closes its pipes, which wakes us at once. This is for one that left a child behind holding them.
const EXIT_CHECK_MILLIS: u16 = 200;

/// A script that flushes each line would wake us for each, which costs more than its own work. After this many small
/// transfers in a row we let the pipes fill for a moment. The script's exit still ends that wait at once.
const SMALL_TRANSFER_BYTES: usize = 16 << 10;
const SMALL_TRANSFERS_BEFORE_REST: u32 = 8;
const REST_MILLIS: u16 = 1;

/// The other ends of a script's pipes.
pub(super) trait Conversation {
    /// Appends about [`BATCH_BYTES`] of input, or nothing if there is no more.
    fn feed(&mut self, input: &mut Vec<u8>) -> Result<()>;

    /// Says how many bytes were whole records. The rest are offered again with more after them.
    fn take_output(&mut self, output: &[u8], is_last: bool) -> Result<usize>;

    /// Nothing means the end.
    fn take_errors(&mut self, errors: &[u8]) -> Result<()>;
}

/// The process is killed if this is dropped before it has exited.
pub(super) struct Pipes {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    input: Vec<u8>,
    input_written: usize,
    output: Vec<u8>,
}

impl Pipes {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let pipes = Self { child, stdin, stdout, stderr, input: Vec::new(), input_written: 0, output: Vec::new() };
        for (pipe, _) in pipes.open().into_iter().flatten() {
            fcntl(pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        }
        pipes.stdin.iter().for_each(os::enlarge_pipe);
        pipes.stdout.iter().for_each(os::enlarge_pipe);
        Ok(pipes)
    }

    /// Returns once the script has exited. The output of one that failed may be left unread.
    pub fn run(mut self, conversation: &mut impl Conversation, may_fail: bool) -> Result<ExitStatus> {
        let mut small_transfers = 0u32;
        while self.open().iter().any(Option::is_some) {
            if small_transfers >= SMALL_TRANSFERS_BEFORE_REST {
                self.wait(PollFlags::empty(), REST_MILLIS)?;
            }
            let [can_write, has_output, has_errors] = self.wait(PollFlags::all(), EXIT_CHECK_MILLIS)?;
            let moved = if has_errors { self.read_errors(conversation)? } else { 0 }
                + if has_output { self.read_output(conversation)? } else { 0 }
                + if can_write { self.write_input(conversation)? } else { 0 };
            small_transfers = if moved < SMALL_TRANSFER_BYTES { small_transfers.saturating_add(1) } else { 0 };
            if !(can_write || has_output || has_errors)
                && let Some(status) = self.child.try_wait()?
                && (self.stdout.is_none() || !(status.success() || may_fail))
            {
                break;
            }
        }
        conversation.take_errors(&[])?;
        let status = self.child.wait()?;
        if status.success() || may_fail {
            conversation.take_output(&self.output, true)?;
        }
        Ok(status)
    }

    fn open(&self) -> [Option<(BorrowedFd<'_>, PollFlags)>; 3] {
        [
            self.stdin.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::POLLOUT)),
            self.stdout.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::POLLIN)),
            self.stderr.as_ref().map(|pipe| (pipe.as_fd(), PollFlags::POLLIN)),
        ]
    }

    /// Says which pipes are ready for one of `events`, or have been closed at the other end.
    fn wait(&self, events: PollFlags, millis: u16) -> Result<[bool; 3]> {
        let open = self.open();
        let mut polled: Vec<_> =
            open.iter().flatten().map(|&(pipe, wanted)| PollFd::new(pipe, wanted & events)).collect();
        while let Err(error) = poll(&mut polled, millis) {
            if error != Errno::EINTR {
                return Err(io::Error::from(error).into());
            }
        }
        let mut answers = polled.iter().map(|pipe| pipe.any().unwrap_or(true));
        Ok(open.map(|pipe| pipe.is_some() && answers.next() == Some(true)))
    }

    fn write_input(&mut self, conversation: &mut impl Conversation) -> Result<usize> {
        if self.input_written == self.input.len() {
            self.input.clear();
            self.input.shrink_to(2 * BATCH_BYTES);
            self.input_written = 0;
            conversation.feed(&mut self.input)?;
        }
        let rest = &self.input[self.input_written..];
        let Some(pipe) = self.stdin.as_mut().filter(|_| !rest.is_empty()) else {
            // Closing the pipe tells the script that there is no more.
            self.stdin = None;
            return Ok(0);
        };
        match pipe.write(rest) {
            Ok(length) => {
                self.input_written += length;
                return Ok(length);
            }
            // Like `head`, a script may stop reading. Its exit code says whether it meant to.
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.stdin = None,
            Err(error) if is_not_ready(&error) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(0)
    }

    fn read_output(&mut self, conversation: &mut impl Conversation) -> Result<usize> {
        let held = self.output.len();
        read_some(&mut self.stdout, &mut self.output)?;
        let length = self.output.len() - held;
        let used = conversation.take_output(&self.output, false)?;
        self.output.drain(..used);
        if used > 0 {
            self.output.shrink_to(4 * BATCH_BYTES);
        }
        limits::SCRIPT_RECORD.check(self.output.len())?;
        Ok(length)
    }

    fn read_errors(&mut self, conversation: &mut impl Conversation) -> Result<usize> {
        let mut errors = Vec::new();
        read_some(&mut self.stderr, &mut errors)?;
        if !errors.is_empty() {
            conversation.take_errors(&errors)?;
        }
        Ok(errors.len())
    }
}

impl Drop for Pipes {
    fn drop(&mut self) {
        // Neither does anything to a child that has been waited for.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Appends what is in the pipe, up to a batch, and closes the pipe at its end.
fn read_some(pipe: &mut Option<impl Read>, buffer: &mut Vec<u8>) -> io::Result<()> {
    let Some(open) = pipe else { return Ok(()) };
    buffer.reserve(BATCH_BYTES);
    match open.take(BATCH_BYTES as u64).read_to_end(buffer) {
        Ok(BATCH_BYTES) => {}
        Ok(_) => *pipe = None,
        Err(error) if is_not_ready(&error) => {}
        Err(error) => return Err(error),
    }
    Ok(())
}

fn is_not_ready(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted)
}
