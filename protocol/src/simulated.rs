//! The seam through which a simulation stands in for the world outside a process.
//!
//! The simulation runs DataNodes and clients as tasks of one thread, on tokio's paused clock. Each task belongs to a
//! [`Host`], which carries its calls and connections and may freeze it. In a real process there is no host.
//!
//! A seed replays a run only while the code under simulation leaves nothing else to chance. So it reads the time from
//! `tokio::time::Instant`, takes numbers from [`random`], marks each `select!` as `biased`, and starts tasks through
//! [`inherit`].

use std::{
    future::poll_fn,
    io,
    net::SocketAddr,
    pin::{Pin, pin},
    sync::Arc,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite};

use crate::Result;

/// The two directions of a simulated connection.
pub type Stream = (Pin<Box<dyn AsyncRead + Send + Sync>>, Pin<Box<dyn AsyncWrite + Send + Sync>>);

pub trait Host: Send + Sync {
    /// Makes one try at a call to the master. `id` is as in the call's header.
    fn call(self: Arc<Self>, name: &str, id: &str, message: Bytes) -> BoxFuture<'static, Result<Bytes>>;
    fn connect(self: Arc<Self>, address: SocketAddr) -> BoxFuture<'static, io::Result<Stream>>;
    fn random(&self) -> u64;
    /// Pending while the process is paused, and for ever once it has been killed.
    fn poll_running(&self, context: &mut Context) -> Poll<()>;
}

tokio::task_local! {
    static HOST: Option<Arc<dyn Host>>;
}

/// The host of the running task, if it is simulated.
pub fn host() -> Option<Arc<dyn Host>> {
    HOST.try_with(Clone::clone).ok().flatten()
}

/// Makes `work` a part of the same process as the task that calls this.
pub fn inherit<F: Future>(work: F) -> impl Future<Output = F::Output> {
    on(host(), work)
}

pub fn on<F: Future>(host: Option<Arc<dyn Host>>, work: F) -> impl Future<Output = F::Output> {
    HOST.scope(host.clone(), async move {
        let mut work = pin!(work);
        poll_fn(|context| {
            if let Some(host) = &host {
                ready!(host.poll_running(context));
            }
            work.as_mut().poll(context)
        })
        .await
    })
}

pub fn random() -> u64 {
    host().map_or_else(rand::random, |host| host.random())
}
