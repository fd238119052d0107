//! Users of the real client. Each changes only its own files, one call after another, so the model knows what they
//! hold; but it reads everybody's, also while they are written.

use std::{cell::RefCell, rc::Rc, sync::Arc, time::Duration};

use minidfs_client::dfs::{Client, CreateOptions, FileWriter};
use minidfs_protocol::{DfsPath, ErrorKind, Result, messages::namenode::*};

use crate::{
    cluster::{BLOCK_BYTES, Cluster},
    model::File,
    process::{Machine, Process},
    replicas,
    world::{between, chance, elapsed, note, pause, pick, random_bytes},
};

/// How long after the last fault a file may stay open.
const RECOVERY_TIME: Duration = Duration::from_mins(3);

pub type SharedFile = Rc<RefCell<File>>;
/// The files of all users.
pub type Files = Rc<RefCell<Vec<SharedFile>>>;

pub struct User {
    cluster: Rc<Cluster>,
    process: Arc<Process>,
    client: Client,
    everyones: Files,
    own: Vec<SharedFile>,
    names_used: usize,
}

impl User {
    /// Works until the cluster is calm, and leaves its files closed.
    pub async fn work(cluster: Rc<Cluster>, number: usize, everyones: Files) {
        let (process, client) = (Process::start(Machine::Client(number), None), cluster.client());
        let mut user = Self { cluster, process: process.clone(), client, everyones, own: Vec::new(), names_used: 0 };
        let damages = chance(0.5);
        let work = async {
            while !user.cluster.is_calm.get() {
                pause(0..2000).await;
                match (between(0..16), (!user.own.is_empty()).then(|| pick(&user.own))) {
                    (0..4, Some(file)) => user.append(&file).await,
                    (4 | 5, Some(file)) => user.truncate(&file).await,
                    (6, Some(file)) => user.rename(&file).await,
                    (7, Some(file)) => user.delete(&file).await,
                    (8, Some(file)) => user.create(Some(file)).await,
                    (9, Some(file)) if damages => user.damage(&file).await,
                    (9..14, Some(_)) => user.read_any().await,
                    _ => user.create(None).await,
                }
            }
        };
        process.run(work).await;
        process.outlast_calls().await;
    }

    fn new_path(&mut self) -> DfsPath {
        self.names_used += 1;
        format!("/files/{}-{}", self.process.machine, self.names_used).parse().unwrap()
    }

    async fn create(&mut self, replaced: Option<SharedFile>) {
        let overwrite = replaced.is_some();
        let file = replaced.unwrap_or_else(|| Rc::new(File::new(self.new_path()).into()));
        let path = begin_change(&file);
        note!("creating {path}");
        let options = CreateOptions { overwrite, expect_data: chance(0.7), ..CreateOptions::default() };
        let Ok(writer) = self.client.create(&path, &options).await else {
            // A repeat of the call may succeed where the call did not.
            self.process.outlast_calls().await;
            self.client.call(&Delete { path, recursive: false }).await.unwrap();
            return self.forget(&file);
        };
        file.borrow_mut().close_at(0);
        file.borrow_mut().epoch += 1;
        if !overwrite {
            self.own.push(file.clone());
            self.everyones.borrow_mut().push(file.clone());
        }
        self.write(&file, Ok(writer)).await;
    }

    async fn append(&mut self, file: &SharedFile) {
        let path = begin_writing(file);
        note!("appending to {path}");
        let writer = self.client.append(&path, chance(0.1)).await;
        self.write(file, writer).await;
    }

    /// Writes, flushes and syncs for a while. Then it closes the file, or dies with it open.
    async fn write(&mut self, file: &SharedFile, writer: Result<FileWriter>) {
        let path = file.borrow().path.clone();
        let writing = async {
            let mut writer = writer?;
            assert_eq!(writer.position(), file.borrow().bytes.len() as u64, "{path} was opened at a wrong length");
            for _ in 0..between(0..6) {
                let bytes = random_bytes(between(1..pick(&[20, 700, BLOCK_BYTES * 3 / 2])));
                file.borrow_mut().bytes.extend(&bytes);
                let (length, power_cuts) = (file.borrow().bytes.len(), self.cluster.power_cuts.get());
                writer.write(&bytes).await?;
                match between(0..3) {
                    0 => writer.hflush().await.map(|()| file.borrow_mut().flushed = (length, power_cuts))?,
                    1 => writer.hsync().await.map(|()| file.borrow_mut().synced = length)?,
                    _ => {}
                }
                note!("{path} has {length} bytes, and {} are promised", file.borrow().promised(power_cuts));
                pause(0..pick(&[2, 2, 2000])).await;
                if chance(0.15) {
                    self.read(file).await;
                }
            }
            if chance(0.15) { Ok(false) } else { writer.close().await.map(|()| true) }
        };
        let closed: Result<bool> = writing.await;
        note!("the writer of {path} ends: {:?}", closed.as_ref().map_err(|error| error.kind));
        tracing::debug!("{closed:?}");
        if closed == Ok(true) {
            let length = file.borrow().bytes.len();
            file.borrow_mut().close_at(length);
        } else {
            self.recover(file).await;
        }
    }

