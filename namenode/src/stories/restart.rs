use minidfs_protocol::call::CallId;

use super::sim::*;
use crate::store::{self, MemoryStore, Store, backup, restore};

#[test]
fn after_a_restart_reads_and_repairs_wait_for_the_reports() {
    let mut sim = Sim::with_datanodes(4);
    sim.write("/a", 100);
    sim.restart();
    assert_eq!(kind(sim.locate("/a")), ErrorKind::Unavailable);
    sim.mkdirs("/needs-no-datanode");
    sim.settle();
    assert_eq!((sim.locate("/a").unwrap().file_length, sim.copied.len(), sim.replica_count()), (100, 0, 30));
}

#[test]
fn a_node_that_does_not_return_is_given_up() {
    let mut sim = Sim::with_datanodes(4);
    sim.write("/a", 100);
    sim.kill(&"n0".into());
    sim.restart();
    sim.advance(DEAD_AFTER);
    assert!(sim.locate("/a").unwrap().blocks.iter().all(|block| block.locations.len() == 3));
}

#[test]
fn a_writer_carries_on_through_a_restart() {
    let mut sim = Sim::with_datanodes(3);
    let file = sim.create("/a");
    let located = sim.add_block(&file, None);
    sim.restart();
    let last = sim.fill(&located, 7, ReplicaState::Finalized);
    sim.settle();
    sim.call(Complete { file, last: Some(last) });
    assert_eq!(sim.locate("/a").unwrap().blocks[0].locations.len(), 3);
}

#[test]
fn a_call_that_is_retried_after_a_crash_takes_effect_once() {
    let mut sim = Sim::with_datanodes(0);
    sim.mkdirs("/a");
    let (delete, id) = (Delete { path: path("/a"), recursive: true }, Some(CallId { client: 7, sequence: 1 }));
    assert_eq!(sim.call_with_id(&delete, id), Ok(true));
    sim.restart();
    sim.mkdirs("/a");
    assert_eq!(sim.call_with_id(&delete, id), Ok(true));
    assert!(sim.status("/a").is_some());
}

#[test]
fn a_master_on_an_empty_folder_turns_the_workers_away() {
    let mut sim = Sim::with_datanodes(1);
    sim.write("/a", 5);
    sim.store = MemoryStore::default();
    sim.restart();
    assert!(sim.try_start(&"n0".into()).unwrap_err().message.contains("holds the blocks of cluster"));
}

#[test]
fn a_master_on_an_older_folder_deletes_nothing_until_told_to() {
    let mut sim = Sim::with_datanodes(1);
    sim.write("/old", 5);
    let older = sim.store.clone();
    sim.write("/new", 5);
    sim.settle();
    sim.store = older;
    for _ in 0..2 {
        sim.restart();
        sim.advance(DEAD_AFTER);
        assert_eq!((sim.replica_count(), sim.locate("/old").unwrap().file_length), (2, 5));
        assert_eq!(kind(sim.delete("/old")), ErrorKind::SafeMode);
    }
    assert_eq!(kind(sim.try_call(SetSafeMode::Leave)), ErrorKind::SafeMode);
    sim.call(SetSafeMode::ForceExit);
    sim.settle();
    assert_eq!(sim.replica_count(), 1);
}

#[test]
fn an_older_folder_that_moved_on_and_restarted_is_given_away_by_the_blocks_alone() {
    let mut sim = Sim::with_datanodes(1);
    sim.write("/old", 5);
    let (older, knowing) = (sim.store.clone(), "n0".into());
    sim.write("/new", 5);
    let newer = sim.locate("/new").unwrap().blocks[0].block.id;
    sim.kill(&knowing);
    // It crashed before it stored any transaction that the older folder lacks.
    sim.nodes.get_mut(&knowing).unwrap().transaction = 0;
    sim.store = older;
    sim.restart();
    sim.start(&"n1".into());
    sim.advance(DEAD_AFTER * 2);
    sim.write("/other", 5);
    sim.restart();
    sim.start(&knowing);
    sim.advance(DEAD_AFTER * 2);
    assert!(sim.nodes[&knowing].replicas.contains_key(&newer));
    assert_eq!(kind(sim.delete("/old")), ErrorKind::SafeMode);

    sim.call(SetSafeMode::ForceExit);
    sim.restart();
    sim.advance(DEAD_AFTER * 2);
    assert!(!sim.nodes[&knowing].replicas.contains_key(&newer));
    assert!(!sim.call(SetSafeMode::Get));
}

