use std::time::Duration;

use super::sim::*;
use crate::store::Store;

/// A writer has flushed 4 bytes, and some nodes of its pipeline have more.
fn abandoned_file(sim: &mut Sim) -> (OpenFile, LocatedBlock) {
    let file = sim.create("/a");
    let located = sim.add_block(&file, None);
    for (node, length) in located.locations.iter().zip([8, 6, 4]) {
        sim.put_replica(&node.id, Block { length, ..located.block }, ReplicaState::BeingWritten);
    }
    (file, located)
}

fn assert_closed_with(sim: &mut Sim, length: u64) {
    let located = sim.locate("/a").unwrap();
    assert_eq!((located.under_construction, located.file_length), (false, length));
    assert_eq!(sim.holders(located.blocks[0].block).len(), 3);
}

#[test]
fn another_writer_must_wait_for_the_soft_limit() {
    let mut sim = Sim::with_datanodes(3);
    let (file, _) = abandoned_file(&mut sim);
    let append = Append { path: path("/a"), client: "other".to_owned(), new_block: false };
    sim.advance(Duration::from_secs(50));
    sim.call(RenewLease { client: CLIENT.to_owned() });
    sim.advance(Duration::from_secs(50));
    assert_eq!(kind(sim.try_call(append.clone())), ErrorKind::AlreadyBeingCreated);
    sim.advance(Duration::from_secs(11));
    assert_eq!(kind(sim.try_call(append.clone())), ErrorKind::Unavailable);
    sim.settle();
    assert_eq!(sim.call(append).block.unwrap().block.length, 4);
    assert_eq!(kind(sim.try_call(Complete { file, last: None })), ErrorKind::LeaseExpired);
}

#[test]
fn the_namenode_closes_a_forgotten_file_even_after_its_own_restart() {
    let mut sim = Sim::with_settings(3, &[HARD_LIMIT]);
    abandoned_file(&mut sim);
    sim.restart();
    sim.advance(Duration::from_secs(102));
    assert_closed_with(&mut sim, 4);
}

#[test]
fn a_replica_that_lost_bytes_in_a_crash_does_not_shorten_the_file() {
    let mut sim = Sim::with_datanodes(3);
    let (_, located) = abandoned_file(&mut sim);
    let crashed = &located.locations[2].id;
    sim.put_replica(crashed, Block { length: 1, ..located.block }, ReplicaState::AwaitingRecovery);
    sim.start(crashed);
    assert!(!sim.call(RecoverLease { path: path("/a") }));
    sim.settle();
    assert_closed_with(&mut sim, 6);
}

#[test]
fn hdfs_7065_the_answers_to_a_stalled_recovery_are_ignored() {
    let mut sim = Sim::with_datanodes(3);
    abandoned_file(&mut sim);
    sim.call(RecoverLease { path: path("/a") });
    let stalled = ["n0", "n1", "n2"].map(|node| (node.into(), sim.commands(&node.into()).remove(0)));
    sim.advance(DEAD_AFTER * 2);
    assert_closed_with(&mut sim, 4);
    let block = sim.first_block("/a");
    stalled.into_iter().for_each(|(node, command)| sim.obey(&node, command));
    sim.settle();
    assert_eq!((sim.first_block("/a"), sim.holders(block).len()), (block, 3));
}

#[test]
fn recovery_waits_for_a_pipeline_that_is_away() {
    let mut sim = Sim::with_datanodes(3);
    abandoned_file(&mut sim);
    ["n0", "n1", "n2"].iter().for_each(|&node| sim.kill(&node.into()));
    sim.call(RecoverLease { path: path("/a") });
    sim.restart();
    sim.advance(DEAD_AFTER * 3);
    assert!(!sim.call(IsFileClosed { path: path("/a") }));
    ["n0", "n1", "n2"].iter().for_each(|&node| sim.start(&node.into()));
    sim.advance(DEAD_AFTER);
    assert!(sim.call(IsFileClosed { path: path("/a") }) && sim.status("/a").unwrap().length >= 4);
}

