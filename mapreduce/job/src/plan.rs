//! The builder of a job, up to its reducer. Its two types are those of the map's output, which the combiner, the
//! partitioner, the orders and the reducer must all agree with.

use std::{cmp::Ordering, sync::Arc};

use minidfs_engine::{Collector, FoldingCollector, Groups, KeyOrder, MapInput, OutputFiles};
use minidfs_formats::{InputFormat, TextInput};

use crate::{
    Context, Datum, Field, Job, Mapper, Out, Reducer, Result, Values,
    functions::{map_all, reduce_all},
    hadoop,
    job::{Outputs, ReduceStage},
    mapper,
    out::{Named, Sink, ToFile, ToShuffle},
    reducer,
};

/// Start with [`Job::named`], and end with [`Plan::reduce`] or [`Plan::map_only`].
pub struct Plan<K: ?Sized, V: ?Sized> {
    pub(crate) name: String,
    pub(crate) inputs: Vec<Input<K, V>>,
    pub(crate) combiner: Option<Arc<Combine<K, V>>>,
    pub(crate) fold: Option<Box<Fold<K, V>>>,
    pub(crate) partitioner: Partitioner<K>,
    pub(crate) sort_order: KeyOrder,
    pub(crate) grouping: Option<KeyOrder>,
}

pub(crate) struct Input<K: ?Sized, V: ?Sized> {
    pub name: String,
    pub format: Box<dyn InputFormat>,
    pub on_hadoop: hadoop::InputKind,
    pub map: Box<Map<K, V>>,
}

pub(crate) enum Partitioner<K: ?Sized> {
    Hash,
    TotalOrder,
    Custom(Arc<Partition<K>>),
}

type Map<K, V> = dyn Fn(&mut MapInput, u64, &mut Out<K, V>) -> Result + Send + Sync;
type Combine<K, V> = dyn Fn(&mut Groups, &mut Out<K, V>) -> Result + Send + Sync;
type Partition<K> = dyn Fn(&K, u32) -> u32 + Send + Sync;
/// Puts a hash table in front of the collector, and runs the map into it.
type Fold<K, V> = dyn Fn(&mut Collector, &mut OutputFiles, &mut RunMap<K, V>) -> Result + Send + Sync;
pub(crate) type RunMap<'a, K, V> = dyn FnMut(&mut dyn Sink<K, V>) -> Result + 'a;

impl Job {
    /// Starts a job. The name must differ from those of the program's other jobs.
    pub fn named<K: ?Sized, V: ?Sized>(name: &str) -> Plan<K, V> {
        Plan {
            name: name.to_owned(),
            inputs: Vec::new(),
            combiner: None,
            fold: None,
            partitioner: Partitioner::Hash,
            sort_order: KeyOrder::Bytes,
            grouping: None,
        }
    }
}

impl<K: Datum + ?Sized, V: Datum + ?Sized> Plan<K, V> {
    /// Adds a mapper. It gets each line's offset and text, unless [`Self::reading`] follows.
    pub fn map<A: Datum + ?Sized, B: Datum + ?Sized>(
        self,
        map: impl Fn(&A, &B, &mut Out<K, V>) -> Result + Clone + Send + Sync + 'static,
    ) -> Self {
        self.map_with(move |_| Ok(mapper(map.clone())))
    }

    /// Adds a mapper that `set_up` makes afresh in each task.
    pub fn map_with<M: Mapper<Key = K, Value = V>>(
        mut self,
        set_up: impl Fn(&Context) -> Result<M> + Send + Sync + 'static,
    ) -> Self {
        self.inputs.push(Input {
            name: String::new(),
            format: Box::new(TextInput),
            on_hadoop: hadoop::InputKind::of::<TextInput>(),
            map: Box::new(move |input, limit, out| map_all(set_up(out)?, input, limit, out)),
        });
        self
    }

