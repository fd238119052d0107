//! Administration: the report, safe mode, decommissioning and the balancer.
//!
//! HDFS starts in safe mode, and refuses all changes until most blocks are reported. Here only the calls that need
//! a report wait for it, so safe mode is on for just three reasons: somebody asked for it, the metadata is outdated,
//! or its disk cannot be written.

use std::fmt::Display;

use minidfs_protocol::{Result, bail, error, ids::NodeId, messages::namenode::*};

use crate::{
    Namesystem, User,
    blocks::{Liveness, Node, NodeIndex},
    namespace::ROOT,
};

const BY_HAND: &str = "It was turned on manually. Use \"hdfs dfsadmin -safemode leave\" to turn safe mode off.";
const OUTDATED: &str = "The DataNodes have seen newer metadata than this, which was restored or copied from an earlier \
    time. Start the master on its newest folder, or use \"hdfs dfsadmin -safemode forceExit\" to delete the blocks of \
    the files that are missing here.";

impl Namesystem {
    /// Why changes are refused, if they are.
    pub(crate) fn safe_mode(&self) -> Option<&str> {
        let lasting = self.identity.outdated.then_some(OUTDATED).or(self.safe_mode_by_hand.then_some(BY_HAND));
        self.disk_trouble.as_deref().or(lasting)
    }

    pub(crate) fn set_disk_trouble(&mut self, trouble: Option<String>) {
        // Deletions that were held back may go out.
        self.blocks.nodes.have_commands |= trouble.is_none();
        self.disk_trouble = trouble;
        self.work();
    }

    pub(super) fn refuse_in_safe_mode(&self, doing: impl Display) -> Result<()> {
        let Some(why) = self.safe_mode() else { return Ok(()) };
        // Shells show only the first line, and a cause that nobody chose must be seen.
        let gap = if why == BY_HAND { '\n' } else { ' ' };
        bail!(SafeMode, "Cannot {doing}. Name node is in safe mode.{gap}{why}")
    }

    pub(super) fn set_safe_mode(&mut self, user: &User, call: &SetSafeMode) -> Result<bool> {
        if *call != SetSafeMode::Get {
            self.require_superuser(user)?;
            if *call == SetSafeMode::Leave && self.identity.outdated {
                bail!(SafeMode, "Cannot leave safe mode. {OUTDATED}");
            } else if *call == SetSafeMode::ForceExit && std::mem::take(&mut self.identity.outdated) {
                self.identity.skipped.clear();
                self.blocks.absent.vouch();
            }
            self.safe_mode_by_hand = *call == SetSafeMode::Enter;
            self.blocks.nodes.have_commands = true;
        }
        Ok(self.safe_mode().is_some())
    }

    pub(super) fn known_node(&self, id: &NodeId) -> Result<NodeIndex> {
        self.blocks
            .nodes
            .find(id)
            .ok_or_else(|| error!(NotFound, "there is no DataNode called {id}; see `minidfs status`"))
    }

    pub(super) fn decommission(&mut self, user: &User, call: &Decommission) -> Result<()> {
        self.require_superuser(user)?;
        self.blocks.set_leaving(self.known_node(&call.node)?, call.leave);
        Ok(())
    }

    pub(super) fn balance(&mut self, user: &User, call: &Balance) -> Result<BalanceRound> {
        self.require_superuser(user)?;
        self.refuse_in_safe_mode("move blocks")?;
        if !(0.0..=100.0).contains(&call.threshold_percent) {
            bail!(InvalidArgument, "the threshold is a percentage from 0 to 100, not {}", call.threshold_percent);
        }
        self.blocks.balance(call.threshold_percent)
    }

    pub fn cluster_report(&self) -> ClusterReport {
        let (usage, nodes) = (self.namespace.usage(ROOT), self.blocks.nodes.iter().map(|(_, node)| node));
        let status = |node: &Node| DataNodeStatus {
            node: node.info.clone(),
            alive: node.liveness == Liveness::Alive,
            service: node.service,
            storage: node.storage,
            replica_count: node.replica_count,
            last_heard_ms: self.now.wall_ms.saturating_sub((self.now.uptime - node.last_heard).as_millis() as u64),
        };
        ClusterReport {
            cluster_id: self.identity.cluster_id.clone(),
            started_ms: self.started_ms,
            nodes: nodes.clone().map(status).collect(),
            safe_mode: self.safe_mode().map(str::to_owned),
            files: usage.files,
            folders: usage.folders,
            open_files: self.namespace.open_files.values().map(|files| files.len() as u64).sum(),
            blocks: self.blocks.map.len() as u64,
            under_replicated_blocks: self.blocks.under_replicated,
            blocks_with_corrupt_replicas: self.blocks.blocks_with_corrupt_replicas() as u64,
            missing_blocks: self.blocks.missing,
            copies_in_flight: self.blocks.copies_in_flight() as u64,
            pending_deletions: nodes.map(|node| node.pending_deletions() as u64).sum(),
        }
    }
}
