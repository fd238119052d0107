//! Runs a job inside the calling process, for its unit tests.
//!
//! It needs no cluster, but it is the real engine with the real formats: only the scheduler and the network are absent.
//! Tasks run one after another, and spills and the shuffle stay in memory.

use std::{collections::BTreeMap, fs, path::Path, sync::Arc};

use minidfs_engine::{
    Gatherer, MapInput, OutputFiles, Spiller, Task, TaskCode,
    driver::{SideFile, plan_splits},
    run_map,
};
use minidfs_formats::Files;
use minidfs_protocol::{
    Settings,
    messages::jobs::{AttemptId, Counters, JobId, TaskId, TaskKind},
    settings::engine::{self, Reduces},
};

use crate::{Job, Result, driver::copy_side_files, total_order};

/// Made by [`Job::in_memory`].
pub struct MemoryRun {
    job: Job,
    settings: Settings,
    inputs: Vec<(String, Vec<u8>)>,
    side_files: Vec<SideFile>,
}

pub struct MemoryOutput {
    /// By name, such as `part-r-00000`.
    pub files: BTreeMap<String, Vec<u8>>,
    pub counters: Counters,
}

impl Job {
    /// For a unit test: `word_count().in_memory().input("a b a").run()?.text()` is `"a\t2\nb\t1\n"`.
    pub fn in_memory(self) -> MemoryRun {
        MemoryRun { job: self, settings: Settings::default(), inputs: Vec::new(), side_files: Vec::new() }
    }
}

/// A task outside any cluster.
pub(crate) fn local_task(kind: TaskKind, index: u32, settings: &Settings, reduces: u32) -> Arc<Task> {
    let attempt = AttemptId { task: TaskId { job: JobId { epoch: 0, number: 1 }, kind, index }, number: 0 };
    Arc::new(Task::new(attempt, settings.clone(), reduces, None))
}

impl MemoryRun {
    /// Adds a file with these contents. The files are called `0`, `1` and so on.
    pub fn input(self, contents: impl AsRef<[u8]>) -> Self {
        self.input_for("", contents)
    }

    pub fn input_for(mut self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.inputs.push((name.to_owned(), contents.as_ref().to_vec()));
        self
    }

    pub fn side_file(mut self, name: &str, contents: impl AsRef<[u8]>) -> Self {
        self.side_files.push(SideFile::from_bytes(name, contents.as_ref().to_vec()));
        self
    }

    pub fn set(mut self, name: &str, value: impl ToString) -> Self {
        self.settings.set_text(name, value);
        self
    }

    pub fn reduces(self, count: u32) -> Self {
        self.set(engine::REDUCES.entry.name, count)
    }

    pub fn run(self) -> Result<MemoryOutput> {
        let Self { mut job, settings, inputs: contents, side_files } = self;
        let (dir, files) = (minidfs_protocol::os::private_temp_dir()?, Files::local(settings.clone())?);
        let [output_dir, side_file_dir] = ["output", "side"].map(|name| dir.path().join(name));
        let mut inputs: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (index, (name, contents)) in contents.into_iter().enumerate() {
            let path = dir.path().join(index.to_string());
            fs::write(&path, contents)?;
            inputs.entry(name).or_default().push(path.display().to_string());
        }
        let inputs = Vec::from_iter(inputs);
        let reduces = match settings.get(engine::REDUCES)? {
            _ if job.reduce_stage.is_none() => 0,
            Reduces::Exactly(count) => count.into(),
            Reduces::Auto => 1,
        };
        copy_side_files(&files, &side_files, &side_file_dir)?;
        (job.side_file_dir, job.skips_reducer) = (side_file_dir, reduces == 0);
        let new_task = |kind, index| local_task(kind, index, &settings, reduces);
        let splits = plan_splits(&files, &job, &settings, &inputs)?;
        if job.map_stage.has_total_order() {
            let cuts = total_order::sample(&job, &files, &new_task(TaskKind::Map, 0), &splits)?;
            copy_side_files(&files, &[cuts], &job.side_file_dir)?;
        }

        fs::create_dir(&output_dir)?;
        let folder = files.session().path(&output_dir.display().to_string())?;
        let create = |output: &str, name: &str, (key, value)| {
            job.output_format(output).create(&files, &settings, &folder, name, key, value)
        };
        let (mut map_outputs, mut counters) = (Vec::new(), Counters::default());
        for (index, (name, split)) in (0..).zip(&splits) {
            let task = new_task(TaskKind::Map, index);
            let input = MapInput::open(&task, &job, &files, name, split)?;
            map_outputs.extend(run_map(&task, &job, input, OutputFiles::new(&task, &job, &create))?);
            counters.merge(&task.counters());
        }
        for partition in 0..reduces {
            let task = new_task(TaskKind::Reduce, partition);
            let mut gatherer = Gatherer::new(Spiller::new(&task, job.shuffle_rules(&task)?)?)?;
            for (map, output) in (0..).zip(&map_outputs) {
                gatherer.add(map, output.load(partition)?);
            }
            gatherer.reduce(&job, OutputFiles::new(&task, &job, &create))?;
            counters.merge(&task.counters());
        }
        let mut output = MemoryOutput { files: BTreeMap::new(), counters };
        output.read(&output_dir, "")?;
        Ok(output)
    }
}

impl MemoryOutput {
    /// The part files, end to end.
    pub fn text(&self) -> String {
        self.text_of("part")
    }

    /// The files of a named output, end to end.
    pub fn text_of(&self, output: &str) -> String {
        let files = self.files.iter().filter(|(name, _)| name.rsplitn(3, '-').last() == Some(output));
        files.map(|(_, contents)| String::from_utf8_lossy(contents)).collect()
    }

    fn read(&mut self, dir: &Path, prefix: &str) -> Result {
        for entry in fs::read_dir(dir)? {
            let entry = entry?;
            let name = format!("{prefix}{}", entry.file_name().display());
            if entry.file_type()?.is_dir() {
                self.read(&entry.path(), &format!("{name}/"))?;
            } else {
                self.files.insert(name, fs::read(entry.path())?);
            }
        }
        Ok(())
    }
}
