//! Staying a member of the cluster: register, report every replica, and keep a heartbeat waiting for commands.
//!
//! After any failure the DataNode simply starts again from registering. The NameNode keeps no record of where
//! replicas are, so this is also how it learns them after its own restart.

use std::{
    convert::Infallible,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use minidfs_protocol::{
    ErrorKind, Result, bail,
    messages::namenode::{DataNodeCommand, Heartbeat, Register, StorageReport},
};
use tokio::time::Instant;

use crate::{Node, commands, reports, store::Identity};

const FIRST_RETRY_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_RETRY_PAUSE: Duration = Duration::from_millis(250);
/// How far the stored transaction may lag behind, short of a clean stop.
const SAVE_INTERVAL: Duration = Duration::from_secs(5);

struct Member<'a> {
    node: &'a Arc<Node>,
    identity: Option<Identity>,
    saved: Option<Identity>,
    saved_at: Instant,
}

/// Ends at shutdown, or with the NameNode's refusal.
pub async fn stay_in_cluster(node: &Arc<Node>) -> Result<()> {
    let identity = node.store.identity()?;
    let mut member = Member { node, saved: identity.clone(), identity, saved_at: Instant::now() };
    match node.shutdown.run_until_cancelled(member.run()).await {
        Some(Err(refusal)) => Err(refusal),
        None => member.save().await,
    }
}

impl Member<'_> {
    async fn run(&mut self) -> Result<Infallible> {
        let node = self.node;
        let mut pause = FIRST_RETRY_PAUSE;
        loop {
            match self.register().await {
                Ok(session) => {
                    let began = Instant::now();
                    let Err(error) = tokio::select! {
                        biased;
                        ended = self.beat(session) => ended,
                        ended = reports::send_all(node, session) => ended,
                    };
                    tracing::info!("registering again: {error}");
                    if began.elapsed() > LONGEST_RETRY_PAUSE {
                        pause = FIRST_RETRY_PAUSE;
                    }
                }
                Err(error) if error.kind == ErrorKind::Unavailable => tracing::debug!("cannot register: {error}"),
                Err(refusal) => return Err(refusal),
            }
            tokio::time::sleep(pause).await;
            pause = LONGEST_RETRY_PAUSE.min(pause * 2);
        }
    }

    async fn register(&mut self) -> Result<u64> {
        let register = Register {
            node: self.node.info.clone(),
            cluster_id: self.identity.as_ref().map(|identity| identity.cluster_id.clone()),
            last_transaction: self.identity.as_ref().map_or(0, |identity| identity.last_transaction),
            storage: self.storage(),
        };
        let registered = self.node.master.call(&register).await?;
        let is_new = self.identity.is_none();
        let identity = self.identity.get_or_insert(Identity { cluster_id: registered.cluster_id, last_transaction: 0 });
        identity.last_transaction = identity.last_transaction.max(registered.transaction);
        // Before any block of this session arrives, so that every copy of the master's folder from before is known.
        match self.save().await {
            Err(error) if !is_new => tracing::warn!("{error}"),
            saved => saved?,
        }
        Ok(registered.session)
    }

    async fn beat(&mut self, session: u64) -> Result<Infallible> {
        let node = self.node;
        loop {
            let heartbeat = Heartbeat {
                node: node.info.id.clone(),
                session,
                storage: self.storage(),
                wait: node.heartbeat_interval,
            };
            let reply = node.master.call(&heartbeat).await?;
            for command in reply.commands {
                if command == DataNodeCommand::Register {
                    bail!(Unavailable, "the NameNode asked for it");
                }
                commands::start(node, command);
            }
            if let Some(identity) = &mut self.identity {
                identity.last_transaction = identity.last_transaction.max(reply.transaction);
            }
            // A full disk must not take the node out of the cluster: deletions reach it this way.
            if self.saved_at.elapsed() > SAVE_INTERVAL
                && let Err(error) = self.save().await
            {
                tracing::warn!("{error}");
            }
        }
    }

    async fn save(&mut self) -> Result<()> {
        if let Some(identity) = self.identity.clone().filter(|_| self.identity != self.saved) {
            self.saved_at = Instant::now();
            self.node.on_disk(move |store| store.save_identity(&identity)).await??;
            self.saved = self.identity.clone();
        }
        Ok(())
    }

    /// A disk that cannot even be measured shows as full, so that it is given no new blocks.
    fn storage(&self) -> StorageReport {
        let Node { store, reserved_bytes, active_transfers, .. } = &**self.node;
        let space = store.space().unwrap_or_default();
        StorageReport {
            capacity_bytes: space.capacity_bytes.saturating_sub(*reserved_bytes),
            used_bytes: store.used_bytes(),
            remaining_bytes: space.available_bytes.saturating_sub(*reserved_bytes),
            active_transfers: active_transfers.load(Ordering::Relaxed),
        }
    }
}
