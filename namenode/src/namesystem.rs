//! The NameNode as a state machine: calls and the time go in; replies, commands and changes to store come out.

use std::{collections::BTreeMap, ops::Range, sync::Arc, time::Duration};

use minidfs_protocol::{Result, bail, call::CallId, ids::BlockId};
use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde::{Deserialize, Serialize};

use crate::{
    Config,
    blocks::{BlockManager, Counters, DETACHED},
    namespace::{Attributes, NOWHERE, Namespace},
    operations::{Effect, Operation},
    retries::RetryCache,
    store::Store,
};

/// How many inodes or blocks are reclaimed in one go. It takes about a millisecond.
const RECLAIM_SLICE: usize = 1000;
/// How many restarts ago a DataNode may last have been here, for us to tell that it knew a different past.
const RESTARTS_REMEMBERED: usize = 100;

#[derive(Clone, Copy, Default)]
pub struct Now {
    /// For the times of files. It may jump.
    pub wall_ms: u64,
    /// For timeouts.
    pub uptime: Duration,
}

impl Now {
    pub(crate) fn timestamp(self) -> jiff::Timestamp {
        jiff::Timestamp::from_millisecond(self.wall_ms as i64).unwrap_or_default()
    }
}

pub struct User {
    pub name: Arc<str>,
    pub groups: Vec<String>,
}

/// Who this NameNode is, and how far it has come.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub cluster_id: String,
    /// The number of the last commit. It jumps ahead with the clock at each start.
    pub transaction: u64,
    /// The numbers that were jumped over. A DataNode that has seen one knew a later state than this folder has.
    pub skipped: Vec<Range<u64>>,
    /// Such a DataNode has come, so blocks that look orphaned may belong to files that this folder lacks.
    pub outdated: bool,
}

pub struct Namesystem {
    pub(crate) config: Arc<Config>,
    pub(crate) now: Now,
    pub(crate) identity: Identity,
    pub(crate) namespace: Namespace,
    pub(crate) blocks: BlockManager,
    pub(crate) retries: RetryCache,
    /// When each client that has files open was last heard of.
    pub(crate) leases: BTreeMap<Arc<str>, Duration>,
    pub(crate) safe_mode_by_hand: bool,
    /// Why changes cannot be stored just now.
    pub(crate) disk_trouble: Option<String>,
    pub(crate) started_ms: u64,
    pub(crate) last_trash_checkpoint: Duration,
    /// What the store has, to tell whether it needs writing.
    pub(crate) stored_header: Option<(Identity, Counters)>,
    last_tick: Duration,
}

impl Namesystem {
    /// Loads what the store holds. If that is nothing, this is a new cluster with an empty root folder.
    pub fn open(config: Config, store: &mut dyn Store, now: Now, seed: u64) -> Result<Self> {
        let mut random = SmallRng::seed_from_u64(seed);
        let config = Arc::new(config);
        let mut system = Self {
            now,
            identity: Identity { cluster_id: format!("CID-{:032x}", random.random::<u128>()), ..Identity::default() },
            namespace: Namespace::default(),
            blocks: BlockManager::new(config.clone(), random),
            retries: RetryCache::default(),
            leases: BTreeMap::new(),
            safe_mode_by_hand: false,
            disk_trouble: None,
            started_ms: now.wall_ms,
            last_trash_checkpoint: now.uptime,
            stored_header: None,
            last_tick: now.uptime,
            config,
        };
        system.set_time(now);
        system.load(store)?;
        system.blocks.note_absent_nodes();
        if system.namespace.inodes.len() == 0 {
            let (owner, group) =
                (system.config.superuser.as_str().into(), system.config.superuser_group.as_str().into());
            let root = Attributes { owner, group, mode: 0o755, ..Attributes::default() };
            system.namespace.add(NOWHERE, "", root, None, now.wall_ms);
        }
        let Identity { transaction, skipped, .. } = &mut system.identity;
        let resumed = (*transaction + 1).max(now.wall_ms << 10);
        skipped.push(*transaction + 1..resumed + 1);
        skipped.drain(..skipped.len().saturating_sub(RESTARTS_REMEMBERED));
        *transaction = resumed;
        system.blocks.paused = system.safe_mode().is_some();
        Ok(system)
    }