    /// Sets the format that the last mapper reads.
    pub fn reading<F: InputFormat + 'static>(mut self, format: F) -> Self {
        let input = self.inputs.last_mut().expect("reading() follows the map() that it is for");
        (input.format, input.on_hadoop) = (Box::new(format), hadoop::InputKind::of::<F>());
        self
    }

    /// Names the last mapper's input, in a job with several. See [`Run::input_for`](crate::Run::input_for).
    pub fn called(mut self, name: &str) -> Self {
        name.clone_into(&mut self.inputs.last_mut().expect("called() follows the map() that it is for").name);
        self
    }

    /// Sets a reducer to run on each sorted spill. It may run any number of times, none included, so the job's result
    /// must not depend on that.
    pub fn combine(
        mut self,
        combine: impl Fn(&K, Values<V>, &mut Out<K, V>) -> Result + Send + Sync + 'static,
    ) -> Self {
        self.combiner = Some(Arc::new(move |groups, out| reduce_all(reducer(&combine), groups, out)));
        self.fold = None;
        self
    }

    /// Chooses each key's reduce, given how many there are. The default is Hadoop's: the key's hash.
    pub fn partition_by(mut self, partition: impl Fn(&K, u32) -> u32 + Send + Sync + 'static) -> Self {
        self.partitioner = Partitioner::Custom(Arc::new(partition));
        self
    }

    /// Gives each reduce a range of keys, so that the part files are in order end to end. The driver finds the ranges
    /// by running the mapper on a sample of the input.
    pub fn total_order(mut self) -> Self {
        self.partitioner = Partitioner::TotalOrder;
        self
    }

    /// Sorts keys in an order of your own. A key whose fields are in the wanted order, with `Reverse` around those that
    /// fall, sorts several times faster.
    pub fn sort_by(mut self, compare: impl Fn(&K, &K) -> Ordering + Send + Sync + 'static) -> Self {
        self.sort_order = decoding_order(compare);
        self
    }

    /// Sends neighbouring keys to one call of the reducer, which gets the first of them. This is secondary sort.
    pub fn group_by(mut self, same_group: impl Fn(&K, &K) -> bool + Send + Sync + 'static) -> Self {
        let compare = move |a: &K, b: &K| if same_group(a, b) { Ordering::Equal } else { Ordering::Less };
        self.grouping = Some(decoding_order(compare));
        self
    }

    pub fn reduce<A: Datum + ?Sized, B: Datum + ?Sized>(
        self,
        reduce: impl Fn(&K, Values<V>, &mut Out<A, B>) -> Result + Clone + Send + Sync + 'static,
    ) -> Job {
        self.reduce_with(move |_| Ok(reducer(reduce.clone())))
    }

    /// Ends with a reducer that `set_up` makes afresh in each task.
    pub fn reduce_with<R: Reducer<InKey = K, InValue = V>>(
        self,
        set_up: impl Fn(&Context) -> Result<R> + Send + Sync + 'static,
    ) -> Job {
        let run = move |context: Context, groups: &mut Groups, files: &mut OutputFiles, outputs: &Outputs| {
            reduce_all(set_up(&context)?, groups, &mut Out::new(&mut ToFile::new(files, outputs), context, outputs))
        };
        Job::new(self, Some(ReduceStage { kinds: (R::Key::KIND, R::Value::KIND), run: Box::new(run) }))
    }

    /// Ends with no shuffle: each map writes a part file.
    pub fn map_only(self) -> Job {
        Job::new(self, None)
    }
}

impl<K: Datum + ?Sized, V: Field + Copy> Plan<K, V> {
    /// Sets a combiner that folds two values of a key into one, such as `|a, b| a + b`. It must be associative.
    /// It runs as records are emitted, through a hash table, which is much the fastest way to combine.
    pub fn fold(self, fold: impl Fn(V, V) -> V + Copy + Send + Sync + 'static) -> Self {
        let mut plan = self.combine(move |key, values, out| {
            values.reduce(fold).inspect(|value| out.emit(key, value));
            Ok(())
        });
        plan.fold = Some(Box::new(move |collector, files, run_map| {
            let (mut table, mut scratch) = (FoldingCollector::new(collector, fold, V::put), Vec::new());
            let put = |key: &K, value: &V| table.collect(key.encode(&mut scratch), *value);
            run_map(&mut ToShuffle { put, named: Named::Written(files) })?;
            Ok(table.empty_table()?)
        }));
        plan
    }
}

fn decoding_order<K: Datum + ?Sized>(compare: impl Fn(&K, &K) -> Ordering + Send + Sync + 'static) -> KeyOrder {
    KeyOrder::Custom(Arc::new(move |a, b| {
        let [a, b] = [a, b].map(|key| K::decode(key).expect("a key decodes from the bytes that it was encoded to"));
        compare(&a, &b)
    }))
}
