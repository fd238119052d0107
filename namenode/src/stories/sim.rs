//! A NameNode with pretend DataNodes, whose replicas have a stamp and a length but no bytes.

use std::{collections::BTreeMap, fmt::Debug, time::Duration};

pub use minidfs_protocol::{DfsPath, ErrorKind, Result, ids::*, messages::namenode::*};
use minidfs_protocol::{Settings, call::CallId, credentials::Secret};

use crate::{
    Config, Namesystem, Now, Operation, User,
    store::{MemoryStore, Store},
};

pub const DEAD_AFTER: Duration = Duration::from_secs(11);
pub const CLIENT: &str = "writer";

pub fn path(text: &str) -> DfsPath {
    text.parse().unwrap()
}

pub fn kind<T: Debug>(outcome: Result<T>) -> ErrorKind {
    outcome.unwrap_err().kind
}

#[derive(Default)]
pub struct FakeNode {
    pub replicas: BTreeMap<BlockId, (Block, ReplicaState)>,
    pub running: bool,
    pub session: u64,
    cluster_id: Option<String>,
    pub transaction: u64,
}

pub struct Sim {
    pub system: Namesystem,
    pub store: MemoryStore,
    pub nodes: BTreeMap<NodeId, FakeNode>,
    pub user: &'static str,
    /// Each block that was copied, in order.
    pub copied: Vec<BlockId>,
    config: Config,
    now: Now,
}

impl Sim {
    pub fn with_datanodes(count: usize) -> Self {
        Self::with_settings(count, &[])
    }

    /// The nodes are `n0`, `n1` and so on, in two racks. Blocks have 10 bytes.
    pub fn with_settings(count: usize, assignments: &[&str]) -> Self {
        let mut settings = Settings::default();
        ["dfs.blocksize=10"].iter().chain(assignments).for_each(|one| settings.assign(one).unwrap());
        let config = Config::new(&settings, Secret::generate(), "root").unwrap();
        let (mut store, now) = (MemoryStore::default(), Now { wall_ms: 1_800_000_000_000, uptime: Duration::ZERO });
        let system = Namesystem::open(config.clone(), &mut store, now, 1).unwrap();
        let mut sim = Self { system, store, nodes: BTreeMap::new(), user: "root", copied: Vec::new(), config, now };
        (0..count).for_each(|n| sim.start(&format!("n{n}").as_str().into()));
        sim
    }

    pub fn try_call<O: Operation>(&mut self, call: O) -> Result<O::Reply> {
        self.call_with_id(&call, None)
    }

    pub fn call_with_id<O: Operation>(&mut self, call: &O, id: Option<CallId>) -> Result<O::Reply> {
        self.now.wall_ms += 1;
        let user = User { name: self.user.into(), groups: vec![format!("{}s", self.user)] };
        let reply = self.system.execute(call, &user, id, self.now);
        self.store.commit(self.system.take_changes().1).unwrap();
        reply
    }

    #[track_caller]
    pub fn call<O: Operation>(&mut self, call: O) -> O::Reply {
        self.try_call(call).unwrap()
    }

    /// Crashes the NameNode and starts it again. The DataNodes find out at their next heartbeat.
    pub fn restart(&mut self) {
        self.now = Now { wall_ms: self.now.wall_ms + 1000, uptime: Duration::ZERO };
        self.system = Namesystem::open(self.config.clone(), &mut self.store, self.now, self.now.wall_ms).unwrap();
    }

    pub fn kill(&mut self, id: &NodeId) {
        let node = self.nodes.get_mut(id).unwrap();
        node.running = false;
        for (_, state) in node.replicas.values_mut().filter(|(_, state)| *state == ReplicaState::BeingWritten) {
            *state = ReplicaState::AwaitingRecovery;
        }
    }

    pub fn start(&mut self, id: &NodeId) {
        self.try_start(id).unwrap();
    }

