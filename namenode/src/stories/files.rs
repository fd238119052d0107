use super::sim::*;

#[test]
fn a_file_is_cut_into_blocks_on_two_racks() {
    let mut sim = Sim::with_datanodes(4);
    sim.write("/a/b", 25);
    let located = sim.locate("/a/b").unwrap();
    let layout: Vec<_> = located.blocks.iter().map(|one| (one.offset, one.block.length, one.locations.len())).collect();
    assert_eq!((located.file_length, layout), (25, vec![(0, 10, 3), (10, 10, 3), (20, 5, 3)]));
    assert!(located.blocks.iter().all(|one| one.locations.iter().any(|node| node.rack != one.locations[0].rack)));

    let near = located.blocks[1].locations[2].id.clone();
    let part = sim.call(GetBlockLocations { path: path("/a/b"), offset: 10, length: 10, near: Some(near.clone()) });
    assert_eq!((part.blocks.len(), &part.blocks[0].locations[0].id), (1, &near));
}

#[test]
fn a_node_that_has_gone_quiet_is_the_last_choice_of_readers_and_writers() {
    let (mut sim, quiet) = (Sim::with_datanodes(4), "n0".into());
    sim.write("/before", 200);
    sim.kill(&quiet);
    sim.advance(DEAD_AFTER * 9 / 10);
    sim.write("/after", 200);
    let mut places = |name| -> Vec<_> {
        let blocks = sim.locate(name).unwrap().blocks;
        blocks.iter().filter_map(|block| block.locations.iter().position(|node| node.id == quiet)).collect()
    };
    assert_eq!(places("/before").iter().min(), Some(&2));
    assert_eq!(places("/after"), [0; 0]);
}

#[test]
fn without_a_datanode_no_file_is_left_behind() {
    let mut sim = Sim::with_datanodes(0);
    let create = Create { first_block: Some(PlacementHints::default()), ..Create::new(path("/a/b"), CLIENT) };
    assert!(sim.try_call(create).unwrap_err().message.contains("no live DataNode"));
    assert!(sim.names("/").is_empty());
}

#[test]
fn a_writer_keeps_its_file_through_a_rename_but_not_through_a_delete() {
    let mut sim = Sim::with_datanodes(3);
    let file = sim.create("/a");
    sim.rename("/a", "/b", RenameMode::Exact).unwrap();
    let located = sim.add_block(&file, None);
    let last = Some(sim.fill(&located, 4, ReplicaState::Finalized));
    sim.delete("/b").unwrap();
    assert_eq!(kind(sim.try_call(Complete { file, last })), ErrorKind::NotFound);
    sim.settle();
    assert_eq!(sim.replica_count(), 0);
}

#[test]
fn repeating_a_writers_call_changes_nothing() {
    let mut sim = Sim::with_datanodes(3);
    let file = sim.create("/a");
    let first = sim.add_block(&file, None);
    assert_eq!(sim.add_block(&file, None).block, first.block);
    let last = Some(sim.fill(&first, 10, ReplicaState::Finalized));
    let second = sim.add_block(&file, last);
    assert_eq!(sim.add_block(&file, last).block, second.block);
    for _ in 0..2 {
        sim.call(AbandonBlock { file: file.clone(), block: second.block.id });
    }
    for _ in 0..2 {
        sim.call(Complete { file: file.clone(), last });
    }
    assert_eq!(sim.locate("/a").unwrap().blocks.len(), 1);
}

#[test]
fn a_file_closes_only_once_a_replica_is_reported() {
    let mut sim = Sim::with_datanodes(3);
    let file = sim.create("/a");
    let located = sim.add_block(&file, None);
    let complete = Complete { file, last: Some(Block { length: 4, ..located.block }) };
    assert_eq!(kind(sim.try_call(complete.clone())), ErrorKind::Unavailable);
    sim.fill(&located, 4, ReplicaState::Finalized);
    sim.call(complete);
}

