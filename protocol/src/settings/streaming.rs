//! Settings of Hadoop Streaming. Its command-line options are carried to the tasks in these too.

use super::settings;

settings! {
    /// The command or class that `-mapper` names.
    MAPPER: Option<String> = "stream.map.streamprocessor", default "", was ["mapred.mapper.class"];
    /// The command or class that `-combiner` names.
    COMBINER: Option<String> = "stream.combine.streamprocessor", default "", was ["mapred.combiner.class"];
    /// The command or class that `-reducer` names.
    REDUCER: Option<String> = "stream.reduce.streamprocessor", default "", was ["mapred.reducer.class"];
    /// The class that `-inputformat` names.
    INPUT_FORMAT: String = "mapred.input.format.class", default "TextInputFormat";
    /// The class that `-outputformat` names.
    OUTPUT_FORMAT: String = "mapred.output.format.class", default "TextOutputFormat";
    /// The class that `-partitioner` names.
    PARTITIONER: String = "mapred.partitioner.class", default "HashPartitioner";
    /// The variables that `-cmdenv` gives, as `NAME=value` with spaces between.
    ENVIRONMENT: String = "stream.addenvironment", default "";
    /// What starts a record, with `-inputreader StreamXmlRecordReader`.
    RECORD_BEGIN: Option<String> = "stream.recordreader.begin", default "";
    /// What ends such a record.
    RECORD_END: Option<String> = "stream.recordreader.end", default "";
    /// How records are written to the mapper: `text`, `keyonlytext`, `rawbytes` or `typedbytes`.
    MAP_INPUT: String = "stream.map.input", default "text";
    /// How they are read from the mapper.
    MAP_OUTPUT: String = "stream.map.output", default "text";
    /// How they are written to the reducer and the combiner.
    REDUCE_INPUT: String = "stream.reduce.input", default "text";
    /// How they are read from the reducer.
    REDUCE_OUTPUT: String = "stream.reduce.output", default "text";
    /// Gives the mapper values alone. Unless set, this is so only for `TextInputFormat`, whose keys are offsets.
    IGNORE_KEY: Option<bool> = "stream.map.input.ignoreKey", default "";
    /// What goes between key and value in the mapper's input: a tab, by default.
    MAP_INPUT_SEPARATOR: String = "stream.map.input.field.separator", default "\t";
    /// What separates the fields of the mapper's output: a tab, by default.
    MAP_OUTPUT_SEPARATOR: String = "stream.map.output.field.separator", default "\t";
    /// What goes between key and value in the reducer's input: a tab, by default.
    REDUCE_INPUT_SEPARATOR: String = "stream.reduce.input.field.separator", default "\t";
    /// What separates the fields of the reducer's output: a tab, by default.
    REDUCE_OUTPUT_SEPARATOR: String = "stream.reduce.output.field.separator", default "\t";
    /// How many fields of the mapper's output are its key.
    MAP_KEY_FIELDS: usize = "stream.num.map.output.key.fields", default "1";
    /// How many fields of the reducer's output are its key.
    REDUCE_KEY_FIELDS: usize = "stream.num.reduce.output.key.fields", default "1";
    /// Whether a command that exits with a code other than 0 fails its task.
    EXIT_CODE_MATTERS: bool = "stream.non.zero.exit.is.failure", default "true";
    /// How a line of standard error starts if it is a counter or a status.
    REPORTER_PREFIX: String = "stream.stderr.reporter.prefix", default "reporter:";
    /// Cuts each setting to this many characters in a command's environment. A negative number means no limit.
    TRUNCATE_LIMIT: i64 = "stream.jobconf.truncate.limit", default "-1";
    /// The order of keys. Streaming understands `KeyFieldBasedComparator`.
    COMPARATOR: Option<String> = "mapreduce.job.output.key.comparator.class", default "", was ["mapred.output.key.comparator.class"];
    /// The fields that `KeyFieldBasedComparator` sorts by, as for `sort`: `-k1,1 -k2,2nr`.
    COMPARATOR_OPTIONS: String = "mapreduce.partition.keycomparator.options", default "", was ["mapred.text.key.comparator.options"];
    /// The fields that `KeyFieldBasedPartitioner` hashes: `-k1,2`.
    PARTITIONER_OPTIONS: String = "mapreduce.partition.keypartitioner.options", default "", was ["mapred.text.key.partitioner.options"];
    /// The same as a number of leading fields. It wins over the options.
    PARTITION_FIELDS: Option<usize> = "num.key.fields.for.partition", default "";
    /// What separates a key's fields, for both of those classes: a tab, by default.
    KEY_FIELD_SEPARATOR: String = "mapreduce.map.output.key.field.separator", default "\t", was ["map.output.key.field.separator"];
    /// What separates fields for `FieldSelectionMapReduce`: a tab, by default.
    SELECTION_SEPARATOR: String = "mapreduce.fieldsel.data.field.separator", default "\t", was ["mapred.data.field.separator"];
    /// The fields that it makes the key and the value as a mapper, counted from 0: `6,5,1-3:0-`.
    MAP_SELECTION: String = "mapreduce.fieldsel.map.output.key.value.fields.spec", default "0-:", was ["map.output.key.value.fields.spec"];
    /// The same as a reducer.
    REDUCE_SELECTION: String = "mapreduce.fieldsel.reduce.output.key.value.fields.spec", default "0-:", was ["reduce.output.key.value.fields.spec"];
}
