//! The scheduler's behaviour, told as stories. Time is simulated: nothing sleeps.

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

#[test]
fn a_small_job_starts_at_once_and_commits_its_reduce() {
    let mut story = Story::with_workers(4);
    let job = story.submit(&[&[2]], 1, &[]);
    let reduce = story.the(job, TaskKind::Reduce);
    assert_eq!(story.running[&story.the(job, TaskKind::Map)], worker(2));
    let status = story.finish(job).status.clone();
    assert_eq!((status.state, status.counters.value(Counter::DataLocalMaps)), (JobState::Succeeded, 1));
    assert_eq!((story.committed, story.now), (vec![reduce], Time::ZERO));
}

#[test]
fn a_job_with_no_tasks_still_commits() {
    let mut story = Story::with_workers(1);
    let job = story.submit(&[], 0, &[]);
    story.succeed(story.the(job, TaskKind::Commit));
    assert_eq!(story.ended[&job].status.state, JobState::Succeeded);
}

#[test]
fn a_map_waits_for_its_worker_then_for_its_rack_then_runs_anywhere() {
    let mut story = Story::with_workers(4);
    let job = story.submit(&[&[0], &[0], &[0]], 0, &["mapred.fairscheduler.locality.delay=1000"]);
    assert_eq!(story.running.len(), 1);
    assert_eq!(story.scheduler.next_wakeup(), Some(SECOND));
    story.advance(SECOND);
    assert_eq!(story.running.len(), 2);
    story.advance(SECOND);
    let localities: Vec<_> = story.all(job, TaskKind::Map).iter().filter_map(|map| story.locality(*map)).collect();
    assert_eq!(localities, [Locality::NodeLocal, Locality::RackLocal, Locality::OffRack]);
}

#[test]
fn a_stream_of_local_launches_does_not_keep_other_workers_idle() {
    let mut story = Story::with_workers(2);
    story.submit(&[&[0u32][..]; 50], 0, &["mapred.fairscheduler.locality.delay=1000"]);
    for _ in 0..10 {
        story.advance(SECOND / 10);
        story.succeed(story.on(0, TaskKind::Map));
    }
    for number in [1, 0, 1, 0] {
        story.succeed(story.on(number, TaskKind::Map));
        assert_eq!(story.running.len(), 2);
    }
}

#[test]
fn greedy_takes_the_nearest_map_and_blind_the_first() {
    for (policy, index) in [("greedy", 2), ("blind", 0)] {
        let mut story = Story::with_workers(4);
        story.submit(&[&[0], &[1], &[2], &[3]], 0, &[]);
        let job = story.submit(&[&[3], &[1], &[0]], 0, &[&format!("minidfs.scheduler={policy}")]);
        story.succeed(story.on(0, TaskKind::Map));
        assert_eq!(story.the(job, TaskKind::Map).task.index, index);
    }
}

#[test]
fn jobs_share_the_slots_evenly() {
    let mut story = Story::with_workers(4);
    let large = story.submit(&[&[0u32; 0][..]; 100], 0, &[]);
    let late = story.submit(&[&[0u32; 0][..]; 100], 0, &[]);
    for number in (0..4).cycle().take(12) {
        story.succeed(story.on(number, TaskKind::Map));
    }
    assert_eq!([large, late].map(|job| story.all(job, TaskKind::Map).len()), [2, 2]);
}

#[test]
fn waiting_reduces_make_room_for_a_job_that_can_finish() {
    let mut story = Story::with_workers(2);
    let long = story.submit(&[&[0]], 2, &[]);
    let short = story.submit(&[&[1]], 1, &[]);
    story.succeed(story.the(short, TaskKind::Map));
    story.advance(SECOND);
    assert_eq!(story.told_to_stop.len(), 1);
    story.fail(*story.told_to_stop.first().unwrap());
    story.succeed(story.the(short, TaskKind::Reduce));
    let status = &story.finish(long).status;
    assert_eq!((status.state, status.failures.len()), (JobState::Succeeded, 0));
}

