//! Jobs, attempts and logs as text. The lines that Hadoop's `job -status` also prints are spelled as it spells them.

use std::{collections::BTreeMap, fmt::Debug};

use minidfs_protocol::messages::{
    jobs::TaskKind,
    trackers::{AttemptLogs, AttemptReport, JobReport, JobSummary},
};

use crate::{
    output::{print_table, say},
    times,
};

pub fn list(jobs: &[JobSummary]) {
    say!("Total jobs:{}", jobs.len());
    let mut rows = vec![["JobId", "State", "Started", "Took", "Maps", "Reduces", "User", "Name"].map(String::from)];
    rows.extend(jobs.iter().map(|job| {
        [
            job.id.to_string(),
            capitals(job.state),
            local_time(job.start_micros),
            took(job.start_micros, job.end_micros),
            format!("{}/{}", job.maps_done, job.maps),
            format!("{}/{}", job.reduces_done, job.reduces),
            one_line(&job.user),
            one_line(&job.name),
        ]
    }));
    print_table(&rows);
}

pub fn status(report: &JobReport, with_attempts: bool) {
    let (job, status) = (&report.summary, &report.status);
    say!("Job: {}\nJob name: {}\nUser: {}", job.id, one_line(&job.name), one_line(&job.user));
    say!("Started: {}\nTook: {}", local_time(job.start_micros), took(job.start_micros, job.end_micros));
    say!("Number of maps: {}\nNumber of reduces: {}", job.maps, job.reduces);
    say!("map() completion: {:?}\nreduce() completion: {:?}", job.map_progress, job.reduce_progress);
    say!("Job state: {}", capitals(job.state));
    if let Some(diagnosis) = &status.diagnosis {
        say!("reason for failure: {diagnosis}");
    }
    for failure in &status.failures {
        say!("{} failed on {}: {}", failure.attempt, failure.worker, one_line(&failure.message));
    }
    say!("{}", status.counters);
    if with_attempts {
        say!("");
        attempts(report);
    }
}

fn attempts(report: &JobReport) {
    let mut rows = vec![["Attempt", "State", "Worker", "Locality", "Start", "Took", "Split", "Note"].map(String::from)];
    rows.extend(report.attempts.iter().map(|attempt| {
        [
            attempt.attempt.to_string(),
            capitals(attempt.state),
            attempt.worker.to_string(),
            attempt.locality.map_or("-".to_owned(), |locality| locality.to_string()),
            format!("+{}", took(report.summary.start_micros, Some(attempt.start_micros))),
            took(attempt.start_micros, attempt.end_micros),
            split_label(report, attempt).unwrap_or("-".to_owned()),
            format!("{}{}", if attempt.speculative { "(speculative) " } else { "" }, one_line(&attempt.note)),
        ]
    }));
    print_table(&rows);
}

pub fn logs(report: &JobReport, all: &[AttemptLogs]) {
    if all.is_empty() {
        eprintln!("the tasks printed nothing");
    }
    let attempts: BTreeMap<_, _> = report.attempts.iter().map(|attempt| (attempt.attempt, attempt)).collect();
    for logs in all {
        let about = attempts.get(&logs.attempt).map_or(String::new(), |attempt| {
            let split = split_label(report, attempt).map_or(String::new(), |label| format!(", {label}"));
            format!(" ({} on {}{split})", capitals(attempt.state), attempt.worker)
        });
        for (stream, text) in [("stdout", &logs.stdout), ("stderr", &logs.stderr)] {
            if !text.is_empty() {
                say!("== {} {stream}{about}\n{}", logs.attempt, text.strip_suffix('\n').unwrap_or(text));
            }
        }
    }
}

fn split_label(report: &JobReport, attempt: &AttemptReport) -> Option<String> {
    let task = attempt.attempt.task;
    (task.kind == TaskKind::Map).then(|| one_line(&report.splits[task.index as usize].label))
}

fn capitals(state: impl Debug) -> String {
    format!("{state:?}").to_uppercase()
}

fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

fn local_time(micros: u64) -> String {
    times::time(micros / 1000, &times::local_zone(), "%F %T")
}

fn took(start_micros: u64, end_micros: Option<u64>) -> String {
    end_micros.map_or("-".to_owned(), |end| format!("{:.3}s", (end - start_micros) as f64 / 1e6))
}
