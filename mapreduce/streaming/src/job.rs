//! A Streaming job, put together from its settings alone.
//!
//! The driver does this to find mistakes before anything runs, and each task does it again to do the work.

use std::sync::Arc;

use minidfs_engine::{Collector, Groups, MapInput, OutputFiles, ShuffleRules, Task, TaskCode};
use minidfs_formats::{InputFormat, MarkedInput, OutputFormat, WritableKind};
use minidfs_protocol::{
    Result, Settings, bail,
    messages::jobs::TaskId,
    settings::{engine, streaming},
};

use crate::{
    classes::{self, InputKeys},
    framing::Framing,
    map::Mapper,
    reduce::Reducer,
    script,
    shuffle::Shuffle,
    wire::Wire,
};

pub struct StreamingJob {
    input_format: &'static dyn InputFormat,
    output_format: &'static dyn OutputFormat,
    output_wires: [Wire; 2],
    mapper: Mapper,
    shuffle: Shuffle,
    combiner: Option<Reducer>,
    reducer: Reducer,
}

impl StreamingJob {
    pub fn new(settings: &Settings) -> Result<Self> {
        let (input_format, input_keys) = match settings.is_set(streaming::RECORD_BEGIN) {
            true => (&MarkedInput as &dyn InputFormat, InputKeys::AsText),
            false => classes::INPUT_FORMATS.named(&settings.get(streaming::INPUT_FORMAT)?)?,
        };
        let mapper = Mapper::new(settings, input_keys)?;
        let (combiner, reducer) = (Reducer::combiner(settings)?, Reducer::new(settings)?);
        let shuffle = Shuffle::new(settings, mapper.wires(), combiner.is_some() || reducer.needs_text())?;
        let output_wires = match settings.get(engine::REDUCES)? {
            engine::Reduces::Exactly(0) => mapper.wires(),
            _ => reducer.wires(&shuffle),
        };
        let output_format = settings.get(streaming::OUTPUT_FORMAT)?;
        if output_wires == Wire::of(Framing::TypedBytes) && output_format.contains("SequenceFile") {
            bail!(Unsupported, "typed bytes cannot be written to a SequenceFile here; use -io rawbytes or text output");
        }
        let output_format = classes::OUTPUT_FORMATS.named(&output_format)?;
        script::added_variables(&settings.get(streaming::ENVIRONMENT)?)?;
        Ok(Self { input_format, output_format, output_wires, mapper, shuffle, combiner, reducer })
    }
}

impl TaskCode for StreamingJob {
    fn input_format(&self, _: &str) -> Result<&dyn InputFormat> {
        Ok(self.input_format)
    }

    fn output_format(&self, _: &str) -> &dyn OutputFormat {
        self.output_format
    }

    fn output_kinds(&self) -> (WritableKind, WritableKind) {
        self.output_wires.map(Wire::kind).into()
    }

    /// `part-00000`, as in Hadoop's older API, on which its Streaming is built.
    fn file_suffix(&self, task: TaskId) -> String {
        format!("{:05}", task.index)
    }

    fn shuffle_rules(&self, task: &Arc<Task>) -> Result<ShuffleRules> {
        let combiner = self.combiner.clone().map(|combiner| combiner.into_combiner(task.clone(), self.shuffle.clone()));
        Ok(self.shuffle.rules(task.reduces, combiner))
    }

    fn map(
        &self,
        task: &Arc<Task>,
        input: &mut MapInput,
        collector: Option<&mut Collector>,
        files: &mut OutputFiles,
    ) -> Result<()> {
        let mut packed = Vec::new();
        match collector {
            Some(collector) => self.mapper.run(task, input, self.shuffle.wires[0], |key, value| {
                collector.collect(self.shuffle.pack(key, &mut packed), value)
            }),
            None => self.mapper.run(task, input, self.output_wires[0], writing_to(files, self.output_wires)),
        }
    }

    fn reduce(&self, task: &Arc<Task>, groups: &mut Groups, files: &mut OutputFiles) -> Result<()> {
        self.reducer.run(task, &self.shuffle, groups, writing_to(files, self.output_wires))
    }
}

fn writing_to(files: &mut OutputFiles, [key_wire, value_wire]: [Wire; 2]) -> impl FnMut(&[u8], &[u8]) -> Result<()> {
    let (mut key_scratch, mut value_scratch) = (Vec::new(), Vec::new());
    move |key, value| files.write(key_wire.decode(key, &mut key_scratch), value_wire.decode(value, &mut value_scratch))
}
