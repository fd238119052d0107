use std::{path::Path, sync::Arc};

use minidfs_protocol::transfer::{ChecksumType, Packet};
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::disk::memory::MemoryDisk;

const ID: BlockId = BlockId(7);

fn open(disk: &MemoryDisk) -> Arc<Store> {
    Arc::new(Store::open(Path::new("/"), Box::new(disk.clone())).unwrap())
}

fn block(stamp: u64, length: u64) -> Block {
    Block { id: ID, stamp: GenerationStamp(stamp), length }
}

fn text(length: u64) -> Vec<u8> {
    (0..length).map(|index| (index * 7 % 251) as u8).collect()
}

fn write(writer: &mut ReplicaWriter, from: u64, to: u64) -> Result<()> {
    let checksum = Checksum::default();
    writer.write(&Packet::of_data(from, text(to).split_off(from as usize).into(), checksum), checksum)
}

fn contents(store: &Store, block: Block) -> Result<Vec<u8>> {
    let replica = store.read(block)?;
    let pieces: Result<Vec<_>> = packets(&replica, replica.end.length).map(|packet| Ok(packet?.data)).collect();
    Ok(pieces?.concat())
}

fn closed(disk: &MemoryDisk, length: u64) -> Arc<Store> {
    let store = open(disk);
    let mut writer = store.create(block(1, 0), Checksum::default(), State::BeingWritten).unwrap();
    write(&mut writer, 0, length).unwrap();
    writer.finish(State::Finalized).unwrap();
    store
}

/// Writes, syncs, closes, appends and truncates, noting after each step how many bytes must survive.
fn life_of_a_replica(store: &Arc<Store>, promised: &mut u64) -> Result<()> {
    let mut writer = store.create(block(1, 0), Checksum::default(), State::BeingWritten)?;
    write(&mut writer, 0, 700)?;
    writer.sync()?;
    *promised = 700;
    write(&mut writer, 512, 900)?;
    write(&mut writer, 900, 1300)?;
    writer.finish(State::Finalized)?;
    *promised = 1300;
    let mut writer = store.reopen(block(1, 1300), GenerationStamp(2), 1300..=1300)?;
    write(&mut writer, 1300, 1400)?;
    write(&mut writer, 1400, 2100)?;
    writer.finish(State::Finalized)?;
    store.stop(ID, GenerationStamp(3))?;
    *promised = 600;
    store.finish_recovery(ID, block(3, 600))
}

#[test]
fn a_power_cut_at_any_moment_keeps_all_that_was_promised() {
    for changes in 0.. {
        let disk = MemoryDisk::default();
        let store = open(&disk);
        disk.fail_after(changes);
        let mut promised = 0;
        let outcome = life_of_a_replica(&store, &mut promised);
        for survivors in 0..8 {
            let mut bits = (0..).map(|bit| survivors >> bit & 1 == 1);
            let store = open(&disk.after_power_cut(|steps| if bits.next().unwrap() { steps } else { 0 }));
            let kept = store.report(ID).map_or(Vec::new(), |(found, _)| contents(&store, found).unwrap());
            assert!(kept.len() as u64 >= promised, "{} of {promised} bytes after {changes} changes", kept.len());
            assert_eq!(kept, text(kept.len() as u64));
            if let Some((found, ReplicaState::Finalized)) = store.report(ID) {
                assert!([block(1, 1300), block(2, 2100), block(3, 600)].contains(&found), "{found:?}");
            }
            if outcome.is_ok() {
                assert_eq!(store.report(ID), Some((block(3, 600), ReplicaState::Finalized)));
            }
        }
        if outcome.is_ok() {
            break;
        }
    }
}

#[test]
fn what_is_reported_as_finalized_after_a_kill_outlives_a_power_cut() {
    for changes in 0.. {
        let disk = MemoryDisk::default();
        let store = open(&disk);
        disk.fail_after(changes);
        let outcome = life_of_a_replica(&store, &mut 0);
        disk.stop_failing();
        if let reported @ Some((_, ReplicaState::Finalized)) = open(&disk).report(ID) {
            assert_eq!(open(&disk.after_power_cut(|_| 0)).report(ID), reported, "after {changes} changes");
        }
        if outcome.is_ok() {
            break;
        }
    }
}

#[test]
fn a_killed_process_keeps_all_that_it_wrote() {
    let disk = MemoryDisk::default();
    let mut writer = open(&disk).create(block(1, 0), Checksum::default(), State::BeingWritten).unwrap();
    write(&mut writer, 0, 600_000).unwrap();
    disk.fail_after(1);
    assert!(write(&mut writer, 600_000, 600_010).is_err());
    let store = open(&disk.after_power_cut(|steps| steps));
    assert_eq!(store.report(ID), Some((block(1, 600_000), ReplicaState::AwaitingRecovery)));
}

