//! The calls that DataNodes make. The block manager does the work; here we make sure that it is our DataNode.
//!
//! A NameNode on the wrong folder would find every replica orphaned, and have it deleted. Two checks prevent that.
//! A DataNode of another cluster is turned away. One that has seen a transaction which this folder never made is let
//! in, so that files can be read, but puts the NameNode into safe mode until somebody decides what to keep.

use minidfs_protocol::{Result, bail, messages::namenode::*};

use crate::{Namesystem, User, blocks::BlockInfo};

impl Namesystem {
    pub(super) fn register(&mut self, _: &User, call: &Register) -> Result<Registered> {
        let (name, seen, identity) = (&call.node.id, call.last_transaction, &self.identity);
        if let Some(theirs) = call.cluster_id.as_ref().filter(|&theirs| *theirs != identity.cluster_id) {
            bail!(
                InvalidArgument,
                "{name} holds the blocks of cluster {theirs}, but this master is of {}; no block was deleted. Put \
                 the master's folder back or use `minidfs namenode -restore BACKUP`; to give up the old files, use \
                 `minidfs namenode -format` or start the worker on an empty folder",
                identity.cluster_id
            );
        }
        if let (None, Some(trouble)) = (&call.cluster_id, &self.disk_trouble) {
            // It would remember a transaction that may never be stored.
            bail!(Unavailable, "{trouble}");
        }
        // Cloned machines share a host name. A worker that has only moved brings its folder, and so the cluster's id.
        let namesake = self.blocks.nodes.find(name).map(|index| &self.blocks.nodes[index]);
        if let Some(other) = namesake.filter(|other| other.is_connected()).map(|other| other.info.address.ip())
            && call.cluster_id.is_none()
            && other != call.node.address.ip()
        {
            bail!(AlreadyExists, "the worker at {other} is called {name} too; give this one another name with --name");
        }
        if seen > identity.transaction || identity.skipped.iter().any(|skipped| skipped.contains(&seen)) {
            tracing::warn!("{name} has seen transaction {seen}, which this folder lacks: entering safe mode");
            self.mark_outdated();
        }
        if let Some(wiped) = self.blocks.nodes.find(name).filter(|_| call.cluster_id.is_none()) {
            self.blocks.leave_pipelines(wiped);
        }
        let session = self.blocks.register(&call.node, call.storage);
        let cluster_id = self.identity.cluster_id.clone();
        let transaction = if self.disk_trouble.is_some() { 0 } else { self.transaction_to_remember() };
        Ok(Registered { cluster_id, block_pool: self.block_pool(), session, transaction })
    }

    /// An outdated folder leaves no mark on the DataNodes, or the right one would seem outdated in its turn.
    fn transaction_to_remember(&self) -> u64 {
        if self.identity.outdated { 0 } else { self.pending_transaction() }
    }

    /// Notes that a DataNode is alive. [`Self::commands_for`] gives the answer, now or later.
    pub fn heartbeat(&mut self, call: &Heartbeat, now: crate::Now) {
        self.set_time(now);
        self.blocks.heartbeat(call);
    }

    /// Pass these on only once the transaction in the reply is durable. Were a replica deleted before the deletion
    /// of its file is stored, a crash would bring the file back without its data.
    pub fn commands_for(&mut self, call: &Heartbeat) -> HeartbeatReply {
        let commands = self.blocks.take_commands(&call.node, call.session);
        HeartbeatReply { commands, transaction: self.transaction_to_remember() }
    }

    pub(super) fn block_report(&mut self, _: &User, call: &BlockReport) -> Result<bool> {
        self.blocks.outdated = self.identity.outdated;
        let in_session = self.blocks.report(call);
        for (block, former_length) in std::mem::take(&mut self.blocks.adopted) {
            let BlockInfo { file, position, length, .. } = *self.blocks.info(block);
            if self.namespace.get(file).is_some_and(|inode| inode.blocks().get(position as usize) == Some(&block)) {
                self.namespace.edit_file(file, |file| file.length = file.length - former_length + length);
            }
        }
        Ok(in_session)
    }

    pub(super) fn replica_stopped(&mut self, _: &User, call: &ReplicaStopped) -> Result<()> {
        self.blocks.replica_stopped(call);
        Ok(())
    }

    pub(super) fn report_bad_block(&mut self, _: &User, call: &ReportBadBlock) -> Result<()> {
        self.blocks.mark_corrupt(call.block, &call.node);
        Ok(())
    }

    pub(super) fn declare_dead(&mut self, _: &User, call: &DeclareDataNodeDead) -> Result<()> {
        self.blocks.declare_dead(self.known_node(&call.node)?);
        Ok(())
    }
}
