//! Where the other DataNodes are.
//!
//! A client names the next node of a pipeline, but the address comes from the NameNode. So no client can make a
//! DataNode connect to something else, and one that sees only a container's published ports can still write.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use minidfs_protocol::{
    Result, error,
    ids::NodeId,
    messages::namenode::{DataNodeInfo, GetClusterReport},
    transfer::wire,
};
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::Node;

/// A published address stays the same when its node moves, so what it stands for is asked again after this long.
const RECHECK_AFTER: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Peers {
    known: Mutex<BTreeMap<NodeId, Arc<DataNodeInfo>>>,
    /// For each node, the last address that a client stated and the NameNode did not confirm, and when it was asked.
    published: Mutex<BTreeMap<NodeId, (String, Instant)>>,
}

impl Peers {
    /// A client that states another address than the one remembered may know better, or may only see a published one.
    fn should_ask(&self, known: &DataNodeInfo, stated: &str, now: Instant) -> bool {
        let was_checked = |(address, at): &(String, Instant)| address == stated && now < *at + RECHECK_AFTER;
        !is_at(known, stated) && !self.published.lock().get(&known.id).is_some_and(was_checked)
    }

    fn note_answer(&self, known: &DataNodeInfo, stated: &str, now: Instant) {
        if self.should_ask(known, stated, now) {
            self.published.lock().insert(known.id.clone(), (stated.to_owned(), now));
        }
    }
}

fn is_at(node: &DataNodeInfo, address: &str) -> bool {
    wire::DatanodeInfo::from(node).link_name() == address
}

impl Node {
    pub(crate) async fn peer(&self, stated: &wire::DatanodeInfo) -> Result<Arc<DataNodeInfo>> {
        let (address, now) = (stated.link_name(), Instant::now());
        let peer = self.find_peer(&stated.id.uuid, |known| !self.peers.should_ask(known, &address, now)).await?;
        self.peers.note_answer(&peer, &address, now);
        Ok(peer)
    }

    pub(crate) async fn find_peer(
        &self,
        name: &str,
        fresh: impl Fn(&DataNodeInfo) -> bool,
    ) -> Result<Arc<DataNodeInfo>> {
        let remembered = || self.peers.known.lock().get(&name.into()).cloned();
        if let Some(peer) = remembered().filter(|peer| fresh(peer)) {
            return Ok(peer);
        }
        if let Ok(report) = self.call(GetClusterReport::default()).await {
            *self.peers.known.lock() =
                report.nodes.into_iter().map(|status| (status.node.id.clone(), status.node)).collect();
        }
        remembered().ok_or_else(|| error!(Io, "the NameNode knows no DataNode named {name}"))
    }
}

#[test]
fn the_master_is_asked_about_a_published_address_once_in_a_while() {
    let (id, rack, address) = ("b".into(), "/r".into(), "10.0.0.2:9866".parse().unwrap());
    let node = DataNodeInfo { id, rack, host_name: "b".to_owned(), address, ipc_port: 9866, http_port: 1 };
    let (peers, start) = (Peers::default(), Instant::now());
    let asks = |stated, seconds| {
        let now = start + Duration::from_secs(seconds);
        let asks = peers.should_ask(&node, stated, now);
        peers.note_answer(&node, stated, now);
        asks
    };
    assert!(!asks("10.0.0.2:9866", 0));
    assert_eq!([0, 1, 9, 10, 11].map(|seconds| asks("outside:30001", seconds)), [true, false, false, true, false]);
    assert!(!asks("10.0.0.2:9866", 12) && !asks("outside:30001", 12) && asks("10.0.0.3:9866", 12));
}
