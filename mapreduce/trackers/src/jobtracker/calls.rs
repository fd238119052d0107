//! The calls that the JobTracker answers: those of drivers, of tasks, of workers, and of people who look on.

use std::{collections::BTreeSet, time::Duration};

use axum::Router;
use minidfs_protocol::{
    Error, Result, bail,
    call::{CallContext, CallRouter},
    error, limits,
    messages::{jobs::*, trackers::*},
};

use super::{
    JobTracker,
    history::Submission,
    state::{State, warn_if_failed},
};
use crate::{
    blocking, check_belongs_to,
    scheduler::{Ending, Time},
    staged::digests,
};

pub const LONG_POLL: Duration = Duration::from_secs(10);
/// A live worker polls within this time of a master's start, or of its own last poll.
const WAIT_FOR_WORKERS: Duration = Duration::from_secs(5);
const PEEK_TIMEOUT: Duration = Duration::from_secs(2);
/// A reduce hears of so many maps in one reply.
const MAX_MAP_OUTPUTS: usize = 10_000;
/// How much of a failed attempt's standard error its driver is shown.
const STDERR_LINES: usize = 30;
const STDERR_BYTES: usize = 8 << 10;

pub fn routes() -> Router<JobTracker> {
    Router::new()
        .answer(submit_job)
        .answer(watch_job)
        .answer(kill_job)
        .answer(count_slots)
        .answer(report_progress)
        .answer(await_map_outputs)
        .answer(report_fetch_failure)
        .answer(register_tracker)
        .answer(await_orders)
        .answer(report_attempt_end)
        .answer(list_trackers)
        .answer(list_jobs)
        .answer(get_job_report)
        .answer(get_traces)
        .answer(get_logs)
}

fn no_such_job(id: JobId) -> Error {
    error!(NotFound, "there is no job {id}; `minidfs job list` shows the jobs")
}

fn check_known(state: &State, id: JobId) -> Result<()> {
    if state.running.contains_key(&id) || state.finished.contains_key(&id) { Ok(()) } else { Err(no_such_job(id)) }
}

/// A worker that was killed a moment ago is still listed, but has no poll open.
async fn require_workers(tracker: &JobTracker) -> Result<()> {
    let look = |state: &mut State| {
        let may_come = !state.sessions.live.is_empty() || tracker.0.opened.0.elapsed() < WAIT_FOR_WORKERS;
        let found = state.sessions.any_polling();
        (found || !may_come).then_some(found)
    };
    match tracker.wait_for(&tracker.0.news, WAIT_FOR_WORKERS, look).await {
        Some(true) => Ok(()),
        _ => bail!(Io, "no worker is alive to run the job; start one with `minidfs node start`"),
    }
}

async fn submit_job(tracker: JobTracker, context: CallContext, job: SubmitJob) -> Result<JobId> {
    let SubmitJob { mut spec, splits } = job;
    spec.name = limits::JOB_NAME.cut(&spec.name).to_owned();
    limits::SPLITS.check(splits.len())?;
    limits::REDUCES.check(spec.reduces)?;
    limits::JOB_SETTINGS.check(spec.settings.iter().map(|(name, text)| name.len() + text.len()).sum::<usize>())?;
    let mut names = BTreeSet::new();
    for StagedFile { name, .. } in &spec.files {
        if matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\0']) {
            bail!(InvalidArgument, "\"{name}\" cannot name a file in a task's folder; use one name with no slash");
        }
        if !names.insert(name) {
            bail!(InvalidArgument, "two of the job's files are named {name}; rename one, as in path#name");
        }
    }
    digests(&spec).try_for_each(|digest| tracker.0.staged.find(digest).map(drop))?;
    require_workers(&tracker).await?;
    let submission = Submission { user: context.user, spec, splits, call: context.id, restarts: 0 };
    tracker.change(|state, now| state.submit(submission, now))
}

async fn watch_job(tracker: JobTracker, _: CallContext, WatchJob { job, seen_version }: WatchJob) -> Result<JobStatus> {
    let has_news = |state: &mut State| (state.scheduler.version(job) != Some(seen_version)).then_some(());
    tracker.wait_for(&tracker.0.news, LONG_POLL, has_news).await;
    {
        let state = tracker.0.state.lock();
        let recent = || state.recent.iter().find(|status| status.id == job).cloned();
        if let Some(status) = state.scheduler.status(job).or_else(recent) {
            return Ok(status);
        }
        check_known(&state, job)?;
    }
    Ok(final_report(tracker, job).await?.status)
}

