//! Failures, losses, stragglers and kills.

use super::*;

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

#[test]
fn a_job_whose_tasks_make_too_many_counters_between_them_fails() {
    let mut story = Story::with_workers(2);
    let job = story.submit(&[&[0], &[1]], 0, &[]);
    let limit = minidfs_protocol::limits::JOB_COUNTERS;
    for (map, count) in story.all(job, TaskKind::Map).into_iter().zip([1, limit.most]) {
        let names = (0..count).map(|number| (format!("{number:07}"), 1)).collect();
        story.end(map, Ending::Succeeded(Counters([(map.to_string(), names)].into())));
    }
    assert_eq!(story.finish(job).status.diagnosis, Some(limit.refusal().message));
}
