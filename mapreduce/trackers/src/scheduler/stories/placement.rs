//! Where tasks run when nothing goes wrong.

use super::*;

#[test]
fn a_small_job_starts_at_once_and_commits_its_winners() {
    let mut story = Story::with_workers(4);
    let job = story.submit(&[&[2]], 1, &[]);
    let (map, reduce) = (story.the(job, TaskKind::Map), story.the(job, TaskKind::Reduce));
    assert_eq!(story.running[&map], worker(2));
    let status = story.finish(job).status.clone();
    assert_eq!((status.state, status.counters.value(Counter::DataLocalMaps)), (JobState::Succeeded, 1));
    assert_eq!((story.committed, story.now), (vec![map, reduce], Time::ZERO));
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