async fn final_report(tracker: JobTracker, job: JobId) -> Result<JobReport> {
    if let Some(report) = tracker.0.state.lock().unsaved.get(&job) {
        return Ok(report.clone());
    }
    blocking(move || tracker.0.history.report(job)).await
}

async fn kill_job(tracker: JobTracker, context: CallContext, KillJob { job }: KillJob) -> Result<()> {
    tracker.change(|state, _| {
        state.scheduler.kill(job, format!("killed by {}", context.user));
        state.save_checkpoint(job);
        check_known(state, job)
    })
}

async fn count_slots(tracker: JobTracker, _: CallContext, _: CountSlots) -> Result<Slots> {
    require_workers(&tracker).await?;
    let trackers = tracker.0.state.lock().scheduler.trackers();
    let slots = trackers.iter().map(|tracker| tracker.slots);
    Ok(slots.fold(Slots::default(), |sum, slots| Slots { map: sum.map + slots.map, reduce: sum.reduce + slots.reduce }))
}

async fn report_progress(tracker: JobTracker, context: CallContext, report: ReportProgress) -> Result<()> {
    check_belongs_to(&context, report.attempt.task.job)?;
    tracker.change(|state, now| state.scheduler.progress(report, now));
    Ok(())
}

async fn await_map_outputs(tracker: JobTracker, context: CallContext, call: AwaitMapOutputs) -> Result<Vec<MapOutput>> {
    let AwaitMapOutputs { reduce, from } = call;
    check_belongs_to(&context, reduce.task.job)?;
    let look = |state: &mut State| {
        if !state.scheduler.is_running(reduce) {
            return Some(Err(error!(NotFound, "{reduce} is no longer wanted")));
        }
        let completions = state.scheduler.map_completions(reduce.task.job, from).take(MAX_MAP_OUTPUTS);
        let outputs: Vec<_> = completions
            .map(|(attempt, worker)| MapOutput { attempt, worker: worker.clone(), url: state.sessions.url(worker) })
            .collect();
        (!outputs.is_empty()).then_some(Ok(outputs))
    };
    tracker.wait_for(&tracker.0.news, LONG_POLL, look).await.unwrap_or(Ok(Vec::new()))
}

async fn report_fetch_failure(tracker: JobTracker, context: CallContext, report: ReportFetchFailure) -> Result<()> {
    check_belongs_to(&context, report.reduce.task.job)?;
    tracker.change(|state, _| state.scheduler.fetch_failed(report.reduce, report.map, &report.message));
    Ok(())
}

async fn register_tracker(tracker: JobTracker, _: CallContext, registration: RegisterTracker) -> Result<u64> {
    Ok(tracker.change(|state, now| state.register(registration, now)))
}

/// A poll in progress. The server drops it unanswered if its connection breaks.
struct OpenPoll<'a> {
    tracker: &'a JobTracker,
    poll: &'a AwaitOrders,
    heard: Time,
    is_answered: bool,
}

impl Drop for OpenPoll<'_> {
    fn drop(&mut self) {
        self.tracker.0.state.lock().sessions.poll_ended(self.poll, self.heard, !self.is_answered, self.tracker.now());
    }
}

async fn await_orders(tracker: JobTracker, _: CallContext, poll: AwaitOrders) -> Result<Vec<Order>> {
    let heard = tracker.now();
    let bell = {
        let sessions = &mut tracker.0.state.lock().sessions;
        if !sessions.any_polling() {
            tracker.0.news.notify_waiters();
        }
        sessions.heard(&poll, heard)?.bell.clone()
    };
    let mut open = OpenPoll { tracker: &tracker, poll: &poll, heard, is_answered: false };
    let look = |state: &mut State| Some(state.sessions.find(&poll).ok()?.orders_after(poll.obeyed));
    let orders = tracker.wait_for(&bell, tracker.0.poll_time, |state| look(state).filter(|all| !all.is_empty())).await;
    open.is_answered = true;
    if tracker.0.stopping.is_cancelled() {
        bail!(Unavailable, "the master is stopping");
    }
    Ok(orders.unwrap_or_default())
}

