//! Starting the processes of the cluster on this machine, and waiting until they can be used.

use std::{
    env, fs,
    io::{BufRead, BufReader, PipeReader},
    path,
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use minidfs_client::{
    home::{HOME_VARIABLE, Home},
    site::CONF_DIR_VARIABLE,
};
use minidfs_protocol::{
    Context, Error, Result, bail,
    call::Caller,
    error,
    messages::{
        namenode::{DataNodeStatus, DeclareDataNodeDead, GetClusterReport},
        trackers::ListTrackers,
    },
};

use super::{
    local::{LOOK_AGAIN_AFTER, MASTER, pid_of, superuser_caller},
    logs,
    plan::{Plan, PlannedWorker},
};
use crate::options::as_options;

const JOIN_TIMEOUT: Duration = Duration::from_secs(120);

/// Starts processes of one cluster. Unless [`Self::launch`] succeeds, they are all ended again.
pub struct Launcher<'a> {
    home: &'a Home,
    plan: &'a Plan,
    /// A pipe whose closing ends the cluster, for one that is thrown away.
    lifeline: Option<PipeReader>,
    started: Vec<(String, Child)>,
}

impl<'a> Launcher<'a> {
    pub fn new(home: &'a Home, plan: &'a Plan, lifeline: Option<PipeReader>) -> Self {
        Self { home, plan, lifeline, started: Vec::new() }
    }

    /// Starts whichever of the master and `workers` is not running, and waits until all can be used.
    /// With `same_ports`, a master that was given any free port takes the one that it had last.
    pub fn launch(mut self, workers: &[PlannedWorker], same_ports: bool) -> Result<Vec<Child>> {
        let master_url = match self.home.endpoint()? {
            Some(endpoint) => {
                crate::block_on(self.declare_stopped(workers))?;
                endpoint.http
            }
            None => self.start_master(same_ports)?,
        };
        for worker in workers {
            if pid_of(self.home, &worker.name)?.is_none() {
                let mut command = self.command("worker", &worker.name)?;
                command.args(["--master", &master_url, "--name", &worker.name, "--rack", &worker.rack]);
                command.args(["--data-port", &worker.data_port.to_string()]);
                self.spawn(&worker.name, &mut command)?;
            }
        }
        crate::block_on(self.await_joining())?;
        Ok(self.started.drain(..).map(|(_, child)| child).collect())
    }

    /// Returns as soon as the master has its ports, so that the workers start while it reads the namespace.
    fn start_master(&mut self, same_ports: bool) -> Result<String> {
        let plan = self.plan;
        let last = self.home.last_endpoint().unwrap_or_default().filter(|_| same_ports);
        let port = |planned: u16, last_url: Option<&String>| match last_url.and_then(|url| url.rsplit_once(':')) {
            Some((_, last_port)) if planned == 0 => last_port.to_owned(),
            _ => planned.to_string(),
        };
        let mut command = self.command(MASTER, MASTER)?;
        command.args(["--http-port", &port(plan.http_port, last.as_ref().map(|last| &last.http))]);
        command.args(["--rpc-port", &port(plan.rpc_port, last.as_ref().map(|last| &last.hdfs))]);
        command.args(plan.user.iter().flat_map(|user| ["--user", user]));
        let child = self.spawn(MASTER, command.stdout(Stdio::piped()))?;
        let mut url = String::new();
        BufReader::new(child.stdout.take().expect("it was piped")).read_line(&mut url)?;
        if url.is_empty() {
            child.wait()?;
            return Err(self.failure(MASTER));
        }
        Ok(url.trim_end().to_owned())
    }

    fn command(&self, role: &str, name: &str) -> Result<Command> {
        let mut command = Command::new(crate::own_program()?);
        command.args(as_options(&self.plan.settings)).arg(role);
        command.args(["--bind", &self.plan.bind.to_string()]);
        command.args(self.plan.trust.iter().flat_map(|network| ["--trust", network]));
        command.args(self.plan.aliases.iter().flat_map(|alias| ["--alias", alias]));
        match &self.lifeline {
            Some(lifeline) => command.arg("--lifetime=throwaway").stdin(lifeline.try_clone()?),
            None => command.arg("--lifetime=detached").stdin(Stdio::null()),
        };
        command.env(HOME_VARIABLE, self.home.dir()).current_dir(self.home.dir());
        if let Some(dir) = env::var_os(CONF_DIR_VARIABLE).filter(|dir| !dir.is_empty()) {
            command.env(CONF_DIR_VARIABLE, path::absolute(dir)?);
        }
        command.stdout(Stdio::null()).stderr(logs::open(&self.home.log_file(name))?);
        Ok(command)
    }

    fn spawn(&mut self, name: &str, command: &mut Command) -> Result<&mut Child> {
        let child = command.spawn().context(|| format!("cannot start {name}"))?;
        Ok(&mut self.started.push_mut((name.to_owned(), child)).1)
    }

    /// The master may not have missed these workers yet, and we must not take their past lives for their new ones.
    async fn declare_stopped(&self, workers: &[PlannedWorker]) -> Result<()> {
        let caller = superuser_caller(self.home)?;
        for DataNodeStatus { node, alive, .. } in caller.call(&GetClusterReport::default()).await?.nodes {
            if alive
                && workers.iter().any(|worker| worker.name == *node.id.0)
                && pid_of(self.home, &node.id.0)?.is_none()
            {
                caller.call(&DeclareDataNodeDead { node: node.id.clone() }).await?;
            }
        }
        Ok(())
    }

    async fn await_joining(&mut self) -> Result<()> {
        let caller = superuser_caller(self.home).map_err(|_| self.failure(MASTER))?;
        let deadline = Instant::now() + JOIN_TIMEOUT;
        loop {
            let joined = joined_workers(&caller).await;
            let mut late = None;
            for (name, child) in &mut self.started {
                if child.try_wait()?.is_some() {
                    let name = name.clone();
                    return Err(self.failure(&name));
                }
                if !joined.as_ref().is_ok_and(|joined| name == MASTER || joined.contains(name)) {
                    late = Some(name.clone());
                }
            }
            let Some(late) = late else { return Ok(()) };
            if Instant::now() > deadline {
                bail!(Unavailable, "{late} did not come up; see {}", self.home.log_file(&late).display());
            }
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
        }
    }

    /// A process that could not start has said why in the last line of its log.
    fn failure(&self, name: &str) -> Error {
        let log = self.home.log_file(name);
        let text = fs::read(&log).unwrap_or_default();
        match String::from_utf8_lossy(&text).lines().next_back().and_then(|line| line.strip_prefix("minidfs: ")) {
            Some(cause) if name == MASTER => error!(Io, "{cause}"),
            Some(cause) => error!(Io, "{name}: {cause}"),
            None => error!(Io, "{name} ended as it started; see {}", log.display()),
        }
    }
}

impl Drop for Launcher<'_> {
    fn drop(&mut self) {
        for (_, child) in &mut self.started {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// The workers whose DataNode and TaskTracker have both joined.
async fn joined_workers(master: &Caller) -> Result<Vec<String>> {
    let (nodes, trackers) =
        (master.call(&GetClusterReport::default()).await?.nodes, master.call(&ListTrackers {}).await?);
    let stores = |name: &_| nodes.iter().any(|status| status.alive && status.node.id == *name);
    Ok(trackers.iter().map(|tracker| &tracker.worker).filter(|name| stores(name)).map(ToString::to_string).collect())
}
