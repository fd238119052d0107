//! Random changes and faults, against the obvious model: a map of paths, which a snapshot simply copies.

use std::{collections::BTreeMap, time::Duration};

use rand::prelude::*;

use super::sim::*;

/// The length of each file, and `None` for each folder.
type Tree = BTreeMap<String, Option<u64>>;

/// Reads a tree through listings, and checks that every byte of it is on the nodes that are named.
fn read_tree(sim: &mut Sim, top: &str) -> Tree {
    let (mut tree, mut folders) = (Tree::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        let children = sim.list(&folder);
        assert_eq!(sim.status(&folder).unwrap().child_count, children.len() as u64, "{folder}");
        for status in children {
            let name = status.path.to_string();
            tree.insert(
                name[top.trim_end_matches('/').len()..].to_owned(),
                (!status.is_folder).then_some(status.length),
            );
            if status.is_folder {
                folders.push(name);
                continue;
            }
            let blocks = sim.locate(&name).unwrap().blocks;
            assert_eq!(blocks.iter().map(|one| one.block.length).sum::<u64>(), status.length, "{name}");
            for LocatedBlock { block, locations, .. } in blocks {
                assert_eq!(locations.len(), 3, "{name}");
                assert!(locations.iter().all(|node| sim.nodes[&node.id].replicas[&block.id].0.length >= block.length));
            }
        }
    }
    tree
}

fn take_subtree(tree: &mut Tree, top: &str) -> Tree {
    let below = tree.extract_if(.., |name, _| path(name).starts_with(&path(top)));
    below.map(|(name, length)| (name[top.len()..].to_owned(), length)).collect()
}

fn run(seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    let mut sim = Sim::with_settings(5, &["dfs.ls.limit=2"]);
    let mut tree = Tree::from([("/s".to_owned(), None), ("/t".to_owned(), None)]);
    let mut snapshots: Vec<(String, Tree)> = Vec::new();
    tree.keys().for_each(|name| sim.mkdirs(name));
    for step in 0..150 {
        let folders: Vec<_> = tree.iter().filter(|(_, length)| length.is_none()).map(|(name, _)| name).collect();
        let fresh = format!("{}/{}", folders.choose(&mut random).unwrap(), random.random_range('a'..='d'));
        let old =
            tree.iter().filter(|(name, _)| name.len() > 2).choose(&mut random).map(|(name, &l)| (name.clone(), l));
        let (is_free, bytes) = (!tree.contains_key(&fresh), random.random_range(1..25));
        match (random.random_range(0..14), old) {
            (0 | 1, _) if is_free => {
                sim.mkdirs(&fresh);
                tree.insert(fresh, None);
            }
            (2..=4, _) if tree.get(&fresh) != Some(&None) => {
                sim.write(&fresh, bytes);
                tree.insert(fresh, Some(bytes));
            }
            (5, Some((name, Some(length)))) => {
                sim.append(&name, bytes);
                tree.insert(name, Some(length + bytes));
            }
            (6, Some((name, Some(length)))) => {
                sim.truncate(&name, length.min(bytes));
                tree.insert(name, Some(length.min(bytes)));
            }
            (7 | 8, Some((name, _))) if is_free && !path(&fresh).starts_with(&path(&name)) => {
                sim.rename(&name, &fresh, RenameMode::Exact).unwrap();
                let moved = take_subtree(&mut tree, &name);
                tree.extend(moved.into_iter().map(|(rest, length)| (format!("{fresh}{rest}"), length)));
            }
            (9, Some((name, _))) => {
                sim.delete(&name).unwrap();
                take_subtree(&mut tree, &name);
            }
            (10, _) => {
                sim.snapshot("/s", &step.to_string());
                let mut copy = take_subtree(&mut tree.clone(), "/s");
                copy.remove("");
                snapshots.push((step.to_string(), copy));
            }
            (11, _) if !snapshots.is_empty() => {
                let (name, _) = snapshots.remove(random.random_range(0..snapshots.len()));
                sim.call(DeleteSnapshot { path: path("/s"), name });
            }
            (12, _) => {
                let victim = sim.nodes.keys().choose(&mut random).unwrap().clone();
                sim.nodes.keys().cloned().collect::<Vec<_>>().iter().for_each(|node| sim.start(node));
                sim.kill(&victim);
                sim.call(DeclareDataNodeDead { node: victim });
            }
            _ => {}
        }
        if random.random_ratio(1, 10) {
            sim.restart();
        }
        sim.advance(Duration::from_secs(2));
        if step % 25 == 24 {
            assert_eq!(read_tree(&mut sim, "/"), tree);
            let ContentSummary { total, snapshots: kept, .. } = sim.call(GetContentSummary { path: path("/") });
            assert_eq!(total.length - kept.length, tree.values().flatten().sum::<u64>());
            for (name, copy) in &snapshots {
                assert_eq!(read_tree(&mut sim, &format!("/s/.snapshot/{name}")), *copy);
            }
        }
    }
    snapshots.into_iter().for_each(|(name, _)| sim.call(DeleteSnapshot { path: path("/s"), name }));
    assert_eq!((sim.delete("/s"), sim.delete("/t")), (Ok(true), Ok(true)));
    sim.nodes.keys().cloned().collect::<Vec<_>>().iter().for_each(|node| sim.start(node));
    sim.settle();
    let (namespace, report) = (&sim.system.namespace, sim.system.cluster_report());
    assert_eq!((namespace.inodes.len(), namespace.history.versions.len(), sim.replica_count()), (1, 0, 0));
    assert_eq!((report.blocks, report.missing_blocks, report.under_replicated_blocks), (0, 0, 0));
}

#[test]
fn files_and_snapshots_match_a_plain_model_and_nothing_leaks() {
    for seed in 0..30 {
        println!("seed {seed}");
        run(seed);
    }
}