#[test]
fn the_two_renames_refuse_the_same_things_in_their_own_ways() {
    let mut sim = Sim::with_datanodes(1);
    sim.write("/d/f", 1);
    sim.write("/g", 2);
    for (source, target, why) in [
        ("/missing", "/x", ErrorKind::NotFound),
        ("/g", "/d/f", ErrorKind::AlreadyExists),
        ("/g", "/no/parent", ErrorKind::NotFound),
        ("/d", "/d/inside", ErrorKind::Io),
    ] {
        assert_eq!(sim.rename(source, target, RenameMode::IntoFolder), Ok(false));
        assert_eq!(kind(sim.rename(source, target, RenameMode::Exact)), why);
    }
    assert_eq!(sim.rename("/g", "/d", RenameMode::IntoFolder), Ok(true));
    assert_eq!(sim.rename("/d/g", "/d/f", RenameMode::Overwrite), Ok(true));
    assert_eq!((sim.names("/d"), sim.status("/d/f").unwrap().length), (vec!["f".to_owned()], 2));
}

#[test]
fn a_large_folder_is_listed_in_pages_and_deleted_in_slices() {
    let mut sim = Sim::with_datanodes(0);
    let mut names: Vec<_> = (0..2500).map(|n| (n * 7919 % 2500).to_string()).collect();
    names.iter().for_each(|name| sim.mkdirs(&format!("/big/{name}")));
    names.sort();
    assert_eq!(sim.names("/big"), names);

    let (mut seen, mut start_after) = (0, None);
    loop {
        let page = sim.call(Inspect { path: path("/"), start_after, with_blocks: true });
        (seen, start_after) = (seen + page.entries.len(), page.resume_after);
        if start_after.is_none() {
            break;
        }
    }
    assert_eq!(seen, 2502);

    sim.delete("/big").unwrap();
    assert!(sim.status("/big").is_none() && sim.system.has_work());
    sim.restart();
    sim.settle();
    assert_eq!(sim.system.namespace.inodes.len(), 1);
}

#[test]
fn concat_moves_blocks_and_keeps_their_order_through_a_restart() {
    let mut sim = Sim::with_datanodes(3);
    sim.write("/second", 13);
    sim.write("/first", 4);
    sim.call(Concat { target: path("/first"), sources: vec![path("/second")] });
    sim.restart();
    sim.settle();
    let lengths: Vec<_> = sim.locate("/first").unwrap().blocks.iter().map(|one| one.block.length).collect();
    assert_eq!((lengths, sim.names("/").len(), sim.replica_count()), (vec![4, 10, 3], 1, 9));
}

#[test]
fn the_trash_is_emptied_after_its_interval() {
    let mut sim = Sim::with_settings(1, &["fs.trash.interval=1"]);
    sim.write("/user/alice/.Trash/Current/a", 1);
    sim.advance(std::time::Duration::from_secs(70));
    assert_ne!(sim.names("/user/alice/.Trash"), ["Current"]);
    assert_eq!(sim.replica_count(), 1);
    sim.advance(std::time::Duration::from_secs(120));
    assert_eq!((sim.names("/user/alice/.Trash").len(), sim.replica_count()), (0, 0));
}

#[test]
fn the_trash_takes_no_path_that_would_block_its_checkpoint() {
    const CURRENT: &str = "/user/alice/.Trash/Current";
    let mut sim = Sim::with_settings(0, &["fs.trash.interval=1"]);
    sim.mkdirs(CURRENT);
    for (top, length_in_trash, fits) in [("/a", 7991, true), ("/b", 7992, false), ("/c", 8000, false)] {
        let folders = format!("{top}{}/", format!("/{}", "d".repeat(99)).repeat(78));
        let name = format!("{folders}{}", "n".repeat(length_in_trash - CURRENT.len() - folders.len()));
        sim.mkdirs(&name);
        assert_eq!(sim.rename(top, &format!("{CURRENT}{top}"), RenameMode::ToTrash).is_ok(), fits, "{top}");
        // Shells make the parents of what they delete.
        assert_eq!(sim.try_call(Mkdirs::new(path(&format!("{CURRENT}{name}")))).is_ok(), fits, "{top}");
    }
    sim.advance(std::time::Duration::from_secs(190));
    assert_eq!(sim.names("/user/alice/.Trash"), [""; 0]);
}
