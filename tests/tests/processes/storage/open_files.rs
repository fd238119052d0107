//! Appending, flushing, truncating, and recovering a file whose writer is gone.

use minidfs_protocol::{
    ErrorKind,
    messages::namenode::{IsFileClosed, RecoverLease},
};
use minidfs_tests::{noise, wait_until};

use super::{Storage, path};

impl Storage {
    pub fn recover(&self, file: &str) {
        self.ok(self.client.call(&RecoverLease { path: path(file) }));
        wait_until("the file is closed", || self.ok(self.client.call(&IsFileClosed { path: path(file) })));
    }

    fn append(&self, file: &str, bytes: &[u8]) {
        let mut writer = self.ok(self.client.append(&path(file), false));
        self.ok(writer.write(bytes));
        self.ok(writer.close());
    }
}

#[test]
fn appends_and_truncates_at_odd_lengths_leave_equal_replicas() {
    for (workers, replicas) in [("1", 1), ("4", 3)] {
        let storage = Storage::start(&["--workers", workers]);
        let mut expected = Vec::new();
        storage.write("/f", 1500, &expected);
        for (seed, more) in [1, 0, 510, 1, 988, 0, 1, 3000, 13].into_iter().enumerate() {
            storage.append("/f", &noise(seed as u64, more));
            expected.extend(noise(seed as u64, more));
            storage.expect("/f", &expected);
        }
        for length in [4000, 3000, 700] {
            storage.cluster.ok(&["-truncate", "-w", &length.to_string(), "/f"]);
            expected.truncate(length);
            storage.append("/f", b"more");
            expected.extend(b"more");
            storage.expect("/f", &expected);
        }
        storage.await_replicas("/f", &expected, replicas);
    }
}

#[test]
fn a_snapshot_keeps_its_bytes_and_checksum_through_appends_and_truncates() {
    let storage = Storage::start(&[]);
    let (bytes, old) = (noise(1, 700), "/d/.snapshot/s/f");
    storage.write("/d/f", 4096, &bytes);
    let checksum = storage.ok(storage.client.file_checksum(&path("/d/f")));
    storage.cluster.ok(&["dfsadmin", "-allowSnapshot", "/d"]);
    storage.cluster.ok(&["-createSnapshot", "/d", "s"]);
    storage.append("/d/f", b"more");
    storage.cluster.ok(&["-truncate", "-w", "100", "/d/f"]);
    storage.expect("/d/f", &bytes[..100]);
    storage.expect(old, &bytes);
    assert_eq!(storage.ok(storage.client.file_checksum(&path(old))), checksum);
}

#[test]
fn flushed_bytes_are_visible_and_outlive_their_writer() {
    let storage = Storage::start(&[]);
    let (mut writer, bytes) = (storage.create("/f", 1024), noise(2, 1500));
    storage.expect("/f", b"");
    storage.ok(writer.write(&bytes[..100]));
    storage.ok(writer.hflush());
    storage.expect("/f", &bytes[..100]);
    storage.ok(writer.write(&bytes[100..]));
    storage.ok(writer.hsync());
    storage.expect("/f", &bytes);
    assert_eq!(storage.cluster.ok(&["-stat", "%b", "/f"]), "1500\n");
    let second = storage.runtime.block_on(storage.client.append(&path("/f"), false));
    assert_eq!(second.err().map(|error| error.kind), Some(ErrorKind::AlreadyBeingCreated));

    storage.recover("/f");
    storage.ok(writer.write(b"too late"));
    assert!(storage.runtime.block_on(writer.hflush()).is_err());
    storage.expect("/f", &bytes);
    storage.await_replicas("/f", &bytes, 3);
}

#[test]
fn opening_a_growing_file_waits_for_a_worker_that_restarts() {
    let (storage, file) = (Storage::start(&["--workers", "1"]), path("/f"));
    let mut writer = storage.create("/f", 1024);
    storage.ok(writer.write(b"flushed"));
    storage.ok(writer.hflush());
    storage.cluster.kill("worker1");
    let mut opening = std::pin::pin!(storage.client.open(&file));
    let briefly = async { tokio::time::timeout(std::time::Duration::from_millis(500), &mut opening).await };
    assert!(storage.runtime.block_on(briefly).is_err(), "it gave up");
    storage.cluster.revive();
    assert_eq!(storage.ok(storage.ok(opening).read_to_end()), b"flushed");
}

#[test]
fn a_replica_that_missed_an_append_is_never_served() {
    let storage = Storage::start(&["--workers", "3"]);
    let bytes = noise(3, 900);
    storage.write("/f", 1024, &bytes[..300]);
    storage.cluster.kill("worker1");
    storage.append("/f", &bytes[300..]);
    storage.cluster.revive();
    assert_eq!(storage.ok(storage.ok(storage.client_on("worker1").open(&path("/f"))).read_to_end()), bytes);
    storage.await_replicas("/f", &bytes, 3);
}

#[test]
fn hdfs_11160_reading_and_scanning_during_appends_condemns_no_replica() {
    let storage = Storage::start(&["--workers", "3", "-D", "dfs.datanode.scan.period.hours=0.000001"]);
    let bytes = noise(4, 37 * 40);
    storage.write("/f", 4096, b"");
    std::thread::scope(|scope| {
        let appender = scope.spawn(|| bytes.chunks(37).for_each(|piece| storage.append("/f", piece)));
        let client = storage.client_on("worker1");
        while !appender.is_finished() {
            let read = storage.ok(storage.ok(client.open(&path("/f"))).read_to_end());
            assert!(bytes.starts_with(&read));
        }
    });
    storage.expect("/f", &bytes);
    let log = std::fs::read_to_string(storage.cluster.home().join("logs/master.log")).unwrap();
    assert!(!log.contains("is corrupt"), "{log}");
}
