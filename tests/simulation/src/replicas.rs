//! Looking at the disks behind the DataNodes' backs: to damage a replica, and to see that the cluster has healed.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::Duration,
};

use minidfs_client::dfs::Client;
use minidfs_protocol::{
    DfsPath,
    messages::namenode::{Block, GetClusterReport, Inspect},
    transfer::{
        Checksum,
        replica_files::{CrcHeader, FINALIZED_EXTENSION, crc_path, data_path},
    },
};

use crate::{
    cluster::{Cluster, REPLICATION},
    world::{between, elapsed, note, pause, pick},
};

/// Enough for several passes of the scanner, and for every order that was lost to be given again.
const HEALING_TIME: Duration = Duration::from_mins(4);

/// The data and the checksums of a finalized replica.
pub fn files_of(block: Block) -> [PathBuf; 2] {
    [data_path(Path::new("/"), block.id), crc_path(Path::new("/"), block.id, block.stamp, FINALIZED_EXTENSION)]
}

/// The workers that have this version of the block, finalized.
pub fn holders(cluster: &Cluster, block: Block) -> Vec<usize> {
    let [_, crcs] = files_of(block);
    (0..cluster.workers.len()).filter(|&number| cluster.disk(number).files().contains_key(&crcs)).collect()
}

/// Flips a bit in either file of one replica, or cuts it short. Does nothing if the block lacks a replica.
pub fn damage_one(cluster: &Cluster, block: Block) -> bool {
    let holders = holders(cluster, block);
    if holders.len() < REPLICATION {
        return false;
    }
    let (number, path) = (pick(&holders), pick(&files_of(block)));
    let damage = |bytes: &mut Vec<u8>| match (between(0..bytes.len()), between(0..10)) {
        (position, bit @ 0..8) => bytes[position] ^= 1 << bit,
        (position, _) => bytes.truncate(position),
    };
    note!("{} on w{number} is damaged", path.display());
    cluster.disk(number).damage(&path, damage).is_ok()
}

/// Waits until each block has its replicas, on two racks and all intact, and the disks hold nothing else.
pub async fn await_healing(cluster: &Cluster, client: &Client) {
    let deadline = elapsed() + HEALING_TIME;
    while let Err(flaw) = look_for_flaws(cluster, client).await {
        assert!(elapsed() < deadline, "the cluster does not heal: {flaw}");
        pause(5000..10_000).await;
    }
}

async fn look_for_flaws(cluster: &Cluster, client: &Client) -> Result<(), String> {
    let report = client.call(&GetClusterReport::default()).await.unwrap();
    assert_eq!(report.safe_mode, None);
    let everything = Inspect { path: DfsPath::root(), start_after: None, with_blocks: true };
    let entries = client.call(&everything).await.unwrap().entries;
    let disks: Vec<_> = (0..cluster.workers.len()).map(|number| cluster.disk(number).files()).collect();
    let mut expected = vec![BTreeSet::from([PathBuf::from("/VERSION")]); disks.len()];
    for entry in entries {
        let path = entry.status.path;
        if let Some(writer) = entry.writer {
            return Err(format!("{path} is still open, for {writer}"));
        }
        for health in entry.blocks {
            if health.live.len() != REPLICATION || health.misplaced || !health.corrupt.is_empty() {
                return Err(format!("{path} has {health:?}"));
            }
            let ([data, crcs], mut versions) = (files_of(health.block), BTreeSet::new());
            for number in health.live.iter().map(|node| cluster.number_of(node)) {
                match disks[number].get(&data).zip(disks[number].get(&crcs)) {
                    Some((data, crcs)) if is_intact(health.block, data, crcs) => versions.insert(data),
                    _ => return Err(format!("the replica of {:?} on w{number} is damaged or gone", health.block)),
                };
                expected[number].extend([data.clone(), crcs.clone()]);
            }
            assert_eq!(versions.len(), 1, "the replicas of {:?} differ", health.block);
        }
    }
    for (number, disk) in disks.iter().enumerate() {
        if let Some(stray) = disk.keys().find(|path| path.starts_with("/blocks") && !expected[number].contains(*path)) {
            return Err(format!("w{number} keeps {}", stray.display()));
        }
    }
    Ok(())
}

fn is_intact(block: Block, data: &[u8], crcs: &[u8]) -> bool {
    let Some((header, crcs)) = crcs.split_first_chunk() else { return false };
    CrcHeader::decode(header).is_ok() && data.len() as u64 == block.length && Checksum::default().compute(data) == crcs
}
