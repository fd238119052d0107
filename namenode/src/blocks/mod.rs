//! Which blocks exist, and which DataNodes hold them.
//!
//! The NameNode stores what a block should be: its file, stamp and length. It does not store where its replicas are,
//! because only the DataNodes know that for sure. They say so in their reports, and the block manager keeps steering
//! what they have towards what should be, by commands that go back with their heartbeats.
//!
//! A block is *open* while a pipeline writes it, and *complete* once its writer has named a length that some replica
//! has reported too. Only complete blocks are repaired.

mod absent;
mod balancer;
mod nodes;
mod pipeline;
mod recovery;
mod repair;
mod reports;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
    time::Duration,
};

use minidfs_protocol::{
    ids::{BlockId, GenerationStamp, InodeId},
    messages::namenode::Block,
};
pub use nodes::{Liveness, Node, NodeIndex, Nodes};
use pipeline::Pipeline;
use rand::rngs::SmallRng;
pub use recovery::Recovered;
use recovery::Recovery;
use repair::Copy;
use serde::{Deserialize, Serialize};

use crate::{
    Config,
    compact::{IdMap, Interner},
};

/// Block ids and stamps start where those of HDFS do.
const FIRST_BLOCK_ID: u64 = (1 << 30) + 1;
const FIRST_STAMP: u64 = 1001;
/// Set in the position of a block that its file has lost, and only snapshots keep.
pub const DETACHED: u32 = 1 << 31;

pub struct BlockInfo {
    pub file: InodeId,
    /// In its file's list of blocks.
    pub position: u32,
    pub stamp: GenerationStamp,
    pub length: u64,
    pub replication: u16,
    pub open: bool,
    /// The live nodes with a good replica, in order. An open block has none, but has a pipeline.
    pub holders: Arc<Vec<NodeIndex>>,
}

impl BlockInfo {
    fn is_under_replicated(&self) -> bool {
        (1..usize::from(self.replication)).contains(&self.holders.len())
    }
}

/// A replica that must not be read.
#[derive(Clone, Copy)]
struct BadReplica {
    stamp: GenerationStamp,
    /// It fails its checksums. Otherwise it is stale: it missed a write.
    corrupt: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counters {
    next_id: u64,
    next_stamp: u64,
}

pub struct BlockManager {
    pub map: IdMap<BlockInfo>,
    pub counters: Counters,
    pub nodes: Nodes,
    /// Since the NameNode started. Its owner keeps this up to date.
    pub uptime: Duration,
    /// In safe mode nothing is copied or deleted.
    pub paused: bool,
    /// Set when a DataNode has reported a block whose id was never handed out.
    pub saw_future_block: bool,
    /// The metadata is older than the DataNodes' blocks, so a newer replica is believed.
    pub outdated: bool,
    /// The blocks that were changed to match such a replica, each with its former length.
    pub adopted: Vec<(BlockId, u64)>,
    pub absent: absent::Absent,
    pub under_replicated: u64,
    pub missing: u64,
    holder_sets: Interner<Vec<NodeIndex>>,
    bad: BTreeMap<BlockId, BTreeMap<NodeIndex, BadReplica>>,
    pipelines: BTreeMap<BlockId, Pipeline>,
    /// By the block whose replicas take part.
    recoveries: BTreeMap<BlockId, Recovery>,
    pub recovered: Vec<Recovered>,
    /// Blocks to repair, under the number of good replicas that they had: the most endangered come first.
    needy: BTreeSet<(usize, BlockId)>,
    copies: BTreeMap<BlockId, Copy>,
    plan_is_due: bool,
    survey_is_due: bool,
    /// Since the last survey, some block has found no node to be copied to.
    lacks_targets: bool,
    last_survey: Duration,
    random: SmallRng,
    config: Arc<Config>,
}

impl BlockManager {
    pub fn new(config: Arc<Config>, random: SmallRng) -> Self {
        Self {
            map: IdMap::default(),
            counters: Counters { next_id: FIRST_BLOCK_ID, next_stamp: FIRST_STAMP },
            nodes: Nodes::default(),
            uptime: Duration::ZERO,
            paused: false,
            saw_future_block: false,
            outdated: false,
            adopted: Vec::new(),
            absent: Default::default(),
            under_replicated: 0,
            missing: 0,
            holder_sets: Interner::default(),
            bad: BTreeMap::new(),
            pipelines: BTreeMap::new(),
            recoveries: BTreeMap::new(),
            recovered: Vec::new(),
            needy: BTreeSet::new(),
            copies: BTreeMap::new(),
            plan_is_due: false,
            survey_is_due: false,
            lacks_targets: false,
            last_survey: Duration::ZERO,
            random,
            config,
        }
    }

    pub fn get(&self, id: BlockId) -> Option<&BlockInfo> {
        self.map.get(id.0)
    }

    pub fn info(&self, id: BlockId) -> &BlockInfo {
        self.get(id).expect("a file's blocks exist")
    }

