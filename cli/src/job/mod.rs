//! `minidfs job`: look at jobs, running or past, and stop them.

mod show;

use std::{ffi::OsString, process::ExitCode};

use clap::Parser;
use minidfs_client::Session;
use minidfs_protocol::{
    Result, Settings, bail,
    call::Caller,
    error,
    messages::{
        jobs::{AttemptId, JobId, JobState, JobStatus, KillJob, WatchJob},
        trackers::{GetJobReport, GetLogs, ListJobs, ListTrackers},
    },
};

use crate::{inside, options, output::say};

/// Look at jobs, running or past, and stop them.
///
/// JOB is a job's id, the number at the end of one, or `last`. Hadoop's spellings work too: -list, -status, -logs, -kill.
#[derive(Parser)]
#[command(name = "minidfs job", bin_name = "minidfs job")]
enum Command {
    /// List the jobs, oldest first
    List {
        /// Only those that are running
        #[arg(long)]
        running: bool,
        #[arg(long)]
        json: bool,
    },
    /// Show a job's progress, counters and failures
    Status {
        job: String,
        /// Also each attempt: where it ran, how near to its data, and for how long
        #[arg(long)]
        attempts: bool,
        #[arg(long)]
        json: bool,
    },
    /// Show what a job's tasks printed
    Logs {
        /// A job, or one attempt
        job: String,
        /// Only these attempts
        attempts: Vec<AttemptId>,
    },
    /// Stop a job and remove its unfinished output
    Kill { job: String },
    /// Show how records flowed through a job: split, map, spill, combine, merge, fetch, reduce and output
    Trace(inside::trace::Args),
    /// Run a job with its combiner applied never, once and repeatedly, and compare. It leaves no output behind
    CheckCombiner(inside::combiner::Args),
}

pub fn main(args: Vec<OsString>, mut settings: Settings) -> Result<ExitCode> {
    let args = options::take_generic(args, &mut settings)?;
    let command = Command::parse_from([OsString::from("job")].into_iter().chain(from_hadoop_spelling(args)));
    if let Command::CheckCombiner(args) = command {
        return inside::combiner::main(args, settings);
    }
    crate::block_on(async {
        let session = Session::discover(settings).await?;
        run(command, session.caller()?).await
    })?;
    Ok(ExitCode::SUCCESS)
}

/// Hadoop's `-list` shows the running jobs, and `-list all` shows them all.
fn from_hadoop_spelling(mut args: Vec<OsString>) -> Vec<OsString> {
    let words: Vec<_> = args.iter().take(2).map(|arg| arg.to_str().unwrap_or_default()).collect();
    let (replaced, ours): (_, &[&str]) = match words[..] {
        ["-list" | "list", "all"] => (2, &["list"]),
        ["-list", ..] => (1, &["list", "--running"]),
        ["-status", ..] => (1, &["status"]),
        ["-history", ..] => (1, &["status", "--attempts"]),
        ["-logs", ..] => (1, &["logs"]),
        ["-kill", ..] => (1, &["kill"]),
        ["-help", ..] => (1, &["help"]),
        _ => (0, &[]),
    };
    args.splice(..replaced, ours.iter().map(OsString::from));
    args
}

async fn run(command: Command, master: &Caller) -> Result<()> {
    match command {
        Command::List { running, json } => {
            let mut jobs = master.call(&ListJobs {}).await?;
            jobs.retain(|job| !running || job.state == JobState::Running);
            jobs.reverse();
            if json { say!("{}", serde_json::to_string_pretty(&jobs)?) } else { show::list(&jobs) }
        }
        Command::Status { job, attempts, json } => {
            let report = master.call(&GetJobReport { job: find_job(master, &job).await? }).await?;
            if json { say!("{}", serde_json::to_string_pretty(&report)?) } else { show::status(&report, attempts) }
        }
        Command::Logs { job, mut attempts } => {
            let job = match job.parse::<AttemptId>() {
                Ok(attempt) => {
                    attempts.push(attempt);
                    attempt.task.job
                }
                Err(_) => find_job(master, &job).await?,
            };
            let logs =
                master.call(&GetLogs { job, attempts: (!attempts.is_empty()).then(|| attempts.clone()) }).await?;
            let report = master.call(&GetJobReport { job }).await?;
            if let Some(unknown) = attempts.iter().find(|id| report.attempts.iter().all(|known| known.attempt != **id))
            {
                bail!(NotFound, "{job} has no {unknown}; `minidfs job status {job} --attempts` lists its attempts");
            }
            show::logs(&report, &logs);
        }
        Command::Trace(args) => inside::trace::run(master, args).await?,
        Command::CheckCombiner(_) => unreachable!("it runs outside the runtime"),
        Command::Kill { job } => kill(master, find_job(master, &job).await?).await?,
    }
    Ok(())
}

/// The job that a user means by an id, by the number at the end of one, or by `last`.
pub async fn find_job(master: &Caller, text: &str) -> Result<JobId> {
    let number = text.parse::<u32>().ok();
    if number.is_none() && text != "last" {
        let id = text.replacen("application_", "job_", 1).parse();
        return id.map_err(|_| error!(InvalidArgument, "{text} is not a job's id; `minidfs job list` shows them"));
    }
    let newest_first = master.call(&ListJobs {}).await?;
    let job = newest_first.iter().find(|job| number.is_none_or(|number| job.id.number == number));
    job.map(|job| job.id).ok_or_else(|| error!(NotFound, "there is no job {text}; `minidfs job list` shows the jobs"))
}

/// Waits until the job has ended, in whichever way.
pub async fn end_of(master: &Caller, job: JobId) -> Result<JobStatus> {
    let mut seen_version = 0;
    loop {
        let status = master.call(&WatchJob { job, seen_version }).await?;
        if status.state != JobState::Running {
            return Ok(status);
        }
        seen_version = status.version;
    }
}

/// Returns once the job's processes and its output are gone.
async fn kill(master: &Caller, job: JobId) -> Result<()> {
    master.call(&KillJob { job }).await?;
    let mut seen_version = 0;
    loop {
        let status = master.call(&WatchJob { job, seen_version }).await?;
        match status.state {
            JobState::Running if !master.call(&ListTrackers {}).await?.is_empty() => seen_version = status.version,
            JobState::Running => {
                bail!(Unavailable, "{job} is stopped, but no worker is alive to remove its unfinished output")
            }
            JobState::Killed => break,
            JobState::Succeeded => bail!(InvalidArgument, "cannot kill {job}: it has already succeeded"),
            JobState::Failed => bail!(InvalidArgument, "cannot kill {job}: it has already failed"),
        }
    }
    say!("Killed job {job}");
    Ok(())
}