#[test]
fn older_metadata_takes_on_the_blocks_that_have_changed_since() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/grown", 15);
    sim.write("/cut", 15);
    let older = sim.store.clone();
    sim.kill(&"n0".into());
    sim.advance(DEAD_AFTER);
    sim.append("/grown", 2);
    sim.truncate("/cut", 12);
    sim.settle();
    sim.store = older;
    sim.restart();
    sim.start(&"n0".into());
    sim.settle();
    sim.call(SetSafeMode::ForceExit);
    sim.settle();
    for (name, length) in [("/grown", 17), ("/cut", 12)] {
        let located = sim.locate(name).unwrap();
        assert_eq!((located.file_length, sim.holders(located.last_block.unwrap().block).len()), (length, 3));
    }
}

#[test]
fn older_metadata_does_not_trust_its_pipelines() {
    let mut sim = Sim::with_settings(2, &["dfs.replication=1"]);
    let file = sim.create("/a");
    let located = sim.add_block(&file, None);
    let older = sim.store.clone();
    // Since then the block has been written, and has moved to the node that was not in its pipeline.
    sim.write("/new", 5);
    sim.settle();
    let other = sim.nodes.keys().find(|node| **node != located.locations[0].id).unwrap().clone();
    sim.store = older;
    sim.restart();
    sim.settle();
    sim.put_replica(&other, Block { length: 4, ..located.block }, ReplicaState::Finalized);
    sim.call(SetSafeMode::ForceExit);
    sim.settle();
    sim.kill(&other);
    sim.restart();
    sim.advance(DEAD_AFTER * 2);
    sim.call(RecoverLease { path: path("/a") });
    sim.advance(DEAD_AFTER * 2);
    assert!(!sim.call(IsFileClosed { path: path("/a") }));

    sim.start(&other);
    sim.advance(DEAD_AFTER * 2);
    assert_eq!(sim.locate("/a").unwrap().file_length, 4);
}

#[test]
fn a_newer_format_is_refused() {
    let mut sim = Sim::with_datanodes(1);
    sim.store.commit(vec![(b"A".to_vec(), Some(vec![2]))]).unwrap();
    let opened = crate::Namesystem::open((*sim.system.config).clone(), &mut sim.store, crate::Now::default(), 1);
    assert!(opened.err().unwrap().message.contains("format 2"));
}

#[test]
fn a_backup_is_restored_whole_or_not_at_all() {
    let mut sim = Sim::with_datanodes(1);
    sim.write("/a", 25);
    let (dir, bytes) = (tempfile::tempdir().unwrap(), backup(&mut sim.store).unwrap());
    let (file, folder) = (dir.path().join("backup"), dir.path().join("namenode"));
    for position in [30, bytes.len() / 2, bytes.len() - 1] {
        let mut damaged = bytes.clone();
        damaged[position] ^= 1;
        std::fs::write(&file, damaged).unwrap();
        assert_eq!(kind(restore(&folder, &file)), ErrorKind::Corrupt);
    }
    std::fs::write(&file, &bytes).unwrap();
    restore(&folder, &file).unwrap();
    assert_eq!(kind(restore(&folder, &file)), ErrorKind::AlreadyExists);
    assert_eq!(backup(&mut store::open(&folder).unwrap()).unwrap(), bytes);
}
