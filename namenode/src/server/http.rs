//! Our own door: JSON calls over HTTP. `rpc` is the other.

use axum::{Router, extract::State, routing::get};
use minidfs_protocol::{
    call::{CallContext, CallRouter, Needs},
    messages::namenode::{BACKUP_PATH, GetClusterReport, Heartbeat},
};

use crate::{Door, NameNode, Operation, offer_all};

impl NameNode {
    pub fn router(&self) -> Router {
        let backup = async |State(namenode): State<Self>, context: CallContext| {
            Needs::Secret.check(&context.clearance, "a backup")?;
            namenode.backup().await
        };
        offer_all(Router::new())
            .answer(async |namenode: Self, _, call: Heartbeat| namenode.heartbeat(&call).await)
            .answer(async |namenode: Self, _, call: GetClusterReport| namenode.cluster_report(&call).await)
            .route(BACKUP_PATH, get(backup))
            .with_state(self.clone())
    }
}

impl Door for Router<NameNode> {
    fn offer<O: Operation>(self) -> Self {
        self.answer(|namenode: NameNode, context: CallContext, call: O| async move {
            namenode.call(&context.user, context.id, &call).await
        })
    }
}
