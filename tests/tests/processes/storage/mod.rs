//! The data path: the client library against real DataNodes, some of which are killed, paused or damaged.

mod faults;
mod open_files;
mod webhdfs;
mod wire;

use std::{collections::BTreeSet, fs, path::PathBuf, time::Duration};

use minidfs_client::dfs::{Client, CreateOptions, FileWriter, LocalWorker};
use minidfs_protocol::{
    DfsPath, Settings,
    call::Caller,
    messages::namenode::{GetBlockLocations, LocatedBlock},
    os,
    transfer::replica_files::data_path,
};
use minidfs_tests::{Cluster, noise, wait_until};
use tokio::runtime::Runtime;

/// A cluster, and a client of it whose calls block.
struct Storage {
    client: Client,
    runtime: Runtime,
    cluster: Cluster,
}

fn path(text: &str) -> DfsPath {
    text.parse().unwrap()
}

impl Storage {
    fn start(options: &[&str]) -> Self {
        let cluster = Cluster::start_with(options);
        let caller = Caller::new(&cluster.http(), &os::login_name(), None).with_patience(Duration::from_secs(30));
        let mut settings = Settings::default();
        options.iter().filter(|option| option.contains('=')).for_each(|option| settings.assign(option).unwrap());
        Self { client: Client::new(caller, &settings, None).unwrap(), runtime: Runtime::new().unwrap(), cluster }
    }

    #[track_caller]
    fn ok<T>(&self, work: impl Future<Output = minidfs_protocol::Result<T>>) -> T {
        self.runtime.block_on(work).unwrap()
    }

    fn create(&self, file: &str, block_size: u64) -> FileWriter {
        let options = CreateOptions { block_size: Some(block_size), ..CreateOptions::default() };
        self.ok(self.client.create(&path(file), &options))
    }

    fn write(&self, file: &str, block_size: u64, bytes: &[u8]) {
        let mut writer = self.create(file, block_size);
        self.ok(writer.write(bytes));
        self.ok(writer.close());
    }

    #[track_caller]
    fn expect(&self, file: &str, bytes: &[u8]) {
        let read = self.ok(self.ok(self.client.open(&path(file))).read_to_end());
        assert!(read == bytes, "{file}: read {} bytes that are not the {} expected", read.len(), bytes.len());
    }

    fn blocks(&self, file: &str) -> Vec<LocatedBlock> {
        let all = GetBlockLocations { path: path(file), offset: 0, length: i64::MAX as u64, near: None };
        self.ok(self.client.call(&all)).blocks
    }

    /// The workers that hold the file's last block, in name order.
    fn holders(&self, file: &str) -> Vec<String> {
        let names = self.blocks(file).pop().unwrap().locations.into_iter().map(|node| node.id.to_string());
        BTreeSet::from_iter(names).into_iter().collect()
    }

    fn replica(&self, worker: &str, block: &LocatedBlock) -> PathBuf {
        data_path(&self.cluster.datanode_dir(worker), block.block.id)
    }

    /// Waits until each block has this many replicas, all of which hold the right bytes on disk.
    #[track_caller]
    fn await_replicas(&self, file: &str, bytes: &[u8], count: usize) {
        let is_whole = |block: &LocatedBlock| {
            let expected = &bytes[block.offset as usize..][..block.block.length as usize];
            let holds = |name: &str| fs::read(self.replica(name, block)).is_ok_and(|found| found == expected);
            block.locations.len() == count && block.locations.iter().all(|node| holds(&node.id.0))
        };
        wait_until(&format!("{file} has {count} good replicas"), || self.blocks(file).iter().all(is_whole));
    }

    fn client_on(&self, worker: &str) -> Client {
        let local = LocalWorker { node: worker.into(), datanode_dir: self.cluster.datanode_dir(worker) };
        Client::new(self.client.caller().clone(), &Settings::default(), Some(local)).unwrap()
    }
}

