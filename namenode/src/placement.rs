//! Where the replicas of a block go.
//!
//! The first stays on the writer's own node, which costs no network. The second goes to another rack, so that the
//! block survives the loss of a whole rack. The third joins the second in its rack, so that a write crosses between
//! racks only once. Any more are spread over the racks that have fewest. Where the cluster cannot meet a wish, because
//! it has one rack or few nodes, any other node will do.

use minidfs_protocol::ids::{NodeId, RackId};
use rand::{Rng, seq::IteratorRandom};

/// A node, and the rack that it stands in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Site<'a> {
    pub node: &'a NodeId,
    pub rack: &'a RackId,
}

/// Chooses up to `count` of the `candidates` to join the replicas that are `existing`, in pipeline order.
/// Returns their positions in `candidates`.
pub fn choose_targets(
    candidates: &[Site],
    existing: &[Site],
    writer: Option<&NodeId>,
    count: usize,
    random: &mut impl Rng,
) -> Vec<usize> {
    let mut placed = existing.to_vec();
    let mut targets = Vec::new();
    while targets.len() < count {
        // Lower is better.
        let cost = |site: &Site| match placed[..] {
            [] => usize::from(Some(site.node) != writer),
            [first, second] if first.rack != second.rack => usize::from(site.rack != second.rack),
            _ => replicas_in_rack(&placed, site.rack),
        };
        let free = (0..candidates.len()).filter(|&index| !placed.contains(&candidates[index]));
        let Some(lowest) = free.clone().map(|index| cost(&candidates[index])).min() else { break };
        let best = free.filter(|&index| cost(&candidates[index]) == lowest).choose(random);
        let target = best.expect("some node has the lowest cost");
        placed.push(candidates[target]);
        targets.push(target);
    }
    targets
}

pub(crate) fn replicas_in_rack(replicas: &[Site], rack: &RackId) -> usize {
    replicas.iter().filter(|site| site.rack == rack).count()
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn cluster(nodes: usize, racks: usize) -> Vec<(NodeId, RackId)> {
        (0..nodes).map(|n| (format!("n{n}").as_str().into(), format!("/r{}", n % racks).as_str().into())).collect()
    }

    #[test]
    fn one_replica_stays_with_the_writer_and_two_share_another_rack() {
        let cluster = cluster(9, 3);
        let sites: Vec<_> = cluster.iter().map(|(node, rack)| Site { node, rack }).collect();
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..100 {
            let targets = choose_targets(&sites, &[], Some(sites[4].node), 3, &mut random);
            let [first, second, third] = [0, 1, 2].map(|n| sites[targets[n]]);
            assert_eq!(first, sites[4]);
            assert!(second.rack != first.rack && third.rack == second.rack && third != second);
        }
    }

    #[test]
    fn a_small_cluster_gives_what_it_has() {
        let cluster = cluster(2, 1);
        let sites: Vec<_> = cluster.iter().map(|(node, rack)| Site { node, rack }).collect();
        assert_eq!(choose_targets(&sites, &[], Some(sites[1].node), 3, &mut StdRng::seed_from_u64(1)), [1, 0]);
    }
}
