//! The master: the real [`Namesystem`] on a [`MemoryStore`], inside a model of its server.
//!
//! Like the server, it commits in the background and holds a reply as long as `Effect::hold` says. A commit takes
//! time, and a crash keeps the commits that had ended.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
    sync::Arc,
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use minidfs_namenode::{
    Config, Door, Hold, Namesystem, Now, Operation, User, offer_all,
    store::{MemoryStore, Store},
};
use minidfs_protocol::{
    Result, Settings,
    call::{Call, CallId},
    messages::namenode::{GetClusterReport, Heartbeat, HeartbeatReply},
};
use rand::RngExt;
use tokio::{
    sync::{Notify, mpsc},
    time::{Instant, sleep, timeout_at},
};

use crate::{
    jobs::{JobHistory, JobTracker},
    network::{Request, network},
    process::{Machine, Process},
    world::{self, pause},
};

pub const USER: &str = "root";
const TICK: Duration = Duration::from_millis(500);
/// In the year 2100, since DataNodes check the expiry of tokens against the real clock.
const FIRST_WALL_MS: u64 = 4_102_444_800_000;

/// What outlives a master.
#[derive(Default)]
pub struct MasterDisk {
    metadata: RefCell<MemoryStore>,
    pub jobs: JobHistory,
    pub longest_sync_millis: usize,
}

impl MasterDisk {
    pub fn new(longest_sync_millis: usize) -> Rc<Self> {
        Rc::new(Self { longest_sync_millis, ..Self::default() })
    }
}

pub struct Master {
    pub process: Arc<Process>,
    pub jobs: JobTracker,
    system: RefCell<Namesystem>,
    disk: Rc<MasterDisk>,
    started: Instant,
    dead_after: Duration,
    durable: Cell<u64>,
    committed: Notify,
    work_to_do: Notify,
    commands: Notify,
    reports: Notify,
}

type Handler = Box<dyn Fn(Rc<Master>, Option<CallId>, Bytes) -> LocalBoxFuture<'static, Result<Bytes>>>;

#[derive(Default)]
pub struct Routes(BTreeMap<&'static str, Handler>);

impl Routes {
    pub fn answer<C: Call>(
        mut self,
        handler: impl AsyncFn(&Master, Option<CallId>, C) -> Result<C::Reply> + Copy + 'static,
    ) -> Self {
        let erased: Handler = Box::new(move |master, id, message| {
            Box::pin(async move {
                Ok(serde_json::to_vec(&handler(&master, id, serde_json::from_slice(&message)?).await?)?.into())
            })
        });
        self.0.insert(C::NAME, erased);
        self
    }
}

impl Door for Routes {
    fn offer<O: Operation>(self) -> Self {
        self.answer(async |master, id, call: O| master.call(id, &call).await)
    }
}

fn now_since(started: Instant) -> Now {
    Now { wall_ms: FIRST_WALL_MS + world::elapsed().as_millis() as u64, uptime: started.elapsed() }
}

impl Master {
    pub fn start(config: Config, settings: &Settings, disk: Rc<MasterDisk>) -> Rc<Self> {
        let (started, dead_after, seed) = (Instant::now(), config.dead_after, world::random(|random| random.random()));
        let system = Namesystem::open(config, &mut *disk.metadata.borrow_mut(), now_since(started), seed).unwrap();
        let master = Rc::new(Self {
            process: Process::start(Machine::Master, None),
            jobs: JobTracker::recover(disk.clone(), settings, dead_after),
            system: system.into(),
            disk,
            started,
            dead_after,
            durable: Cell::new(0),
            committed: Notify::new(),
            work_to_do: Notify::new(),
            commands: Notify::new(),
            reports: Notify::new(),
        });
        let (listener, requests) = mpsc::unbounded_channel();
        network(|network| network.master = Some(listener));
        master.process.spawn(master.clone().serve(requests));
        master.process.spawn(master.clone().commit());
        master.process.spawn(master.clone().keep_time());
        master
    }

    async fn serve(self: Rc<Self>, mut requests: mpsc::UnboundedReceiver<Request>) {
        let routes = JobTracker::routes(offer_all(Routes::default()))
            .answer(async |master, _, call: Heartbeat| Ok(master.heartbeat(&call).await))
            .answer(async |master, _, _: GetClusterReport| Ok(master.system.borrow().cluster_report()));
        while let Some(Request { name, id, message, reply }) = requests.recv().await {
            let answer = routes.0[&*name](self.clone(), id, message);
            self.process.spawn(async move { drop(reply.send(answer.await)) });
        }
    }

    async fn commit(self: Rc<Self>) {
        loop {
            let (transaction, changes) = self.with_system(|system, _| {
                system.work();
                system.take_changes()
            });
            if !changes.is_empty() {
                pause(0..self.disk.longest_sync_millis).await;
                self.disk.metadata.borrow_mut().commit(changes).unwrap();
                pause(0..self.disk.longest_sync_millis).await;
            }
            self.durable.set(transaction);
            self.committed.notify_waiters();
            self.work_to_do.notified().await;
        }
    }

    async fn keep_time(self: Rc<Self>) {
        loop {
            sleep(TICK).await;
            self.with_system(|system, now| system.tick(now));
            self.reports.notify_waiters();
            self.jobs.inspect();
        }
    }

    fn with_system<T>(&self, action: impl FnOnce(&mut Namesystem, Now) -> T) -> T {
        let mut system = self.system.borrow_mut();
        let outcome = action(&mut system, now_since(self.started));
        if system.take_command_signal() {
            self.commands.notify_waiters();
        }
        if system.has_changes() || system.has_work() {
            self.work_to_do.notify_one();
        }
        outcome
    }

    async fn until_durable(&self, transaction: u64) {
        while self.durable.get() < transaction {
            self.committed.notified().await;
        }
    }

    async fn call<O: Operation>(&self, id: Option<CallId>, call: &O) -> Result<O::Reply> {
        let (user, deadline) = (User { name: USER.into(), groups: Vec::new() }, Instant::now() + self.dead_after);
        loop {
            let reported = self.reports.notified();
            let (reply, transaction) =
                self.with_system(|system, now| (system.execute(call, &user, id, now), system.pending_transaction()));
            match O::EFFECT.hold(&reply) {
                Hold::ForReports if timeout_at(deadline, reported).await.is_ok() => continue,
                Hold::ForDisk | Hold::ForWorkingDisk => self.until_durable(transaction).await,
                Hold::ToWakeOthers => self.reports.notify_waiters(),
                Hold::ForReports | Hold::No => {}
            }
            return reply;
        }
    }

    async fn heartbeat(&self, call: &Heartbeat) -> HeartbeatReply {
        self.with_system(|system, now| system.heartbeat(call, now));
        let deadline = Instant::now() + call.wait;
        loop {
            let ordered = self.commands.notified();
            let reply = self.with_system(|system, _| system.commands_for(call));
            if !reply.commands.is_empty() || timeout_at(deadline, ordered).await.is_err() {
                self.until_durable(reply.transaction).await;
                return reply;
            }
        }
    }
}