#[test]
fn a_task_that_fails_on_four_workers_fails_the_job_without_any_wait() {
    let mut story = Story::with_workers(4);
    let job = story.submit(&[&[0]], 1, &[]);
    let mut tried = BTreeSet::new();
    for _ in 0..4 {
        let map = story.the(job, TaskKind::Map);
        tried.insert(story.running[&map].clone());
        story.fail(map);
    }
    assert_eq!(tried.len(), 4);
    assert!(story.all(job, TaskKind::Abort).is_empty(), "the reduce has not stopped yet");
    story.fail(story.the(job, TaskKind::Reduce));
    story.succeed(story.the(job, TaskKind::Abort));
    let status = &story.ended[&job].status;
    assert_eq!((status.state, status.failures.len(), story.now), (JobState::Failed, 4, Time::ZERO));
    assert_eq!(status.diagnosis.as_deref(), Some("task_1_0001_m_000000 failed 4 times: exit code 37"));
    assert_eq!(status.failures[0].stderr, "no such column");
}

#[test]
fn a_lone_worker_gets_the_retries() {
    let mut story = Story::with_workers(1);
    let job = story.submit(&[&[0]], 0, &[]);
    (0..3).for_each(|_| story.fail(story.the(job, TaskKind::Map)));
    assert_eq!(story.finish(job).status.state, JobState::Succeeded);
}

#[test]
fn the_finished_maps_of_a_lost_worker_run_again_and_count_once() {
    let mut story = Story::with_workers(2);
    let job = story.submit(&[&[0], &[1]], 1, &["mapreduce.map.maxattempts=1"]);
    story.succeed(story.on(0, TaskKind::Map));
    story.lose(0);
    story.succeed(story.on(1, TaskKind::Map));
    story.succeed(story.on(1, TaskKind::Map));
    let listed: Vec<_> = story.scheduler.map_completions(job, 0).map(|(map, _)| (map.task.index, map.number)).collect();
    assert_eq!(listed, [(0, 0), (1, 0), (0, 1)]);
    let report = story.finish(job);
    assert_eq!(report.attempts[0].state, AttemptState::Lost);
    assert_eq!(report.status.counters.value(Counter::MapInputRecords), 2);
}

#[test]
fn a_map_whose_output_cannot_be_fetched_runs_again_once() {
    let mut story = Story::with_workers(2);
    let job = story.submit(&[&[0]], 2, &[]);
    let map = story.the(job, TaskKind::Map);
    story.succeed(map);
    for reduce in story.all(job, TaskKind::Reduce) {
        story.scheduler.fetch_failed(reduce, map, "bad checksum");
        story.decide();
    }
    assert_eq!(story.running[&story.the(job, TaskKind::Map)], worker(1));
    assert_eq!(story.finish(job).status.counters.value(Counter::LaunchedMaps), 2);
}

#[test]
fn a_silent_map_times_out_but_a_reduce_that_waits_for_it_does_not() {
    let mut story = Story::with_workers(2);
    let job = story.submit(&[&[0]], 1, &["mapred.task.timeout=2000"]);
    let map = story.the(job, TaskKind::Map);
    story.advance(SECOND * 2);
    story.progress(map, 0.5, 0);
    story.advance(SECOND * 2);
    assert!(story.told_to_stop.is_empty());
    story.advance(SECOND);
    assert_eq!(story.told_to_stop, [map].into());
    story.fail(map);
    assert!(story.finish(job).status.failures[0].message.starts_with("timed out after 2s"));
}

#[test]
fn a_straggler_is_raced_and_the_loser_is_gone_before_the_commit() {
    let mut story = Story::with_workers(2);
    let job = story.submit(&[&[0], &[1]], 0, &[]);
    story.advance(SECOND);
    story.succeed(story.on(0, TaskKind::Map));
    let straggler = story.the(job, TaskKind::Map);
    story.advance(SECOND * 10);
    let racer = story.on(0, TaskKind::Map);
    story.succeed(racer);
    assert_eq!(story.told_to_stop, [straggler].into());
    story.succeed(straggler);
    assert_eq!(story.finish(job).status.counters.value(Counter::MapInputRecords), 2);
    assert_eq!(story.committed[1], racer);
}

#[test]
fn a_slow_map_that_is_nearly_done_is_left_alone() {
    let mut story = Story::with_workers(2);
    let job = story.submit(&[&[0], &[1]], 0, &[]);
    story.advance(SECOND * 3);
    story.succeed(story.on(0, TaskKind::Map));
    story.now += SECOND * 4;
    story.progress(story.the(job, TaskKind::Map), 0.9, 0);
    story.advance(SECOND);
    assert_eq!(story.running.len(), 1);
}

