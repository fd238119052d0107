//! Chosen faults, where the batch has random ones. Each story runs under a few seeds, which vary only its timing.

mod found;
mod hdfs;

use std::rc::Rc;

use minidfs_client::dfs::{Client, CreateOptions, FileWriter};
use minidfs_protocol::{
    DfsPath, Result,
    messages::namenode::{GetBlockLocations, LocatedBlock, RecoverLease},
};

use crate::{
    cluster::Cluster,
    process::{Machine, Process},
    replicas::await_healing,
    world::{pause, simulate},
};

const CLIENT: Machine = Machine::Client(0);

struct Story {
    cluster: Rc<Cluster>,
    client: Client,
}

/// Every story ends with a cluster that heals.
fn tell(workers: usize, seeds: u64, story: impl AsyncFn(&Story) + Copy + 'static) {
    for seed in 0..seeds {
        let outcome = simulate(seed, async move || {
            let cluster = Cluster::start(workers, 3).await;
            let stage = Story { client: cluster.client(), cluster };
            let play = async {
                story(&stage).await;
                await_healing(&stage.cluster, &stage.client).await;
            };
            Process::start(CLIENT, None).run(play).await;
        });
        assert_eq!(outcome.failure, None, "with seed {seed}, after:\n{}", outcome.trace);
    }
}

fn path(text: &str) -> DfsPath {
    text.parse().unwrap()
}

async fn wait_seconds(seconds: u64) {
    tokio::time::sleep(std::time::Duration::from_secs(seconds)).await;
}

impl Story {
    async fn begin(&self, name: &str, bytes: &[u8]) -> FileWriter {
        let mut writer = self.client.create(&path(name), &CreateOptions::default()).await.unwrap();
        writer.write(bytes).await.unwrap();
        writer.hflush().await.unwrap();
        writer
    }

    async fn put(&self, name: &str, bytes: &[u8]) -> LocatedBlock {
        self.begin(name, bytes).await.close().await.unwrap();
        self.last_block(name).await
    }

    async fn get(&self, name: &str) -> Result<Vec<u8>> {
        self.client.open(&path(name)).await?.read_to_end().await
    }

    async fn last_block(&self, name: &str) -> LocatedBlock {
        let locate = GetBlockLocations { path: path(name), offset: 0, length: u64::MAX, near: None };
        self.client.call(&locate).await.unwrap().last_block.unwrap()
    }

    async fn recover(&self, name: &str) {
        while !self.client.call(&RecoverLease { path: path(name) }).await.unwrap() {
            pause(100..200).await;
        }
    }

    fn workers_of(&self, block: &LocatedBlock) -> Vec<Machine> {
        block.locations.iter().map(|node| Machine::Worker(self.cluster.number_of(&node.id))).collect()
    }

    /// Every machine loses all that it had not synced, and starts again.
    fn black_out(&self) {
        self.cluster.servers().into_iter().for_each(|machine| self.cluster.cut_power_keeping(machine, |_| 0));
        self.cluster.servers().into_iter().for_each(|machine| self.cluster.restart(machine));
    }
}
