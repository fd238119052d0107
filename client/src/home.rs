//! The folder of the local cluster, through which every command finds it.
//!
//! ```text
//! secret                 64 hexadecimal digits, for the owner's eyes only
//! cluster.json           how `minidfs start` laid the cluster out
//! master/lock            locked while the master runs
//! master/endpoint.json   where it listens
//! workers/NAME/          a lock, the replicas and the tasks' files
//! logs/NAME.log
//! ```
//!
//! A file that holds a process id goes stale when the process is killed, and the id may then be someone else's. A lock
//! cannot: the kernel drops it with its holder, and tells anyone who asks which process holds it.

use std::{
    env,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use minidfs_protocol::{Context, Result, Settings, credentials::Secret, error, settings::cluster};
use nix::{
    errno::Errno,
    fcntl::{FcntlArg, fcntl},
    libc,
};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

pub const HOME_VARIABLE: &str = "MINIDFS_HOME";

#[derive(Clone, Debug)]
pub struct Home(PathBuf);

/// What a running master tells the commands on its machine.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Endpoint {
    pub pid: u32,
    pub http: String,
    pub hdfs: String,
    /// Other host names that mean this cluster.
    pub aliases: Vec<String>,
    /// Who a command acts as, unless `HADOOP_USER_NAME` says otherwise.
    pub user: String,
    /// The settings that the cluster was started with. They are its clients' defaults.
    pub settings: Settings,
}

impl Home {
    /// The folder that `MINIDFS_HOME` names, or else `minidfs` in the platform's data folder.
    pub fn find() -> Result<Self> {
        let named = env::var_os(HOME_VARIABLE).filter(|name| !name.is_empty()).map(PathBuf::from);
        let dir = named.or_else(|| Some(dirs::data_local_dir()?.join("minidfs")));
        let dir = dir.ok_or_else(|| error!(NotFound, "this user has no home folder; set {HOME_VARIABLE}"))?;
        Ok(Self(std::path::absolute(dir)?))
    }

    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self(dir.into())
    }

    pub fn dir(&self) -> &Path {
        &self.0
    }

    pub fn secret_file(&self) -> PathBuf {
        self.0.join("secret")
    }

    /// The files that may hold the secret, unless the settings let tasks read them.
    pub fn files_to_hide(&self, settings: &Settings) -> Result<Vec<PathBuf>> {
        if !settings.get(cluster::HIDE_SECRET)? {
            return Ok(Vec::new());
        }
        let given_file = settings.get(cluster::SECRET_FILE)?.map(PathBuf::from);
        Ok(given_file.into_iter().chain([self.secret_file()]).collect())
    }

    pub fn plan_file(&self) -> PathBuf {
        self.0.join("cluster.json")
    }

    /// A home that holds this file is removed when its cluster stops.
    pub fn throwaway_marker(&self) -> PathBuf {
        self.0.join("throwaway")
    }

    pub fn master_dir(&self) -> PathBuf {
        self.0.join("master")
    }

    pub fn endpoint_file(&self) -> PathBuf {
        self.master_dir().join("endpoint.json")
    }

    pub fn workers_dir(&self) -> PathBuf {
        self.0.join("workers")
    }

    pub fn log_file(&self, process: &str) -> PathBuf {
        self.0.join("logs").join(format!("{process}.log"))
    }

    pub fn secret(&self) -> Result<Option<Secret>> {
        let file = self.secret_file();
        // To a task it is not a file but `/dev/null`, and a command that the task runs does without it.
        file.is_file().then(|| read_secret(&file)).transpose()
    }

    /// Where the master listens, if it is running. A dead master's port may be anyone's by now.
    pub fn endpoint(&self) -> Result<Option<Endpoint>> {
        let Some(pid) = ProcessLock::holder(&self.master_dir())? else { return Ok(None) };
        // The id is 0 for a master in another container.
        Ok(self.last_endpoint()?.filter(|endpoint| pid == endpoint.pid || pid == 0))
    }

    /// Where the master listens, or last did.
    pub fn last_endpoint(&self) -> Result<Option<Endpoint>> {
        let file = self.endpoint_file();
        let endpoint = read_if_present(&file)?.map(|text| serde_json::from_str(&text));
        endpoint.transpose().context(|| format!("cannot use {}", file.display()))
    }
}

pub fn read_secret(file: &Path) -> Result<Secret> {
    let secret = fs::read_to_string(file).map_err(Into::into).and_then(|text| text.parse::<Secret>());
    secret.context(|| format!("cannot use the secret in {}", file.display()))
}

pub fn read_if_present(file: &Path) -> Result<Option<String>> {
    match fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        text => text.map(Some).context(|| format!("cannot read {}", file.display())),
    }
}

/// Marks a folder as in use by this process, until it is dropped or the process ends.
pub struct ProcessLock {
    dir: PathBuf,
    _file: File,
}

/// POSIX releases a lock when its holder closes *any* handle on the file, so we must never open our own again.
static OURS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

impl Drop for ProcessLock {
    fn drop(&mut self) {
        OURS.lock().retain(|dir| *dir != self.dir);
    }
}

impl ProcessLock {
    /// Gives `None` if another process has the folder.
    pub fn acquire(dir: &Path) -> Result<Option<Self>> {
        let file = File::create(dir.join("lock")).context(|| format!("cannot write in {}", dir.display()))?;
        match fcntl(&file, FcntlArg::F_SETLK(&whole_file())) {
            Ok(_) => {
                OURS.lock().push(dir.to_owned());
                Ok(Some(Self { dir: dir.to_owned(), _file: file }))
            }
            Err(Errno::EAGAIN | Errno::EACCES) => Ok(None),
            Err(errno) => Err(error!(Io, "cannot lock {}: {errno}", dir.display())),
        }
    }

    /// The id of the process that has the folder.
    pub fn holder(dir: &Path) -> Result<Option<u32>> {
        if OURS.lock().iter().any(|ours| ours == dir) {
            return Ok(Some(std::process::id()));
        }
        let file = match File::open(dir.join("lock")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file.context(|| format!("cannot read {}", dir.display()))?,
        };
        let mut lock = whole_file();
        fcntl(&file, FcntlArg::F_GETLK(&mut lock)).map_err(io::Error::from)?;
        Ok((lock.l_type != libc::F_UNLCK as libc::c_short).then_some(lock.l_pid as u32))
    }
}

fn whole_file() -> libc::flock {
    libc::flock { l_type: libc::F_WRLCK as _, l_whence: libc::SEEK_SET as _, l_start: 0, l_len: 0, l_pid: 0 }
}