#[test]
fn a_reduce_that_is_slow_only_because_it_has_more_input_is_left_alone() {
    for (fetched_bytes, attempts) in [(100, 1), (1, 2)] {
        let mut story = Story::with_workers(2);
        story.submit(&[], 2, &[]);
        story.advance(SECOND);
        story.succeed(story.on(0, TaskKind::Reduce));
        story.progress(story.on(1, TaskKind::Reduce), 0.4, fetched_bytes);
        story.advance(SECOND * 30);
        assert_eq!(story.running.len(), attempts);
    }
}

#[test]
fn a_worker_that_keeps_failing_is_set_aside_by_jobs_and_then_for_a_while_by_all() {
    let mut story = Story::with_workers(2);
    for _ in 0..4 {
        let job = story.submit(&[&[0u32; 0][..]; 10], 0, &[]);
        (0..3).for_each(|_| story.fail(story.on(0, TaskKind::Map)));
        assert_eq!(story.running[&story.the(job, TaskKind::Map)], worker(1));
        assert_eq!(story.finish(job).status.state, JobState::Succeeded);
    }
    story.submit(&[&[], &[]], 0, &["mapreduce.task.timeout=0"]);
    assert!(story.scheduler.trackers()[0].set_aside && story.running.len() == 1);
    story.advance(SECOND * 600);
    assert_eq!(story.running.len(), 2);
}

#[test]
fn a_killed_job_aborts_but_a_committing_one_is_past_killing() {
    let mut story = Story::with_workers(2);
    let [killed, committing] = [0, 1].map(|holder| story.submit(&[&[holder]], 0, &[]));
    story.succeed(story.the(committing, TaskKind::Map));
    for job in [killed, committing] {
        story.scheduler.kill(job, "killed by a user".to_owned());
        story.decide();
    }
    assert_eq!(story.finish(killed).status.state, JobState::Killed);
    assert_eq!(story.finish(committing).status.state, JobState::Succeeded);
}

#[test]
fn a_job_that_was_committing_when_the_master_stopped_only_commits() {
    let mut before = Story::with_workers(1);
    let job = before.submit(&[&[0]], 0, &[]);
    before.succeed(before.the(job, TaskKind::Map));
    let mut after = Story::with_workers(0);
    after.submit(&[&[0]], 0, &[]);
    after.scheduler.restore(job, before.scheduler.checkpoint(job).unwrap());
    after.join(0);
    assert_eq!(after.finish(job).attempts.len(), 1);
    assert_eq!(after.committed, before.committed);
}

#[test]
fn whatever_goes_wrong_every_job_ends_and_every_slot_comes_back() {
    for seed in 0..300 {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut story = Story::with_workers(4);
        for _ in 0..300 {
            let attempt = story.running.keys().copied().choose(random);
            let number = random.random_range(0..4);
            match (random.random_range(0..20), attempt) {
                (0, _) => drop(story.submit(&vec![&[number][..]; random.random_range(0..8)], number, &[])),
                (1, _) => story.lose(number),
                (2 | 3, _) => story.join(number),
                (4, _) => story.advance(SECOND * number.pow(3)),
                (5 | 6, Some(attempt)) => story.fail(attempt),
                (7, Some(attempt)) if number == 0 => story.scheduler.kill(attempt.task.job, String::new()),
                (8, Some(reduce)) if reduce.task.kind == TaskKind::Reduce => {
                    let map = story.scheduler.map_completions(reduce.task.job, 0).map(|(map, _)| map).choose(random);
                    map.into_iter().for_each(|map| story.scheduler.fetch_failed(reduce, map, ""));
                }
                (_, Some(attempt)) if story.can_end(attempt) => story.succeed(attempt),
                _ => {}
            }
            story.decide();
        }
        (0..4).for_each(|number| story.join(number));
        for number in 1..=story.submitted {
            let JobReport { summary, status, .. } = story.finish(JobId { epoch: 1, number });
            let is_whole = status.counters.value(Counter::MapInputRecords) == u64::from(summary.maps);
            assert!(status.state != JobState::Succeeded || is_whole, "seed {seed}: {status:?}");
        }
        assert!(story.scheduler.trackers().iter().all(|tracker| tracker.busy.map + tracker.busy.reduce == 0));
    }
}
