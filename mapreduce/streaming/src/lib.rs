//! Hadoop Streaming: jobs whose mapper and reducer are any commands.
//!
//! ```text
//! minidfs streaming -files map.py,sum.py -input IN -output OUT -mapper map.py -reducer sum.py
//! ```
//!
//! does on a cluster what `cat IN | ./map.py | sort | ./sum.py > OUT` does on one machine. Each task starts the command,
//! writes records to its standard input, and reads records from its standard output. Everything in between is the same
//! engine that runs Rust jobs.

mod builtin;
mod classes;
mod framing;
mod job;
mod key_fields;
mod map;
mod notices;
mod options;
mod reduce;
mod script;
mod shuffle;
mod wire;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use job::StreamingJob;
use minidfs_engine::{
    child,
    driver::{JobProgram, Submission, log, run_job},
};
use minidfs_formats::Files;
use minidfs_protocol::{ErrorKind, Result, Settings, settings::formats};
use options::Options;

const SOURCE: &str = "streaming.StreamJob";

/// Hadoop's exit code for a job that was refused for its input or its output folder. One that ran and failed gives 1.
const NOT_LAUNCHED: u8 = 5;

/// `minidfs task streaming`: one attempt, which a worker started.
pub fn run_task() -> ExitCode {
    child::main(|_, settings| Ok(Box::new(StreamingJob::new(settings)?)))
}

/// `minidfs streaming ARGS`: the job's driver.
pub fn main(args: Vec<String>, settings: Settings) -> Result<ExitCode> {
    let has_args = !args.is_empty();
    let Some(Options { generic, inputs, output, verbose }) = Options::parse(settings, args)? else {
        // A reader that has had enough, such as `head`, is no failure.
        let _ = io::stdout().write_all(options::USAGE.as_bytes());
        return Ok(if has_args { ExitCode::SUCCESS } else { ExitCode::FAILURE });
    };
    generic.notice_unused();
    notices::of(&generic).iter().for_each(|notice| log(&format!("WARN {SOURCE}"), notice));

    let files = Files::discover(generic.settings)?;
    let mut settings = files.session().settings().clone();
    settings.set(formats::NEW_API, false);
    if verbose {
        settings.iter().for_each(|(name, value)| log(&format!("INFO {SOURCE}"), format_args!("{name}={value}")));
    }
    let job = StreamingJob::new(&settings)?;
    let (name, program) =
        ("streamjob".to_owned(), JobProgram::Minidfs(["task", "streaming"].map(str::to_owned).into()));
    let inputs = vec![(String::new(), inputs)];
    let submission = Submission { name, program, settings, inputs, output: output.clone(), files: generic.files };
    match run_job(&files, &job, submission) {
        Ok(_) => {
            log(&format!("INFO {SOURCE}"), format_args!("Output directory: {output}"));
            Ok(ExitCode::SUCCESS)
        }
        Err(error) if matches!(error.kind, ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
            log(&format!("ERROR {SOURCE}"), format_args!("Error Launching job : {error}"));
            Ok(ExitCode::from(NOT_LAUNCHED))
        }
        Err(error) => Err(error),
    }
}