    pub(crate) fn set_time(&mut self, now: Now) {
        self.now = Now { uptime: now.uptime.max(self.now.uptime), ..now };
        self.blocks.uptime = self.now.uptime;
    }

    /// Answers a call. An `Unavailable` error means that nothing has changed, and that the answer depends on word
    /// from the DataNodes. Before replying to a change, make [`Self::take_changes`] durable.
    pub fn execute<O: Operation>(&mut self, call: &O, user: &User, id: Option<CallId>, now: Now) -> Result<O::Reply> {
        self.set_time(now);
        let id = id.filter(|_| O::EFFECT == Effect::ChangesOnce);
        if let Some(reply) = id.and_then(|id| self.retries.reply(id)) {
            let Ok(reply) = postcard::from_bytes(reply) else {
                bail!(InvalidArgument, "the call's id was used before")
            };
            return Ok(reply);
        }
        let reply = call.apply(self, user);
        if let (Some(id), Ok(reply)) = (id, &reply) {
            self.retries.remember(id, crate::store::encode(reply).into(), now.wall_ms);
        }
        if O::EFFECT != Effect::Reads {
            self.work();
        }
        reply
    }

    /// Lets time pass. Call it a few times a second.
    pub fn tick(&mut self, now: Now) {
        self.set_time(now);
        let pause = self.now.uptime - std::mem::replace(&mut self.last_tick, self.now.uptime);
        if pause > self.config.dead_after.max(Duration::from_secs(2)) / 2 {
            self.blocks.nodes.excuse(pause, self.now.uptime);
        }
        self.blocks.tick();
        // Before leases expire, which would close such a file without counting its last block.
        self.close_recovered_files();
        if self.safe_mode().is_none() {
            self.expire_leases();
            self.empty_trash();
        }
        self.work();
    }

    /// A DataNode has shown that this metadata is from an earlier time.
    pub(crate) fn mark_outdated(&mut self) {
        self.identity.outdated = true;
        self.blocks.forget_pipelines();
    }

    /// Whether [`Self::work`] has more to do.
    pub fn has_work(&self) -> bool {
        self.namespace.has_garbage() || !self.namespace.released.is_empty() || self.blocks.has_work()
    }

    /// Does one slice of the work that no caller waits for.
    pub fn work(&mut self) {
        if std::mem::take(&mut self.blocks.saw_future_block) {
            self.mark_outdated();
        }
        self.blocks.paused = self.safe_mode().is_some();
        self.close_recovered_files();
        self.namespace.reclaim(RECLAIM_SLICE);
        // Blocks go in the same commit as the file that lets go of them, or a crash would leave them for ever.
        for block in std::mem::take(&mut self.namespace.released) {
            if !self.is_in_use(block) {
                self.blocks.remove(block);
            }
        }
        self.blocks.plan();
    }

    /// The one place that says whether a block is still needed: by its file as it is, or as a snapshot sees it.
    fn is_in_use(&self, block: BlockId) -> bool {
        let Some(info) = self.blocks.get(block) else { return false };
        let in_file = self.namespace.get(info.file).is_some_and(|file| {
            file.blocks().get(info.position as usize) == Some(&block)
                || file.writer().is_some_and(|writer| writer.cut_from == Some(block))
        });
        in_file || self.namespace.snapshot_needs(info.file, info.position & !DETACHED, block)
    }

    /// The transaction that must be durable for the present state to be.
    pub fn pending_transaction(&self) -> u64 {
        self.identity.transaction + u64::from(self.has_changes())
    }

    /// Whether a DataNode has been given a command since this was last asked.
    pub fn take_command_signal(&mut self) -> bool {
        std::mem::take(&mut self.blocks.nodes.have_commands)
    }

    pub(crate) fn block_pool(&self) -> String {
        format!("BP-{:.12}", self.identity.cluster_id.trim_start_matches("CID-"))
    }
}
