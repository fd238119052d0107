//! What a DataNode does with requests that our own client never sends.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::Arc,
    time::Duration,
};

use minidfs_protocol::{
    ErrorKind,
    messages::namenode::{Create, DataNodeInfo, LocatedBlock, PlacementHints},
    transfer::{BlockToken, Checksum, Connection, Operation, Packet, Pipeline, wire},
};
use minidfs_tests::noise;

use super::{Storage, path};

const TIMEOUT: Duration = Duration::from_secs(60);

fn header(block: &LocatedBlock, token: &BlockToken) -> wire::ClientHeader {
    wire::ClientHeader { base: wire::BaseHeader::new(block.block, token), client_name: "test".to_owned() }
}

fn write_request(block: &LocatedBlock, stage: wire::Stage) -> wire::WriteBlock {
    let (header, checksum) = (header(block, &block.token), Checksum::default().into());
    wire::WriteBlock { header, stage: stage.into(), checksum, ..Default::default() }
}

fn new_block(storage: &Storage, file: &str) -> LocatedBlock {
    let create = Create { first_block: Some(PlacementHints::default()), ..Create::new(path(file), "test") };
    storage.ok(storage.client.call(&create)).block.unwrap()
}

#[test]
fn a_block_is_served_only_as_the_namenode_allowed() {
    let storage = Storage::start(&["--workers", "1"]);
    storage.write("/f", 4, b"12345678");
    let [block, other] = storage.blocks("/f").try_into().unwrap();
    for token in [&BlockToken::default(), &other.token] {
        let read = wire::ReadBlock { header: header(&block, token), length: 4, ..Default::default() };
        let mut connection =
            storage.ok(Connection::request(block.locations[0].address, TIMEOUT, Operation::ReadBlock, &read));
        assert_eq!(storage.runtime.block_on(connection.input.response()).unwrap_err().kind, ErrorKind::Unauthenticated);
    }
    let append = Pipeline::open(&block.locations, write_request(&block, wire::Stage::Append), TIMEOUT);
    assert_eq!(storage.runtime.block_on(append).err().unwrap().error.kind, ErrorKind::Unauthenticated);
}

#[test]
fn a_packet_that_was_damaged_on_its_way_is_stored_nowhere() {
    let storage = Storage::start(&["--workers", "3"]);
    let block = new_block(&storage, "/f");
    let failure = storage.runtime.block_on(async {
        let mut pipeline =
            Pipeline::open(&block.locations, write_request(&block, wire::Stage::Create), TIMEOUT).await?;
        pipeline.send(Packet { data: "bad!".into(), ..Packet::of_data(0, "good".into(), Checksum::default()) }).await?;
        pipeline.await_acks().await
    });
    assert_eq!(failure.unwrap_err().position, 0);
    assert!(block.locations.iter().all(|node| std::fs::read(storage.replica(&node.id.0, &block)).unwrap().is_empty()));
}

#[test]
fn the_next_node_is_found_by_its_name_and_not_by_the_address_that_a_client_gives() {
    let storage = Storage::start(&["--workers", "2"]);
    let decoy = TcpListener::bind("127.0.0.1:0").unwrap();
    decoy.set_nonblocking(true).unwrap();
    let open = |file, name: Option<&str>| {
        let mut block = new_block(&storage, file);
        let real = (*block.locations[1]).clone();
        let id = name.map_or(real.id.clone(), Into::into);
        block.locations[1] = Arc::new(DataNodeInfo { id, address: decoy.local_addr().unwrap(), ..real });
        let request = write_request(&block, wire::Stage::Create);
        storage
            .runtime
            .block_on(Pipeline::open(&block.locations, request, TIMEOUT))
            .err()
            .map(|failure| failure.position)
    };
    assert_eq!(open("/known", None), None);
    assert_eq!(open("/unknown", Some("nobody")), Some(1));
    assert!(decoy.accept().is_err());
}

#[test]
fn nonsense_closes_its_own_connection_only() {
    let storage = Storage::start(&["--workers", "1"]);
    let mut writer = storage.create("/f", 1024);
    storage.ok(writer.write(b"before "));
    storage.ok(writer.hflush());
    let address = storage.blocks("/f")[0].locations[0].address;
    let starts: [&[u8]; 8] =
        [b"", b"hrpc\x09\0\0", b"GET / ", b"\0\x1cP", b"\0\x1cQ", b"\0\x1cU", b"\0\x1cV", b"\0\x1cx"];
    for seed in 0..240 {
        let mut socket = TcpStream::connect(address).unwrap();
        let _ = socket.write_all(&[starts[seed % starts.len()], &noise(seed as u64, seed)].concat());
        let _ = socket.shutdown(Shutdown::Write);
        let _ = socket.read_to_end(&mut Vec::new());
    }
    storage.ok(writer.write(b"after"));
    storage.ok(writer.close());
    storage.expect("/f", b"before after");
    let log = std::fs::read_to_string(storage.cluster.home().join("logs/worker1.log")).unwrap();
    assert!(!log.contains("panicked"), "{log}");
}

#[test]
fn packets_of_javas_size_are_stored_before_they_are_acknowledged() {
    let storage = Storage::start(&["--workers", "3"]);
    let (block, bytes) = (new_block(&storage, "/f"), bytes::Bytes::from(noise(1, 80 * 65_024)));
    let request = wire::WriteBlock { cache_first_only: Some(true), ..write_request(&block, wire::Stage::Create) };
    let open = Pipeline::open(&block.locations, request, TIMEOUT);
    let mut pipeline = storage.runtime.block_on(open).unwrap();
    for (index, end) in (65_024..=bytes.len()).step_by(65_024).enumerate() {
        let packet = Packet::of_data(end as u64 - 65_024, bytes.slice(end - 65_024..end), Checksum::default());
        storage.runtime.block_on(pipeline.send(packet)).unwrap();
        if [0, 3, 6, 79].contains(&index) {
            storage.runtime.block_on(pipeline.await_acks()).unwrap();
            for node in &block.locations {
                assert!(std::fs::read(storage.replica(&node.id.0, &block)).unwrap() == bytes[..end]);
            }
            storage.expect("/f", &bytes[..end]);
        }
    }
}
