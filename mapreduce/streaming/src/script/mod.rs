//! Running a user's command as a mapper, a combiner or a reducer: records in, records out.

mod command;
mod environment;
mod pipes;
mod reporter;

use std::{
    env,
    os::unix::process::ExitStatusExt,
    process::{Command, ExitStatus},
};

pub use command::split_words;
pub use environment::added as added_variables;
use minidfs_engine::Task;
use minidfs_formats::FileRange;
use minidfs_protocol::{Context, Result, bail, messages::jobs::TASK_VARIABLE, settings::streaming};
use nix::sys::signal::Signal;
use pipes::{BATCH_BYTES, Conversation, Pipes};
use reporter::Reporter;

use crate::framing::{Feeder, Parser};

#[derive(Clone)]
pub struct Script {
    /// For messages: "mapper", "combiner" or "reducer".
    pub role: &'static str,
    pub command: String,
    pub feeder: Feeder,
    pub parser: Parser,
}

impl Script {
    /// Runs the command once. `feed` appends a record or so, or says that there are no more.
    pub fn run(
        &self,
        task: &Task,
        input: Option<&FileRange>,
        feed: impl FnMut(&mut Vec<u8>) -> Result<bool>,
        emit: impl FnMut(&[u8], &[u8]) -> Result<()>,
    ) -> Result<()> {
        let pipes = self.start(task, input).context(|| format!("cannot start {self}"))?;
        let may_fail = !task.settings.get(streaming::EXIT_CODE_MATTERS)?;
        let (parser, reporter) = (self.parser.clone(), Reporter::new(task)?);
        let status = pipes.run(&mut Records { task, feed, is_fed: false, parser, emit, reporter }, may_fail)?;
        if !status.success() && !may_fail {
            bail!(Io, "{self} {}{}", ending(status), self.advice(status));
        }
        Ok(())
    }

    fn start(&self, task: &Task, input: Option<&FileRange>) -> Result<Pipes> {
        let variables = environment::variables(task, input)?;
        let search_path = variables.get("PATH").cloned().or_else(|| env::var("PATH").ok());
        let search_path = search_path.as_deref().unwrap_or("/usr/local/bin:/usr/bin:/bin");
        let argv = command::Places { folder: &env::current_dir()?, search_path }.resolve(&self.command)?;
        let mut command = Command::new(&argv[0]);
        // Many containers set this, and it makes Python several times slower at printing records. `-cmdenv` can set it.
        command.env_remove("PYTHONUNBUFFERED");
        command.args(&argv[1..]).envs(variables).env_remove(TASK_VARIABLE);
        // It shares the task's process group, which the TaskTracker kills when the attempt ends.
        Ok(Pipes::start(&mut command)?)
    }

    fn advice(&self, status: ExitStatus) -> &'static str {
        let unquoted = self.command.split(['\'', '"']).step_by(2).flat_map(|part| part.split(' '));
        if unquoted.into_iter().any(|word| matches!(word, "|" | "<" | ">" | "&&" | "||" | ";")) {
            "; no shell runs a command, so write a pipeline as \"sh -c 'a | b'\""
        } else if status.code() == Some(1)
            && split_words(&self.command).first().is_some_and(|name| name.ends_with("grep"))
        {
            "; grep does so when nothing matches, which -D stream.non.zero.exit.is.failure=false allows"
        } else {
            ""
        }
    }
}

impl std::fmt::Display for Script {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "the {} `{}`", self.role, self.command)
    }
}

fn ending(status: ExitStatus) -> String {
    match (status.code(), status.signal().and_then(|number| Signal::try_from(number).ok())) {
        (Some(code), _) => format!("failed with exit code {code}"),
        (None, Some(signal)) => format!("was ended by {signal}"),
        (None, None) => format!("ended with {status}"),
    }
}

struct Records<'a, F, E> {
    task: &'a Task,
    feed: F,
    is_fed: bool,
    parser: Parser,
    emit: E,
    reporter: Reporter<'a>,
}

impl<F, E> Conversation for Records<'_, F, E>
where
    F: FnMut(&mut Vec<u8>) -> Result<bool>,
    E: FnMut(&[u8], &[u8]) -> Result<()>,
{
    fn feed(&mut self, input: &mut Vec<u8>) -> Result<()> {
        while !self.is_fed && input.len() < BATCH_BYTES {
            self.is_fed = !(self.feed)(input)?;
        }
        Ok(())
    }

    fn take_output(&mut self, output: &[u8], is_last: bool) -> Result<usize> {
        self.task.keep_alive();
        self.parser.parse(output, is_last, &mut self.emit)
    }

    fn take_errors(&mut self, errors: &[u8]) -> Result<()> {
        self.task.keep_alive();
        self.reporter.take(errors)
    }
}
