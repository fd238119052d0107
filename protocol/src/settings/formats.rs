//! Settings of a job's input and output.

use std::num::NonZero;

use super::{ByteSize, settings};

settings! {
    /// The smallest split. Set it above the block size for splits that span blocks.
    SPLIT_MIN_SIZE: ByteSize = "mapreduce.input.fileinputformat.split.minsize", default "1", was ["mapred.min.split.size"];
    /// The largest split. Set it below the block size for several splits to a block.
    SPLIT_MAX_SIZE: Option<ByteSize> = "mapreduce.input.fileinputformat.split.maxsize", default "", was ["mapred.max.split.size"];
    /// If false, as in Streaming, the split size comes from `mapreduce.job.maps` instead of the largest split.
    NEW_API: bool = "mapred.mapper.new-api", default "true";
    /// How many maps a Streaming job aims at. It gets more if its input has more files or blocks.
    MAPS: u64 = "mapreduce.job.maps", default "2", was ["mapred.map.tasks"];
    /// Reads the folders inside an input folder too.
    RECURSIVE: bool = "mapreduce.input.fileinputformat.input.dir.recursive", default "false", was ["mapred.input.dir.recursive"];
    /// Passes over the folders inside an input folder, instead of refusing the job.
    IGNORE_SUBFOLDERS: bool = "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs", default "false";
    /// What ends a record of text. Without it, LF, CRLF and CR all do.
    RECORD_DELIMITER: Option<String> = "textinputformat.record.delimiter", default "";
    /// Skips each line of this many bytes or more, counting its line end.
    MAX_LINE_LENGTH: Option<ByteSize> = "mapreduce.input.linerecordreader.line.maxlength", default "", was ["mapred.linerecordreader.maxlength"];
    /// In key-value text, the first of these in a line ends the key. Without it, a tab does.
    KEY_VALUE_SEPARATOR: Option<String> = "mapreduce.input.keyvaluelinerecordreader.key.value.separator", default "", was ["key.value.separator.in.input.line"];
    /// How many lines the N-line input format gives each map.
    LINES_PER_MAP: NonZero<u64> = "mapreduce.input.lineinputformat.linespermap", default "1", was ["mapred.line.input.format.linespermap"];
    /// The bytes in each record of the fixed-length input format.
    RECORD_LENGTH: Option<NonZero<usize>> = "fixedlengthinputformat.record.length", default "";
    /// What goes between a key and its value in text output: a tab, by default.
    OUTPUT_SEPARATOR: String = "mapreduce.output.textoutputformat.separator", default "\t", was ["mapred.textoutputformat.separator"];
    /// Compresses the job's output.
    COMPRESS_OUTPUT: bool = "mapreduce.output.fileoutputformat.compress", default "false", was ["mapred.output.compress"];
    /// The codec for the job's output: a Hadoop class name, or `deflate`, `gzip`, `bzip2`, `zstd`, `snappy` or `lz4`.
    OUTPUT_CODEC: String = "mapreduce.output.fileoutputformat.compress.codec", default "org.apache.hadoop.io.compress.DefaultCodec", was ["mapred.output.compression.codec"];
    /// What a compressed SequenceFile compresses: each `RECORD`, each `BLOCK` of records, or `NONE`.
    OUTPUT_COMPRESSION_TYPE: String = "mapreduce.output.fileoutputformat.compress.type", default "RECORD", was ["mapred.output.compression.type"];
    /// How many bytes of records a SequenceFile compresses as one block.
    SEQUENCE_BLOCK_SIZE: ByteSize = "io.seqfile.compress.blocksize", default "1000000";
}