#[test]
fn any_range_reads_back_at_any_block_size() {
    let storage = Storage::start(&[]);
    for (block_size, length) in [(5, 23), (512, 1024), (1000, 0), (1_050_000, 2_500_000)] {
        let (file, bytes) = (format!("/{block_size}"), noise(block_size, length));
        storage.write(&file, block_size, &bytes);
        storage.expect(&file, &bytes);
        storage.await_replicas(&file, &bytes, 3);
        for client in [storage.client.clone(), storage.client_on("worker1")] {
            let mut reader = storage.ok(client.open_range(&path(&file), 1..2));
            for start in [1, length / 2, length / 7, length.saturating_sub(1), length].map(|start| start.min(length)) {
                reader.seek(start as u64);
                reader.plan_stop(start as u64 + 3);
                assert!(storage.ok(reader.read_to_end()) == bytes[start..], "{file} from {start}");
            }
        }
    }
}

#[test]
fn a_task_reads_its_own_workers_files_and_counts_bytes_by_distance() {
    let storage = Storage::start(&["-D", "dfs.replication=1", "-D", "minidfs.link.rack-bandwidth=10k"]);
    storage.write("/f", 1 << 20, &noise(1, 2048));
    let holder = storage.blocks("/f")[0].locations[0].clone();
    for worker in storage.cluster.status()["workers"].as_array().unwrap() {
        let (name, rack) = (worker["name"].as_str().unwrap(), worker["rack"].as_str().unwrap());
        let (client, began) = (storage.client_on(name), std::time::Instant::now());
        storage.ok(storage.ok(client.open(&path("/f"))).read_to_end());
        let read = client.bytes_read();
        let expected = match (*name == *holder.id.0, *rack == *holder.rack.0) {
            (true, _) => [2048, 0, 0],
            (_, true) => [0, 2048, 0],
            _ => [0, 0, 2048],
        };
        assert_eq!([read.local, read.same_rack, read.other_rack], expected);
        assert!(read.other_rack == 0 || began.elapsed().as_millis() >= 190, "the link between racks has no limit");
    }
    let mut reader = storage.ok(storage.client_on(&holder.id.0).open(&path("/f")));
    storage.cluster.kill(&holder.id.0);
    assert_eq!(storage.ok(reader.read_to_end()), noise(1, 2048));
}

#[test]
fn a_reader_follows_a_rename_and_never_mixes_two_files() {
    let storage = Storage::start(&["--workers", "1"]);
    storage.write("/f", 4, b"old old old ");
    let mut reader = storage.ok(storage.client.open_range(&path("/f"), 0..1));
    storage.cluster.ok(&["-mv", "/f", "/g"]);
    storage.write("/f", 4, b"new new new ");
    assert_eq!(storage.ok(reader.read_to_end()), b"old old old ");
}

/// The expected values are those of HDFS 3.5.0.
#[test]
fn file_checksums_equal_those_of_hdfs() {
    let storage = Storage::start(&["--workers", "1"]);
    let lines: String = (1..=1000).map(|number| format!("{number}\n")).collect();
    storage.write("/lines", 1024, lines.as_bytes());
    storage.write("/empty", 1024, b"");
    storage.write("/digits", 4, b"123456789");
    assert_eq!(
        storage.cluster.ok(&["-checksum", "/lines", "/empty"]),
        "/lines\tMD5-of-2MD5-of-512CRC32C\t000002000000000000000002df68770a1a4b3566b0db8b9018b7d3ec\n\
         /empty\tMD5-of-0MD5-of-0CRC32\t00000000000000000000000070bc8f4b72a86921468bf8e8441dce51\n"
    );
    let composite = storage.cluster.ok(&["-D", "dfs.checksum.combine.mode=COMPOSITE_CRC", "-checksum", "/digits"]);
    assert_eq!(composite, "/digits\tCOMPOSITE-CRC32C\te3069283\n");
}