#[test]
fn a_block_that_was_never_written_is_dropped() {
    for restart in [false, true] {
        let mut sim = Sim::with_datanodes(3);
        let file = sim.create("/a");
        sim.add_block(&file, None);
        if restart {
            sim.restart();
        }
        sim.call(RecoverLease { path: path("/a") });
        sim.advance(Duration::from_secs(1));
        let located = sim.locate("/a").unwrap();
        assert!(!located.under_construction && located.last_block.is_none());
    }
}

const HARD_LIMIT: &str = "dfs.namenode.lease-hard-limit-sec=100";

fn is_closed_long_after_a_restart(sim: &mut Sim) -> bool {
    sim.restart();
    sim.advance(Duration::from_secs(150));
    sim.call(IsFileClosed { path: path("/a") })
}

#[test]
fn a_node_that_is_dead_for_good_keeps_no_file_open_that_was_never_begun() {
    // Outside the pipeline, and in it.
    for (replication, dies_first) in [("dfs.replication=1", true), ("dfs.replication=2", false)] {
        let mut sim = Sim::with_settings(2, &[replication, HARD_LIMIT]);
        if dies_first {
            sim.kill(&"n0".into());
            sim.advance(DEAD_AFTER);
        }
        let file = sim.create("/a");
        sim.add_block(&file, None);
        sim.kill(&"n0".into());
        assert!(is_closed_long_after_a_restart(&mut sim), "{replication}");
    }
}

#[test]
fn flushed_bytes_wait_for_their_only_node_however_long_it_is_away() {
    for story in ["the others came later", "the others lost their folders", "no pipeline was stored"] {
        let mut sim = Sim::with_settings(if story == "the others came later" { 1 } else { 3 }, &[HARD_LIMIT]);
        let file = sim.create("/a");
        let located = sim.add_block(&file, None);
        sim.put_replica(&"n0".into(), Block { length: 4, ..located.block }, ReplicaState::BeingWritten);
        sim.kill(&"n0".into());
        if story == "no pipeline was stored" {
            let key = [&b"P"[..], &(located.block.id.0 / 32).to_be_bytes()].concat();
            sim.store.commit(vec![(key, None)]).unwrap();
        } else {
            for node in ["n1", "n2"].map(NodeId::from) {
                sim.nodes.remove(&node);
                sim.start(&node);
            }
        }
        assert!(!is_closed_long_after_a_restart(&mut sim), "{story}");
        sim.start(&"n0".into());
        sim.advance(DEAD_AFTER);
        assert_closed_with(&mut sim, 4);
    }
}

#[test]
fn a_decommissioned_node_that_is_switched_off_holds_up_no_recovery() {
    let mut sim = Sim::with_settings(2, &["dfs.replication=1"]);
    sim.call(Decommission { node: "n0".into(), leave: true });
    sim.advance(Duration::from_secs(2));
    sim.kill(&"n0".into());
    sim.advance(DEAD_AFTER);
    let file = sim.create("/a");
    sim.add_block(&file, None);
    sim.restart();
    sim.advance(DEAD_AFTER);
    assert_eq!(sim.locate("/a").unwrap().last_block.unwrap().locations.len(), 1);
    sim.call(RecoverLease { path: path("/a") });
    sim.advance(Duration::from_secs(1));
    assert!(sim.call(IsFileClosed { path: path("/a") }));
}

#[test]
fn a_truncation_is_finished_after_a_crash() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/a", 25);
    assert!(sim.truncate("/a", 20) && !sim.truncate("/a", 3));
    assert_eq!(sim.locate("/a").unwrap().file_length, 3);
    sim.restart();
    sim.advance(Duration::from_secs(2));
    assert_closed_with(&mut sim, 3);
    assert_eq!(sim.replica_count(), 3);
}

#[test]
fn a_recovery_that_ends_by_timing_out_still_counts_its_bytes() {
    let mut sim = Sim::with_datanodes(3);
    abandoned_file(&mut sim);
    sim.call(RecoverLease { path: path("/a") });
    for is_last_step in [false, true] {
        for node in ["n0", "n1", "n2"].map(NodeId::from) {
            let command = sim.commands(&node).remove(0);
            if !(is_last_step && node == "n2".into()) {
                sim.obey(&node, command);
            }
        }
    }
    sim.advance(DEAD_AFTER);
    assert_closed_with(&mut sim, 4);
}
