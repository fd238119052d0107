//! Speaks to the JobTracker for a Java driver: it submits the driver's jobs, and watches them.

mod submit;
mod watch;

use std::{
    collections::BTreeMap,
    io::{self, Read, Write},
    time::Duration,
};

use minidfs_formats::Files;
use minidfs_protocol::{
    Result, Settings, bail, error,
    messages::{
        jobs::{CountSlots, JobId, KillJob, TaskKind},
        trackers::{AttemptState, GetJobReport, GetTraces, ListTrackers},
    },
};

use self::watch::Watcher;
pub use self::watch::describe_once;
use crate::{
    cluster,
    runtime::{BRIDGE_JAR, Runtime, short_digest},
    wire::{Message, Received, Tag},
};

pub struct Agent {
    files: Files,
    runtime: Runtime,
    /// Whether the driver's class path is all of a plain `java` command's, with Java's and Hadoop's own jars.
    is_standalone: bool,
    watcher: Watcher,
}

/// The agent that a plain `java` command starts. It talks over its standard input and output.
pub fn serve_ide(bridge: &str) -> Result<()> {
    let connect = || {
        if bridge != short_digest(BRIDGE_JAR) {
            bail!(Unsupported, "minidfs has changed since this project was set up; run `minidfs ide` in it again");
        }
        let files = Files::discover(Settings::default())?;
        let runtime = Runtime::find(files.session().settings())?;
        crate::driver::prepare_task_jvm(&files, &runtime)?;
        Ok(Agent::new(files, runtime, true))
    };
    let mut agent: Result<Agent> = connect();
    serve(io::stdin(), io::stdout(), |tag, request| {
        agent.as_mut().map_err(|error| error.clone())?.answer(tag, request)
    });
    Ok(())
}

/// Answers requests until the JVM ends. An error becomes an exception there.
pub fn serve(mut from: impl Read, mut to: impl Write, mut answer: impl FnMut(Tag, &mut Received) -> Result<Message>) {
    let mut request = Received::default();
    while let Ok(tag) = request.next(&mut from) {
        let _ = match answer(tag, &mut request) {
            Ok(mut reply) => reply.send(&mut to),
            Err(error) => Message::new(Tag::Failed).text(error).send(&mut to),
        };
    }
}

impl Agent {
    pub fn new(files: Files, runtime: Runtime, is_standalone: bool) -> Self {
        Self { watcher: Watcher::new(files.clone()), files, runtime, is_standalone }
    }

    pub fn answer(&mut self, tag: Tag, request: &mut Received) -> Result<Message> {
        let files = self.files.clone();
        let caller = files.session().caller()?;
        let mut reply = Message::new(Tag::Reply);
        match tag {
            Tag::DescribeCluster => {
                let mut known = cluster::describe(&files)?;
                known.set_text(cluster::TOKEN, cluster::token(&files));
                reply.list(known.iter(), |out, (name, value)| out.text(name).text(value));
            }
            Tag::Submit => _ = reply.text(self.submit(request)?),
            Tag::Status => self.watcher.describe(request.text()?.parse()?, &mut reply)?,
            Tag::AwaitChange => {
                reply.number(self.watcher.await_change(request.number()?, Duration::from_millis(request.count()?)));
            }
            Tag::Kill => files.block_on(caller.call(&KillJob { job: request.text()?.parse()? }))?,
            Tag::CountSlots => {
                let slots = files.block_on(caller.call(&CountSlots {}))?;
                let workers = files.block_on(caller.call(&ListTrackers {}))?;
                reply.number(slots.map.into()).number(slots.reduce.into()).number(workers.len() as i64);
            }
            Tag::ListAttempts => self.list_attempts(request.text()?.parse()?, &mut reply)?,
            _ => return Err(error!(InvalidArgument, "a driver cannot ask for {tag:?}")),
        }
        Ok(reply)
    }

    fn list_attempts(&self, job: JobId, reply: &mut Message) -> Result<()> {
        let caller = self.files.session().caller()?;
        let report = self.files.block_on(caller.call(&GetJobReport { job }))?;
        let ended = self.files.block_on(caller.call(&GetTraces { job, attempts: None }))?;
        let counters: BTreeMap<_, _> = ended.into_iter().map(|it| (it.attempt, it.counters)).collect();
        let attempts =
            report.attempts.iter().filter(|it| matches!(it.attempt.task.kind, TaskKind::Map | TaskKind::Reduce));
        reply.list(attempts, |out, attempt| {
            let (state, progress) = match attempt.state {
                AttemptState::Running => ("RUNNING", attempt.progress),
                AttemptState::Succeeded => ("COMPLETE", 1.0),
                AttemptState::Failed => ("FAILED", 0.0),
                AttemptState::Killed | AttemptState::Lost => ("KILLED", 0.0),
            };
            out.attempt(attempt.attempt).text(state).fraction(progress).text(&attempt.note);
            out.number(attempt.start_micros as i64 / 1000).number(attempt.end_micros.unwrap_or(0) as i64 / 1000);
            out.counters(&counters.get(&attempt.attempt).cloned().unwrap_or_default())
        });
        Ok(())
    }
}
