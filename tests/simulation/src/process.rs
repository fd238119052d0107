//! A simulated process: a group of tasks that are paused and killed together.

use std::{
    fmt, io,
    net::SocketAddr,
    sync::{Arc, Mutex},
    task::{Context, Poll, Waker},
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use minidfs_datanode::MemoryDisk;
use minidfs_protocol::{
    Result,
    simulated::{self, Host, Stream},
};
use rand::RngExt;
use tokio::task::{AbortHandle, JoinHandle};
use tokio_util::sync::CancellationToken;

use crate::{network, world};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Machine {
    Master,
    Worker(usize),
    Client(usize),
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Master => write!(f, "master"),
            Self::Worker(number) => write!(f, "w{number}"),
            Self::Client(number) => write!(f, "c{number}"),
        }
    }
}

pub struct Process {
    pub machine: Machine,
    pub killed: CancellationToken,
    /// Each of its calls that the master may yet act on holds a clone.
    pub calls_in_flight: Arc<()>,
    /// A process dies in the middle of whatever it does when this disk fails.
    disk: Option<MemoryDisk>,
    /// While it is paused, the tasks to wake afterwards.
    paused: Mutex<Option<Vec<Waker>>>,
    tasks: Mutex<Vec<AbortHandle>>,
}

impl Process {
    pub fn start(machine: Machine, disk: Option<MemoryDisk>) -> Arc<Self> {
        let (killed, calls_in_flight, paused, tasks) = Default::default();
        Arc::new(Self { machine, killed, calls_in_flight, disk, paused, tasks })
    }

    /// Makes `work` a part of this process.
    pub fn run<F: Future>(self: &Arc<Self>, work: F) -> impl Future<Output = F::Output> + use<F> {
        simulated::on(Some(self.clone()), Box::pin(work))
    }

    pub fn spawn<T: 'static>(self: &Arc<Self>, work: impl Future<Output = T> + 'static) -> JoinHandle<T> {
        let task = tokio::task::spawn_local(self.run(work));
        let mut tasks = self.tasks.lock().unwrap();
        tasks.retain(|task| !task.is_finished());
        tasks.push(task.abort_handle());
        task
    }

    pub fn is_alive(&self) -> bool {
        !self.killed.is_cancelled() && !self.disk.as_ref().is_some_and(MemoryDisk::has_failed)
    }

    /// The tasks that the product started are left frozen, so that they tidy nothing up.
    pub fn kill(&self) {
        self.killed.cancel();
        self.tasks.lock().unwrap().drain(..).for_each(|task| task.abort());
    }

    pub fn pause(&self) {
        self.paused.lock().unwrap().get_or_insert_default();
    }

    pub fn resume(&self) {
        self.paused.lock().unwrap().take().into_iter().flatten().for_each(Waker::wake);
    }

    /// Waits until no late or repeated call of this process can still take effect.
    pub async fn outlast_calls(&self) {
        while Arc::strong_count(&self.calls_in_flight) > 1 {
            world::pause(100..200).await;
        }
    }
}

impl Host for Process {
    fn call(self: Arc<Self>, name: &str, id: &str, message: Bytes) -> BoxFuture<'static, Result<Bytes>> {
        Box::pin(network::call(self, name.to_owned(), id.to_owned(), message))
    }

    fn connect(self: Arc<Self>, address: SocketAddr) -> BoxFuture<'static, io::Result<Stream>> {
        Box::pin(network::connect(self, address))
    }

    fn random(&self) -> u64 {
        world::random(|random| random.random())
    }

    fn poll_running(&self, context: &mut Context) -> Poll<()> {
        match &mut *self.paused.lock().unwrap() {
            _ if !self.is_alive() => Poll::Pending,
            Some(waiting) => {
                waiting.push(context.waker().clone());
                Poll::Pending
            }
            None => Poll::Ready(()),
        }
    }
}
