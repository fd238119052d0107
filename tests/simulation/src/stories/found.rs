//! Orders of events that random runs meet only rarely.

use minidfs_protocol::messages::namenode::{AddBlock, ListOpenFiles, OpenFile};

use super::*;
use crate::{cluster::BLOCK_BYTES, network::network, replicas::files_of, world::random_bytes};

#[test]
fn a_replica_that_has_lost_its_checksum_file_is_replaced_and_removed() {
    tell(4, 4, async |story| {
        let located = story.put("/a", &random_bytes(1000)).await;
        let (number, [_, crcs]) = (story.cluster.number_of(&located.locations[0].id), files_of(located.block));
        story.cluster.kill(Machine::Worker(number));
        story.cluster.disk(number).lose(&crcs).unwrap();
        wait_seconds(15).await;
        story.cluster.restart(Machine::Worker(number));
    });
}

#[test]
fn a_late_copy_of_an_hsync_does_not_lengthen_the_next_block() {
    tell(3, 2, async |story| {
        let bytes = random_bytes(BLOCK_BYTES + 10);
        let mut writer = story.begin("/a", &bytes[..1500]).await;
        network(|network| network.weather.repeated = 1.0);
        writer.hsync().await.unwrap();
        network(|network| network.weather.repeated = 0.0);
        writer.write(&bytes[1500..]).await.unwrap();
        writer.hflush().await.unwrap();
        wait_seconds(10).await;
        writer.close().await.unwrap();
        assert_eq!(story.get("/a").await, Ok(bytes));
    });
}

#[test]
fn a_late_copy_of_the_call_for_a_block_does_not_drop_what_was_flushed_to_it() {
    tell(3, 1, async |story| {
        drop(story.begin("/a", b"flushed").await);
        let open = story.client.call(&ListOpenFiles).await.unwrap().remove(0);
        story.cluster.servers().into_iter().for_each(|machine| story.cluster.kill(machine));
        story.cluster.restart(Machine::Master);
        let file = OpenFile { path: open.path, id: Some(open.id), client: open.client };
        story.client.call(&AddBlock { file, previous: None, hints: Default::default() }).await.unwrap();
        story.cluster.servers().into_iter().for_each(|machine| story.cluster.restart(machine));
        story.recover("/a").await;
        assert_eq!(story.get("/a").await.unwrap(), b"flushed");
    });
}

#[test]
fn a_new_master_waits_for_the_one_node_that_a_pipeline_had_left() {
    tell(3, 1, async |story| {
        let mut writer = story.begin("/a", b"three").await;
        [0, 1].into_iter().for_each(|number| story.cluster.kill(Machine::Worker(number)));
        writer.write(b", one").await.unwrap();
        writer.hflush().await.unwrap();
        drop(writer);
        story.cluster.servers().into_iter().for_each(|machine| story.cluster.kill(machine));
        [Machine::Master, Machine::Worker(0), Machine::Worker(1)].into_iter().for_each(|it| story.cluster.restart(it));
        wait_seconds(15).await;
        assert!(story.get("/a").await.is_err(), "the file must not pass for an empty one");
        assert_eq!(story.client.call(&RecoverLease { path: path("/a") }).await, Ok(false));
        story.cluster.restart(Machine::Worker(2));
        story.recover("/a").await;
        assert_eq!(story.get("/a").await.unwrap(), b"three, one");
    });
}

#[test]
fn a_block_spreads_to_the_other_rack_once_that_has_room() {
    tell(5, 1, async |story| {
        let set_full = |is_full| [1, 3].map(|number| story.cluster.disk(number).set_full(is_full));
        set_full(true);
        wait_seconds(10).await;
        story.put("/a", b"one rack").await;
        wait_seconds(60).await;
        set_full(false);
    });
}

#[test]
fn a_block_that_was_handed_out_before_a_restart_and_begun_after_it_is_found() {
    tell(4, 1, async |story| {
        let mut writer = story.client.create(&path("/a"), &CreateOptions::default()).await.unwrap();
        story.cluster.kill(Machine::Master);
        story.cluster.restart(Machine::Master);
        wait_seconds(5).await;
        writer.write(b"flushed").await.unwrap();
        writer.hflush().await.unwrap();
        assert_eq!(story.get("/a").await.unwrap(), b"flushed");
        story.recover("/a").await;
        assert_eq!(story.get("/a").await.unwrap(), b"flushed");
    });
}

#[test]
fn a_writer_cannot_flush_to_a_block_that_a_recovery_has_dropped() {
    tell(3, 1, async |story| {
        let mut writer = story.client.create(&path("/a"), &CreateOptions::default()).await.unwrap();
        story.recover("/a").await;
        writer.write(b"too late").await.unwrap();
        assert!(writer.hflush().await.is_err());
    });
}
