//! Faults that HDFS itself has had.

use minidfs_client::dfs::LocalWorker;
use minidfs_protocol::{
    messages::namenode::{Delete, GetClusterReport},
    transfer::{Checksum, replica_files::CrcHeader},
};

use super::*;
use crate::{
    network::network,
    replicas::{files_of, holders},
    world::{between, random_bytes},
};

#[test]
fn hdfs_5042_a_closed_file_outlives_a_power_cut_on_every_machine() {
    tell(3, 3, async |story| {
        let bytes = random_bytes(5000);
        story.put("/closed", &bytes).await;
        let mut writer = story.begin("/synced", &bytes).await;
        writer.hsync().await.unwrap();
        drop(writer);
        story.black_out();
        story.recover("/synced").await;
        assert_eq!((story.get("/closed").await, story.get("/synced").await), (Ok(bytes.clone()), Ok(bytes)));
    });
}

#[test]
fn hdfs_14706_a_checksum_file_cut_or_garbled_anywhere_is_never_believed_and_is_replaced() {
    tell(3, 1, async |story| {
        let bytes = random_bytes(1100);
        let length = (CrcHeader::BYTES + Checksum::default().crc_bytes(1100)) as usize;
        let cases: Vec<_> = (0..length).flat_map(|position| [(position, false), (position, true)]).collect();
        for &(position, garble) in &cases {
            let [_, crcs] = files_of(story.put(&format!("/{position}-{garble}"), &bytes).await.block);
            let damage = |file: &mut Vec<u8>| if garble { file[position] ^= 0xff } else { file.truncate(position) };
            story.cluster.disk(0).damage(&crcs, damage).unwrap();
        }
        // A reader on that worker tries the damaged replica first.
        let local = LocalWorker { node: story.cluster.workers[0].id.clone(), datanode_dir: "/dev/null".into() };
        let client = Client::new(story.cluster.caller(), &story.cluster.settings, Some(local)).unwrap();
        for (position, garble) in cases {
            let mut reader = client.open(&path(&format!("/{position}-{garble}"))).await.unwrap();
            assert_eq!(reader.read_to_end().await.unwrap(), bytes);
        }
    });
}

#[test]
fn hdfs_7203_appenders_that_race_at_odd_lengths_take_turns() {
    tell(3, 3, async |story| {
        story.put("/log", b"-").await;
        let appender = async |_| {
            let mut records = Vec::new();
            while records.len() < 5 {
                pause(0..30).await;
                if let Ok(mut writer) = story.client.append(&path("/log"), false).await {
                    let record = (writer.position() as usize, random_bytes(between(1..700)));
                    writer.write(&record.1).await.unwrap();
                    writer.close().await.unwrap();
                    records.push(record);
                }
            }
            records
        };
        let mut records = futures_util::future::join_all((0..4).map(appender)).await.concat();
        records.sort();
        let expected: Vec<u8> = b"-".iter().copied().chain(records.into_iter().flat_map(|(_, bytes)| bytes)).collect();
        assert_eq!(story.get("/log").await, Ok(expected));
    });
}

#[test]
fn hdfs_4660_packets_sent_again_in_the_middle_of_a_chunk_leave_every_replica_right() {
    tell(4, 8, async |story| {
        let bytes = random_bytes(1900);
        let mut writer = story.begin("/a", &bytes[..700]).await;
        let victim = story.workers_of(&story.last_block("/a").await)[0];
        writer.write(&bytes[700..1300]).await.unwrap();
        let kill = async {
            pause(0..8).await;
            story.cluster.kill(victim);
        };
        tokio::join!(writer.hflush(), kill).0.unwrap();
        writer.write(&bytes[1300..]).await.unwrap();
        writer.close().await.unwrap();
        story.cluster.restart(victim);
        assert_eq!(story.get("/a").await, Ok(bytes));
    });
}

#[test]
fn hdfs_3875_the_node_behind_a_corrupting_link_is_the_one_dropped() {
    tell(3, 2, async |story| {
        for link in 0..3 {
            let (name, bytes) = (format!("/{link}"), random_bytes(1500));
            network(|network| network.dialled.clear());
            let mut writer = story.begin(&name, &bytes[..700]).await;
            let (from, to) = network(|network| network.dialled[link]);
            network(|network| network.bad_link = Some((from, to)));
            writer.write(&bytes[700..]).await.unwrap();
            writer.hflush().await.unwrap();
            let survivors = story.workers_of(&story.last_block(&name).await);
            assert!(survivors.len() == 2 && !survivors.contains(&to), "{to} is behind link {link}: {survivors:?}");
            writer.close().await.unwrap();
            network(|network| network.bad_link = None);
            assert_eq!(story.get(&name).await, Ok(bytes));
            await_healing(&story.cluster, &story.client).await;
        }
    });
}

#[test]
fn hdfs_16985_a_passing_read_error_never_costs_the_last_copy() {
    tell(3, 1, async |story| {
        let (bytes, options) = (random_bytes(1000), CreateOptions { replication: Some(1), ..CreateOptions::default() });
        let mut writer = story.client.create(&path("/a"), &options).await.unwrap();
        writer.write(&bytes).await.unwrap();
        writer.close().await.unwrap();
        let disk = story.cluster.disk(holders(&story.cluster, story.last_block("/a").await.block)[0]);
        disk.set_unreadable(true);
        assert!(story.get("/a").await.is_err());
        // The scanner meets the error too.
        wait_seconds(90).await;
        disk.set_unreadable(false);
        let report = story.client.call(&GetClusterReport::default()).await.unwrap();
        assert_eq!((report.blocks_with_corrupt_replicas, story.get("/a").await), (0, Ok(bytes)));
        story.client.call(&Delete { path: path("/a"), recursive: false }).await.unwrap();
    });
}
