//! Evening out the disks.
//!
//! A new node starts empty, and nothing but new writes would ever fill it. The balancer compares each node's share of
//! used space with the cluster's, and moves blocks from those above to those below until all lie within a threshold.
//! A move is a copy followed by a deletion, so a block never has fewer replicas than before, nor fewer racks.

use std::collections::{BTreeMap, BTreeSet};

use minidfs_protocol::{Result, bail, ids::BlockId, messages::namenode::BalanceRound};

use super::{BlockManager, NodeIndex};

/// Repairs wait behind moves, so a round is kept short.
const MOVES_PER_NODE: usize = 32;

/// How many bytes a node holds beyond its fair share, and how many it may. Below its share, the first is negative.
struct Load {
    excess: f64,
    tolerance: f64,
    moves: usize,
}

impl BlockManager {
    pub fn balance(&mut self, threshold_percent: f64) -> Result<BalanceRound> {
        if self.nodes.are_settling() || self.copies.values().any(|copy| copy.is_move) {
            bail!(Unavailable, "the balancer is waiting for the DataNodes to finish their moves and reports");
        }
        let nodes = self.nodes.iter().filter(|(_, node)| node.takes_replicas());
        let used: f64 = nodes.clone().map(|(_, node)| node.replica_bytes as f64).sum();
        let capacity: f64 = nodes.clone().map(|(_, node)| node.storage.capacity_bytes as f64).sum();
        let mut loads = BTreeMap::new();
        for (index, node) in nodes {
            let own_capacity = node.storage.capacity_bytes as f64;
            let excess = node.replica_bytes as f64 - used * own_capacity / capacity.max(1.0);
            loads.insert(index, Load { excess, tolerance: own_capacity * threshold_percent / 100.0, moves: 0 });
        }
        let beyond = |sign: f64| loads.values().map(|load| (sign * load.excess - load.tolerance).max(0.0)).sum::<f64>();
        let bytes_left_to_move = beyond(1.0).max(beyond(-1.0)).ceil() as u64;

        let mut moves = Vec::new();
        for (id, info) in self.map.iter().map(|(id, info)| (BlockId(id), info)) {
            if !loads.values().any(|load| load.excess > 0.0 && load.moves < MOVES_PER_NODE) || bytes_left_to_move == 0 {
                break;
            }
            if let Some((source, target)) = self.best_move(id, &loads) {
                for (node, sign) in [(source, -1.0), (target, 1.0)] {
                    let load = loads.get_mut(&node).expect("moves are between nodes with a load");
                    (load.excess, load.moves) = (load.excess + sign * info.length as f64, load.moves + 1);
                }
                moves.push((id, source, target));
            }
        }
        for &(id, source, target) in &moves {
            self.order_copy(id, source, vec![target], true);
        }
        Ok(BalanceRound {
            balanced: bytes_left_to_move == 0,
            bytes_left_to_move,
            bytes_being_moved: moves.iter().map(|&(id, ..)| self.info(id).length).sum(),
            blocks_being_moved: moves.len() as u64,
        })
    }

    fn best_move(&self, id: BlockId, loads: &BTreeMap<NodeIndex, Load>) -> Option<(NodeIndex, NodeIndex)> {
        let info = self.get(id).filter(|_| !self.copies.contains_key(&id))?;
        let racks = |nodes: &mut dyn Iterator<Item = &NodeIndex>| {
            nodes.map(|&node| &self.nodes[node].info.rack).collect::<BTreeSet<_>>().len().min(2)
        };
        let sources = loads.iter().filter(|(node, load)| load.excess > 0.0 && info.holders.contains(node));
        let pairs = sources.flat_map(|source| loads.iter().map(move |target| (source, target)));
        let helpful = pairs.filter(|&((source, from), (target, to))| {
            to.excess < 0.0
                && from.moves < MOVES_PER_NODE
                && (from.excess > from.tolerance || -to.excess > to.tolerance)
                // Otherwise the two would only swap places.
                && from.excess - to.excess > info.length as f64
                && self.may_receive(*target, id)
                && self.nodes[*target].storage.remaining_bytes >= info.length
                && racks(&mut info.holders.iter().filter(|&node| node != source).chain([target]))
                    >= racks(&mut info.holders.iter())
        });
        let ((&source, _), (&target, _)) =
            helpful.max_by_key(|((_, from), (_, to))| (from.excess - to.excess) as u64)?;
        Some((source, target))
    }
}
