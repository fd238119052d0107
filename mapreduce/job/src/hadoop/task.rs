//! This program as a Streaming mapper or reducer on Hadoop.

use std::{env, path::Path, sync::Arc};

use minidfs_engine::{MapInput, OutputFiles, Spiller, Task, TaskCode, run_map, run_reduce};
use minidfs_formats::{FileRange, RecordWriter};
use minidfs_protocol::{
    Settings,
    messages::jobs::{AttemptId, TaskKind},
    settings::formats,
};
use serde::{Deserialize, Serialize};

use super::{
    InputKind, cannot_carry,
    lines::{InputLines, OutputLines, Shuffled, take_standard_output, write_shuffled},
};
use crate::{Job, Result, error::for_engine};

/// Holds the [`Orders`], as JSON in hexadecimal.
pub const ORDERS_VARIABLE: &str = "MINIDFS_STREAMED_TASK";

#[derive(Serialize, Deserialize)]
pub struct Orders {
    pub settings: Settings,
    pub reduces: u32,
    pub inputs: Vec<(String, Vec<String>)>,
}

pub fn is_task() -> bool {
    env::var_os(ORDERS_VARIABLE).is_some()
}

/// Streaming puts each of the task's settings in the environment.
fn variable(name: &str) -> Result<String> {
    Ok(env::var(name).map_err(|cause| format!("{name}: {cause}"))?)
}

pub fn run_task(load: impl FnOnce(&Settings) -> minidfs_protocol::Result<Job>) -> Result {
    let Orders { settings, reduces, inputs } = serde_json::from_slice(&hex::decode(variable(ORDERS_VARIABLE)?)?)?;
    let out = take_standard_output()?;
    let job = load(&settings)?;
    // Hadoop's local runner says `attempt_local123_…`.
    let attempt: AttemptId = variable("mapreduce_task_attempt_id")?.replace("_local", "_").parse()?;
    let (scratch, separator) = (tempfile::tempdir_in(".")?, settings.get(formats::OUTPUT_SEPARATOR)?);
    let task = Arc::new(Task::new(attempt, settings, reduces, Some(scratch.path().to_owned())));
    let create = |output: &str, _: &str, _| match output {
        "" => Ok(Box::new(OutputLines::new(out.try_clone()?, separator.clone())) as Box<dyn RecordWriter>),
        name => Err(for_engine(cannot_carry(format!("named outputs, such as \"{name}\"")))),
    };
    let files = OutputFiles::new(&task, &job, &create);

    if attempt.task.kind == TaskKind::Reduce {
        run_reduce(&task, &job, &job.shuffle_rules(&task)?, &mut Shuffled::new(), files)?;
    } else if let Some(output) = run_map(&task, &job, open_input(&task, &job, &inputs)?, files)? {
        let (spiller, output) = (Spiller::new(&task, job.shuffle_rules(&task)?)?, [output]);
        for partition in 0..reduces {
            write_shuffled(&out, &mut spiller.read(&output, partition)?, partition, reduces)?;
        }
    }
    for (group, name, value) in task.counters().of_user() {
        if [group, name].iter().any(|text| text.contains([',', '\n'])) {
            return Err(cannot_carry(format!("a comma or a line end in a counter's name: {group}.{name}")));
        }
        eprintln!("reporter:counter:{group},{name},{value}");
    }
    Ok(())
}

fn open_input(task: &Arc<Task>, job: &Job, inputs: &[(String, Vec<String>)]) -> Result<MapInput> {
    let (offset, length) =
        (variable("mapreduce_map_input_start")?.parse()?, variable("mapreduce_map_input_length")?.parse()?);
    let split = FileRange { path: variable("mapreduce_map_input_file")?, offset, length };
    let name = match inputs {
        [(only, _)] => only,
        _ => input_holding(&split.path, inputs)?,
    };
    let keys_are_offsets = !job.map_stage.inputs().contains(&(name, InputKind::KeyValue));
    Ok(MapInput::new(task, name, Box::new(InputLines::new(split, keys_are_offsets))))
}

/// Streaming has one list of inputs, so a map works out from its file's path which of them it is reading.
fn input_holding<'a>(file: &str, inputs: &'a [(String, Vec<String>)]) -> Result<&'a str> {
    let plain = |uri: &str| FileRange { path: uri.to_owned(), offset: 0, length: 0 }.short_path().to_owned();
    let (file, working_dir) = (plain(file), plain(&variable("mapreduce_job_working_dir")?));
    let holds = |path: &str| Path::new(&file).starts_with(Path::new(&working_dir).join(plain(path)));
    let mut holders = inputs.iter().filter(|(_, paths)| paths.iter().flat_map(|list| list.split(',')).any(holds));
    match (holders.next(), holders.next()) {
        (Some((name, _)), None) => Ok(name),
        _ => Err(cannot_carry(format!("several inputs that overlap or are globs, as for {file}"))),
    }
}
