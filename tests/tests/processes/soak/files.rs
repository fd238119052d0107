//! One client of the soak, and its model: a map from each name in its folder to that file's bytes.

use std::{collections::BTreeMap, time::Duration};

use minidfs_client::dfs::{Client, CreateOptions, FileWriter};
use minidfs_protocol::{
    Context, DfsPath, ErrorKind, Result,
    messages::namenode::{Delete, Rename, RenameMode},
};
use minidfs_tests::noise;
use rand::{RngExt, rngs::SmallRng};

use super::Soak;

const NAMES: u32 = 16;
/// Three blocks.
const MOST_BYTES_AT_ONCE: usize = 96 << 10;
const LONGEST_REST: Duration = Duration::from_millis(150);

pub struct Folder<'a> {
    soak: &'a Soak,
    client: &'a Client,
    path: String,
    random: SmallRng,
    model: BTreeMap<u32, Vec<u8>>,
    pub operations: u64,
}

impl<'a> Folder<'a> {
    pub fn new(soak: &'a Soak, client: &'a Client, number: u64) -> Self {
        let (path, random) = (format!("/client{number}"), soak.random(number));
        Self { soak, client, path, random, model: BTreeMap::new(), operations: 0 }
    }

    pub fn bytes(&self) -> u64 {
        self.model.values().map(|bytes| bytes.len() as u64).sum()
    }

    pub async fn work(&mut self) {
        while self.soak.goes_on() {
            let name = self.random.random_range(0..NAMES);
            if let Err(error) = self.operate_on(name).await {
                self.soak.note(format_args!("operation {} on {} failed", self.operations, self.path_of(name)));
                panic!("{error}");
            }
            self.operations += 1;
            self.soak.rest(&mut self.random, LONGEST_REST);
        }
    }

    /// A create, a rename or a delete that took effect twice would report a failure, and an append would show.
    async fn operate_on(&mut self, name: u32) -> Result<()> {
        let path = self.path_of(name);
        let exists = self.model.contains_key(&name);
        match if exists { self.random.random_range(0..10) } else { 0 } {
            0 => {
                let options = CreateOptions { overwrite: exists, ..CreateOptions::default() };
                let writer = self.client.create(&path, &options).await.context(|| "create")?;
                self.model.insert(name, Vec::new());
                self.write(name, writer).await.context(|| "put")?;
            }
            1..4 => {
                let writer = self.client.append(&path, false).await.context(|| "open to append")?;
                self.write(name, writer).await.context(|| "append")?;
            }
            4 => {
                let other = self.random.random_range(0..NAMES);
                if !self.model.contains_key(&other) {
                    let rename = Rename { source: path, target: self.path_of(other), mode: RenameMode::Exact };
                    assert!(self.client.call(&rename).await?, "{rename:?} did nothing");
                    let bytes = self.model.remove(&name).unwrap();
                    self.model.insert(other, bytes);
                }
            }
            5 | 6 => {
                assert!(self.client.call(&Delete { path, recursive: false }).await?, "a delete did nothing");
                self.model.remove(&name);
            }
            _ => {}
        }
        self.check(name).await.context(|| "read")
    }

    /// Some writers linger between flushes, so that faults find pipelines open.
    async fn write(&mut self, name: u32, mut writer: FileWriter) -> Result<()> {
        loop {
            let length = self.random.random_range(0..MOST_BYTES_AT_ONCE) >> self.random.random_range(0..8);
            let bytes = noise(self.random.random(), length);
            writer.write(&bytes).await?;
            self.model.get_mut(&name).unwrap().extend(bytes);
            match self.random.random_range(0..4) {
                0 => writer.hflush().await?,
                1 => writer.hsync().await?,
                _ => return writer.close().await,
            }
            self.soak.rest(&mut self.random, LONGEST_REST);
            self.check(name).await.context(|| "read while open")?;
        }
    }

    async fn check(&self, name: u32) -> Result<()> {
        let path = self.path_of(name);
        let found = match self.client.open(&path).await {
            Err(error) if error.kind == ErrorKind::NotFound => None,
            reader => Some(reader?.read_to_end().await?),
        };
        let [found, expected] = [found.as_ref(), self.model.get(&name)];
        assert!(
            found == expected,
            "{path} has {:?} bytes, not the {:?} written",
            found.map(Vec::len),
            expected.map(Vec::len)
        );
        Ok(())
    }

    pub async fn check_all(&self) {
        for name in 0..NAMES {
            self.check(name).await.unwrap();
        }
    }

    fn path_of(&self, name: u32) -> DfsPath {
        format!("{}/{name}", self.path).parse().unwrap()
    }
}
