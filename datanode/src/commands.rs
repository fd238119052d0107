//! Doing what the NameNode orders. Each command runs by itself, so that none delays the next heartbeat.

use std::sync::Arc;

use minidfs_protocol::{
    Context, Result,
    messages::namenode::{DataNodeCommand, ReplicaStopped},
    transfer::wire::Stage,
};

use crate::{Node, copy, threads};

pub fn start(node: &Arc<Node>, command: DataNodeCommand) {
    let shared = node.clone();
    threads::spawn(node, async move || {
        if let Err(error) = obey(&shared, command).await {
            tracing::warn!("{error}");
        }
    });
}

async fn obey(node: &Node, command: DataNodeCommand) -> Result<()> {
    match command {
        DataNodeCommand::Register => Ok(()),
        DataNodeCommand::Copy { block, targets } => {
            let outcome = copy::send_replica(node, block, &targets, Stage::Create).await;
            if outcome.is_err() {
                node.reports.copy_failed(block.id);
            }
            outcome
        }
        DataNodeCommand::Delete(replicas) => {
            for &(id, stamp) in &replicas {
                if let Err(error) = node.store.delete(id, stamp) {
                    tracing::warn!("cannot delete {id}: {error}");
                }
            }
            node.reports.changed(replicas.into_iter().map(|(id, _)| id));
            Ok(())
        }
        DataNodeCommand::StopReplica { block, recovery } => {
            let replica = node.store.stop(block, recovery)?;
            node.call(ReplicaStopped { node: node.info.id.clone(), block, recovery, replica }).await
        }
        DataNodeCommand::FinishRecovery { source, result } => {
            let outcome = node.store.finish_recovery(source, result);
            node.reports.changed([result.id]);
            outcome.context(|| format!("cannot recover {source}"))
        }
    }
}
