use std::path::Path;

use minidfs_protocol::{
    bail,
    messages::namenode::{DataNodeInfo, Register, Registered},
};

use super::*;
use crate::store::{Change, Visitor};

struct BrokenDisk;

impl Store for BrokenDisk {
    fn scan(&mut self, _: Visitor) -> Result<()> {
        bail!(Io, "the disk is broken")
    }

    fn commit(&mut self, _: Vec<Change>) -> Result<()> {
        bail!(Io, "the disk is broken")
    }
}

/// One run of a NameNode, in which a DataNode joins. Also gives the reason for safe mode, if it is on afterwards.
async fn join(dir: &Path, port: u16, earlier: Option<Registered>, disk_breaks: bool) -> (Registered, Option<String>) {
    let (settings, secret, superuser) = (Settings::default(), Secret::generate(), "root".to_owned());
    let namenode = NameNode::open(NameNodeConfig { dir: dir.to_owned(), settings, secret, superuser }).unwrap();
    if disk_breaks {
        *namenode.0.store.lock() = Some(Box::new(BrokenDisk));
    }
    let (id, rack, address) = ("n".into(), "/r".into(), ([127, 0, 0, 1], port).into());
    let register = Register {
        node: DataNodeInfo { id, rack, host_name: String::new(), address, ipc_port: port, http_port: 0 },
        last_transaction: earlier.as_ref().map_or(0, |earlier| earlier.transaction),
        cluster_id: earlier.map(|earlier| earlier.cluster_id),
        storage: Default::default(),
    };
    let shutdown = CancellationToken::new();
    let joining = async {
        let _stop = shutdown.drop_guard_ref();
        let registered = namenode.call("", None, &register).await.unwrap();
        (registered, namenode.cluster_report(&GetClusterReport::default()).await.unwrap().safe_mode)
    };
    // In this order, the call is answered in memory before anything is committed.
    let (outcome, stopped) = tokio::join!(biased; joining, namenode.run(shutdown.clone()));
    assert_eq!(stopped.is_err(), disk_breaks);
    outcome
}

#[tokio::test]
async fn a_datanode_that_joins_as_the_disk_fails_does_not_make_the_folder_seem_outdated() {
    let dir = tempfile::tempdir().unwrap();
    let (first, _) = join(dir.path(), 1, None, false).await;
    let (second, trouble) = join(dir.path(), 2, Some(first), true).await;
    assert!(trouble.unwrap().contains("the disk is broken"));
    assert_eq!(join(dir.path(), 3, Some(second), false).await.1, None);
}
