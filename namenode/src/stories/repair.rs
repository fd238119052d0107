use std::time::Duration;

use super::sim::*;

#[test]
fn the_blocks_of_a_dead_node_are_copied_and_the_surplus_goes_when_it_returns() {
    let mut sim = Sim::with_datanodes(4);
    sim.write("/a", 5);
    let block = sim.first_block("/a");
    let victim = sim.holders(block)[0].clone();
    sim.kill(&victim);
    sim.advance(DEAD_AFTER);
    assert_eq!(sim.holders(block).len(), 3);
    sim.start(&victim);
    sim.settle();
    assert_eq!((sim.holders(block).len(), sim.system.cluster_report().under_replicated_blocks), (3, 0));
}

#[test]
fn blocks_with_the_fewest_copies_are_repaired_first() {
    let mut sim = Sim::with_settings(3, &["dfs.namenode.replication.max-streams=1"]);
    sim.write("/a", 100);
    let endangered = sim.locate("/a").unwrap().blocks[9].block;
    sim.call(SetSafeMode::Enter);
    sim.kill(&"n0".into());
    sim.call(DeclareDataNodeDead { node: "n0".into() });
    sim.nodes.get_mut(&"n1".into()).unwrap().replicas.remove(&endangered.id);
    sim.report(&"n1".into(), vec![], vec![endangered.id]);
    sim.start(&"n3".into());
    sim.call(SetSafeMode::Leave);
    assert!(matches!(sim.commands(&"n2".into())[..], [DataNodeCommand::Copy { block, .. }] if block == endangered));
    // That order is lost on the way, so it has to time out.
    sim.advance(Duration::from_secs(61));
    assert_eq!((sim.holders(endangered).len(), sim.system.cluster_report().under_replicated_blocks), (3, 0));
}

#[test]
fn a_corrupt_replica_is_replaced_even_if_its_node_is_the_only_place() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/a", 5);
    let block = sim.first_block("/a");
    sim.call(ReportBadBlock { block, node: "n1".into() });
    assert_eq!(sim.locate("/a").unwrap().blocks[0].locations.len(), 2);
    sim.settle();
    assert_eq!((sim.locate("/a").unwrap().blocks[0].locations.len(), &sim.copied[..]), (3, &[block.id][..]));
}

#[test]
fn the_last_copy_is_never_deleted_however_damaged() {
    let mut sim = Sim::with_datanodes(1);
    sim.write("/a", 5);
    let block = sim.first_block("/a");
    sim.call(ReportBadBlock { block, node: "n0".into() });
    sim.advance(DEAD_AFTER);
    let report = sim.system.cluster_report();
    assert_eq!((sim.replica_count(), report.missing_blocks, report.blocks_with_corrupt_replicas), (1, 1, 1));
    assert!(sim.locate("/a").unwrap().blocks[0].corrupt);
}

#[test]
fn a_replica_that_missed_an_append_is_found_stale_by_its_length() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/a", 5);
    sim.kill(&"n0".into());
    sim.advance(DEAD_AFTER);
    sim.append("/a", 2);
    sim.start(&"n0".into());
    assert_eq!(sim.locate("/a").unwrap().blocks[0].locations.len(), 2);
    sim.settle();
    let block = sim.first_block("/a");
    assert_eq!((block.length, sim.holders(block).len()), (7, 3));
}

#[test]
fn a_report_that_was_overtaken_condemns_nothing() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/a", 5);
    let old = sim.first_block("/a");
    sim.truncate("/a", 3);
    sim.settle();
    sim.report(&"n0".into(), vec![(old, ReplicaState::Finalized)], vec![]);
    sim.call(ReportBadBlock { block: old, node: "n1".into() });
    sim.settle();
    assert_eq!((sim.locate("/a").unwrap().blocks[0].locations.len(), sim.copied.len()), (3, 0));
}

#[test]
fn a_write_goes_on_without_the_node_that_failed_it() {
    let mut sim = Sim::with_datanodes(4);
    let file = sim.create("/a");
    let mut located = sim.add_block(&file, None);
    let old = sim.fill(&located, 2, ReplicaState::BeingWritten);
    let failed = located.locations.remove(1).id.clone();
    let existing: Vec<_> = located.locations.iter().map(|node| node.id.clone()).collect();
    let more = GetAdditionalDataNode { file: file.clone(), block: old, existing, excluded: vec![failed], count: 1 };
    located.locations = sim.call(more).locations;
    located.block = sim.call(NewStamp { client: CLIENT.to_owned(), block: old }).block;
    let nodes = located.locations.iter().map(|node| node.id.clone()).collect();
    sim.call(UpdatePipeline { client: CLIENT.to_owned(), old, new: located.block, nodes });
    let last = sim.fill(&located, 8, ReplicaState::Finalized);
    sim.call(Complete { file, last: Some(last) });
    sim.settle();
    assert_eq!((sim.holders(last).len(), sim.replica_count(), sim.copied.len()), (3, 3, 0));
}