    pub fn try_start(&mut self, id: &NodeId) -> Result<()> {
        let node = self.nodes.entry(id.clone()).or_default();
        let info = DataNodeInfo {
            id: id.clone(),
            rack: format!("/rack{}", id.0[1..].parse::<u8>().unwrap() % 2).as_str().into(),
            host_name: "localhost".to_owned(),
            address: ([127, 0, 0, 1], 0).into(),
            ipc_port: 0,
            http_port: 0,
        };
        let (cluster_id, last_transaction) = (node.cluster_id.clone(), node.transaction);
        let registered = self.try_call(Register { node: info, cluster_id, last_transaction, storage: STORAGE })?;
        let node = self.nodes.get_mut(id).unwrap();
        (node.running, node.session, node.cluster_id) = (true, registered.session, Some(registered.cluster_id));
        let replicas = node.replicas.values().copied().collect();
        self.report(id, replicas, Vec::new());
        Ok(())
    }

    pub fn report(&mut self, id: &NodeId, replicas: Vec<(Block, ReplicaState)>, deleted: Vec<BlockId>) {
        let (node, session) = (id.clone(), self.nodes[id].session);
        self.call(BlockReport {
            node,
            session,
            number: 0,
            replicas,
            deleted,
            failed_copies: vec![],
            completes_full_report: true,
        });
    }

    pub fn put_replica(&mut self, id: &NodeId, block: Block, state: ReplicaState) {
        self.nodes.get_mut(id).unwrap().replicas.insert(block.id, (block, state));
        if state == ReplicaState::Finalized {
            self.report(id, vec![(block, state)], Vec::new());
        }
    }

    pub fn commands(&mut self, id: &NodeId) -> Vec<DataNodeCommand> {
        let node = self.nodes.get_mut(id).unwrap();
        let heartbeat = Heartbeat { node: id.clone(), session: node.session, storage: STORAGE, wait: Duration::ZERO };
        self.system.heartbeat(&heartbeat, self.now);
        let reply = self.system.commands_for(&heartbeat);
        self.store.commit(self.system.take_changes().1).unwrap();
        if reply.commands != [DataNodeCommand::Register] {
            node.transaction = reply.transaction;
        }
        reply.commands
    }

    pub fn obey(&mut self, id: &NodeId, command: DataNodeCommand) {
        let replicas = &mut self.nodes.get_mut(id).unwrap().replicas;
        match command {
            DataNodeCommand::Register => self.start(id),
            DataNodeCommand::Copy { block, targets } if replicas.contains_key(&block.id) => {
                self.copied.push(block.id);
                for target in targets {
                    if self.nodes[&target.id].running {
                        self.put_replica(&target.id, block, ReplicaState::Finalized);
                    }
                }
            }
            DataNodeCommand::Copy { .. } => {}
            DataNodeCommand::Delete(doomed) => {
                let (mut kept, mut deleted) = (Vec::new(), Vec::new());
                for (block, stamp) in doomed {
                    match replicas.get(&block).copied() {
                        Some(newer) if newer.0.stamp > stamp => kept.push(newer),
                        _ => deleted.push(block),
                    }
                }
                replicas.retain(|block, _| !deleted.contains(block));
                self.report(id, kept, deleted);
            }
            DataNodeCommand::StopReplica { block, recovery } => {
                let replica = replicas.get(&block).copied();
                self.call(ReplicaStopped { node: id.clone(), block, recovery, replica });
            }
            DataNodeCommand::FinishRecovery { source, result } => {
                assert!(replicas[&source].0.length >= result.length, "a replica can only be cut");
                self.put_replica(id, result, ReplicaState::Finalized);
            }
        }
    }

    /// Lets the DataNodes do all that they are told, while no time passes.
    pub fn settle(&mut self) {
        for _ in 0..10_000 {
            let mut busy = self.system.has_work();
            self.system.work();
            for id in self.nodes.iter().filter(|(_, node)| node.running).map(|(id, _)| id.clone()).collect::<Vec<_>>() {
                for command in self.commands(&id) {
                    busy = true;
                    self.obey(&id, command);
                }
            }
            if !busy {
                return;
            }
        }
        panic!("the cluster never comes to rest");
    }

    pub fn advance(&mut self, time: Duration) {
        for _ in 0..time.as_secs() {
            self.now = Now { wall_ms: self.now.wall_ms + 1000, uptime: self.now.uptime + Duration::from_secs(1) };
            self.system.tick(self.now);
            self.settle();
        }
    }

