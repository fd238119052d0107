//! Follows a running job, and prints what Hadoop's client would, in lines that tools such as mrjob parse.

use std::{fmt::Display, io::Write};

use minidfs_protocol::{
    Result, bail,
    call::Caller,
    messages::jobs::{AttemptFailure, Counters, JobId, JobState, WatchJob},
};

const JOB: &str = "INFO mapreduce.Job";

/// One line on standard error, such as `2027-01-04 11:00:00,123 INFO mapreduce.Job: Running job: …`.
pub fn log(level_and_source: &str, message: impl Display) {
    let line = format!("{} {level_and_source}: {message}\n", jiff::ZonedDateTime::now().strftime("%F %T,%3f"));
    // A closed standard error is no reason to stop watching.
    let _ = std::io::stderr().write_all(line.as_bytes());
}

pub async fn watch(caller: &Caller, job: JobId) -> Result<Counters> {
    let _notice = super::InterruptNotice::about(job);
    log(JOB, format_args!("Running job: {job}"));
    let (mut seen_version, mut seen_failures, mut seen_percents) = (0, 0, None);
    loop {
        let status = caller.call(&WatchJob { job, seen_version }).await?;
        seen_version = status.version;
        let percents = [status.map_progress, status.reduce_progress].map(|progress| (progress * 100.0) as u32);
        if seen_percents.replace(percents) != Some(percents) {
            log(JOB, format_args!(" map {}% reduce {}%", percents[0], percents[1]));
        }
        for index in seen_failures..status.failures.len() {
            log_failure(&status.failures[index], &status.failures[..index]);
        }
        seen_failures = status.failures.len();

        let ending = match status.state {
            JobState::Running => continue,
            JobState::Succeeded => "completed successfully",
            JobState::Failed => "failed with state FAILED",
            JobState::Killed => "failed with state KILLED",
        };
        log(JOB, format_args!("Job {job} {ending}"));
        if status.state == JobState::Succeeded {
            log(JOB, &status.counters);
            return Ok(status.counters);
        }
        bail!(Io, "{job} did not finish: {}", status.diagnosis.unwrap_or_default());
    }
}

fn log_failure(failure: &AttemptFailure, earlier: &[AttemptFailure]) {
    let explanation = explain_failure(failure, earlier).map(|text| format!("\n{text}")).unwrap_or_default();
    log(JOB, format_args!("Task Id : {}, Status : FAILED{explanation}", failure.attempt));
}

/// A broken script fails the same way in every attempt, and its words are shown only once.
pub fn explain_failure(failure: &AttemptFailure, earlier: &[AttemptFailure]) -> Option<String> {
    let AttemptFailure { worker, split, message, stderr, .. } = failure;
    // A traceback names the attempt's own folder, which makes it no news.
    let words = |it: &AttemptFailure| it.stderr.replace(&it.attempt.to_string(), "").replace(&*it.worker.0, "");
    if earlier.iter().any(|other| other.message == *message && words(other) == words(failure)) {
        return None;
    }
    let reading = split.as_ref().map(|split| format!(", reading {split}")).unwrap_or_default();
    let quoted: String = stderr.lines().map(|line| format!("\n  | {line}")).collect();
    Some(format!("Error on {worker}{reading}: {message}{quoted}"))
}