async fn report_attempt_end(tracker: JobTracker, _: CallContext, report: ReportAttemptEnd) -> Result<()> {
    let ReportAttemptEnd { outcome: TaskOutcome { failure, counters, trace }, logs } = report;
    let attempt = logs.attempt;
    {
        let State { scheduler, leftovers, sessions, .. } = &mut *tracker.0.state.lock();
        if leftovers.includes(attempt) {
            leftovers.attempt_ended(attempt, failure.is_none(), sessions);
        }
        if !scheduler.is_running(attempt) {
            return Ok(());
        }
    }
    // Its record is written first, so that whoever sees the attempt end can read it. An append is too brief to be
    // worth another thread.
    let record = AttemptTrace { attempt, counters, trace };
    warn_if_failed(attempt.task.job, tracker.0.history.save_attempt(&record, &logs));
    let ending = match failure {
        None => Ending::Succeeded(record.counters),
        Some(TaskFailure { message }) => Ending::Failed { message, stderr: last_lines(&logs.stderr).to_owned() },
    };
    tracker.change(|state, now| state.scheduler.attempt_ended(attempt, ending, now));
    Ok(())
}

fn last_lines(text: &str) -> &str {
    let by_lines = text.trim_end().rmatch_indices('\n').nth(STDERR_LINES - 1).map_or(0, |(newline, _)| newline + 1);
    &text[by_lines.max(text.ceil_char_boundary(text.len().saturating_sub(STDERR_BYTES)))..]
}

async fn list_trackers(tracker: JobTracker, _: CallContext, _: ListTrackers) -> Result<Vec<TrackerReport>> {
    Ok(tracker.0.state.lock().scheduler.trackers())
}

async fn list_jobs(tracker: JobTracker, _: CallContext, _: ListJobs) -> Result<Vec<JobSummary>> {
    let state = tracker.0.state.lock();
    let mut jobs: Vec<_> =
        state.scheduler.summaries().chain(state.finished.values().map(|it| it.job.clone())).collect();
    jobs.sort_by_key(|job| std::cmp::Reverse(job.id));
    Ok(jobs)
}

async fn get_job_report(tracker: JobTracker, _: CallContext, GetJobReport { job }: GetJobReport) -> Result<JobReport> {
    {
        let state = tracker.0.state.lock();
        check_known(&state, job)?;
        if let Some(report) = state.scheduler.report(job) {
            return Ok(JobReport { settings: state.running[&job].spec.settings.clone(), ..report });
        }
    }
    final_report(tracker, job).await
}

async fn get_traces(tracker: JobTracker, _: CallContext, call: GetTraces) -> Result<Vec<AttemptTrace>> {
    check_known(&tracker.0.state.lock(), call.job)?;
    blocking(move || tracker.0.history.traces(call.job, call.attempts.map(BTreeSet::from_iter).as_ref())).await
}

/// The logs of an attempt that still runs are on its worker.
async fn get_logs(tracker: JobTracker, _: CallContext, GetLogs { job, attempts }: GetLogs) -> Result<Vec<AttemptLogs>> {
    let wanted = attempts.map(BTreeSet::from_iter);
    let peeks: Vec<_> = {
        let state = tracker.0.state.lock();
        check_known(&state, job)?;
        (state.scheduler.running_attempts(job))
            .filter(|running| wanted.as_ref().is_none_or(|wanted| wanted.contains(&running.attempt)))
            .map(|running| (tracker.0.to_workers.to(&state.sessions.url(&running.worker)), running.attempt))
            .collect()
    };
    let peeks = peeks.into_iter().map(|(worker, attempt)| async move {
        tokio::time::timeout(PEEK_TIMEOUT, worker.call(&PeekLogs { attempt })).await.ok()?.ok()
    });
    let so_far = futures_util::future::join_all(peeks).await;
    let mut logs = blocking(move || tracker.0.history.logs(job, wanted.as_ref())).await?;
    logs.extend(so_far.into_iter().flatten().filter(|logs| !logs.is_empty()));
    logs.sort_by_key(|logs| logs.attempt);
    logs.dedup_by_key(|logs| logs.attempt);
    Ok(logs)
}
