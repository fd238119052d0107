//! A real NameNode behind its `hdfs://` door. What Hadoop's own clients make of it is tested in `tests/interop`.

use minidfs_protocol::{
    Settings,
    credentials::Secret,
    messages::namenode::{BlockReport, DataNodeInfo, Mkdirs, Register, StorageReport},
};
use prost::{Message, encoding};
use rand::prelude::*;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::NameNodeConfig;

const METHODS: &str = "getFileInfo getLocatedFileInfo getListing getBlockLocations getPreferredBlockSize mkdirs delete \
    rename rename2 concat truncate reportBadBlocks create append addBlock abandonBlock complete fsync \
    getAdditionalDatanode updateBlockForPipeline updatePipeline renewLease recoverLease isFileClosed setReplication \
    setTimes setPermission setOwner checkAccess modifyAclEntries removeAclEntries setAcl removeDefaultAcl removeAcl \
    getAclStatus setXAttr removeXAttr getXAttrs listXAttrs setQuota getContentSummary getQuotaUsage allowSnapshot \
    disallowSnapshot createSnapshot deleteSnapshot renameSnapshot getSnapshottableDirListing getSnapshotListing \
    getSnapshotDiffReport getServerDefaults getFsStats getDatanodeReport listOpenFiles listCorruptFileBlocks \
    getStoragePolicy setStoragePolicy";

struct Client {
    stream: TcpStream,
    next_call: i32,
}

fn text_field(tag: u32, text: &[u8], message: &mut Vec<u8>) {
    encoding::bytes::encode(tag, &text.to_vec(), message);
}

impl Client {
    async fn connect(address: std::net::SocketAddr) -> Self {
        let mut client = Self { stream: TcpStream::connect(address).await.unwrap(), next_call: 0 };
        client.stream.set_nodelay(true).unwrap();
        client.stream.write_all(b"hrpc\x09\0\0").await.unwrap();
        client.send(-3, &[b"\x12\x06\x0a\x04root"]).await;
        client
    }

    async fn send(&mut self, call_id: i32, parts: &[&[u8]]) {
        let (mut header, mut frame) = (b"\x08\x02".to_vec(), Vec::new());
        encoding::sint32::encode(3, &call_id, &mut header);
        for part in [&header[..]].iter().chain(parts) {
            prost::encode_length_delimiter(part.len(), &mut frame).unwrap();
            frame.extend_from_slice(part);
        }
        self.stream.write_all(&[&(frame.len() as u32).to_be_bytes(), &frame[..]].concat()).await.unwrap();
    }

    /// The response, or `None` for an exception.
    async fn call(&mut self, method: &str, request: &[u8]) -> Option<Vec<u8>> {
        let names = wire::Names { path: method.to_owned(), first: Some(CLIENT_PROTOCOL.to_owned()), second: None };
        self.next_call += 1;
        self.send(self.next_call, &[&names.encode_to_vec(), request]).await;
        let mut frame = vec![0; self.stream.read_u32().await.unwrap() as usize];
        self.stream.read_exact(&mut frame).await.unwrap();
        let mut rest = &frame[..];
        <()>::decode_length_delimited(&mut rest).unwrap();
        prost::decode_length_delimiter(&mut rest).ok().map(|_| rest.to_vec())
    }
}

