use super::sim::*;

fn diff(sim: &mut Sim, from: &str, to: &str) -> Vec<Difference> {
    sim.call(GetSnapshotDiff { path: path("/s"), from: from.to_owned(), to: to.to_owned() })
}

#[test]
fn a_snapshot_keeps_what_was_there_and_the_diff_says_what_changed() {
    let mut sim = Sim::with_datanodes(1);
    ["/s/grows", "/s/moves", "/s/goes/too", "/s/stays"].iter().for_each(|name| sim.write(name, 4));
    sim.snapshot("/s", "before");
    assert!(sim.system.namespace.history.versions.is_empty(), "taking a snapshot copies nothing");
    sim.append("/s/grows", 4);
    sim.rename("/s/moves", "/s/moved", RenameMode::Exact).unwrap();
    sim.delete("/s/goes").unwrap();
    sim.write("/s/new/file", 4);

    assert_eq!(sim.names("/s/.snapshot"), ["before"]);
    assert_eq!(sim.names("/s/.snapshot/before"), ["goes", "grows", "moves", "stays"]);
    assert_eq!(sim.first_block("/s/.snapshot/before/grows").length, 4);
    let expected = [
        Difference::Modified(String::new()),
        Difference::Modified("grows".to_owned()),
        Difference::Created("new".to_owned()),
        Difference::Deleted("goes".to_owned()),
        Difference::Renamed { from: "moves".to_owned(), to: "moved".to_owned() },
    ];
    assert_eq!(diff(&mut sim, "before", ""), expected);
    assert!(diff(&mut sim, "", "before").contains(&Difference::Created("goes".to_owned())));
    let summary = sim.call(GetContentSummary { path: path("/s") });
    assert_eq!((summary.total.length, summary.snapshots.length), (24, 4));

    assert_eq!(kind(sim.delete("/s")), ErrorKind::Snapshot);
    assert_eq!(kind(sim.delete("/s/.snapshot/before/grows")), ErrorKind::SnapshotReadOnly);
    sim.settle();
    assert_eq!(sim.replica_count(), 5);
    sim.call(DeleteSnapshot { path: path("/s"), name: "before".to_owned() });
    sim.settle();
    assert_eq!(sim.replica_count(), 4);
}

#[test]
fn a_file_created_in_a_renamed_folder_is_listed_under_the_old_name() {
    let mut sim = Sim::with_datanodes(1);
    sim.mkdirs("/s/b");
    sim.snapshot("/s", "before");
    sim.rename("/s/b", "/s/a", RenameMode::Exact).unwrap();
    sim.write("/s/a/x", 1);
    assert!(diff(&mut sim, "before", "").contains(&Difference::Created("b/x".to_owned())));
}

#[test]
fn truncating_copies_a_block_that_a_snapshot_needs() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/s/a", 8);
    sim.snapshot("/s", "before");
    sim.truncate("/s/a", 3);
    sim.settle();
    let (old, new) = (sim.first_block("/s/.snapshot/before/a"), sim.first_block("/s/a"));
    assert_eq!((old.length, new.length, sim.holders(old).len(), sim.holders(new).len()), (8, 3, 3, 3));
}

#[test]
fn a_snapshot_keeps_the_bytes_of_a_file_that_is_deleted_during_an_append() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/s/a", 4);
    sim.snapshot("/s", "before");
    let open = sim.call(Append { path: path("/s/a"), client: CLIENT.to_owned(), new_block: false }).block.unwrap();
    sim.fill(&open, 6, ReplicaState::BeingWritten);
    sim.delete("/s/a").unwrap();
    sim.advance(DEAD_AFTER);
    let kept = sim.locate("/s/.snapshot/before/a").unwrap().blocks.remove(0);
    assert_eq!((kept.block.length, kept.locations.len(), sim.system.blocks.open_blocks().count()), (4, 3, 0));
}

#[test]
fn files_outside_a_snapshot_are_not_kept_by_it() {
    let mut sim = Sim::with_datanodes(1);
    sim.write("/elsewhere", 4);
    sim.mkdirs("/s");
    sim.snapshot("/s", "before");
    sim.rename("/elsewhere", "/s/visitor", RenameMode::Exact).unwrap();
    sim.delete("/s/visitor").unwrap();
    sim.settle();
    assert_eq!(sim.replica_count(), 0);
}

#[test]
fn a_folder_may_have_only_so_many_snapshots() {
    let mut sim = Sim::with_datanodes(1);
    sim.mkdirs("/s");
    sim.snapshot("/s", "first");
    let mut take = |number: u64| sim.try_call(CreateSnapshot { path: path("/s"), name: Some(number.to_string()) });
    (1..minidfs_protocol::limits::SNAPSHOTS.most).for_each(|number| drop(take(number).unwrap()));
    assert!(take(0).unwrap_err().message.contains("65536 snapshot(s), which is the limit"));
}
