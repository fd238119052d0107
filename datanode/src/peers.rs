//! Where the other DataNodes are.
//!
//! A client names the next node of a pipeline, but the address comes from the NameNode. So no client can make a
//! DataNode connect to something else, and one that sees only a container's published ports can still write.

use std::{collections::BTreeMap, sync::Arc};

use minidfs_protocol::{
    Result, error,
    ids::NodeId,
    messages::namenode::{DataNodeInfo, GetClusterReport},
    transfer::wire,
};
use parking_lot::Mutex;

use crate::Node;

#[derive(Default)]
pub struct Peers(Mutex<BTreeMap<NodeId, Arc<DataNodeInfo>>>);

impl Node {
    /// A client that states another address than the one remembered may know better, so the NameNode is asked again.
    pub(crate) async fn peer(&self, stated: &wire::DatanodeInfo) -> Result<Arc<DataNodeInfo>> {
        self.find_peer(&stated.id.uuid, |known| wire::DatanodeInfo::from(known).link_name() == stated.link_name()).await
    }

    pub(crate) async fn find_peer(
        &self,
        name: &str,
        fresh: impl Fn(&DataNodeInfo) -> bool,
    ) -> Result<Arc<DataNodeInfo>> {
        let remembered = || self.peers.0.lock().get(&name.into()).cloned();
        if let Some(peer) = remembered().filter(|peer| fresh(peer)) {
            return Ok(peer);
        }
        if let Ok(report) = self.call(GetClusterReport::default()).await {
            *self.peers.0.lock() =
                report.nodes.into_iter().map(|status| (status.node.id.clone(), status.node)).collect();
        }
        remembered().ok_or_else(|| error!(Io, "the NameNode knows no DataNode named {name}"))
    }
}
