//! Makes a NameNode folder with many one-block files, for the benchmarks: `fill_namenode FOLDER COUNT PER_FOLDER`.
//!
//! It drives the NameNode's real operations, with three DataNodes that only say that they have stored each block.

use std::{
    path::Path,
    time::{Duration, UNIX_EPOCH},
};

use minidfs_namenode::{
    Config, Namesystem, Now, User,
    store::{self, Store},
};
use minidfs_protocol::{Result, Settings, credentials::Secret, ids::NodeId, messages::namenode::*, os};

const FILES_PER_COMMIT: u64 = 200;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, folder, count, per_folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        Err("usage: fill_namenode FOLDER COUNT PER_FOLDER")?
    };
    let per_folder: u64 = per_folder.parse()?;
    let now = Now { wall_ms: UNIX_EPOCH.elapsed()?.as_millis() as u64, uptime: Duration::ZERO };
    let user = User { name: os::login_name().into(), groups: Vec::new() };
    let mut store = store::open(Path::new(folder))?;
    let mut system =
        Namesystem::open(Config::new(&Settings::default(), Secret::generate(), &user.name)?, &mut store, now, 1)?;

    let mut reports = Vec::new();
    for name in ["a", "b", "c"] {
        let (id, address) = (NodeId::from(name), ([127, 0, 0, 1], 0).into());
        let node = DataNodeInfo {
            id: id.clone(),
            rack: "/r".into(),
            host_name: name.into(),
            address,
            ipc_port: 0,
            http_port: 0,
        };
        let storage = StorageReport { remaining_bytes: u64::MAX, ..StorageReport::default() };
        let register = Register { node, cluster_id: None, last_transaction: 0, storage };
        let session = system.execute(&register, &user, None, now)?.session;
        let (replicas, deleted, failed_copies) = Default::default();
        let report =
            BlockReport { node: id, session, number: 0, replicas, deleted, failed_copies, completes_full_report: true };
        system.execute(&report, &user, None, now)?;
        reports.push(report);
    }

    for n in 0..count.parse()? {
        let path = format!("/data/dir-{:04}/file-{n:07}", n / per_folder).parse()?;
        let create = Create { first_block: Some(PlacementHints::default()), ..Create::new(path, "filler") };
        let Opened { status, block } = system.execute(&create, &user, None, now)?;
        let last = block.map(|located| Block { length: 1000, ..located.block });
        for report in &mut reports {
            report.replicas = last.map(|block| (block, ReplicaState::Finalized)).into_iter().collect();
            system.execute(report, &user, None, now)?;
        }
        let file = OpenFile { path: status.path, id: Some(status.id), client: create.client };
        system.execute(&Complete { file, last }, &user, None, now)?;
        if n % FILES_PER_COMMIT == 0 {
            store.commit(system.take_changes().1)?;
        }
    }
    Ok(store.commit(system.take_changes().1)?)
}
