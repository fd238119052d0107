//! The files that one attempt writes: its part file, and one for each other output that it names.

use std::{collections::BTreeMap, sync::Arc, time::Instant};

use minidfs_formats::{RecordWriter, Writable, WritableKind};
use minidfs_protocol::{
    Result, bail, limits,
    messages::jobs::{Counter, Stage, TraceStep},
    settings::engine,
};

use crate::{
    Task, TaskCode,
    trace::{Tally, traced_writables},
};

const MAIN_FILE_NAME: &str = "part";

/// Starts a file, given the name of the output, the name of the file, and the types of its keys and values.
type Create<'a> = dyn Fn(&str, &str, (WritableKind, WritableKind)) -> Result<Box<dyn RecordWriter>> + Sync + 'a;

pub struct OutputFiles<'a> {
    task: Arc<Task>,
    code: &'a dyn TaskCode,
    create: &'a Create<'a>,
    main: Option<Box<dyn RecordWriter>>,
    pub(crate) main_tally: Tally,
    named: BTreeMap<String, (Box<dyn RecordWriter>, Tally)>,
}

impl<'a> OutputFiles<'a> {
    pub fn new(task: &Arc<Task>, code: &'a dyn TaskCode, create: &'a Create<'a>) -> Self {
        Self { task: task.clone(), code, create, main: None, main_tally: Tally::default(), named: BTreeMap::new() }
    }

    #[inline]
    pub fn write(&mut self, key: Writable, value: Writable) -> Result<()> {
        self.task.keep_alive();
        self.main_tally.add(size(key) + size(value), || traced_writables(key, value));
        match &mut self.main {
            Some(writer) => writer.write(key, value),
            None => self.main.insert(self.create("", (key.kind(), value.kind()))?).write(key, value),
        }
    }

    /// Writes to the file `NAME-r-00000`. Slashes in the name make folders.
    pub fn write_named(&mut self, name: &str, key: Writable, value: Writable) -> Result<()> {
        self.task.keep_alive();
        if !self.named.contains_key(name) {
            if name == MAIN_FILE_NAME || name.split('/').any(|part| matches!(part, "" | "." | "..")) {
                bail!(InvalidArgument, "\"{name}\" cannot name an output: use a relative path other than \"part\"");
            }
            limits::NAMED_OUTPUTS.check(self.named.len() + 1)?;
            self.named.insert(name.to_owned(), (self.create(name, (key.kind(), value.kind()))?, Tally::default()));
        }
        let (writer, tally) = self.named.get_mut(name).expect("created above");
        tally.add(size(key) + size(value), || traced_writables(key, value));
        writer.write(key, value)
    }

    fn file_name(&self, output: &str) -> String {
        let base = if output.is_empty() { MAIN_FILE_NAME } else { output };
        format!("{base}-{}", self.code.file_suffix(self.task.attempt.task))
    }

    fn create(&self, output: &str, kinds: (WritableKind, WritableKind)) -> Result<Box<dyn RecordWriter>> {
        (self.create)(output, &self.file_name(output), kinds)
    }

    /// A task that owes a part file writes one even if it has no records, unless its output is lazy.
    pub(crate) fn close(mut self, owes_part_file: bool) -> Result<()> {
        let mut files = std::mem::take(&mut self.named);
        if owes_part_file && (self.main.is_some() || !self.task.settings.get(engine::LAZY_OUTPUT)?) {
            let main = self.main.take().map_or_else(|| self.create("", self.code.output_kinds()), Ok)?;
            files.insert(String::new(), (main, std::mem::take(&mut self.main_tally)));
        }
        for (output, (writer, input)) in files {
            let start = Instant::now();
            let bytes_out = writer.close()?;
            let step = self.task.trace.step(Stage::Output, start, &input, &input);
            self.task.trace.note(TraceStep { bytes_out, note: self.file_name(&output), ..step });
            self.task.count(Counter::OutputBytesWritten, bytes_out);
        }
        Ok(())
    }
}

#[inline]
fn size(writable: Writable) -> usize {
    match writable {
        Writable::Null => 0,
        Writable::Text(bytes) | Writable::Bytes(bytes) => bytes.len(),
        Writable::Boolean(_) => 1,
        Writable::Int(_) | Writable::Float(_) => 4,
        Writable::Long(_) | Writable::Double(_) => 8,
    }
}
