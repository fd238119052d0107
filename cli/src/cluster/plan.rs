//! The layout of the local cluster. It is kept in `cluster.json`, so that a bare `start` brings the same one back.

use std::net::{IpAddr, Ipv4Addr};

use minidfs_client::home::{Home, read_if_present};
use minidfs_protocol::{Context, Result, Settings, bail, limits, settings::cluster};
use serde::{Deserialize, Serialize};

use super::daemon::publish;

const FORMAT_VERSION: u32 = 1;
pub const DEFAULT_HTTP_PORT: u16 = 9870;
pub const DEFAULT_RPC_PORT: u16 = 9000;
pub const LOOPBACK: IpAddr = IpAddr::V4(Ipv4Addr::LOCALHOST);
pub const MAX_WORKERS: u16 = limits::LOCAL_WORKERS.most as u16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Plan {
    version: u32,
    pub workers: Vec<PlannedWorker>,
    pub racks: usize,
    pub http_port: u16,
    pub rpc_port: u16,
    /// Where the workers' ports for blocks start. 0 means any free ones.
    pub first_data_port: u16,
    pub bind: IpAddr,
    pub trust: Vec<String>,
    pub user: Option<String>,
    pub aliases: Vec<String>,
    pub settings: Settings,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedWorker {
    pub name: String,
    pub rack: String,
    #[serde(default)]
    pub data_port: u16,
}

impl Default for Plan {
    fn default() -> Self {
        Self {
            version: FORMAT_VERSION,
            workers: Vec::new(),
            racks: 2,
            http_port: DEFAULT_HTTP_PORT,
            rpc_port: DEFAULT_RPC_PORT,
            first_data_port: 0,
            bind: LOOPBACK,
            trust: Vec::new(),
            user: None,
            aliases: Vec::new(),
            settings: Settings::default(),
        }
    }
}

impl Plan {
    pub fn load(home: &Home) -> Result<Option<Self>> {
        let file = home.plan_file();
        let Some(text) = read_if_present(&file)? else { return Ok(None) };
        let plan: Self = serde_json::from_str(&text).context(|| format!("cannot use {}", file.display()))?;
        if plan.version > FORMAT_VERSION {
            bail!(Unsupported, "{} was written by a newer minidfs; upgrade this one", file.display());
        }
        Ok(Some(plan))
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        publish(&home.plan_file(), &serde_json::to_vec_pretty(self)?)
    }

    pub fn worker(&self, name: &str) -> Option<&PlannedWorker> {
        self.workers.iter().find(|worker| worker.name == name)
    }

    /// Adds a worker. By default it gets the first free name, and the racks are filled in turn.
    pub fn add_worker(&mut self, name: Option<String>, rack: Option<String>) -> PlannedWorker {
        let mut names = (1..).map(|number| format!("worker{number}"));
        let name = name.or_else(|| names.find(|name| self.worker(name).is_none())).expect("names never run out");
        let rack = rack.unwrap_or_else(|| rack_name(self.workers.len(), self.racks));
        self.workers.push(PlannedWorker { name, rack, data_port: self.free_data_port() });
        self.workers[self.workers.len() - 1].clone()
    }

    fn free_data_port(&self) -> u16 {
        let is_free = |port: &u16| *port == 0 || self.workers.iter().all(|worker| worker.data_port != *port);
        (self.first_data_port..=u16::MAX).find(is_free).unwrap_or(0)
    }

    pub fn number_data_ports_from(&mut self, first: u16) {
        self.first_data_port = first;
        self.workers.iter_mut().for_each(|worker| worker.data_port = 0);
        for index in 0..self.workers.len() {
            self.workers[index].data_port = self.free_data_port();
        }
    }

    pub fn spread_over(&mut self, racks: usize) {
        self.racks = racks;
        for (index, worker) in self.workers.iter_mut().enumerate() {
            worker.rack = rack_name(index, racks);
        }
    }
}

/// The settings that the next `start` would give the cluster.
pub fn stored_settings(home: &Home) -> Result<Settings> {
    let plan = Plan::load(home)?.unwrap_or_default();
    let mut settings = plan.settings;
    settings.set(cluster::DEFAULT_FS, format!("hdfs://localhost:{}", plan.rpc_port));
    Ok(settings)
}

fn rack_name(worker_index: usize, racks: usize) -> String {
    format!("/rack{}", worker_index % racks.max(1) + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_worker_takes_the_name_and_port_that_a_removed_one_left() {
        let mut plan = Plan::default();
        let ports = |plan: &Plan| plan.workers.iter().map(|worker| worker.data_port).collect::<Vec<_>>();
        (0..3).for_each(|_| drop(plan.add_worker(None, None)));
        assert_eq!(ports(&plan), [0, 0, 0]);
        plan.number_data_ports_from(9866);
        plan.workers.remove(1);
        assert_eq!(plan.add_worker(None, None).name, "worker2");
        assert_eq!(ports(&plan), [9866, 9868, 9867]);
    }
}
