//! Finds an idle JVM, or has one started.
//!
//! ```text
//! /tmp/minidfs-java-UID/lock                      held while choosing
//! /tmp/minidfs-java-UID/task-KEY-XXXXXX/          of the oldest JVM: locked by the task that is first in line
//!                                       lock      held by the borrower
//!                                       socket    where the keeper listens
//!                                       work/     the JVM's current folder
//!                                       job/      the unpacked libraries of its last job
//! ```
//!
//! JVMs with the same key can do each other's work. The workers of one cluster on one machine share theirs, as they
//! share its cores. The folder is a temporary one because a socket's path must be short.

use std::{
    env,
    fs::{self, DirBuilder, File},
    os::{
        fd::OwnedFd,
        unix::{
            fs::{DirBuilderExt, MetadataExt},
            net::UnixListener,
            process::CommandExt,
        },
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use minidfs_protocol::{Context, Result, bail};
use nix::unistd::Uid;

use super::{
    Lease, Recipe, Role,
    keeper::{ORDERS_VARIABLE, Orders},
};
use crate::runtime::short_digest;

pub const SOCKET: &str = "socket";
pub const WORK: &str = "work";
pub const LOCK: &str = "lock";
/// With a busy JVM on every core, waiting for one is quicker than starting another. But they may all be asleep, so a
/// task waits only this long for each JVM that there is beyond the cores.
const PATIENCE: Duration = Duration::from_secs(3);
/// Even with cores to spare, a small task frees its JVM long before a new one could start.
const BRIEF_WAIT: Duration = Duration::from_millis(200);
/// A keeper may be leaving just as we ask it. A new one never is.
const TRIES: usize = 100;

pub struct Pool {
    root: PathBuf,
    /// Starts the name of each JVM of this role and this cluster.
    family: String,
    /// Starts the name of each that fits the recipe.
    prefix: String,
    recipe: Recipe,
}

impl Pool {
    /// `surroundings` is whatever else a JVM cannot change once it runs.
    pub fn new(cluster: &str, recipe: Recipe, surroundings: &str) -> Result<Self> {
        let Recipe { role, java, class_path, options, variables, .. } = &recipe;
        let family = format!("{}-{:.8}", role.name(), short_digest(cluster));
        let key = short_digest(format!("{:?}", (java, class_path, options, variables, surroundings)));
        Ok(Self { root: private_root()?, prefix: format!("{family}{key:.10}-"), family, recipe })
    }

    pub fn borrow(&self) -> Result<Lease> {
        for _ in 0..TRIES {
            let (slot, lock) = self.choose()?;
            if let Some(lease) = Lease::take(&slot, lock)? {
                return Ok(lease);
            }
            let _ = fs::remove_dir_all(slot);
        }
        bail!(Unavailable, "cannot start a JVM in {}", self.root.display())
    }

    /// Starts a JVM for later, unless there is one.
    pub fn prepare(&self) -> Result<()> {
        let _choosing = self.lock()?;
        if self.slots(&self.prefix)?.is_empty() && !self.recipe.idle_time.is_zero() {
            self.start(self.recipe.clone())?;
        }
        Ok(())
    }

    /// Ends the idle JVMs of this role that do not fit the recipe, such as drivers for another folder.
    pub fn retire_others(&self) -> Result<()> {
        let fitting = self.slots(&self.prefix)?;
        for slot in self.slots(&self.family)?.into_iter().filter(|slot| !fitting.contains(slot)) {
            if let Some(lock) = try_lock(&slot) {
                Lease::dismiss(&slot, lock);
            }
        }
        Ok(())
    }

    fn choose(&self) -> Result<(PathBuf, File)> {
        let is_shared = self.recipe.role == Role::Task && !self.recipe.idle_time.is_zero();
        let arrived = Instant::now();
        loop {
            let choosing = self.lock()?;
            let slots = self.slots(&self.prefix)?;
            // Always the first that is free, so that it gets well compiled and the others fall idle.
            if let Some(free) = slots.iter().find_map(|slot| Some((slot.clone(), try_lock(slot)?))) {
                return Ok(free);
            }
            let cores = thread::available_parallelism().map_or(1, usize::from);
            let time_left = || patience(slots.len(), cores).saturating_sub(arrived.elapsed());
            if !is_shared || slots.is_empty() || time_left().is_zero() {
                return self.start(Recipe { rehearsal: String::new(), ..self.recipe.clone() });
            }
            drop(choosing);
            // Tasks wait in line, so that none starts a JVM only because others were quicker to take the free ones.
            let _first_in_line = first_to_be_free(vec![slots[0].clone()], time_left());
            let locks = slots.iter().map(|slot| slot.join(LOCK)).collect();
            if let Some((index, held)) = first_to_be_free(locks, time_left()) {
                return Ok((slots[index].clone(), held));
            }
        }
    }

    fn lock(&self) -> Result<File> {
        let file = File::create(self.root.join(LOCK))?;
        file.lock()?;
        Ok(file)
    }

    /// Oldest first.
    fn slots(&self, prefix: &str) -> Result<Vec<PathBuf>> {
        let entries = fs::read_dir(&self.root)?.flatten();
        let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        let born = |slot: PathBuf| Some((slot.join(LOCK).metadata().ok()?.modified().ok()?, slot));
        let mut slots: Vec<_> = ours.filter_map(|entry| born(entry.path())).collect();
        slots.sort();
        Ok(slots.into_iter().map(|(_, slot)| slot).collect())
    }

    /// We listen before the keeper exists, and hand it the socket, so that nobody has to wait for it to be ready.
    fn start(&self, recipe: Recipe) -> Result<(PathBuf, File)> {
        let folder = tempfile::Builder::new().prefix(&self.prefix).tempdir_in(&self.root)?;
        let slot = folder.path().to_owned();
        fs::create_dir(slot.join(WORK))?;
        let lock = File::create(slot.join(LOCK))?;
        lock.lock()?;
        let listener = UnixListener::bind(slot.join(SOCKET))
            .context(|| format!("cannot listen in {} (TMPDIR moves it)", slot.display()))?;

        let mut keeper = Command::new(env::current_exe()?.canonicalize()?);
        let orders = serde_json::to_string(&Orders { slot: slot.clone(), recipe })?;
        keeper.args(["task", "java", "keeper"]).env(ORDERS_VARIABLE, orders).process_group(0);
        keeper.stdin(OwnedFd::from(listener)).stdout(Stdio::null()).stderr(Stdio::null());
        let mut keeper = keeper.spawn().context(|| "cannot start a JVM's keeper")?;
        thread::spawn(move || keeper.wait());
        Ok((folder.keep(), lock))
    }
}

/// How long a task waits in all for one of the busy JVMs.
fn patience(jvms: usize, cores: usize) -> Duration {
    BRIEF_WAIT.max(PATIENCE * (jvms + 1).saturating_sub(cores) as u32)
}

fn try_lock(slot: &Path) -> Option<File> {
    File::open(slot.join(LOCK)).ok().filter(|lock| lock.try_lock().is_ok())
}

/// Locks one of these, and says which. A thread that gets its lock too late finds nobody listening, and lets go of it.
fn first_to_be_free(paths: Vec<PathBuf>, timeout: Duration) -> Option<(usize, File)> {
    let (sender, receiver) = mpsc::channel();
    for (index, path) in paths.into_iter().enumerate() {
        let sender = sender.clone();
        thread::spawn(move || {
            let held = File::open(path).ok().filter(|file| file.lock().is_ok())?;
            sender.send((index, held)).ok()
        });
    }
    drop(sender);
    receiver.recv_timeout(timeout).ok()
}

/// Whoever can reach a keeper can run code as this user.
fn private_root() -> Result<PathBuf> {
    let user = Uid::effective().as_raw();
    let root = env::temp_dir().join(format!("minidfs-java-{user}"));
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&root)
        .context(|| format!("cannot create {}", root.display()))?;
    let found = root.symlink_metadata()?;
    if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
        bail!(PermissionDenied, "{} is open to other users; remove it, or set TMPDIR", root.display());
    }
    Ok(root)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_waits_longer_for_each_jvm_beyond_the_cores() {
        assert_eq!([1, 2, 3].map(|jvms| patience(jvms, 2)), [BRIEF_WAIT, PATIENCE, PATIENCE * 2]);
    }

    #[test]
    fn a_lock_that_a_frozen_task_holds_is_not_waited_for_without_end() {
        let folders = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let [taken, free] = folders.each_ref().map(|folder| folder.path().to_owned());
        let _frozen = first_to_be_free(vec![taken.clone()], Duration::from_secs(60)).unwrap();
        assert!(first_to_be_free(vec![taken.clone()], Duration::from_millis(10)).is_none());
        assert_eq!(first_to_be_free(vec![taken, free], Duration::from_secs(60)).unwrap().0, 1);
    }
}
