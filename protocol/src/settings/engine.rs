//! Settings of a job as a whole, and of a task's sort and shuffle.

use std::num::NonZero;

use super::{ByteSize, SettingValue, settings};

settings! {
    /// The job's name in lists and on the dashboard.
    JOB_NAME: Option<String> = "mapreduce.job.name", default "", was ["mapred.job.name"];
    /// The number of reduces, up to 65,535. With 0 the maps write the output. `auto` is 95% of the reduce slots.
    REDUCES: Reduces = "mapreduce.job.reduces", default "1", was ["mapred.reduce.tasks"];
    /// The job's output folder. A driver sets it from its arguments.
    OUTPUT_FOLDER: Option<String> = "mapreduce.output.fileoutputformat.outputdir", default "", was ["mapred.output.dir"];
    /// Whether a finished output folder gets an empty `_SUCCESS` file.
    MARK_SUCCESS: bool = "mapreduce.fileoutputcommitter.marksuccessfuljobs", default "true";
    /// Whether a task with no records to write leaves no part file, as Streaming's `-lazyOutput` asks.
    LAZY_OUTPUT: bool = "minidfs.output.lazy", default "false";
    /// Whether the driver returns once the job is submitted, as Streaming's `-background` asks.
    BACKGROUND: bool = "minidfs.job.background", default "false";
    /// A local file to which the driver appends a line of JSON for each job that succeeds: its id, output and counters.
    REPORT_FILE: Option<String> = "minidfs.job.report", default "";
    /// How many replicas the output of the `terasort` example gets.
    TERASORT_REPLICATION: NonZero<u16> = "mapreduce.terasort.output.replication", default "1";
    /// The size of a map's output buffer in MiB, up to 2,047. Only the part that fills takes memory.
    SORT_MEBIBYTES: NonZero<u32> = "mapreduce.task.io.sort.mb", default "256", was ["io.sort.mb"];
    /// The same size in bytes, for a lesson with a tiny buffer. It wins over `mapreduce.task.io.sort.mb`.
    SORT_BYTES: Option<ByteSize> = "minidfs.task.sort.bytes", default "";
    /// How full the buffer is when a spill starts, above 0 and up to 1.
    SPILL_FRACTION: f64 = "mapreduce.map.sort.spill.percent", default "0.8", was ["io.sort.spill.percent"];
    /// The most files that one merge reads at once.
    MERGE_FACTOR: NonZero<usize> = "mapreduce.task.io.sort.factor", default "100", was ["io.sort.factor"];
    /// Whether the job's combiner runs at all.
    COMBINER: bool = "minidfs.combiner", default "true";
    /// Runs the combiner twice on each spill and again before the reducer, which a sound combiner does not mind.
    REPEAT_COMBINER: bool = "minidfs.combiner.repeat", default "false";
    /// A map with at least this many spills runs the combiner again while it merges them.
    COMBINE_MIN_SPILLS: usize = "mapreduce.map.combine.minspills", default "3", was ["min.num.spills.for.combine"];
    /// Whether spills and the shuffle are compressed.
    COMPRESS_MAP_OUTPUT: bool = "mapreduce.map.output.compress", default "false", was ["mapred.compress.map.output"];
    /// The codec for that.
    MAP_OUTPUT_CODEC: String = "mapreduce.map.output.compress.codec", default "org.apache.hadoop.io.compress.Lz4Codec",
        was ["mapred.map.output.compression.codec"];
    /// How much map output a reduce keeps in memory.
    REDUCE_MEMORY: ByteSize = "mapreduce.reduce.memory.totalbytes", default "512m", was ["mapred.job.reduce.total.mem.bytes"];
    /// How many fetches a reduce has under way at once.
    PARALLEL_FETCHES: NonZero<usize> = "mapreduce.reduce.shuffle.parallelcopies", default "5",
        was ["mapred.reduce.parallel.copies"];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduces {
    Exactly(u16),
    Auto,
}

impl SettingValue for Reduces {
    fn parse(text: &str) -> Result<Self, String> {
        match text.trim() {
            "auto" => Ok(Self::Auto),
            number => number.parse().map(Self::Exactly).map_err(|_| "a number from 0 to 65535, or auto".to_owned()),
        }
    }
}