async fn start(dir: &std::path::Path, shutdown: &CancellationToken) -> (NameNode, Client, tokio::task::JoinHandle<()>) {
    let (secret, mut settings) = (Secret::generate(), Settings::default());
    settings.assign("minidfs.worker.dead-after=1h").unwrap();
    let config = NameNodeConfig { dir: dir.to_owned(), settings, secret: secret.clone(), superuser: "root".to_owned() };
    let (namenode, listener) = (NameNode::open(config).unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let client = Client::connect(listener.local_addr().unwrap()).await;
    let (server, shutdown) = (namenode.clone(), shutdown.clone());
    let running = tokio::spawn(async move {
        let (outcome, ()) =
            tokio::join!(server.run(shutdown.clone()), server.serve_rpc(listener, Gate::new(secret), shutdown));
        outcome.unwrap();
    });
    (namenode, client, running)
}

#[tokio::test]
async fn a_change_made_through_one_door_is_seen_through_the_other_after_a_restart() {
    let dir = tempfile::tempdir().unwrap();
    for first_run in [true, false] {
        let shutdown = CancellationToken::new();
        let (namenode, mut client, running) = start(dir.path(), &shutdown).await;
        if first_run {
            namenode.call("root", None, &Mkdirs::new("/成绩".parse().unwrap())).await.unwrap();
        }
        let response = client.call("getListing", &wire::Text { text: "/".to_owned() }.encode_to_vec()).await.unwrap();
        let listing = wire::Listing::decode(&*wire::Wrapped::decode(&*response).unwrap().items[0]).unwrap();
        assert_eq!((&*listing.entries[0].name, listing.entries[0].permission.bits), ("成绩", 0o755));
        shutdown.cancel();
        running.await.unwrap();
    }
}

/// A message whose fields have, mostly, the types that some request has in that place, and values at the edges.
fn random_message(random: &mut StdRng, shape: &str) -> Vec<u8> {
    const TEXTS: &[&str] =
        &["/", "/a", "/a", "/b", "/a/b", "/a/.snapshot/x", "/a/.snapshot", "/.reserved/.inodes/16386", "x", "x", ""];
    const NUMBERS: &[u64] = &[0, 1, 1, 2, 3, 3, 7, 512, 1001, (1 << 30) + 1, 1 << 50, i64::MAX as u64, u64::MAX];
    let mut message = Vec::new();
    for (tag, kind) in (1..).zip(shape.chars()) {
        match if random.random_ratio(1, 30) { *['t', 'n', '-'].choose(random).unwrap() } else { kind } {
            't' => text_field(tag, TEXTS.choose(random).unwrap().as_bytes(), &mut message),
            'c' => text_field(tag, b"client", &mut message),
            'n' => encoding::uint64::encode(tag, NUMBERS.choose(random).unwrap(), &mut message),
            'b' => text_field(tag, &random_message(random, "tnnn"), &mut message),
            'p' => text_field(tag, &random_message(random, "n"), &mut message),
            'a' => text_field(tag, &random_message(random, "nnnt"), &mut message),
            'x' => text_field(tag, &random_message(random, "ntt"), &mut message),
            _ => {}
        }
    }
    message
}

#[tokio::test]
async fn no_request_however_odd_brings_the_namenode_down() {
    const SHAPES: &[&str] = &[
        "t", "tt", "ttt", "tn", "tnn", "tpn", "tpcnnnn", "tc", "tcn", "tnc", "btc", "bc", "cbb", "tb--nc", "ta", "txn",
        "n",
    ];
    let (dir, shutdown) = (tempfile::tempdir().unwrap(), CancellationToken::new());
    let (namenode, mut client, _) = start(dir.path(), &shutdown).await;
    let address = ([127, 0, 0, 1], 0).into();
    let node = DataNodeInfo {
        id: "n".into(),
        rack: "/r".into(),
        host_name: String::new(),
        address,
        ipc_port: 0,
        http_port: 0,
    };
    let storage = StorageReport { remaining_bytes: u64::MAX, ..StorageReport::default() };
    let register = Register { node, cluster_id: None, last_transaction: 0, storage };
    let session = namenode.call("", None, &register).await.unwrap().session;
    let (replicas, deleted, failed_copies) = Default::default();
    let report = BlockReport {
        node: "n".into(),
        session,
        number: 0,
        replicas,
        deleted,
        failed_copies,
        completes_full_report: true,
    };
    namenode.call("", None, &report).await.unwrap();

    let (mut random, methods, mut answered) = (StdRng::seed_from_u64(1), METHODS.split(' ').collect::<Vec<_>>(), 0);
    for _ in 0..20_000 {
        let (method, shape) = (methods.choose(&mut random).unwrap(), SHAPES.choose(&mut random).unwrap());
        let request = random_message(&mut random, shape);
        // Some calls rightly wait for the DataNode. We hang up on those, which must do no harm either.
        match tokio::time::timeout(std::time::Duration::from_millis(100), client.call(method, &request)).await {
            Ok(response) => answered += usize::from(response.is_some()),
            Err(_) => client = Client::connect(client.stream.peer_addr().unwrap()).await,
        }
    }
    assert!(answered > 1000, "only {answered} requests were well-formed enough to be run");
    shutdown.cancel();
}
