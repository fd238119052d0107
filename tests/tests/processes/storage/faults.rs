//! Nothing acknowledged is lost, no wrong byte is served, and replication returns to 3.

use std::{fs, path::Path};

use minidfs_protocol::ErrorKind;
use minidfs_tests::{noise, wait_until};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{Storage, path};

const MIB: usize = 1 << 20;

fn flip_a_byte(file: &Path, offset: usize) {
    let mut bytes = fs::read(file).unwrap();
    bytes[offset] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[test]
fn a_write_survives_the_death_of_any_node_of_its_pipeline() {
    let storage = Storage::start(&[]);
    let bytes = noise(1, 7 * MIB);
    for victim in 0..3 {
        let file = format!("/f{victim}");
        let mut writer = storage.create(&file, 6 * MIB as u64);
        storage.ok(writer.write(&bytes[..5 * MIB + 7]));
        storage.cluster.kill(&storage.holders(&file)[victim]);
        storage.ok(writer.write(&bytes[5 * MIB + 7..]));
        storage.ok(writer.close());
        storage.expect(&file, &bytes);
        storage.await_replicas(&file, &bytes, 3);
        storage.cluster.revive();
    }
}

#[test]
fn a_write_goes_on_down_to_one_node_and_then_names_the_cause() {
    let storage = Storage::start(&["--workers", "3"]);
    let (mut writer, bytes) = (storage.create("/f", MIB as u64), noise(2, 2100));
    for (index, piece) in bytes.chunks(700).enumerate() {
        storage.ok(writer.write(piece));
        storage.ok(writer.hflush());
        storage.expect("/f", &bytes[..700 * (index + 1)]);
        storage.cluster.kill(&format!("worker{}", index + 1));
    }
    let error = storage.runtime.block_on(writer.close()).unwrap_err();
    assert!(error.message.starts_with("no DataNode is left to take /f"), "{error}");

    storage.cluster.write_local("a", "a");
    let said = storage.cluster.fails(&["-put", "a", "/a"]);
    assert!(said.contains("DataNode") && said.lines().count() == 1, "{said}");
    assert!(!storage.cluster.ok(&["-ls", "-C", "/"]).lines().any(|line| line.starts_with("/a")));
}

#[test]
fn the_node_that_stalls_is_the_one_that_is_dropped() {
    let storage = Storage::start(&["--workers", "3", "-D", "dfs.client.socket-timeout=2000"]);
    let bytes = noise(3, 2000);
    // Three files, so that the stalled node is likely to be at several places in a pipeline.
    let mut writers = Vec::from_iter((0..3).map(|index| storage.create(&format!("/f{index}"), MIB as u64)));
    for writer in &mut writers {
        storage.ok(writer.write(&bytes[..1000]));
        storage.ok(writer.hflush());
    }
    let pid = Pid::from_raw(storage.cluster.status()["workers"][1]["pid"].as_i64().unwrap() as i32);
    kill(pid, Signal::SIGSTOP).unwrap();
    let finish = writers.into_iter().map(async |mut writer| {
        writer.write(&bytes[1000..]).await?;
        writer.close().await
    });
    let outcome = storage.runtime.block_on(futures_util::future::try_join_all(finish));
    storage.cluster.kill("worker2");
    outcome.unwrap();
    for file in ["/f0", "/f1", "/f2"] {
        assert_eq!(storage.holders(file), ["worker1", "worker3"]);
    }
    storage.cluster.revive();
    storage.await_replicas("/f0", &bytes, 3);
}

#[test]
fn a_read_goes_on_when_its_node_dies() {
    let storage = Storage::start(&["--workers", "3"]);
    // More than the buffers of a socket hold.
    let bytes = noise(4, 24 * MIB);
    storage.write("/f", 64 * MIB as u64, &bytes);
    // With no files to read there, a client on a worker asks that worker's DataNode first.
    let local = super::LocalWorker { node: "worker1".into(), datanode_dir: storage.cluster.local("none") };
    let client = super::Client::new(storage.client.caller().clone(), &Default::default(), Some(local)).unwrap();
    let mut reader = storage.ok(client.open(&path("/f")));
    let mut read = storage.ok(reader.read_chunk()).to_vec();
    storage.cluster.kill("worker1");
    read.extend(storage.ok(reader.read_to_end()));
    assert!(read == bytes);
    assert!((1..bytes.len() as u64).contains(&client.bytes_read().local));
}

#[test]
fn a_damaged_replica_is_passed_over_and_replaced() {
    let storage = Storage::start(&["--workers", "3"]);
    let bytes = noise(5, 600_000);
    let crc_file =
        |data: &Path, stamp| data.with_file_name(format!("{}_{stamp}.meta", data.file_name().unwrap().display()));
    for damage in 0..5 {
        let file = format!("/f{damage}");
        storage.write(&file, MIB as u64, &bytes);
        let block = storage.blocks(&file).remove(0);
        let data = storage.replica("worker1", &block);
        let crcs = crc_file(&data, block.block.stamp);
        let good_crcs = fs::read(&crcs).unwrap();
        match damage {
            0 => flip_a_byte(&data, 400_000),
            1 => flip_a_byte(&crcs, 2000),
            2 => fs::write(&data, &bytes[..1000]).unwrap(),
            3 => fs::write(&crcs, &good_crcs[..100]).unwrap(),
            _ => fs::remove_file(&data).unwrap(),
        }
        assert!(storage.ok(storage.ok(storage.client_on("worker1").open(&path(&file))).read_to_end()) == bytes);
        storage.await_replicas(&file, &bytes, 3);
        wait_until("the CRCs are whole", || fs::read(&crcs).is_ok_and(|found| found == good_crcs));
    }
}

#[test]
fn the_last_copy_is_kept_though_it_is_damaged() {
    let storage = Storage::start(&["--workers", "1"]);
    storage.write("/f", 1024, &noise(6, 1000));
    let replica = storage.replica("worker1", &storage.blocks("/f")[0]);
    flip_a_byte(&replica, 999);
    let error = storage.runtime.block_on(storage.ok(storage.client.open(&path("/f"))).read_to_end()).unwrap_err();
    assert_eq!(error.kind, ErrorKind::Corrupt, "{error}");
    flip_a_byte(&replica, 999);
    storage.expect("/f", &noise(6, 1000));
}

#[test]
fn the_scanner_finds_rot_that_nobody_reads() {
    let storage = Storage::start(&["--workers", "3", "-D", "dfs.datanode.scan.period.hours=0.00003"]);
    let bytes = noise(7, 5000);
    storage.write("/f", 4096, &bytes);
    flip_a_byte(&storage.replica("worker2", &storage.blocks("/f")[1]), 0);
    storage.await_replicas("/f", &bytes, 3);
}

#[test]
fn killing_every_process_loses_nothing_that_was_closed_or_flushed() {
    let storage = Storage::start(&[]);
    let bytes = noise(8, 3000);
    storage.write("/closed", 1024, &bytes);
    let mut writer = storage.create("/open", 2048);
    storage.ok(writer.write(&bytes));
    storage.ok(writer.hflush());
    for name in ["master", "worker1", "worker2", "worker3", "worker4"] {
        storage.cluster.kill(name);
    }
    drop(writer);
    storage.cluster.revive();
    storage.expect("/closed", &bytes);
    storage.expect("/open", &bytes);
    storage.recover("/open");
    storage.await_replicas("/open", &bytes, 3);
    storage.expect("/open", &bytes);

    storage.cluster.ok(&["-rm", "/closed", "/open"]);
    let folders = (1..=4).map(|number| storage.cluster.datanode_dir(&format!("worker{number}")).join("blocks"));
    let folders =
        Vec::from_iter(folders.flat_map(|blocks| fs::read_dir(blocks).unwrap()).map(|entry| entry.unwrap().path()));
    wait_until("the replicas are gone", || folders.iter().all(|folder| fs::read_dir(folder).unwrap().count() == 0));
}

#[test]
fn a_writer_outlives_a_restart_of_the_master_and_of_each_node_in_turn() {
    let storage = Storage::start(&["--workers", "2"]);
    let (mut writer, bytes) = (storage.create("/f", 1000), noise(9, 4500));
    let mut write_up_to = |end| {
        storage.ok(writer.write(&bytes[writer.position() as usize..end]));
        storage.ok(writer.hflush());
    };
    write_up_to(500);
    for (name, end) in [("master", 1500), ("worker1", 3000)] {
        storage.cluster.kill(name);
        storage.cluster.revive();
        write_up_to(end);
    }
    // Only the node that has already failed this writer is left.
    storage.cluster.kill("worker2");
    write_up_to(4500);
    storage.ok(writer.close());
    storage.cluster.revive();
    storage.await_replicas("/f", &bytes, 2);
}
