//! A finished job, and how the engine, which knows only bytes, calls its typed functions.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use minidfs_engine::{
    Collector, Combiner, Groups, KeyOrder, MapInput, OutputFiles, ShuffleRules, Task, TaskCode, hash_partition,
};
use minidfs_formats::{InputFormat, OutputFormat, TextOutput, WritableKind};
use minidfs_protocol::error;

use crate::{
    Context, Datum, Out, Plan, Result,
    error::for_engine,
    hadoop,
    out::{Named, Sink, ToFile, ToShuffle, encoding},
    plan::{Input, Partitioner},
    total_order,
};

type EngineResult<T = ()> = minidfs_protocol::Result<T>;
type Kinds = (WritableKind, WritableKind);

/// What a job computes. Where it reads and writes is the [`Driver`](crate::Driver)'s business.
pub struct Job {
    pub(crate) map_stage: Box<dyn MapStage>,
    pub(crate) reduce_stage: Option<ReduceStage>,
    pub(crate) outputs: Outputs,
    /// On a worker, side files are in the working folder.
    pub(crate) side_file_dir: PathBuf,
    /// Set when a job that has a reducer is run with no reduces.
    pub(crate) skips_reducer: bool,
}

pub(crate) struct ReduceStage {
    pub kinds: Kinds,
    pub run: Box<Reduce>,
}

type Reduce = dyn Fn(Context, &mut Groups, &mut OutputFiles, &Outputs) -> Result + Send + Sync;

/// The format of each output, by name. One that is not listed has the format of the main output, `""`.
#[derive(Clone)]
pub(crate) struct Outputs(pub BTreeMap<String, Arc<dyn OutputFormat>>);

impl Outputs {
    pub fn format(&self, name: &str) -> &dyn OutputFormat {
        &**self.0.get(name).unwrap_or(&self.0[""])
    }
}

impl Job {
    pub(crate) fn new<K: Datum + ?Sized, V: Datum + ?Sized>(
        plan: Plan<K, V>,
        reduce_stage: Option<ReduceStage>,
    ) -> Self {
        let outputs = Outputs(BTreeMap::from([(String::new(), Arc::new(TextOutput) as _)]));
        Self { map_stage: Box::new(plan), reduce_stage, outputs, side_file_dir: PathBuf::new(), skips_reducer: false }
    }

    pub fn name(&self) -> &str {
        self.map_stage.name()
    }

    /// Sets the format of the job's output. The default is text.
    pub fn writing(self, format: impl OutputFormat + 'static) -> Self {
        self.also_writing("", format)
    }

    /// Gives one named output a format of its own. See [`Out::emit_to`].
    pub fn also_writing(mut self, name: &str, format: impl OutputFormat + 'static) -> Self {
        self.outputs.0.insert(name.to_owned(), Arc::new(format));
        self
    }

    pub(crate) fn context(&self, task: &Arc<Task>) -> Context {
        Context { task: task.clone(), side_file_dir: self.side_file_dir.clone(), split: None }
    }
}

impl TaskCode for Job {
    fn input_format(&self, input: &str) -> EngineResult<&dyn InputFormat> {
        self.map_stage.input_format(input)
    }

    fn output_format(&self, output: &str) -> &dyn OutputFormat {
        self.outputs.format(output)
    }

    fn output_kinds(&self) -> Kinds {
        self.reduce_stage.as_ref().filter(|_| !self.skips_reducer).map_or(self.map_stage.kinds(), |stage| stage.kinds)
    }

    fn shuffle_rules(&self, task: &Arc<Task>) -> EngineResult<ShuffleRules> {
        self.map_stage.shuffle_rules(self.context(task), self.outputs.clone()).map_err(for_engine)
    }

    fn map(
        &self,
        task: &Arc<Task>,
        input: &mut MapInput,
        collector: Option<&mut Collector>,
        files: &mut OutputFiles,
    ) -> EngineResult {
        self.map_stage.map(self, task, input, collector, files).map_err(for_engine)
    }

    fn reduce(&self, task: &Arc<Task>, groups: &mut Groups, files: &mut OutputFiles) -> EngineResult {
        let stage = self.reduce_stage.as_ref().expect("a job with no reducer is submitted with no reduces");
        (stage.run)(self.context(task), groups, files, &self.outputs).map_err(for_engine)
    }
}

/// A [`Plan`], whatever its types.
pub(crate) trait MapStage: Send + Sync {
    fn name(&self) -> &str;
    fn kinds(&self) -> Kinds;
    fn inputs(&self) -> Vec<(&str, hadoop::InputKind)>;
    fn input_format(&self, input: &str) -> EngineResult<&dyn InputFormat>;
    fn sort_order(&self) -> &KeyOrder;
    fn has_total_order(&self) -> bool;
    fn shuffle_rules(&self, context: Context, outputs: Outputs) -> Result<ShuffleRules>;
    fn map(
        &self,
        job: &Job,
        task: &Arc<Task>,
        input: &mut MapInput,
        collector: Option<&mut Collector>,
        files: &mut OutputFiles,
    ) -> Result;
    /// Maps the first `records` of the input, and hands over the keys.
    fn sample(
        &self,
        job: &Job,
        task: &Arc<Task>,
        input: &mut MapInput,
        records: u64,
        key: &mut dyn FnMut(&[u8]),
    ) -> Result;
}

