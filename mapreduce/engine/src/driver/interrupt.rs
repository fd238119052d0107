//! Ctrl-C ends a driver and not its jobs, as in Hadoop. Whoever pressed it should know that, and how to end them.

use std::{
    collections::BTreeSet,
    ptr,
    sync::atomic::{AtomicPtr, Ordering},
};

use minidfs_client::home::Home;
use minidfs_protocol::messages::jobs::JobId;
use nix::libc::{self, SIG_DFL, SIGINT, c_int, sighandler_t};
use parking_lot::Mutex;

static WATCHED: Mutex<BTreeSet<JobId>> = Mutex::new(BTreeSet::new());
/// A signal handler may neither lock nor allocate, so its words are made ready for it. They are never freed.
static LAST_WORDS: AtomicPtr<String> = AtomicPtr::new(ptr::null_mut());

/// While this lives, Ctrl-C says that the job goes on. A program that handles or ignores the signal is left alone.
pub struct InterruptNotice(JobId);

impl InterruptNotice {
    /// `None` on a throw-away cluster, whose jobs do end with their driver.
    pub fn about(job: JobId) -> Option<Self> {
        if Home::find().is_ok_and(|home| home.throwaway_marker().exists()) {
            return None;
        }
        change_watched(|jobs| jobs.insert(job));
        Some(Self(job))
    }
}

impl Drop for InterruptNotice {
    fn drop(&mut self) {
        change_watched(|jobs| jobs.remove(&self.0));
    }
}

fn change_watched(change: impl FnOnce(&mut BTreeSet<JobId>) -> bool) {
    let mut jobs = WATCHED.lock();
    change(&mut jobs);
    let line = |job| format!("\nminidfs: {job} is still running; `minidfs job kill {job}` stops it");
    let words = jobs.iter().map(line).collect::<String>() + "\n";
    LAST_WORDS.store(Box::into_raw(Box::new(words)), Ordering::Release);
    let ours = say_and_end as extern "C" fn(c_int) as sighandler_t;
    let (from, to) = if jobs.is_empty() { (ours, SIG_DFL) } else { (SIG_DFL, ours) };
    // SAFETY: all zeros is a valid `sigaction`, and the handler makes only calls that are safe in one.
    unsafe {
        let mut present: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(SIGINT, ptr::null(), &mut present) == 0 && present.sa_sigaction == from {
            libc::signal(SIGINT, to);
        }
    }
}

extern "C" fn say_and_end(signal: c_int) {
    // SAFETY: the words are stored before the handler is installed, and never change.
    unsafe {
        let words = &*LAST_WORDS.load(Ordering::Acquire);
        libc::write(libc::STDERR_FILENO, words.as_ptr().cast(), words.len());
        libc::signal(signal, SIG_DFL);
        libc::raise(signal);
    }
}
