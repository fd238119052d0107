//! A model of the JobTracker around the real [`Scheduler`]: workers' sessions, and a history that outlives a crash.

use std::{cell::RefCell, collections::BTreeMap, rc::Rc, time::Duration};

use minidfs_protocol::{
    Result, Settings, error,
    ids::NodeId,
    messages::jobs::{Counters, JobId, JobState, Slots},
};
use minidfs_trackers::scheduler::{Action, Checkpoint, Ending, NewJob, Rules, Scheduler, Time};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tokio::{sync::Notify, time::timeout};

use super::{AskMaps, AskOrders, AskVerdict, Ended, FetchFailed, Join, Order, Plan};
use crate::{
    master::{MasterDisk, Routes},
    world::{elapsed, random},
};

const ATTEMPTS_PER_RUN: u32 = 1000;

#[derive(Default)]
pub struct JobHistory(RefCell<BTreeMap<JobId, Record>>);

struct Record {
    plan: Plan,
    runs: u32,
    checkpoint: Option<Checkpoint>,
    verdict: Option<(JobState, Option<String>)>,
}

struct Session {
    number: u64,
    last_heard: Time,
    orders: Vec<Order>,
}

pub struct JobTracker {
    scheduler: RefCell<Scheduler>,
    sessions: RefCell<BTreeMap<NodeId, Session>>,
    disk: Rc<MasterDisk>,
    rules: Rules,
    dead_after: Duration,
    has_orders: Notify,
}

impl JobTracker {
    pub fn recover(disk: Rc<MasterDisk>, settings: &Settings, dead_after: Duration) -> Self {
        let (scheduler, rules) = (Scheduler::new(random(StdRng::from_rng)), Rules::from_settings(settings).unwrap());
        let (sessions, has_orders) = Default::default();
        let tracker = Self { scheduler: scheduler.into(), sessions, disk, rules, dead_after, has_orders };
        for record in tracker.disk.jobs.0.borrow_mut().values_mut().filter(|record| record.verdict.is_none()) {
            tracker.start(record);
        }
        tracker
    }

    fn start(&self, record: &mut Record) {
        let (Plan { id, splits, reduces, .. }, mut scheduler) = (record.plan.clone(), self.scheduler.borrow_mut());
        let ((name, user), rules) = (Default::default(), self.rules.clone());
        let first_attempt = record.runs * ATTEMPTS_PER_RUN;
        record.runs += 1;
        scheduler.submit(NewJob { id, name, user, splits, reduces, rules, first_attempt }, elapsed());
        if let Some(checkpoint) = record.checkpoint.clone() {
            scheduler.restore(id, checkpoint);
        }
    }

    pub fn routes(routes: Routes) -> Routes {
        routes
            .answer(async |master, _, plan: Plan| master.jobs.submit(plan))
            .answer(async |master, _, AskVerdict(job)| Ok(master.jobs.disk.jobs.0.borrow()[&job].verdict.clone()))
            .answer(async |master, _, call: Join| Ok(master.jobs.join(call)))
            .answer(async |master, _, call: AskOrders| master.jobs.orders(&call).await)
            .answer(async |master, _, AskMaps(job, from)| {
                let scheduler = master.jobs.scheduler.borrow();
                Ok(scheduler.map_completions(job, from).map(|(map, worker)| (map, worker.clone())).collect())
            })
            .answer(async |master, _, FetchFailed { reduce, map }| {
                master.jobs.change(|scheduler| scheduler.fetch_failed(reduce, map, "it is out of reach"));
                Ok(())
            })
            .answer(async |master, _, Ended(attempt, outcome)| {
                let ending = match outcome {
                    Ok(()) => Ending::Succeeded(Counters::default()),
                    Err(error) => Ending::Failed { message: error.message, stderr: String::new() },
                };
                master.jobs.change(|scheduler| scheduler.attempt_ended(attempt, ending, elapsed()));
                Ok(())
            })
    }

    fn submit(&self, plan: Plan) -> Result<()> {
        self.disk.jobs.0.borrow_mut().entry(plan.id).or_insert_with(|| {
            let mut record = Record { plan, runs: 0, checkpoint: None, verdict: None };
            self.start(&mut record);
            record
        });
        self.change(|_| ());
        Ok(())
    }

    fn join(&self, Join(worker, rack): Join) -> u64 {
        let session = Session { number: random(|random| random.random()), last_heard: elapsed(), orders: Vec::new() };
        let number = session.number;
        self.sessions.borrow_mut().insert(worker.clone(), session);
        self.change(|scheduler| {
            scheduler.worker_lost(&worker, elapsed());
            scheduler.set_worker(&worker, &rack, Slots { map: 1, reduce: 1 });
        });
        number
    }

    async fn orders(&self, call: &AskOrders) -> Result<Vec<Order>> {
        let look = || {
            let mut sessions = self.sessions.borrow_mut();
            let session = sessions.get_mut(&call.worker).filter(|session| session.number == call.session);
            let session = session.ok_or_else(|| error!(NotFound, "the session is over"))?;
            session.last_heard = elapsed();
            Ok(session.orders[call.obeyed..].to_vec())
        };
        let wait = async {
            while look().as_ref().is_ok_and(Vec::is_empty) {
                self.has_orders.notified().await;
            }
        };
        let _ = timeout(self.dead_after / 2, wait).await;
        look()
    }

    pub fn inspect(&self) {
        self.change(|scheduler| {
            let is_silent = |_: &NodeId, session: &mut Session| elapsed() > session.last_heard + self.dead_after;
            for (worker, _) in self.sessions.borrow_mut().extract_if(.., is_silent) {
                scheduler.worker_lost(&worker, elapsed());
            }
            scheduler.inspect(elapsed());
        });
    }

    /// Tells the scheduler of an event, and carries out what it decides.
    fn change(&self, event: impl FnOnce(&mut Scheduler)) {
        let mut scheduler = self.scheduler.borrow_mut();
        event(&mut scheduler);
        let mut history = self.disk.jobs.0.borrow_mut();
        for action in scheduler.decide(elapsed()) {
            let (worker, order) = match action {
                Action::Launch { worker, attempt, work } => {
                    let record = history.get_mut(&attempt.task.job).unwrap();
                    record.checkpoint = scheduler.checkpoint(attempt.task.job);
                    (worker, Order::Launch(attempt, work, record.plan.clone()))
                }
                Action::Kill { worker, attempt } => (worker, Order::Kill(attempt)),
                Action::JobEnded(report) => {
                    history.get_mut(&report.summary.id).unwrap().verdict =
                        Some((report.status.state, report.status.diagnosis));
                    continue;
                }
            };
            self.sessions.borrow_mut().entry(worker).and_modify(|session| session.orders.push(order));
            self.has_orders.notify_waiters();
        }
    }
}
