//! The scheduler's behaviour, told as stories. Time is simulated: nothing sleeps.

mod placement;
mod trouble;

use minidfs_protocol::{
    Settings,
    messages::{
        jobs::{Counter, Counters, TaskKind},
        trackers::{AttemptState, Locality},
    },
};
use rand::{RngExt, SeedableRng, seq::IteratorRandom};

use super::*;

const SECOND: Duration = Duration::from_secs(1);

/// Workers `w0`, `w1` and so on, two to a rack, each with one slot of each kind.
struct Story {
    scheduler: Scheduler,
    now: Time,
    running: BTreeMap<AttemptId, NodeId>,
    told_to_stop: BTreeSet<AttemptId>,
    committed: Vec<AttemptId>,
    ended: BTreeMap<JobId, JobReport>,
    submitted: u32,
}

fn worker(number: u32) -> NodeId {
    format!("w{number}").as_str().into()
}

impl Story {
    fn with_workers(workers: u32) -> Self {
        let mut story = Self {
            scheduler: Scheduler::new(StdRng::seed_from_u64(1)),
            now: Time::ZERO,
            running: BTreeMap::new(),
            told_to_stop: BTreeSet::new(),
            committed: Vec::new(),
            ended: BTreeMap::new(),
            submitted: 0,
        };
        (0..workers).for_each(|number| story.join(number));
        story
    }

    fn join(&mut self, number: u32) {
        let rack = format!("/r{}", number / 2).as_str().into();
        self.scheduler.set_worker(&worker(number), &rack, Slots { map: 1, reduce: 1 });
        self.decide();
    }

    fn decide(&mut self) {
        for action in self.scheduler.decide(self.now) {
            match action {
                Action::Launch { worker, attempt, work } => {
                    let rival =
                        |(other, place): (&AttemptId, _)| other.task.kind == attempt.task.kind && place == &worker;
                    let takes_slot = matches!(attempt.task.kind, TaskKind::Map | TaskKind::Reduce);
                    assert!(!takes_slot || !self.running.iter().any(rival), "{worker} has no slot for {attempt}");
                    assert!(takes_slot || self.running.keys().all(|other| other.task.job != attempt.task.job));
                    if let TaskWork::Commit { winners } = work {
                        self.committed = winners;
                    }
                    self.running.insert(attempt, worker);
                }
                Action::Kill { attempt, .. } => assert!(self.told_to_stop.insert(attempt)),
                Action::JobEnded(report) => assert!(self.ended.insert(report.summary.id, *report).is_none()),
            }
        }
    }

    /// Each map is given by the workers that hold its split.
    fn submit(&mut self, maps: &[&[u32]], reduces: u32, assignments: &[&str]) -> JobId {
        let mut settings = Settings::default();
        assignments.iter().for_each(|assignment| settings.assign(assignment).unwrap());
        let split = |holders: &&[u32]| SplitSpec {
            label: "/in:0+1".to_owned(),
            length: 1,
            workers: holders.iter().copied().map(worker).collect(),
            payload: serde_json::Value::Null,
        };
        self.submitted += 1;
        let id = JobId { epoch: 1, number: self.submitted };
        let (splits, rules) = (maps.iter().map(split).collect(), Rules::from_settings(&settings).unwrap());
        let (name, user) = Default::default();
        self.scheduler.submit(NewJob { id, name, user, splits, reduces, rules, first_attempt: 0 }, self.now);
        self.decide();
        id
    }

    fn all(&self, job: JobId, kind: TaskKind) -> Vec<AttemptId> {
        self.running.keys().copied().filter(|id| (id.task.job, id.task.kind) == (job, kind)).collect()
    }

    fn the(&self, job: JobId, kind: TaskKind) -> AttemptId {
        let all = self.all(job, kind);
        assert_eq!(all.len(), 1, "{:?}", self.running);
        all[0]
    }

    fn on(&self, number: u32, kind: TaskKind) -> AttemptId {
        *self.running.iter().find(|(id, place)| id.task.kind == kind && **place == worker(number)).unwrap().0
    }

    fn end(&mut self, attempt: AttemptId, ending: Ending) {
        self.running.remove(&attempt).unwrap();
        self.told_to_stop.remove(&attempt);
        self.scheduler.attempt_ended(attempt, ending, self.now);
        self.decide();
    }

    /// Each map reads one record.
    fn succeed(&mut self, attempt: AttemptId) {
        let mut counters = Counters::default();
        counters.count(Counter::MapInputRecords, (attempt.task.kind == TaskKind::Map).into());
        self.end(attempt, Ending::Succeeded(counters));
    }

    fn progress(&mut self, attempt: AttemptId, progress: f32, fetched_bytes: u64) {
        let mut counters = Counters::default();
        counters.count(Counter::ReduceShuffleBytes, fetched_bytes);
        self.scheduler.progress(ReportProgress { attempt, progress, status: String::new(), counters }, self.now);
    }

    fn fail(&mut self, attempt: AttemptId) {
        self.end(attempt, Ending::Failed { message: "exit code 37".to_owned(), stderr: "no such column".to_owned() });
    }

    fn lose(&mut self, number: u32) {
        self.running.retain(|_, place| *place != worker(number));
        self.told_to_stop.retain(|attempt| self.running.contains_key(attempt));
        self.scheduler.worker_lost(&worker(number), self.now);
        self.decide();
    }

    fn advance(&mut self, time: Duration) {
        self.now += time;
        self.scheduler.inspect(self.now);
        self.decide();
    }

    /// Lets attempts succeed, maps first, until the job is over.
    fn finish(&mut self, job: JobId) -> &JobReport {
        for _ in 0..10_000 {
            if self.ended.contains_key(&job) {
                return &self.ended[&job];
            }
            match self.running.keys().copied().find(|attempt| self.can_end(*attempt)) {
                Some(attempt) => self.succeed(attempt),
                None => self.advance(SECOND),
            }
        }
        panic!("{job} is stuck with {:?}", self.running);
    }

    fn can_end(&self, attempt: AttemptId) -> bool {
        attempt.task.kind != TaskKind::Reduce
            || self.told_to_stop.contains(&attempt)
            || self.scheduler.jobs[&attempt.task.job].stage(TaskKind::Map).is_done()
    }

    fn locality(&self, attempt: AttemptId) -> Option<Locality> {
        self.scheduler.jobs[&attempt.task.job].attempt(attempt).report.locality
    }
}
