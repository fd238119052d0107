//! An attempt's conversation with its JVM, which `TaskServer.java` holds the other end of.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    thread,
};

use minidfs_engine::Task;
use minidfs_formats::Files;
use minidfs_protocol::{
    Error, Result, Settings, error,
    messages::jobs::{Stage, TaskKind, TaskLaunch, TaskWork},
};

use super::{CLASS_PATH_PREFIX, VERBATIM_PREFIX, folder, keys::KeyKind, trace::Samples};
use crate::{
    cluster,
    jvm::{Channel, Lease, Pool},
    runtime::Runtime,
    site,
    wire::{MILLION, Message, Received, RecordSender, Tag},
};

pub struct Attempt {
    pub jvm: Lease,
    task: Arc<Task>,
    /// When the JVM got its orders, by the trace's clock.
    start_micros: u64,
    first_failure: OnceLock<Error>,
}

impl Attempt {
    pub fn start(files: &Files, launch: &TaskLaunch, task: &Arc<Task>) -> Result<Arc<Self>> {
        let (mut settings, id) = (task.settings.clone(), launch.attempt);
        cluster::redirect(files, &mut settings)?;
        let settings = &settings;
        let mut recipe = super::recipe(&Runtime::for_task(settings)?, settings, id.task.kind)?;
        recipe.owner = launch.datanode_dir.parent().map(Path::to_owned);
        let jvm = Pool::new(&launch.master_url, recipe, "")?.borrow()?;
        folder::fill(&jvm.folder, launch)?;

        let own_dir = env::current_dir()?;
        let class_path = class_path(launch, settings, &own_dir)?;
        let mut orders = Message::new(Tag::Run);
        orders.text(format!("{:?}", id.task.kind).to_uppercase());
        orders.text(cluster::token(files)).attempt(id).text(&launch.user);
        orders.text(own_dir.display()).list(class_path, |out, entry| out.text(entry.display()));
        orders.text(jvm.job_folder().display());
        orders.list(settings.iter(), |out, (name, value)| {
            out.text(name.strip_prefix(VERBATIM_PREFIX).unwrap_or(name)).text(value)
        });
        match &launch.work {
            TaskWork::Map { split } => {
                let serialized = split.payload["java"].as_str().and_then(|text| hex::decode(text).ok());
                orders.bytes(&serialized.ok_or_else(|| error!(InvalidArgument, "this split is not a Java job's"))?);
            }
            TaskWork::Commit { winners } => _ = orders.list(winners, |out, winner| out.text(winner)),
            TaskWork::Reduce { .. } => crate::agent::describe_once(files, launch, &mut orders)?,
            TaskWork::Abort => {}
        }
        let attempt =
            Self { jvm, task: task.clone(), start_micros: task.trace.micros(), first_failure: OnceLock::new() };
        attempt.checked(orders.send(&attempt.jvm.first.to_jvm))?;
        Ok(Arc::new(attempt))
    }

    /// The next message that is not a report of progress.
    pub fn receive(&self, message: &mut Received) -> Result<Tag> {
        self.receive_from(&self.jvm.first, message)
    }

    pub fn receive_from(&self, channel: &Channel, message: &mut Received) -> Result<Tag> {
        loop {
            match self.checked(message.next(&channel.from_jvm))? {
                Tag::Progress => self.take_report(message)?,
                Tag::Failed => return Err(self.fail(error!(Io, "{}", message.text()?))),
                tag => return Ok(tag),
            }
        }
    }

    pub fn await_end(&self) -> Result<()> {
        self.receive(&mut Received::default()).map(drop)
    }

    fn take_report(&self, message: &mut Received) -> Result<()> {
        let fraction = message.number()? as f32 / MILLION;
        if self.task.attempt.task.kind == TaskKind::Map {
            self.task.advance(|| fraction);
        }
        self.task.set_status(&message.text()?);
        self.task.set_counters(message.counters()?);
        Ok(())
    }

    /// A pipe fails only when the JVM has gone.
    #[inline]
    pub fn checked<T>(&self, outcome: io::Result<T>) -> Result<T> {
        outcome.map_err(|_| self.explain_exit())
    }

    #[cold]
    fn explain_exit(&self) -> Error {
        let explain = || match self.jvm.exit_status() {
            Some(status) if let Some(code) = status.code() => {
                error!(Io, "the task's JVM exited with status {code}: System.exit was called, or it could not start")
            }
            Some(status) => error!(Io, "the task's JVM ended with {status}"),
            None => error!(Io, "the task's JVM was killed"),
        };
        self.first_failure.get_or_init(explain).clone()
    }

    /// Whichever side fails first has the JVM killed, which stops the other.
    pub fn in_both_directions(
        &self,
        give: &mut dyn FnMut() -> Result<()>,
        take: &mut (dyn FnMut() -> Result<()> + Send),
    ) -> Result<()> {
        thread::scope(|scope| {
            let taking = scope.spawn(|| take().map_err(|error| self.fail(error)));
            let given = give().map_err(|error| self.fail(error));
            taking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(given)
        })
    }

    /// Has the JVM killed, and gives the failure that came first.
    fn fail(&self, error: Error) -> Error {
        let first = self.first_failure.get_or_init(|| error).clone();
        self.jvm.kill();
        first
    }

    /// Collects the counters and the trace, and gives the JVM back if it is fit for more.
    pub fn finish(self: Arc<Self>, samples: &Samples) -> Result<()> {
        let mut engine_steps = self.task.trace.finish();
        let is_sorted_in_jvm = KeyKind::of(&self.task.settings) == KeyKind::SortedInJvm;
        // The engine then only carried the records, which is no step worth showing.
        engine_steps.retain(|step| !is_sorted_in_jvm || step.stage == Stage::Fetch);
        let mut sender = RecordSender::new(&self.jvm.first.to_jvm);
        for (key, value) in samples.wanted_by(&mut engine_steps) {
            self.checked(sender.push(&key, &value))?;
        }
        self.checked(sender.end())?;

        let mut done = Received::default();
        self.receive(&mut done)?;
        self.take_report(&mut done)?;
        super::trace::assemble(&self.task.trace, engine_steps, &mut done, self.start_micros)?;
        folder::hand_over(&self.jvm.folder, &self.task.settings)?;
        match Arc::into_inner(self) {
            Some(attempt) if done.number()? != 0 && folder::clear(&attempt.jvm.folder).is_ok() => {
                attempt.jvm.give_back()
            }
            _ => Ok(()),
        }
    }
}

/// As on YARN, a plain `new Configuration()` has the job's settings, and each cached file is also a resource.
fn class_path(launch: &TaskLaunch, settings: &Settings, own_dir: &Path) -> Result<Vec<PathBuf>> {
    let (site_dir, mut settings) = (launch.scratch_dir.join("site"), settings.clone());
    settings.set_text("mapreduce.task.attempt.id", launch.attempt);
    fs::create_dir(&site_dir)?;
    site::write(&site_dir.join(site::SITE_FILE), &settings)?;
    let shipped = launch.spec.files.iter().filter(|file| file.name.starts_with(CLASS_PATH_PREFIX));
    Ok([site_dir, own_dir.to_owned()].into_iter().chain(shipped.map(|file| own_dir.join(&file.name))).collect())
}
