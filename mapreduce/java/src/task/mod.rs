//! One attempt of a Java task. The user's classes run in a borrowed JVM, and the engine does the rest here.
//!
//! ```text
//! map:     JVM: read, map, partition ──> collector ──> spill thread <──> JVM: combine
//! reduce:  fetch ──> merge ──> JVM: group, reduce, write
//! ```
//!
//! A reduce borrows its JVM only when it has fetched everything, so it never keeps one from a map.

mod attempt;
mod folder;
mod keys;
mod trace;

use std::{process::ExitCode, sync::Arc};

use minidfs_engine::{Collector, Combiner, Gatherer, Records, ShuffleRules, Spiller, Task, child, fetch_all};
use minidfs_formats::Files;
use minidfs_protocol::{
    Result, Settings, error,
    messages::jobs::{TaskKind, TaskLaunch, TaskWork},
    settings::java as options,
};

use self::{attempt::Attempt, keys::KeyKind, trace::Samples};
use crate::{
    jvm::{Recipe, Role, split_options},
    runtime::Runtime,
    wire::{Message, Received, RecordSender, Tag},
};

/// Starts the names of the job's files that are its class path, in order.
pub const CLASS_PATH_PREFIX: &str = ".class-path-";

/// Guards a setting that we would take for an old spelling of another. Hadoop has renamed the ones that really are.
pub const VERBATIM_PREFIX: &str = "minidfs.java.verbatim.";

pub fn main() -> ExitCode {
    child::run(|launch, task| {
        let files = Files::for_task(launch)?;
        files.handle().spawn(child::report_progress(files.session().caller()?.clone(), task.clone()));
        let samples = Arc::new(Samples::default());
        let attempt = match launch.work {
            TaskWork::Map { .. } => map(&files, launch, task, &samples)?,
            TaskWork::Reduce { maps } => reduce(&files, launch, task, maps, &samples)?,
            TaskWork::Commit { .. } | TaskWork::Abort => {
                let attempt = Attempt::start(&files, launch, task)?;
                attempt.await_end()?;
                attempt
            }
        };
        attempt.finish(&samples)
    })
}

/// The JVM for a task of this kind. A commit shares the maps' one.
pub fn recipe(runtime: &Runtime, settings: &Settings, kind: TaskKind) -> Result<Recipe> {
    let (java_options, memory, variables) = match kind {
        TaskKind::Reduce => (options::REDUCE_OPTIONS, options::REDUCE_MEBIBYTES, options::REDUCE_ENVIRONMENT),
        _ => (options::MAP_OPTIONS, options::MAP_MEBIBYTES, options::MAP_ENVIRONMENT),
    };
    let (source, usual) = (java_options.entry.name, Settings::default().get(options::MAP_MEBIBYTES)?);
    let mebibytes = Some(settings.get(memory)?).filter(|mebibytes| *mebibytes > 0).unwrap_or(usual);
    let mut all = vec![format!("-Xmx{}m", mebibytes * 4 / 5)];
    let own = settings.get(java_options)?.or(settings.get(options::CHILD_OPTIONS)?);
    all.extend(split_options(source, &own.unwrap_or_default())?);
    let mut recipe = Recipe::new(Role::Task, runtime, all, settings.get(options::IDLE_TIME)?);
    for (name, value) in
        settings.get(variables)?.iter().flat_map(|all| all.split(',')).filter_map(|it| it.split_once('='))
    {
        recipe.variables.insert(name.trim().to_owned(), value.to_owned());
    }
    Ok(recipe)
}

fn spiller(task: &Arc<Task>, combiner: Option<Combiner>, samples: &Arc<Samples>) -> Result<Spiller> {
    let (kind, samples) = (KeyKind::of(&task.settings), samples.clone());
    let rules = ShuffleRules {
        partitioner: Box::new(|_| Err(error!(Io, "a Java map chooses each record's partition itself"))),
        sort_order: kind.order(),
        grouping: kind.order(),
        combiner,
        describe: Box::new(move |key, value| samples.stand_in(kind, key, value)),
    };
    Spiller::new(task, rules)
}

fn map(files: &Files, launch: &TaskLaunch, task: &Arc<Task>, samples: &Arc<Samples>) -> Result<Arc<Attempt>> {
    let (attempt, mut message) = (Attempt::start(files, launch, task)?, Received::default());
    attempt.receive(&mut message)?;
    let (has_combiner, kind) = (message.number()? != 0, KeyKind::of(&task.settings));
    if task.reduces == 0 {
        attempt.await_end()?;
        return Ok(attempt);
    }
    let combiner = has_combiner.then(|| combiner(attempt.clone(), kind));
    let mut collector = Collector::new(spiller(task, combiner, samples)?)?;
    while attempt.receive(&mut message)? == Tag::Records {
        message
            .for_each_record(|partition, key, value| collector.collect_into(partition, kind.to_sortable(key), value))?;
    }
    collector.finish()?.publish(&launch.scratch_dir)?;
    if has_combiner {
        attempt.checked(Message::new(Tag::End).send(&attempt.jvm.second.to_jvm))?;
    }
    Ok(attempt)
}

/// One thread sends the sorted records while another takes the combined ones, or both pipes could fill.
fn combiner(attempt: Arc<Attempt>, kind: KeyKind) -> Combiner {
    Box::new(move |groups, emit| {
        let channel = &attempt.jvm.second;
        let mut take = || {
            let mut message = Received::default();
            while attempt.receive_from(channel, &mut message)? == Tag::Records {
                message.for_each_record(|_, key, value| emit(kind.to_sortable(key), value))?;
            }
            Ok(())
        };
        let mut give = || {
            attempt.checked(Message::new(Tag::Combine).send(&channel.to_jvm))?;
            let (mut sender, mut key) = (RecordSender::new(&channel.to_jvm), Vec::new());
            while groups.next_group()? {
                kind.to_serialized(groups.key(), &mut key);
                while let Some((_, value)) = groups.next_record()? {
                    attempt.checked(sender.push(&key, value))?;
                }
            }
            attempt.checked(sender.end())
        };
        attempt.in_both_directions(&mut give, &mut take)
    })
}

fn reduce(
    files: &Files,
    launch: &TaskLaunch,
    task: &Arc<Task>,
    maps: u32,
    samples: &Arc<Samples>,
) -> Result<Arc<Attempt>> {
    let mut gatherer = Gatherer::new(spiller(task, None, samples)?)?;
    fetch_all(files, launch, maps, &mut gatherer)?;
    gatherer.merge_into(|_, sorted| {
        let attempt = Attempt::start(files, launch, task)?;
        attempt.in_both_directions(&mut || feed(&attempt, task, sorted), &mut || attempt.await_end())?;
        Ok(attempt)
    })
}

fn feed(attempt: &Attempt, task: &Task, sorted: &mut dyn Records) -> Result<()> {
    let kind = KeyKind::of(&task.settings);
    let (mut sender, mut serialized) = (RecordSender::new(&attempt.jvm.first.to_jvm), Vec::new());
    while sorted.advance()? {
        let (key, value) = sorted.record();
        kind.to_serialized(key, &mut serialized);
        attempt.checked(sender.push(&serialized, value))?;
        task.advance(|| (2.0 + sorted.progress()) / 3.0);
    }
    attempt.checked(sender.end())
}
