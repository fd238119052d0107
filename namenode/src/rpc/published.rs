//! The addresses of DataNodes as seen from outside a container.
//!
//! A DataNode's own address is of no use to a client that gets in through published ports. Only the addresses that
//! `hdfs://` clients are told change: among themselves, DataNodes find each other by name.

use std::collections::HashMap;

use minidfs_protocol::{Result, Settings, error, settings::namenode::DATANODE_ADDRESSES, transfer::wire::DatanodeId};

#[derive(Default)]
pub struct Published {
    /// For the nodes that are not named, with their own ports.
    host: Option<String>,
    by_node: HashMap<String, (String, u16)>,
}

impl Published {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut published = Self::default();
        for entry in settings.get(DATANODE_ADDRESSES)?.iter().flat_map(|list| list.split(',')).map(str::trim) {
            published.add(entry).ok_or_else(|| {
                let setting = DATANODE_ADDRESSES.entry.name;
                error!(InvalidArgument, "the setting {setting} takes HOST or WORKER=HOST:PORT,..., not \"{entry}\"")
            })?;
        }
        Ok(published)
    }

    fn add(&mut self, entry: &str) -> Option<()> {
        if let Some((node, address)) = entry.split_once('=') {
            let (host, port) = address.rsplit_once(':')?;
            self.by_node.insert(node.to_owned(), (host.to_owned(), port.parse().ok()?));
            return Some(());
        }
        let is_host = !entry.is_empty() && !entry.contains(':');
        is_host.then(|| self.host = Some(entry.to_owned()))
    }

    pub fn rewrite(&self, id: &mut DatanodeId) {
        let named = self.by_node.get(&id.uuid);
        if let Some(host) = named.map(|(host, _)| host).or(self.host.as_ref()) {
            (id.ip_addr, id.host_name) = (host.clone(), host.clone());
        }
        if let Some(&(_, port)) = named {
            (id.xfer_port, id.ipc_port) = (port.into(), port.into());
        }
    }
}

#[test]
fn a_named_node_gets_its_address_and_the_others_get_the_host() {
    let published = |list: &str| {
        let mut settings = Settings::default();
        settings.set(DATANODE_ADDRESSES, list);
        Published::new(&settings)
    };
    let seen = ["a", "b"].map(|node| {
        let mut id = DatanodeId { uuid: node.to_owned(), xfer_port: 9866, ..DatanodeId::default() };
        published("outside, a=10.0.0.5:30001").unwrap().rewrite(&mut id);
        format!("{}:{}", id.ip_addr, id.xfer_port)
    });
    assert_eq!(seen, ["10.0.0.5:30001", "outside:9866"]);
    assert!(published("a=outside").is_err() && published("outside:9866").is_err());
}