    pub fn block(&self, id: BlockId) -> Block {
        let info = self.info(id);
        Block { id, stamp: info.stamp, length: info.length }
    }

    pub fn new_stamp(&mut self) -> GenerationStamp {
        self.counters.next_stamp += 1;
        GenerationStamp(self.counters.next_stamp - 1)
    }

    pub fn no_holders(&mut self) -> Arc<Vec<NodeIndex>> {
        self.holder_sets.intern(Vec::new())
    }

    /// Adds a block from the store. Until the DataNodes report, it is nowhere.
    pub fn load(&mut self, id: BlockId, info: BlockInfo) {
        if info.open {
            self.pipelines.insert(id, Pipeline::forgotten());
        }
        self.map.insert_loaded(id.0, info);
        self.tally(id, 1);
    }

    /// Changes what is stored of a block.
    pub fn edit(&mut self, id: BlockId, change: impl FnOnce(&mut BlockInfo)) {
        self.tally(id, -1);
        change(self.map.get_mut(id.0).expect("a file's blocks exist"));
        self.tally(id, 1);
        self.review(id);
    }

    fn edit_holders(&mut self, id: BlockId, change: impl FnOnce(&mut Vec<NodeIndex>)) {
        self.tally(id, -1);
        let info = self.map.get_mut_unstored(id.0).expect("the block was found before");
        let mut holders = Vec::with_capacity(info.holders.len() + 1);
        holders.extend_from_slice(&info.holders);
        change(&mut holders);
        holders.sort_unstable();
        info.holders = self.holder_sets.intern(holders);
        self.tally(id, 1);
        self.review(id);
    }

    fn remove_holder(&mut self, id: BlockId, node: NodeIndex) {
        self.edit_holders(id, |holders| holders.retain(|&holder| holder != node));
    }

    /// The same for all blocks, in one tight pass, since every call waits meanwhile. They share few sets of holders.
    fn remove_holder_everywhere(&mut self, node: NodeIndex) {
        // Each old set is kept until the end, so that no new one can come to lie at its address.
        let mut sets = foldhash::HashMap::default();
        for info in self.map.values_mut_unstored().filter(|info| info.holders.contains(&node)) {
            let (_, without) = sets.entry(Arc::as_ptr(&info.holders)).or_insert_with(|| {
                let others = info.holders.iter().copied().filter(|&holder| holder != node).collect();
                (info.holders.clone(), self.holder_sets.intern(others))
            });
            self.under_replicated -= u64::from(info.is_under_replicated());
            info.holders = without.clone();
            self.under_replicated += u64::from(info.is_under_replicated());
            self.missing += u64::from(info.holders.is_empty());
        }
        (self.nodes[node].replica_count, self.nodes[node].replica_bytes) = (0, 0);
    }

    /// Adds a block to the running totals, or takes it out of them.
    fn tally(&mut self, id: BlockId, sign: i64) {
        let Some(info) = self.map.get(id.0).filter(|info| !info.open) else { return };
        let add = |total: &mut u64, amount: u64| *total = total.wrapping_add_signed(sign * amount as i64);
        add(&mut self.missing, info.holders.is_empty().into());
        add(&mut self.under_replicated, info.is_under_replicated().into());
        for &holder in info.holders.iter() {
            add(&mut self.nodes[holder].replica_count, 1);
            add(&mut self.nodes[holder].replica_bytes, info.length);
        }
    }

    /// Forgets a block that nothing needs, and has its replicas removed.
    pub fn remove(&mut self, id: BlockId) {
        self.tally(id, -1);
        let Some(info) = self.map.remove(id.0) else { return };
        let mut nodes = info.holders.to_vec();
        nodes.extend(self.pipelines.remove(&id).iter().flat_map(Pipeline::everyone));
        nodes.extend(self.bad.remove(&id).iter().flat_map(BTreeMap::keys));
        self.recoveries.retain(|_, recovery| recovery.result != id);
        self.end_copy(id);
        for node in nodes {
            self.nodes.order_deletion(node, id, GenerationStamp(u64::MAX));
        }
    }

    pub fn corrupt_holders(&self, id: BlockId) -> Vec<NodeIndex> {
        self.bad.get(&id).into_iter().flatten().filter(|(_, bad)| bad.corrupt).map(|(&node, _)| node).collect()
    }

    pub fn blocks_with_corrupt_replicas(&self) -> usize {
        self.bad.values().filter(|replicas| replicas.values().any(|bad| bad.corrupt)).count()
    }

    /// Notices what has timed out.
    pub fn tick(&mut self) {
        for node in self.nodes.silent_for(self.config.dead_after, self.uptime) {
            self.declare_dead(node);
        }
        self.nodes.repeat_lost_deletions(self.uptime);
        self.expire_copies();
        self.advance_recoveries();
        self.finish_decommissioning();
    }
}
