//! A real cluster that lasts as long as one command.
//!
//! Its processes hold the reading end of a pipe, and we hold the writing end. However we end, even by `kill -9`, the
//! pipe closes. Any job that still runs is killed, so that it removes its unfinished output. The workers then stop, and
//! the master removes the home and follows them.

use std::{
    io::{self, PipeWriter},
    process::Child,
    time::Duration,
};

use minidfs_client::{Session, home::Home};
use minidfs_protocol::{
    Context, Result, Settings,
    messages::{
        jobs::{JobState, KillJob},
        trackers::ListJobs,
    },
    settings::cluster,
};
use nix::sys::signal::Signal;

use super::{launcher::Launcher, local, plan::Plan};

/// How long the jobs of a command that was killed get to remove what they wrote.
const ABORT_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Throwaway {
    home: Home,
    lifeline: Option<PipeWriter>,
    processes: Vec<Child>,
    _folder: tempfile::TempDir,
}

impl Throwaway {
    /// Starts a cluster on free ports, in a new temporary folder. Call it outside any tokio runtime.
    pub fn start(workers: usize, settings: &Settings) -> Result<Self> {
        Self::start_in_racks(workers, Plan::default().racks, settings)
    }

    pub fn start_in_racks(workers: usize, racks: usize, settings: &Settings) -> Result<Self> {
        let folder = minidfs_protocol::os::private_temp_dir().context(|| "cannot make a temporary folder")?;
        let home = Home::at(std::path::absolute(folder.path().join("home"))?);
        super::daemon::create_private_dir(home.dir())?;
        std::fs::write(home.throwaway_marker(), "")?;
        let mut plan = Plan::default();
        (plan.http_port, plan.rpc_port, plan.settings) = (0, 0, settings.clone());
        plan.racks = racks;
        while plan.workers.len() < workers {
            plan.add_worker(None, None);
        }
        plan.save(&home)?;
        let (reader, writer) = io::pipe()?;
        let processes = Launcher::new(&home, &plan, Some(reader)).launch(&plan.workers, false)?;
        Ok(Self { home, lifeline: Some(writer), processes, _folder: folder })
    }

    /// A session with this cluster, even if the settings or the site files name another.
    pub async fn session(&self, mut settings: Settings) -> Result<Session> {
        settings.set(cluster::DEFAULT_FS, local::endpoint(&self.home)?.hdfs);
        Session::in_home(&self.home, settings).await
    }

    /// Its folder is a child's `MINIDFS_HOME`.
    pub fn home(&self) -> &Home {
        &self.home
    }
}

/// Blocks a process of the cluster until it is time to stop.
pub(super) fn await_end(home: &Home) {
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    // An error means that the master has gone, and with it any need to wait.
    let _ = crate::block_on(async { tokio::time::timeout(ABORT_TIMEOUT, kill_jobs(home)).await });
}

async fn kill_jobs(home: &Home) -> Result<()> {
    let master = local::superuser_caller(home)?;
    for job in master.call(&ListJobs {}).await?.into_iter().filter(|job| job.state == JobState::Running) {
        // A worker has hidden the secret's file from itself too. It only waits, while the master kills the job.
        if master.credential().is_some() {
            master.call(&KillJob { job: job.id }).await?;
        }
        crate::job::end_of(&master, job.id).await?;
    }
    Ok(())
}

/// The master's last act.
pub(super) fn clean_up(home: &Home) {
    if home.throwaway_marker().exists() {
        let _ = local::end(home, &local::worker_names(home), Signal::SIGTERM);
        let _ = std::fs::remove_dir_all(home.dir());
        let _ = home.dir().parent().map(std::fs::remove_dir);
    }
}

impl Drop for Throwaway {
    fn drop(&mut self) {
        self.lifeline = None;
        for process in &mut self.processes {
            let _ = process.wait();
        }
    }
}