#[test]
fn a_block_spreads_to_a_second_rack_when_one_appears() {
    let mut sim = Sim::with_datanodes(0);
    ["n0", "n2", "n4"].iter().for_each(|&node| sim.start(&node.into()));
    sim.write("/a", 5);
    sim.start(&"n1".into());
    sim.settle();
    let block = sim.first_block("/a");
    assert!(sim.holders(block).contains(&"n1".into()) && sim.replica_count() == 3);
}

#[test]
fn a_decommissioned_node_can_be_switched_off_without_loss() {
    let mut sim = Sim::with_settings(3, &["dfs.replication=1"]);
    sim.write("/a", 200);
    sim.call(Decommission { node: "n0".into(), leave: true });
    sim.restart();
    sim.advance(Duration::from_secs(2));
    assert_eq!(sim.system.cluster_report().nodes[0].service, ServiceState::Decommissioned);
    sim.kill(&"n0".into());
    sim.advance(DEAD_AFTER);
    assert_eq!(sim.system.cluster_report().missing_blocks, 0);
}

#[test]
fn a_dead_node_is_decommissioned_unless_it_may_hold_the_last_replica_of_a_block() {
    for (replication, service) in [(1, ServiceState::Decommissioning), (2, ServiceState::Decommissioned)] {
        let mut sim = Sim::with_settings(3, &[&format!("dfs.replication={replication}")]);
        sim.write("/a", 200);
        sim.kill(&"n0".into());
        sim.advance(DEAD_AFTER * 2);
        sim.call(Decommission { node: "n0".into(), leave: true });
        sim.advance(DEAD_AFTER);
        assert_eq!(sim.system.cluster_report().nodes[0].service, service);
    }
}

#[test]
fn the_balancer_fills_new_nodes() {
    let mut sim = Sim::with_settings(2, &["dfs.replication=2"]);
    sim.write("/a", 800);
    ["n2", "n3"].iter().for_each(|&node| sim.start(&node.into()));
    for _ in 0..3 {
        sim.call(Balance { threshold_percent: 2.0 });
        sim.settle();
    }
    assert!(sim.call(Balance { threshold_percent: 2.0 }).balanced);
    assert!(sim.nodes.values().all(|node| (38..=42).contains(&node.replicas.len())) && sim.replica_count() == 160);
}

#[test]
fn a_replica_with_an_absurd_stamp_does_not_use_up_the_stamps() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/a", 5);
    let absurd = Block { stamp: minidfs_protocol::ids::GenerationStamp(u64::MAX), ..sim.first_block("/a") };
    sim.report(&"n0".into(), vec![(absurd, ReplicaState::Finalized)], vec![]);
    sim.write("/b", 5);
    assert!(sim.first_block("/b").stamp.0 < 2000);
}

#[test]
fn hdfs_16922_reports_that_come_out_of_order_leave_the_newest_standing() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/a", 5);
    let old = sim.first_block("/a");
    sim.truncate("/a", 3);
    sim.settle();
    let (new, node) = (sim.first_block("/a"), NodeId::from("n0"));
    for (number, replica) in [(4, Some(new)), (2, None), (3, Some(old)), (1, Some(old))] {
        sim.call(BlockReport {
            node: node.clone(),
            session: sim.nodes[&node].session,
            number,
            replicas: replica.map(|block| (block, ReplicaState::Finalized)).into_iter().collect(),
            deleted: replica.is_none().then_some(old.id).into_iter().collect(),
            failed_copies: Vec::new(),
            completes_full_report: false,
        });
        assert_eq!(sim.locate("/a").unwrap().blocks[0].locations.len(), 3);
    }
    assert_eq!(sim.commands(&node), []);
}

#[test]
fn a_node_whose_replica_was_corrupt_may_be_given_a_newer_one() {
    let mut sim = Sim::with_datanodes(4);
    sim.write("/a", 5);
    let old = sim.first_block("/a");
    let node = sim.holders(old)[0].clone();
    sim.call(ReportBadBlock { block: old, node: node.clone() });
    // The order to replace it is lost.
    sim.holders(old).iter().for_each(|holder| drop(sim.commands(holder)));
    let id = sim.call(Append { path: path("/a"), client: CLIENT.to_owned(), new_block: false }).status.id;
    let new = sim.call(NewStamp { client: CLIENT.to_owned(), block: old }).block;
    sim.call(UpdatePipeline { client: CLIENT.to_owned(), old, new, nodes: vec![node.clone()] });
    let last = Block { length: 8, ..new };
    sim.put_replica(&node, last, ReplicaState::Finalized);
    sim.call(Complete {
        file: OpenFile { path: path("/a"), id: Some(id), client: CLIENT.to_owned() },
        last: Some(last),
    });
    assert!(!sim.locate("/a").unwrap().blocks[0].corrupt);
    sim.advance(DEAD_AFTER);
    assert_eq!(sim.holders(last).len(), 3);
}
