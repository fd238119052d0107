//! The machines of a run, and the ways to stop and start them. A worker runs the real DataNode on a disk in memory.

use std::{
    cell::{Cell, RefCell},
    net::SocketAddr,
    rc::Rc,
    sync::Arc,
};

use minidfs_client::dfs::Client;
use minidfs_datanode::{DataNode, DataNodeConfig, MemoryDisk};
use minidfs_namenode::Config;
use minidfs_protocol::{
    Settings,
    call::Caller,
    credentials::Secret,
    ids::{NodeId, RackId},
    messages::namenode::GetClusterReport,
    settings::cluster::PATIENCE,
};
use tokio::sync::mpsc;

use crate::{
    jobs::{self, MapOutputs},
    master::{Master, MasterDisk, USER},
    network::network,
    process::{Machine, Process},
    world::{between, note, pause, pick},
};

pub const BLOCK_BYTES: usize = 2048;
pub const REPLICATION: usize = 3;

/// Small blocks and short timeouts let a short run meet every case. Clients wait for the master however long it is
/// away, so that they learn the outcome of each call.
const SETTINGS: [&str; 9] = [
    "dfs.blocksize=2048",
    "dfs.heartbeat.interval=3s",
    "dfs.client.socket-timeout=5000",
    "dfs.datanode.scan.period.hours=0.01",
    "dfs.namenode.reconstruction.pending.timeout-sec=20",
    "dfs.namenode.lease-hard-limit-sec=60",
    "minidfs.client.patience=3600s",
    "mapreduce.map.maxattempts=1000",
    "mapreduce.reduce.maxattempts=1000",
];

pub struct Cluster {
    pub settings: Settings,
    pub workers: Vec<Worker>,
    /// Bytes that were flushed but not synced are promised only until the next of these.
    pub power_cuts: Cell<u32>,
    /// No fault is in force, and no more will come.
    pub is_calm: Cell<bool>,
    pub secret: Secret,
    master: RefCell<Rc<Master>>,
    master_disk: Rc<MasterDisk>,
}

pub struct Worker {
    pub id: NodeId,
    pub rack: RackId,
    pub process: RefCell<Arc<Process>>,
    pub disk: RefCell<MemoryDisk>,
    pub map_outputs: MapOutputs,
}

fn start_master(settings: &Settings, secret: &Secret, disk: &Rc<MasterDisk>) -> Rc<Master> {
    Master::start(Config::new(settings, secret.clone(), USER).unwrap(), settings, disk.clone())
}

impl Cluster {
    /// The workers are `w0`, `w1` and so on, in two racks. Returns once they have all joined.
    pub async fn start(workers: usize, longest_sync_millis: usize) -> Rc<Self> {
        let (mut settings, secret) = (Settings::default(), Secret::generate());
        SETTINGS.iter().for_each(|assignment| settings.assign(assignment).unwrap());
        let worker = |number| Worker {
            id: Machine::Worker(number).to_string().as_str().into(),
            rack: format!("/rack{}", number % 2).as_str().into(),
            process: Process::start(Machine::Worker(number), None).into(),
            disk: RefCell::default(),
            map_outputs: MapOutputs::default(),
        };
        let master_disk = MasterDisk::new(longest_sync_millis);
        let cluster = Rc::new(Self {
            master: start_master(&settings, &secret, &master_disk).into(),
            workers: (0..workers).map(worker).collect(),
            power_cuts: Cell::new(0),
            is_calm: Cell::new(true),
            settings,
            secret,
            master_disk,
        });
        (0..workers).for_each(|number| cluster.start_worker(number));
        let joined = async {
            let client = cluster.client();
            while client.call(&GetClusterReport::default()).await.unwrap().nodes.iter().filter(|it| it.alive).count()
                < workers
            {
                pause(20..21).await;
            }
        };
        Process::start(Machine::Client(0), None).run(joined).await;
        cluster
    }

    /// For use within any process.
    pub fn caller(&self) -> Caller {
        Caller::new("http://master", USER, None).with_patience(self.settings.get(PATIENCE).unwrap())
    }

    pub fn client(&self) -> Client {
        Client::new(self.caller(), &self.settings, None).unwrap()
    }

    pub fn number_of(&self, id: &NodeId) -> usize {
        self.workers.iter().position(|worker| worker.id == *id).expect("it is one of ours")
    }

    pub fn disk(&self, number: usize) -> MemoryDisk {
        self.workers[number].disk.borrow().clone()
    }

    pub fn process(&self, machine: Machine) -> Arc<Process> {
        match machine {
            Machine::Worker(number) => self.workers[number].process.borrow().clone(),
            _ => self.master.borrow().process.clone(),
        }
    }

    pub fn servers(&self) -> Vec<Machine> {
        (0..self.workers.len()).map(Machine::Worker).chain([Machine::Master]).collect()
    }

    pub fn kill(&self, machine: Machine) {
        note!("{machine} is killed");
        self.process(machine).kill();
    }

    /// Keeps none, some or all of what each file and the names had not synced.
    pub fn cut_power(&self, machine: Machine) {
        self.cut_power_keeping(machine, |steps| pick(&[0, 0, between(0..steps + 1), steps]));
    }

    pub fn cut_power_keeping(&self, machine: Machine, surviving: impl FnMut(usize) -> usize) {
        note!("{machine} loses power");
        self.process(machine).kill();
        if let Machine::Worker(number) = machine {
            self.power_cuts.set(self.power_cuts.get() + 1);
            self.workers[number].disk.replace(self.disk(number).after_power_cut(surviving));
        }
    }

    /// Starts a machine's process again, unless it is running.
    pub fn restart(self: &Rc<Self>, machine: Machine) {
        if self.process(machine).killed.is_cancelled() {
            note!("{machine} starts");
            match machine {
                Machine::Worker(number) => self.start_worker(number),
                _ => drop(self.master.replace(start_master(&self.settings, &self.secret, &self.master_disk))),
            }
        }
    }

    fn start_worker(self: &Rc<Self>, number: usize) {
        let (worker, disk) = (&self.workers[number], self.disk(number));
        disk.stop_failing();
        let process = Process::start(Machine::Worker(number), Some(disk.clone()));
        let address = SocketAddr::from(([127, 0, 0, 1], 9866 + number as u16));
        let config = DataNodeConfig {
            id: worker.id.clone(),
            rack: worker.rack.clone(),
            dir: "/".into(),
            host_name: worker.id.to_string(),
            address,
            http_port: 0,
            master: self.caller(),
            secret: self.secret.clone(),
            settings: self.settings.clone(),
        };
        let (listener, callers) = mpsc::unbounded_channel();
        network(|network| network.datanodes.insert(address, (process.clone(), listener)));
        worker.process.replace(process.clone());
        process.spawn(jobs::track_tasks(self.clone(), number));
        let (cluster, datanode) = (self.clone(), process.spawn(DataNode::simulate(config, disk, callers)));
        // A DataNode that cannot open its disk ends, and whoever runs it starts it again.
        tokio::task::spawn_local(async move {
            if let Ok(outcome) = datanode.await {
                note!("{} ends: {outcome:?}", process.machine);
                assert!(!cluster.is_calm.get(), "{} ended: {outcome:?}", process.machine);
                process.kill();
                pause(500..2000).await;
                cluster.restart(process.machine);
            }
        });
    }
}
