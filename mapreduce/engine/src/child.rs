//! The child process that a TaskTracker starts for one attempt: it reads its orders, does the work, and says how it
//! went. [`minidfs_protocol::messages::jobs`] describes that exchange.

use std::{
    any::Any,
    env, fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    process::ExitCode,
    sync::Arc,
    time::Duration,
};

use minidfs_formats::{FileRange, Files, InputSplit};
use minidfs_protocol::{
    Context, Result, Settings, bail,
    call::Caller,
    error, limits,
    messages::jobs::{
        Counter, OUTCOME_FILE, TASK_PROTOCOL_VERSION, TASK_VARIABLE, TaskFailure, TaskLaunch, TaskOutcome, TaskWork,
    },
};
use serde::{Deserialize, Serialize};

use crate::{Gatherer, MapInput, OutputFiles, Spiller, Task, TaskCode, commit::Staging, reduce::fetch_all, run_map};

const REPORT_INTERVAL: Duration = Duration::from_millis(250);

/// What the driver tells a map of its split. The trackers pass it on unread.
#[derive(Serialize, Deserialize)]
pub(crate) struct SplitPayload {
    pub input: String,
    pub ranges: Vec<FileRange>,
}

/// Whether a TaskTracker started this process.
pub fn is_task() -> bool {
    env::var_os(TASK_VARIABLE).is_some()
}

/// Runs the attempt. `load` makes the job's code from its settings, given access to the files.
pub fn main(load: impl FnOnce(&Files, &Settings) -> Result<Box<dyn TaskCode>>) -> ExitCode {
    run(|launch, task| work(launch, task, load))
}

/// The same for a program that does its own reading and writing, as a Java job does.
pub fn run(work: impl FnOnce(&TaskLaunch, &Arc<Task>) -> Result<()>) -> ExitCode {
    let attempt = || {
        let launch = read_launch()?;
        let (settings, scratch_dir) = (launch.spec.settings.clone(), launch.scratch_dir.clone());
        let task = Arc::new(Task::new(launch.attempt, settings, launch.spec.reduces, Some(scratch_dir)));
        let worked = catch_unwind(AssertUnwindSafe(|| work(&launch, &task)));
        let message = worked.map_or_else(|panic| Some(panic_message(&*panic)), |done| Some(done.err()?.message));
        let failure = message.map(|message| TaskFailure { message: limits::TASK_MESSAGE.cut(&message).to_owned() });
        let outcome = TaskOutcome { failure, counters: task.counters(), trace: task.trace.finish() };
        fs::write(launch.scratch_dir.join(OUTCOME_FILE), serde_json::to_vec(&outcome)?)?;
        Result::<bool>::Ok(outcome.failure.is_none())
    };
    match attempt() {
        Ok(succeeded) => ExitCode::from(u8::from(!succeeded)),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn read_launch() -> Result<TaskLaunch> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let path = env::var_os(TASK_VARIABLE).ok_or_else(|| error!(InvalidArgument, "only a worker can start a task"))?;
    let text = fs::read(&path).context(|| format!("cannot read {}", PathBuf::from(path).display()))?;
    if serde_json::from_slice::<Versioned>(&text)?.version != TASK_PROTOCOL_VERSION {
        bail!(Unsupported, "this job was built for another version of minidfs; build it again against this one");
    }
    Ok(serde_json::from_slice(&text)?)
}

fn panic_message(panic: &(dyn Any + Send)) -> String {
    let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
    format!("the task panicked: {}", text.unwrap_or("no message"))
}

fn work(
    launch: &TaskLaunch,
    task: &Arc<Task>,
    load: impl FnOnce(&Files, &Settings) -> Result<Box<dyn TaskCode>>,
) -> Result<()> {
    let files = Files::for_task(launch)?;
    let (session, settings) = (files.session(), &task.settings);
    let staging = Staging::of(session, launch.attempt.task.job)?;
    match &launch.work {
        TaskWork::Commit { winners } => {
            return files.block_on(staging.commit(winners, task.reduces > 0, launch.attempt.number > 0));
        }
        TaskWork::Abort => return files.block_on(staging.remove()),
        TaskWork::Map { .. } | TaskWork::Reduce { .. } => {}
    }
    files.handle().spawn(report_progress(session.caller()?.clone(), task.clone()));

    let code = load(&files, settings)?;
    let folder = staging.folder_of(launch.attempt)?;
    let create = |output: &str, name: &str, (key, value)| {
        code.output_format(output).create(&files, settings, &folder, name, key, value)
    };
    let outputs = OutputFiles::new(task, &*code, &create);
    if let TaskWork::Map { split } = &launch.work {
        let SplitPayload { input, ranges } = SplitPayload::deserialize(&split.payload)?;
        let split = InputSplit { ranges, workers: split.workers.clone() };
        let input = MapInput::open(task, &*code, &files, &input, &split)?;
        if let Some(output) = run_map(task, &*code, input, outputs)? {
            output.publish(&launch.scratch_dir)?;
        }
    } else if let TaskWork::Reduce { maps } = launch.work {
        let mut gatherer = Gatherer::new(Spiller::new(task, code.shuffle_rules(task)?)?)?;
        fetch_all(&files, launch, maps, &mut gatherer)?;
        gatherer.reduce(&*code, outputs)?;
    }

    let read = session.dfs()?.bytes_read();
    task.count(Counter::HdfsBytesRead, read.local + read.same_rack + read.other_rack);
    let written = task.counters().value(Counter::OutputBytesWritten);
    task.count(if folder.is_local() { Counter::FileBytesWritten } else { Counter::HdfsBytesWritten }, written);
    Ok(())
}

/// Tells the JobTracker how the attempt is getting on, for as long as the process lasts.
pub async fn report_progress(caller: Caller, task: Arc<Task>) {
    task.take_progress();
    loop {
        tokio::time::sleep(REPORT_INTERVAL).await;
        if let Some(report) = task.take_progress() {
            // A report that is lost does no harm: the next one says more.
            let _ = caller.call(&report).await;
        }
    }
}
