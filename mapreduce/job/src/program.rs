//! A job program's entry point, which decides whether this process is the driver or a task.

use std::{env, process::ExitCode};

use minidfs_engine::{child, driver::JobProgram};
use minidfs_protocol::{
    Settings, error,
    settings::engine::{self, Reduces},
};

use crate::{Driver, Job, Result, driver::Usage, hadoop};

/// The setting by which the driver tells a task which of the program's jobs it belongs to.
pub(crate) const JOB_SETTING: &str = "minidfs.job.definition";

/// Some jobs, and the driver that runs them.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub jobs: &'a [fn() -> Job],
    pub driver: fn(&Driver) -> Result,
}

/// The whole of a job program's `main`. `jobs` must list every job that the driver runs.
pub fn main(jobs: &[fn() -> Job], driver: fn(&Driver) -> Result) -> ExitCode {
    let program = Program { jobs, driver };
    if child::is_task() || hadoop::is_task() {
        return program.run_task();
    }
    let drive = || {
        let text = |arg: std::ffi::OsString| arg.into_string().map_err(|arg| format!("{} is not UTF-8", arg.display()));
        let args: Vec<String> = env::args_os().skip(1).map(text).collect::<Result<_, _>>()?;
        program.drive(JobProgram::Executable(env::current_exe()?), Settings::default(), &args, hadoop::is_export())
    };
    exit_code(drive())
}

fn exit_code(outcome: Result) -> ExitCode {
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}

impl Program<'_> {
    /// Drives a program that is part of the `minidfs` binary, which calls [`Self::run_task`] when given `task_args`.
    pub fn run_built_in(&self, task_args: Vec<String>, settings: Settings, args: &[String], export: bool) -> ExitCode {
        exit_code(self.drive(JobProgram::Minidfs(task_args), settings, args, export))
    }

    pub fn run_task(&self) -> ExitCode {
        if hadoop::is_task() {
            return exit_code(hadoop::run_task(|settings| self.load(settings)));
        }
        child::main(|_, settings| Ok(Box::new(self.load(settings)?)))
    }

    fn drive(&self, program: JobProgram, settings: Settings, args: &[String], export: bool) -> Result {
        let names: Vec<String> = self.jobs.iter().map(|job| job().name().to_owned()).collect();
        if let Some(twice) = names.iter().find(|name| names.iter().filter(|other| other == name).count() > 1) {
            return Err(format!("two jobs of this program are named \"{twice}\"; give each its own name").into());
        }
        (self.driver)(&Driver::new(names, program, settings, args, export)?)
    }

    fn load(&self, settings: &Settings) -> minidfs_protocol::Result<Job> {
        let name = settings.text(JOB_SETTING).unwrap_or_default();
        let job = self.jobs.iter().map(|job| job()).find(|job| job.name() == name);
        let job = job.ok_or_else(|| error!(InvalidArgument, "this program has no job named \"{name}\""))?;
        Ok(Job { skips_reducer: settings.get(engine::REDUCES)? == Reduces::Exactly(0), ..job })
    }
}
