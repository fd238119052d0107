//! A job's waiting maps, indexed by where their splits lie, so that finding the nearest takes no search.

use std::collections::BTreeSet;

use foldhash::HashMap;
use minidfs_protocol::{
    ids::{NodeId, RackId},
    messages::trackers::Locality,
};

use super::Candidate;

#[derive(Default)]
pub struct PendingMaps {
    all: BTreeSet<u32>,
    by_worker: HashMap<NodeId, BTreeSet<u32>>,
    by_rack: HashMap<RackId, BTreeSet<u32>>,
    /// Where each waiting map is listed above.
    holders: HashMap<u32, Vec<(NodeId, RackId)>>,
}

impl PendingMaps {
    pub fn insert(&mut self, map: u32, holders: Vec<(NodeId, RackId)>) {
        self.all.insert(map);
        for (worker, rack) in &holders {
            self.by_worker.entry(worker.clone()).or_default().insert(map);
            self.by_rack.entry(rack.clone()).or_default().insert(map);
        }
        self.holders.insert(map, holders);
    }

    pub fn remove(&mut self, map: u32) {
        self.all.remove(&map);
        for (worker, rack) in self.holders.remove(&map).unwrap_or_default() {
            self.by_worker.entry(worker).or_default().remove(&map);
            self.by_rack.entry(rack).or_default().remove(&map);
        }
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.all.iter().copied()
    }

    /// The workers that hold the split of some waiting map, by name.
    pub fn workers(&self) -> BTreeSet<&NodeId> {
        self.by_worker.iter().filter(|(_, maps)| !maps.is_empty()).map(|(worker, _)| worker).collect()
    }

    pub fn is_local_to(&self, worker: &NodeId) -> bool {
        self.by_worker.get(worker).is_some_and(|maps| !maps.is_empty())
    }

    pub fn nearest(&self, worker: &NodeId, rack: &RackId) -> Candidate {
        let first = |maps: Option<&BTreeSet<u32>>, locality| Some(Candidate { map: *maps?.first()?, locality });
        first(self.by_worker.get(worker), Locality::NodeLocal)
            .or_else(|| first(self.by_rack.get(rack), Locality::RackLocal))
            .or_else(|| first(Some(&self.all), Locality::OffRack))
            .expect("a job with no waiting map gets no offer")
    }

    pub fn locality(&self, map: u32, worker: &NodeId, rack: &RackId) -> Locality {
        locality(&self.holders[&map], worker, rack)
    }
}

/// How near a worker is to the nearest of a split's holders.
pub fn locality(holders: &[(NodeId, RackId)], worker: &NodeId, rack: &RackId) -> Locality {
    if holders.iter().any(|(holder, _)| holder == worker) {
        Locality::NodeLocal
    } else if holders.iter().any(|(_, holder_rack)| holder_rack == rack) {
        Locality::RackLocal
    } else {
        Locality::OffRack
    }
}