#[test]
fn an_unfinished_replica_with_a_damaged_header_does_not_pass_for_empty_in_a_recovery() {
    let disk = MemoryDisk::default();
    let mut writer = open(&disk).create(block(1, 0), Checksum::default(), State::BeingWritten).unwrap();
    write(&mut writer, 0, 700).unwrap();
    disk.damage(Path::new("/blocks/00/blk_7_1.rbw"), |bytes| bytes[0] ^= 0xff).unwrap();
    let store = open(&disk);
    assert_eq!(store.report(ID), Some((block(1, 0), ReplicaState::AwaitingRecovery)));
    assert_eq!(store.stop(ID, GenerationStamp(2)).unwrap(), None);
}

#[test]
fn a_cut_or_garbled_checksum_file_never_lets_a_wrong_byte_through() {
    let length = CrcHeader::BYTES + Checksum::default().crc_bytes(1100);
    for position in 0..length {
        for garble in [false, true] {
            let disk = MemoryDisk::default();
            closed(&disk, 1100);
            let crcs = disk.open(Path::new("/blocks/00/blk_7_1.meta"), true).unwrap();
            let mut byte = [0];
            crcs.read_exact_at(&mut byte, position).unwrap();
            if garble { crcs.write_all_at(&[!byte[0]], position) } else { crcs.truncate(position) }.unwrap();
            assert_eq!(contents(&open(&disk), block(1, 1100)).unwrap_err().kind, ErrorKind::Corrupt, "at {position}");
        }
    }
}

#[test]
fn a_reader_is_not_upset_by_an_append() {
    let store = closed(&MemoryDisk::default(), 100);
    let reader = store.read(block(1, 100)).unwrap();
    write(&mut store.reopen(block(1, 100), GenerationStamp(2), 100..=100).unwrap(), 100, 200).unwrap();
    assert_eq!(packets(&reader, 100).next().unwrap().unwrap().data, text(100));
    assert_eq!(store.visible_length(block(1, 0)), Ok(100));
}

#[test]
fn a_recovery_shuts_out_the_writer_and_older_recoveries() {
    let store = open(&MemoryDisk::default());
    let mut writer = store.create(block(1, 0), Checksum::default(), State::BeingWritten).unwrap();
    write(&mut writer, 0, 100).unwrap();
    assert_eq!(store.stop(ID, GenerationStamp(3)), Ok(Some((block(1, 100), ReplicaState::BeingWritten))));
    assert!(write(&mut writer, 100, 200).is_err());
    assert!(store.reopen(block(1, 0), GenerationStamp(2), 0..=200).is_err());
    store.stop(ID, GenerationStamp(4)).unwrap();
    assert!(store.finish_recovery(ID, block(3, 10)).is_err());
    store.finish_recovery(ID, block(4, 90)).unwrap();
    assert!(store.finish_recovery(ID, block(3, 10)).is_err());
    assert_eq!(contents(&store, block(4, 90)), Ok(text(90)));
}

#[test]
fn truncating_a_block_of_a_snapshot_leaves_it_whole() {
    let store = closed(&MemoryDisk::default(), 2000);
    let copy = Block { id: BlockId(8), ..block(2, 700) };
    store.finish_recovery(ID, copy).unwrap();
    assert_eq!(contents(&store, copy), Ok(text(700)));
    assert_eq!(contents(&store, block(1, 2000)), Ok(text(2000)));
}

#[test]
fn a_delete_spares_a_newer_replica_and_leaves_nothing_of_an_older() {
    let disk = MemoryDisk::default();
    let store = closed(&disk, 100);
    store.delete(ID, GenerationStamp(0)).unwrap();
    assert!(store.create(block(1, 100), Checksum::default(), State::Temporary).is_err());
    assert_eq!(contents(&store, block(1, 100)), Ok(text(100)));
    store.delete(ID, GenerationStamp(1)).unwrap();
    drop(store.create(block(1, 100), Checksum::default(), State::Temporary).unwrap());
    assert_eq!((store.used_bytes(), disk.list(Path::new("/blocks/00")).unwrap()), (0, vec![]));
}

#[test]
fn a_later_layout_is_refused() {
    let disk = MemoryDisk::default();
    disk.create(Path::new("/VERSION")).unwrap().write_all_at(br#"{"layout_version": 2}"#, 0).unwrap();
    assert_eq!(Store::open(Path::new("/"), Box::new(disk)).err().unwrap().kind, ErrorKind::Unsupported);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn packets_may_overlap_and_start_anywhere(
        steps in prop::collection::vec((0..600u64, 0..1500u64, any::<bool>()), 1..8),
        chunk_bytes in prop::sample::select(vec![1, 100, 512]),
    ) {
        let store = open(&MemoryDisk::default());
        let checksum = Checksum::new(ChecksumType::Crc32c, chunk_bytes).unwrap();
        let mut writer = store.create(block(1, 0), checksum, State::BeingWritten).unwrap();
        let mut length = 0u64;
        for (back, size, aligned) in steps {
            let from = length.saturating_sub(back);
            let from = if aligned { checksum.chunk_start(from) } else { from };
            write(&mut writer, from, from + size).unwrap();
            length = length.max(from + size);
        }
        prop_assert!(write(&mut writer, length + 1, length + 2).is_err());
        prop_assert_eq!(contents(&store, block(1, length)), Ok(text(length)));
    }
}
