//! The addresses of DataNodes as seen from outside a container.
//!
//! A DataNode's own address is of no use to a client that gets in through published ports, and the published one is of
//! no use to a task inside. So only what outside clients dial changes: DataNodes still find each other by name.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, SocketAddr},
};

use serde::{Deserialize, Serialize};
use tokio::net::lookup_host;

use super::wire::DatanodeId;
use crate::{
    Result, Settings, error,
    messages::namenode::DataNodeInfo,
    settings::namenode::{DATANODE_ADDRESSES, OUTSIDE_CLIENTS},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// For the nodes that are not named, with their own ports.
    host: Option<String>,
    by_node: BTreeMap<String, (String, u16)>,
    /// Where outside clients seem to come from. If it is not known, every `hdfs://` client counts as one.
    outside: Option<IpAddr>,
}

impl Published {
    pub fn new(settings: &Settings) -> Result<Self> {
        let mut published = Self { outside: settings.get(OUTSIDE_CLIENTS)?, ..Self::default() };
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

    /// What holds for an `hdfs://` client at this address.
    pub fn for_client(self, client: IpAddr) -> Self {
        if self.outside.is_none_or(|outside| outside == client.to_canonical()) { self } else { Self::default() }
    }

    /// Whether a DataNode is published under this host.
    pub fn names(&self, host: &str) -> bool {
        self.hosts().any(|ours| ours == host)
    }

    fn hosts(&self) -> impl Iterator<Item = &String> {
        self.by_node.values().map(|(host, _)| host).chain(&self.host)
    }

    fn place_of(&self, node: &str) -> Option<(&str, Option<u16>)> {
        let named = self.by_node.get(node).map(|(host, port)| (host.as_str(), Some(*port)));
        named.or_else(|| Some((self.host.as_deref()?, None)))
    }

    pub fn rewrite(&self, id: &mut DatanodeId) {
        let Some((host, port)) = self.place_of(&id.uuid) else { return };
        (id.ip_addr, id.host_name) = (host.to_owned(), host.to_owned());
        if let Some(port) = port {
            (id.xfer_port, id.ipc_port) = (port.into(), port.into());
        }
    }

    /// Looks each host up once, for all of a client's transfers.
    pub async fn resolve(self) -> AddressBook {
        let mut hosts = BTreeMap::new();
        for host in BTreeSet::from_iter(self.hosts()) {
            let found = lookup_host((host.as_str(), 0)).await.into_iter().flatten().min_by_key(SocketAddr::is_ipv6);
            hosts.extend(found.map(|address| (host.clone(), address.ip())));
        }
        AddressBook { published: self, hosts }
    }
}

/// Where our own client dials the DataNodes. The default is at their own addresses.
#[derive(Default)]
pub struct AddressBook {
    published: Published,
    hosts: BTreeMap<String, IpAddr>,
}

impl AddressBook {
    pub fn address_of(&self, node: &DataNodeInfo) -> SocketAddr {
        let Some((host, port)) = self.published.place_of(&node.id.0) else { return node.address };
        self.hosts.get(host).map_or(node.address, |&ip| SocketAddr::new(ip, port.unwrap_or(node.address.port())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn published(list: &str, outside: &str) -> Result<Published> {
        let mut settings = Settings::default();
        settings.set(DATANODE_ADDRESSES, list);
        settings.set(OUTSIDE_CLIENTS, outside);
        Published::new(&settings)
    }

    #[test]
    fn a_named_node_gets_its_address_and_the_others_get_the_host() {
        let seen = ["a", "b"].map(|node| {
            let mut id = DatanodeId { uuid: node.to_owned(), xfer_port: 9866, ..DatanodeId::default() };
            published("outside, a=10.0.0.5:30001", "").unwrap().rewrite(&mut id);
            format!("{}:{}", id.ip_addr, id.xfer_port)
        });
        assert_eq!(seen, ["10.0.0.5:30001", "outside:9866"]);
        assert!(published("a=outside", "").is_err() && published("outside:9866", "").is_err());
    }

    #[tokio::test]
    async fn a_host_is_looked_up_once_and_not_for_each_transfer() {
        let dialled = |book: &AddressBook, name: &str| {
            let (id, rack, address) = (name.into(), "/r".into(), "127.0.0.2:9866".parse().unwrap());
            let node = DataNodeInfo { id, rack, host_name: String::new(), address, ipc_port: 0, http_port: 0 };
            book.address_of(&node).to_string()
        };
        let mut book = published("localhost, a=127.0.0.5:30001", "").unwrap().resolve().await;
        assert_eq!([dialled(&book, "a"), dialled(&book, "b")], ["127.0.0.5:30001", "127.0.0.1:9866"]);
        book.hosts.insert("localhost".to_owned(), [127, 0, 0, 7].into());
        assert_eq!(dialled(&book, "b"), "127.0.0.7:9866");
        assert_eq!(dialled(&AddressBook::default(), "b"), "127.0.0.2:9866");
    }

    #[test]
    fn a_client_inside_is_not_sent_outside() {
        let is_told = |outside, client: &str| {
            published("host", outside).unwrap().for_client(client.parse().unwrap()).names("host")
        };
        assert!(is_told("", "127.0.0.1") && is_told("172.17.0.1", "::ffff:172.17.0.1"));
        assert!(!is_told("172.17.0.1", "127.0.0.1") && !is_told("172.17.0.1", "172.17.0.3"));
    }
}