impl<K: Datum + ?Sized, V: Datum + ?Sized> Plan<K, V> {
    fn input(&self, name: &str) -> EngineResult<&Input<K, V>> {
        self.inputs.iter().find(|input| input.name == name).ok_or_else(|| {
            let names: Vec<&str> = self.inputs.iter().map(|input| input.name.as_str()).collect();
            error!(InvalidArgument, "the job \"{}\" has no input called \"{name}\"; it has {names:?}", self.name)
        })
    }

    fn map_into(
        &self,
        job: &Job,
        task: &Arc<Task>,
        input: &mut MapInput,
        limit: u64,
        sink: &mut dyn Sink<K, V>,
    ) -> Result {
        let context = Context { split: Some(input.current_range().clone()), ..job.context(task) };
        (self.input(&input.name)?.map)(input, limit, &mut Out::new(sink, context, &job.outputs))
    }
}

impl<K: Datum + ?Sized, V: Datum + ?Sized> MapStage for Plan<K, V> {
    fn name(&self) -> &str {
        &self.name
    }

    fn kinds(&self) -> Kinds {
        (K::KIND, V::KIND)
    }

    fn inputs(&self) -> Vec<(&str, hadoop::InputKind)> {
        self.inputs.iter().map(|input| (input.name.as_str(), input.on_hadoop)).collect()
    }

    fn input_format(&self, input: &str) -> EngineResult<&dyn InputFormat> {
        Ok(&*self.input(input)?.format)
    }

    fn sort_order(&self) -> &KeyOrder {
        &self.sort_order
    }

    fn has_total_order(&self) -> bool {
        matches!(self.partitioner, Partitioner::TotalOrder)
    }

    fn shuffle_rules(&self, context: Context, outputs: Outputs) -> Result<ShuffleRules> {
        let reduces = context.reduces();
        Ok(ShuffleRules {
            partitioner: match &self.partitioner {
                Partitioner::Hash => {
                    Box::new(move |key| Ok(hash_partition(K::java_hash(key).map_err(for_engine)?, reduces)))
                }
                Partitioner::TotalOrder => Box::new(total_order::partitioner(&context, self.sort_order.clone())?),
                Partitioner::Custom(partition) => {
                    let partition = partition.clone();
                    Box::new(move |key| Ok(partition(&*K::decode(key).map_err(for_engine)?, reduces)))
                }
            },
            sort_order: self.sort_order.clone(),
            grouping: self.grouping.as_ref().unwrap_or(&self.sort_order).clone(),
            combiner: self.combiner.clone().map(|combine| -> Combiner {
                Box::new(move |groups, emit| {
                    let mut sink = ToShuffle { put: encoding(emit), named: Named::Refused };
                    combine(groups, &mut Out::new(&mut sink, context.clone(), &outputs)).map_err(for_engine)
                })
            }),
            describe: Box::new(|key, value| (describe::<K>(key), describe::<V>(value))),
        })
    }

    fn map(
        &self,
        job: &Job,
        task: &Arc<Task>,
        input: &mut MapInput,
        collector: Option<&mut Collector>,
        files: &mut OutputFiles,
    ) -> Result {
        let mut run_map = |sink: &mut dyn Sink<K, V>| self.map_into(job, task, input, u64::MAX, sink);
        match (collector, &self.fold) {
            (None, _) => run_map(&mut ToFile::new(files, &job.outputs)),
            (Some(collector), Some(fold)) if collector.may_fold() => fold(collector, files, &mut run_map),
            (Some(collector), _) => {
                let put = encoding(|key, value| collector.collect(key, value));
                run_map(&mut ToShuffle { put, named: Named::Written(files) })
            }
        }
    }

    fn sample(
        &self,
        job: &Job,
        task: &Arc<Task>,
        input: &mut MapInput,
        records: u64,
        take: &mut dyn FnMut(&[u8]),
    ) -> Result {
        let put = encoding(|key, _| {
            take(key);
            Ok(())
        });
        self.map_into(job, task, input, records, &mut ToShuffle { put, named: Named::Dropped })
    }
}

fn describe<T: Datum + ?Sized>(bytes: &[u8]) -> Vec<u8> {
    const ENOUGH_BYTES: usize = 1024;
    let mut text = Vec::new();
    match T::decode(bytes) {
        Ok(datum) if bytes.len() <= ENOUGH_BYTES => datum.to_writable(true, &mut Vec::new()).write_text(&mut text),
        _ => text.extend(bytes.iter().take(ENOUGH_BYTES)),
    }
    text
}
