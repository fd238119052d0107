//! One run of a job: its paths, its settings and its side files.

use std::{fs, path::Path};

use minidfs_engine::driver::{SideFile, Submission, count_reduces, plan_splits, run_job};
use minidfs_formats::Files;
use minidfs_protocol::{
    Settings,
    messages::jobs::{Counters, TaskKind},
    settings::engine,
};

use crate::{Driver, Job, Result, hadoop, memory::local_task, program::JOB_SETTING, total_order};

/// Made by [`Driver::job`].
#[must_use = "a job runs only when run() is called"]
pub struct Run<'a> {
    driver: &'a Driver,
    job: Job,
    inputs: Vec<(String, Vec<String>)>,
    output: Option<String>,
    /// The user's `-D` options and what the driver set.
    settings: Settings,
    side_files: Vec<Result<SideFile>>,
}

impl<'a> Run<'a> {
    pub(super) fn new(driver: &'a Driver, job: Job) -> Self {
        let (settings, side_files) =
            (driver.options.settings.clone(), driver.options.files.iter().cloned().map(Ok).collect());
        Self { driver, job, inputs: Vec::new(), output: None, settings, side_files }
    }

    /// Adds a file, a folder or a glob, or several with commas between.
    pub fn input(self, path: &str) -> Self {
        self.input_for("", path)
    }

    /// Adds a path for the mapper that [`Plan::called`](crate::Plan::called) named.
    pub fn input_for(mut self, name: &str, path: &str) -> Self {
        match self.inputs.iter_mut().find(|(input, _)| input == name) {
            Some((_, paths)) => paths.push(path.to_owned()),
            None => self.inputs.push((name.to_owned(), vec![path.to_owned()])),
        }
        self
    }

    /// A folder that does not exist yet.
    pub fn output(mut self, path: &str) -> Self {
        self.output = Some(path.to_owned());
        self
    }

    /// Sets one of Hadoop's settings or one of your own, whatever `-D` said.
    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.set_text(name, value);
        self
    }

    /// The same, unless `-D` set it.
    pub fn set_default(self, name: &str, value: impl ToString) -> Self {
        if self.settings.text(name).is_some() { self } else { self.set(name, value) }
    }

    pub fn reduces(self, count: u32) -> Self {
        self.set(engine::REDUCES.entry.name, count)
    }

    /// Ships a file to every task: a local path or a URI, with `#NAME` after it to give it another name there.
    pub fn side_file(mut self, path: &str) -> Self {
        self.side_files.push(SideFile::parse(path).map_err(Into::into));
        self
    }

    pub fn side_file_with(mut self, name: &str, contents: impl Into<Vec<u8>>) -> Self {
        self.side_files.push(Ok(SideFile::from_bytes(name, contents.into())));
        self
    }

    /// Submits the job and waits for it, printing its progress. A job that fails is an error.
    pub fn run(self) -> Result<Counters> {
        let Self { driver, mut job, inputs, output, mut settings, side_files } = self;
        let name = job.name().to_owned();
        if !driver.job_names.contains(&name) {
            return Err(format!("the job \"{name}\" is missing from the list given to minidfs_job::main").into());
        }
        let output = output.ok_or_else(|| format!("the job \"{name}\" needs an output folder"))?;
        if inputs.is_empty() {
            return Err(format!("the job \"{name}\" needs an input").into());
        }
        settings.set_text(JOB_SETTING, &name);
        if job.reduce_stage.is_none() {
            settings.set(engine::REDUCES, 0);
        }
        let side_files = side_files.into_iter().collect::<Result<_>>()?;
        let program = driver.program.clone();
        let mut submission = Submission { name, program, settings, inputs, output, files: side_files };
        if driver.export {
            return hadoop::submit(&job, submission);
        }

        let files = driver.files()?;
        let own_settings = std::mem::replace(&mut submission.settings, files.session().settings().clone());
        submission.settings.extend(&own_settings);
        if job.map_stage.has_total_order() {
            add_key_ranges(&mut job, files, &mut submission)?;
        }
        Ok(run_job(files, &job, submission)?.counters)
    }
}

fn add_key_ranges(job: &mut Job, files: &Files, submission: &mut Submission) -> Result {
    let settings = &mut submission.settings;
    let reduces = files.block_on(count_reduces(files.session(), settings))?;
    settings.set(engine::REDUCES, reduces);
    if reduces > 1 {
        // The mapper runs here on a sample, and may read its side files as it would in a task.
        let dir = minidfs_protocol::os::private_temp_dir()?;
        copy_side_files(files, &submission.files, dir.path())?;
        job.side_file_dir = dir.path().to_owned();
        let splits = plan_splits(files, job, settings, &submission.inputs)?;
        let task = local_task(TaskKind::Map, 0, settings, reduces);
        submission.files.push(total_order::sample(job, files, &task, &splits)?);
    }
    Ok(())
}

/// Makes a local folder look like a task's.
pub(crate) fn copy_side_files(files: &Files, side_files: &[SideFile], dir: &Path) -> Result {
    fs::create_dir_all(dir)?;
    for side_file in side_files {
        side_file.copy_into(files, dir)?;
    }
    Ok(())
}
