//! The JobTracker's side of each worker's session: its orders on their way, and whether it still answers.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use minidfs_protocol::{
    Result, error,
    ids::NodeId,
    messages::{
        jobs::{JobId, Slots},
        trackers::{AwaitOrders, Machine, Order, RegisterTracker},
    },
};
use tokio::sync::Notify;

use crate::scheduler::Time;

/// A worker whose connection broke has this long to call again. A killed process is thus noticed at once.
const RECONNECT_GRACE: Duration = Duration::from_millis(100);
/// What one map slot and one reduce slot are taken to need: two buffers of the default size, and the user's code.
const MEMORY_PER_SLOT_PAIR: u64 = 768 << 20;

pub struct Sessions {
    pub live: BTreeMap<NodeId, Session>,
    /// Kept after a worker is lost, since its maps stay in the lists that reduces follow.
    urls: BTreeMap<NodeId, String>,
    pub dead_after: Duration,
}

pub struct Session {
    pub tracker: RegisterTracker,
    /// The jobs that the worker has been told of.
    pub jobs: BTreeSet<JobId>,
    /// Rung when there are orders.
    pub bell: Arc<Notify>,
    number: u64,
    /// Those after the first `obeyed`.
    orders: VecDeque<Order>,
    obeyed: u64,
    /// When the poll that is open came.
    polling_since: Option<Time>,
    /// When the last one ended.
    idle_since: Time,
    deadline: Time,
}

impl Session {
    pub fn send(&mut self, order: Order) {
        self.orders.push_back(order);
        self.bell.notify_waiters();
    }

    fn is_late(&self, now: Time) -> bool {
        self.polling_since.is_none() && now > self.idle_since + RECONNECT_GRACE
    }

    pub fn orders_after(&self, obeyed: u64) -> Vec<Order> {
        // A poll that was overtaken by a later one has nobody waiting for its reply.
        if obeyed == self.obeyed { self.orders.iter().cloned().collect() } else { Vec::new() }
    }
}

impl Sessions {
    pub fn new(dead_after: Duration) -> Self {
        Self { live: BTreeMap::new(), urls: BTreeMap::new(), dead_after }
    }

    pub fn open(&mut self, tracker: RegisterTracker, now: Time) -> u64 {
        let number = rand::random();
        self.urls.insert(tracker.worker.clone(), tracker.url.clone());
        let session = Session {
            tracker,
            jobs: BTreeSet::new(),
            bell: Arc::default(),
            number,
            orders: VecDeque::new(),
            obeyed: 0,
            polling_since: None,
            idle_since: now,
            deadline: now + self.dead_after,
        };
        self.live.insert(session.tracker.worker.clone(), session);
        number
    }

    pub fn url(&self, worker: &NodeId) -> String {
        self.urls[worker].clone()
    }

    pub fn close(&mut self, worker: &NodeId) -> bool {
        self.live.remove(worker).is_some()
    }

    pub fn find(&mut self, poll: &AwaitOrders) -> Result<&mut Session> {
        let session = self.live.get_mut(&poll.worker).filter(|session| session.number == poll.session);
        session.ok_or_else(|| error!(NotFound, "the master no longer knows this session of {}", poll.worker))
    }

    /// A poll is a sign of life, and acknowledges orders.
    pub fn heard(&mut self, poll: &AwaitOrders, now: Time) -> Result<&mut Session> {
        let deadline = now + self.dead_after;
        let session = self.find(poll)?;
        (session.polling_since, session.deadline) = (Some(now), deadline);
        while session.obeyed < poll.obeyed && session.orders.pop_front().is_some() {
            session.obeyed += 1;
        }
        Ok(session)
    }

    /// The poll that came at `heard` was answered, or else its connection broke.
    pub fn poll_ended(&mut self, poll: &AwaitOrders, heard: Time, broke: bool, now: Time) {
        if let Some(session) = self.find(poll).ok().filter(|session| session.polling_since == Some(heard)) {
            (session.polling_since, session.idle_since) = (None, now);
            session.deadline = if broke { now + RECONNECT_GRACE } else { session.deadline };
        }
    }

