//! The driver's side of a job: check it, plan its splits, ship its program, submit it, and watch it to the end.

mod interrupt;
mod options;
mod side_file;
mod watch;

use std::{cmp::Reverse, fs::OpenOptions, io::Write, iter, path::PathBuf};

pub use interrupt::InterruptNotice;
use minidfs_client::{FsPath, Session};
use minidfs_formats::{Codec, Files, InputSplit};
use minidfs_protocol::{
    Context, Result, Settings, error,
    messages::jobs::{CountSlots, Counters, JobId, JobSpec, Program, SplitSpec, SubmitJob},
    messages::namenode::{CheckAccess, WRITE},
    settings::engine::{self, Reduces},
};
pub use options::GenericOptions;
use serde::{Deserialize, Serialize};
pub use side_file::{SideFile, SideFileSource, stage_all};
pub use watch::{explain_failure, log};

use crate::{TaskCode, child::SplitPayload, commit::already_exists, map::buffer_limits};

/// Leaves a few slots free, so that a reduce that fails can start again at once.
const AUTO_SHARE_OF_SLOTS: f64 = 0.95;

pub struct Submission {
    /// Used unless `mapreduce.job.name` is set.
    pub name: String,
    pub program: JobProgram,
    /// All of the job's settings, the session's among them.
    pub settings: Settings,
    /// The name of each input, and its paths.
    pub inputs: Vec<(String, Vec<String>)>,
    pub output: String,
    pub files: Vec<SideFile>,
}

/// The program whose [`crate::child::main`] runs the job's tasks.
#[derive(Clone)]
pub enum JobProgram {
    /// The workers' own `minidfs`, with these arguments.
    Minidfs(Vec<String>),
    /// A local executable, which is shipped to the workers.
    Executable(PathBuf),
}

/// A job that succeeded. It is also a line of the file that `minidfs.job.report` names.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finished {
    pub id: JobId,
    /// A URI.
    pub output: String,
    pub counters: Counters,
}

impl Finished {
    pub fn append_to(&self, report_file: &str) -> Result<()> {
        let line = serde_json::to_string(self)? + "\n";
        let file = OpenOptions::new().create(true).append(true).open(report_file);
        file.and_then(|mut file| file.write_all(line.as_bytes())).context(|| format!("cannot write {report_file}"))
    }
}

/// Runs a job to its end, printing its progress and counters on standard error. A job that fails is an error.
pub fn run_job(files: &Files, code: &dyn TaskCode, submission: Submission) -> Result<Finished> {
    let Submission { name, program, mut settings, inputs, output, files: side_files } = submission;
    let session = files.session();
    let caller = session.caller()?;
    check_settings(code, &settings)?;
    let output = session.path(&output)?;
    files.block_on(check_output(&output))?;
    let mut splits = Vec::new();
    for (input, split) in plan_splits(files, code, &settings, &inputs)? {
        let (label, length) = (split.label(), split.length());
        let payload = serde_json::to_value(SplitPayload { input: input.to_owned(), ranges: split.ranges })?;
        splits.push(SplitSpec { label, length, workers: split.workers, payload });
    }
    let reduces = files.block_on(count_reduces(session, &settings))?;
    settings.set(engine::REDUCES, reduces);
    settings.set(engine::OUTPUT_FOLDER, output.uri());

    let program = match program {
        JobProgram::Minidfs(args) => Program::Minidfs { args },
        JobProgram::Executable(path) => Program::Staged { digest: side_file::stage_path(files, &path)?, args: vec![] },
    };
    let staged = side_file::stage_all(files, &side_files)?;
    let (name, report_file) = (settings.get(engine::JOB_NAME)?.unwrap_or(name), settings.get(engine::REPORT_FILE)?);
    log("INFO mapreduce.JobSubmitter", format_args!("number of splits:{}", splits.len()));
    let in_background = settings.get(engine::BACKGROUND)?;
    let spec = JobSpec { name, program, files: staged, settings, reduces, may_abort_late: true };
    let id = files.block_on(caller.call(&SubmitJob { spec, splits }))?;
    if in_background {
        log("INFO mapreduce.Job", format_args!("Job {id} is running in background; see `minidfs job status {id}`"));
        return Ok(Finished { id, output: output.uri(), counters: Counters::default() });
    }

    let finished = Finished { id, output: output.uri(), counters: files.block_on(watch::watch(caller, id))? };
    if let Some(path) = report_file {
        finished.append_to(&path)?;
    }
    Ok(finished)
}

/// A bad setting is refused here, once, and not by every attempt of every task.
fn check_settings(code: &dyn TaskCode, settings: &Settings) -> Result<()> {
    buffer_limits(settings)?;
    Codec::named(&settings.get(engine::MAP_OUTPUT_CODEC)?)?;
    code.output_format("").check(settings)
}

/// Finds out now, and not after all the maps have run, whether the output can be written.
async fn check_output(output: &FsPath) -> Result<()> {
    if output.status().await?.is_some() {
        return Err(already_exists(output));
    }
    let check_ancestor = async {
        for ancestor in iter::successors(output.parent(), FsPath::parent) {
            let Some(status) = ancestor.status().await? else { continue };
            return match ancestor.dfs_path() {
                _ if !status.is_folder => Err(error!(ParentNotDirectory, "{} is a file", ancestor.as_str())),
                Some(path) => output.session().caller()?.call(&CheckAccess { path: path.clone(), access: WRITE }).await,
                None => Ok(tempfile::tempfile_in(ancestor.as_str()).map(drop)?),
            };
        }
        Ok(())
    };
    check_ancestor.await.context(|| format!("cannot write the output {}", output.as_str()))
}

/// Each map's split, with the name of its input.
pub fn plan_splits<'a>(
    files: &Files,
    code: &dyn TaskCode,
    settings: &Settings,
    inputs: &'a [(String, Vec<String>)],
) -> Result<Vec<(&'a str, InputSplit)>> {
    let mut splits = Vec::new();
    for (input, paths) in inputs {
        let planned = code.input_format(input)?.plan(files, settings, paths)?;
        splits.extend(planned.into_iter().map(|split| (input.as_str(), split)));
    }
    // The longest go first, so that the job does not end by waiting for one of them.
    splits.sort_by_key(|(_, split)| Reverse(split.length()));
    Ok(splits)
}

/// The number of reduces that the settings ask for, which for `auto` depends on the cluster.
/// It is an error if no worker is alive.
pub async fn count_reduces(session: &Session, settings: &Settings) -> Result<u32> {
    let slots = session.caller()?.call(&CountSlots {}).await?;
    Ok(match settings.get(engine::REDUCES)? {
        Reduces::Exactly(count) => count.into(),
        Reduces::Auto => ((f64::from(slots.reduce) * AUTO_SHARE_OF_SLOTS) as u16).max(1).into(),
    })
}
