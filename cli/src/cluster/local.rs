//! Finding and ending the processes of the cluster on this machine. Each is known by the lock on its folder.

use std::{
    fs::{self, File},
    path::PathBuf,
    thread,
    time::{Duration, Instant},
};

use minidfs_client::{
    home::{Endpoint, Home, ProcessLock},
    no_cluster,
};
use minidfs_protocol::{Context, Result, bail, call::Caller};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::daemon;
use crate::output::say;

pub const MASTER: &str = "master";
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(1);

/// `minidfs stop`.
pub fn stop(home: &Home) -> Result<()> {
    let _turn = home.dir().is_dir().then(|| take_turn(home)).transpose()?;
    let names: Vec<String> = running(home)?.into_iter().map(|(name, _)| name).collect();
    if names.is_empty() {
        say!("No cluster is running in {}.", home.dir().display());
    } else {
        end(home, &names, Signal::SIGTERM)?;
        say!("Stopped. The files are kept in {}.", home.dir().display());
    }
    Ok(())
}

/// Keeps two commands from changing the cluster at once. The turn lasts until the result is dropped.
pub fn take_turn(home: &Home) -> Result<File> {
    daemon::create_private_dir(home.dir())?;
    // Reading is enough for a lock, so a cluster on a read-only disk can still be stopped.
    let path = home.dir().join("turn");
    let turn = File::create(&path).or_else(|_| File::open(&path)).and_then(|file| file.lock().map(|()| file));
    turn.context(|| format!("cannot write in {}", home.dir().display()))
}

pub fn process_dir(home: &Home, name: &str) -> PathBuf {
    if name == MASTER { home.master_dir() } else { home.workers_dir().join(name) }
}

pub fn pid_of(home: &Home, name: &str) -> Result<Option<u32>> {
    ProcessLock::holder(&process_dir(home, name))
}

/// The workers that have a folder here, running or not.
pub fn worker_names(home: &Home) -> Vec<String> {
    let folders =
        fs::read_dir(home.workers_dir()).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir());
    let mut names: Vec<String> = folders.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.sort();
    names
}

/// The name and id of each running process, with the master last.
pub fn running(home: &Home) -> Result<Vec<(String, u32)>> {
    let mut found = Vec::new();
    for name in worker_names(home).into_iter().chain([MASTER.to_owned()]) {
        found.extend(pid_of(home, &name)?.map(|pid| (name, pid)));
    }
    Ok(found)
}

/// Signals the processes and waits until they are gone. One that takes too long is killed.
pub fn end(home: &Home, names: &[String], signal: Signal) -> Result<()> {
    for signal in [signal, Signal::SIGKILL] {
        for name in names {
            match pid_of(home, name)? {
                // To `kill`, 0 would mean our own process group.
                Some(0) => bail!(Unsupported, "{name} runs in another container; stop it there"),
                Some(pid) => drop(kill(Pid::from_raw(pid as i32), signal)),
                None => {}
            }
        }
        let deadline = Instant::now() + EXIT_TIMEOUT;
        while Instant::now() < deadline {
            if names.iter().all(|name| pid_of(home, name) == Ok(None)) {
                return Ok(());
            }
            thread::sleep(LOOK_AGAIN_AFTER);
        }
    }
    bail!(Io, "a process did not end even when killed; `minidfs status` gives its id")
}

/// Where the master listens. It must be running.
pub fn endpoint(home: &Home) -> Result<Endpoint> {
    home.endpoint()?.ok_or_else(|| no_cluster(home))
}

/// Calls the master of this home, whichever cluster the user's settings name.
pub fn superuser_caller(home: &Home) -> Result<Caller> {
    let Endpoint { http, user, .. } = endpoint(home)?;
    Ok(Caller::new(&http, &user, home.secret()?.map(|secret| secret.reveal()).as_deref()))
}