    /// Has the file closed, and learns what is left of it.
    async fn recover(&mut self, file: &SharedFile) -> Option<usize> {
        let (path, mut deadline) = (file.borrow().path.clone(), None);
        self.process.outlast_calls().await;
        while !self.client.call(&RecoverLease { path: path.clone() }).await.unwrap() {
            if self.cluster.is_calm.get() && elapsed() > *deadline.get_or_insert(elapsed() + RECOVERY_TIME) {
                assert!(file.borrow().is_at_risk, "{path} is never closed");
                note!("excused: {path}");
                self.delete(file).await;
                return None;
            }
            pause(100..2000).await;
        }
        let status = self.client.call(&GetFileStatus { path: path.clone(), with_locations: false }).await.unwrap();
        let (length, mut file) = (status.expect("the file exists").length as usize, file.borrow_mut());
        let allowed = file.promised(self.cluster.power_cuts.get())..=file.bytes.len();
        note!("{path} was closed with {length} bytes");
        assert!(allowed.contains(&length), "{path} was closed with {length} bytes, and must have {allowed:?}");
        file.close_at(length);
        Some(length)
    }

    async fn truncate(&mut self, file: &SharedFile) {
        let (path, length) = (begin_writing(file), between(0..file.borrow().bytes.len() + 1));
        note!("truncating {path} to {length}");
        begin_change(file);
        file.borrow_mut().synced = length;
        let outcome = self.client.call(&Truncate { path, length: length as u64, client: "cutter".to_owned() }).await;
        if let Some(left) = self.recover(file).await {
            assert!(outcome.is_err() || left == length, "a truncation to {length} left {left} bytes");
            file.borrow_mut().epoch += 1;
        }
    }

    async fn rename(&mut self, file: &SharedFile) {
        let (source, target) = (begin_change(file), self.new_path());
        note!("renaming {source} to {target}");
        let renamed = self.client.call(&Rename { source, target: target.clone(), mode: RenameMode::Exact }).await;
        assert_eq!(renamed, Ok(true), "a rename takes effect once");
        file.borrow_mut().path = target;
        file.borrow_mut().epoch += 1;
    }

    async fn delete(&mut self, file: &SharedFile) {
        self.forget(file);
        file.borrow_mut().epoch |= 1;
        let path = file.borrow().path.clone();
        note!("deleting {path}");
        assert_eq!(self.client.call(&Delete { path, recursive: false }).await, Ok(true), "a delete takes effect once");
    }

    fn forget(&mut self, file: &SharedFile) {
        self.own.retain(|other| !Rc::ptr_eq(other, file));
        self.everyones.borrow_mut().retain(|other| !Rc::ptr_eq(other, file));
    }

    /// Damages one replica of a block, once, and only while it has all its replicas.
    async fn damage(&mut self, file: &SharedFile) {
        let path = file.borrow().path.clone();
        let locate = GetBlockLocations { path, offset: 0, length: u64::MAX, near: None };
        let blocks = self.client.call(&locate).await.unwrap().blocks;
        if let Some(block) = (!blocks.is_empty()).then(|| pick(&blocks).block)
            && !file.borrow().damaged.contains(&block.id)
            && replicas::damage_one(&self.cluster, block)
        {
            file.borrow_mut().damaged.insert(block.id);
        }
    }

    async fn read_any(&self) {
        let file = pick(&self.everyones.borrow());
        self.read(&file).await;
    }

    /// A read may fail while there are faults, but whatever it gives must be right.
    async fn read(&self, file: &SharedFile) {
        let outcome = read_and_check(&self.cluster, &self.client, file).await;
        note!("read {}: {:?}", file.borrow().path, outcome.map_err(|error| error.kind));
    }
}

pub async fn read_and_check(cluster: &Cluster, client: &Client, file: &SharedFile) -> Result<usize> {
    let (path, promise) = (file.borrow().path.clone(), file.borrow().promise(cluster.power_cuts.get()));
    let mut reader = client.open(&path).await.inspect_err(|error| {
        assert!(error.kind != ErrorKind::NotFound || !file.borrow().is_unchanged_since(promise), "{path} is lost");
    })?;
    let (mut bytes, mut outcome) = (Vec::new(), Ok(()));
    while outcome.is_ok() && reader.position() < reader.len() {
        outcome = reader.read_chunk().await.map(|chunk| bytes.extend(chunk));
    }
    file.borrow().check_read(promise, cluster.power_cuts.get(), reader.len() as usize, &bytes);
    outcome.map(|()| bytes.len())
}

fn begin_change(file: &SharedFile) -> DfsPath {
    file.borrow_mut().epoch += 1;
    file.borrow().path.clone()
}

fn begin_writing(file: &SharedFile) -> DfsPath {
    let mut file = file.borrow_mut();
    file.is_at_risk |= !file.damaged.is_empty();
    file.path.clone()
}