    pub fn create(&mut self, name: &str) -> OpenFile {
        let id = self.call(Create { overwrite: true, ..Create::new(path(name), CLIENT) }).status.id;
        OpenFile { path: path(name), id: Some(id), client: CLIENT.to_owned() }
    }

    pub fn add_block(&mut self, file: &OpenFile, previous: Option<Block>) -> LocatedBlock {
        self.call(AddBlock { file: file.clone(), previous, hints: PlacementHints::default() })
    }

    /// Has the pipeline store the block at this length.
    pub fn fill(&mut self, located: &LocatedBlock, length: u64, state: ReplicaState) -> Block {
        let block = Block { length, ..located.block };
        located.locations.iter().for_each(|node| self.put_replica(&node.id, block, state));
        block
    }

    fn write_on(&mut self, file: OpenFile, mut open: Option<LocatedBlock>, mut bytes: u64) {
        let mut last = None;
        while bytes > 0 {
            let located = open.take().unwrap_or_else(|| self.add_block(&file, last));
            let more = bytes.min(10 - located.block.length);
            last = Some(self.fill(&located, located.block.length + more, ReplicaState::Finalized));
            bytes -= more;
        }
        self.call(Complete { file, last });
    }

    pub fn write(&mut self, name: &str, bytes: u64) {
        let file = self.create(name);
        self.write_on(file, None, bytes);
    }

    /// Keeps the block's stamp, as some clients do.
    pub fn append(&mut self, name: &str, bytes: u64) {
        let opened = self.call(Append { path: path(name), client: CLIENT.to_owned(), new_block: false });
        let file = OpenFile { path: path(name), id: Some(opened.status.id), client: CLIENT.to_owned() };
        self.write_on(file, opened.block, bytes);
    }

    pub fn truncate(&mut self, name: &str, length: u64) -> bool {
        self.call(Truncate { path: path(name), length, client: CLIENT.to_owned() })
    }

    pub fn mkdirs(&mut self, name: &str) {
        self.call(Mkdirs::new(path(name)));
    }

    pub fn rename(&mut self, source: &str, target: &str, mode: RenameMode) -> Result<bool> {
        self.try_call(Rename { source: path(source), target: path(target), mode })
    }

    pub fn delete(&mut self, name: &str) -> Result<bool> {
        self.try_call(Delete { path: path(name), recursive: true })
    }

    pub fn snapshot(&mut self, folder: &str, name: &str) {
        self.call(SetSnapshottable { path: path(folder), allowed: true });
        self.call(CreateSnapshot { path: path(folder), name: Some(name.to_owned()) });
    }

    pub fn status(&mut self, name: &str) -> Option<FileStatus> {
        self.call(GetFileStatus { path: path(name), with_locations: false })
    }

    pub fn list(&mut self, name: &str) -> Vec<FileStatus> {
        let mut all: Vec<FileStatus> = Vec::new();
        loop {
            let start_after = all.last().map_or("", |last| last.path.name()).to_owned();
            let page = self.call(GetListing { path: path(name), start_after, with_locations: false });
            all.extend(page.entries);
            if page.remaining == 0 {
                return all;
            }
        }
    }

    pub fn names(&mut self, folder: &str) -> Vec<String> {
        self.list(folder).iter().map(|status| status.path.name().to_owned()).collect()
    }

    pub fn locate(&mut self, name: &str) -> Result<LocatedBlocks> {
        self.try_call(GetBlockLocations { path: path(name), offset: 0, length: u64::MAX, near: None })
    }

    pub fn first_block(&mut self, name: &str) -> Block {
        self.locate(name).unwrap().blocks[0].block
    }

    /// The running nodes that have this very version of the block.
    pub fn holders(&self, block: Block) -> Vec<NodeId> {
        let holds =
            |node: &FakeNode| node.running && node.replicas.get(&block.id).is_some_and(|(own, _)| *own == block);
        self.nodes.iter().filter(|(_, node)| holds(node)).map(|(id, _)| id.clone()).collect()
    }

    pub fn replica_count(&self) -> usize {
        self.nodes.values().map(|node| node.replicas.len()).sum()
    }
}

const STORAGE: StorageReport =
    StorageReport { capacity_bytes: 1000, used_bytes: 0, remaining_bytes: 1000, active_transfers: 0 };