    /// The addresses of workers whose next poll is late. One that died between two polls left none to break.
    pub fn late(&self, now: Time) -> Vec<String> {
        self.live.values().filter(|session| session.is_late(now)).map(|session| session.tracker.url.clone()).collect()
    }

    /// Nothing listens at this address. A worker that polls all the same is only behind a firewall.
    pub fn refused(&mut self, url: &str, now: Time) {
        let gone = self.live.values_mut().filter(|session| session.tracker.url == url && session.is_late(now));
        gone.for_each(|session| session.deadline = session.deadline.min(now));
    }

    pub fn excuse(&mut self, pause: Duration) {
        self.live.values_mut().for_each(|session| session.deadline += pause);
    }

    pub fn remove_job(&mut self, job: JobId) {
        for session in self.live.values_mut() {
            if session.jobs.remove(&job) {
                session.send(Order::RemoveJob { job });
            }
        }
    }

    pub fn any_polling(&self) -> bool {
        self.live.values().any(|session| session.polling_since.is_some())
    }

    pub fn overdue(&self, now: Time) -> Vec<NodeId> {
        self.live.iter().filter(|(_, session)| session.deadline < now).map(|(name, _)| name.clone()).collect()
    }

    /// Each worker's slots: those it asked for, or else its share of its machine.
    pub fn slots(&self) -> impl Iterator<Item = (&RegisterTracker, Slots)> {
        let trackers = self.live.values().map(|session| &session.tracker);
        let mut workers_on = BTreeMap::<&str, u32>::new();
        trackers.clone().for_each(|tracker| *workers_on.entry(&tracker.machine.name).or_default() += 1);
        trackers.map(move |tracker| {
            let share = share_of(&tracker.machine, workers_on[tracker.machine.name.as_str()]);
            (tracker, Slots { map: tracker.map_slots.unwrap_or(share), reduce: tracker.reduce_slots.unwrap_or(share) })
        })
    }
}

/// Enough slots that no core idles, if memory allows; and always one.
fn share_of(machine: &Machine, workers: u32) -> u32 {
    let by_memory = machine.memory_bytes / MEMORY_PER_SLOT_PAIR / u64::from(workers);
    u64::from(machine.cores.div_ceil(workers)).min(by_memory).max(1) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machine(cores: u32, gib: u64) -> Machine {
        Machine { name: "host".to_owned(), cores, memory_bytes: gib << 30 }
    }

    #[test]
    fn workers_share_a_machine_by_cores_and_by_memory() {
        assert_eq!(share_of(&machine(2, 16), 4), 1);
        assert_eq!(share_of(&machine(10, 16), 4), 3);
        assert_eq!(share_of(&machine(16, 64), 1), 16);
        assert_eq!(share_of(&machine(16, 4), 4), 1);
    }

    #[test]
    fn orders_are_sent_again_until_acknowledged() {
        let (worker, now) = (NodeId::from("w"), Time::ZERO);
        let tracker = RegisterTracker {
            worker: worker.clone(),
            rack: "/r".into(),
            url: String::new(),
            machine: machine(1, 1),
            map_slots: None,
            reduce_slots: None,
        };
        let mut sessions = Sessions::new(Duration::from_secs(10));
        let session = sessions.open(tracker, now);
        for number in 0..2 {
            sessions.live.get_mut(&worker).unwrap().send(Order::RemoveJob { job: JobId { epoch: 0, number } });
        }
        let poll = |obeyed| AwaitOrders { worker: worker.clone(), session, obeyed };
        let sent = [0, 0, 1, 0, 2].map(|obeyed| sessions.heard(&poll(obeyed), now).unwrap().orders_after(obeyed).len());
        assert_eq!(sent, [2, 2, 1, 0, 0]);

        assert!(sessions.overdue(Duration::from_secs(1)).is_empty());
        assert!(sessions.any_polling());
        sessions.poll_ended(&poll(2), now, true, now);
        assert!(!sessions.any_polling());
        assert_eq!(sessions.overdue(Duration::from_secs(1)), [worker]);
    }
}
