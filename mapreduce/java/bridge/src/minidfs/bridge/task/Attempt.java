package minidfs.bridge.task;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import minidfs.bridge.JdbcDriver;
import minidfs.bridge.fs.LocalFiles;
import minidfs.bridge.wire.Channel;
import minidfs.bridge.wire.Input;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter;

/** One attempt of a task: its settings, and the flow of its records between the user's classes and Rust. */
public final class Attempt {
  /** The names of the distributed cache's files in the task's folder, with slashes between. */
  public static final String CACHED_FILES = "minidfs.java.cache.files";
  public static final String CACHED_ARCHIVES = "minidfs.java.cache.archives";

  final Map<String, String> settings;
  final JobConf conf;
  final File scratch;
  final TaskReporter reporter = new TaskReporter();
  final Trace trace;
  final Committing committing;
  final TaskAttemptContext context;
  private final Channel channel;
  private final TaskAttemptID id;
  private final List<String> cached = new ArrayList<>();
  private final Tally written = new Tally();

  /** Takes the records of a mapper, a combiner or a reducer. */
  interface Out {
    void write(Object key, Object value) throws IOException, InterruptedException;

    default void close() throws IOException, InterruptedException { }
  }

  /** A partitioner of either API. */
  interface Partitions {
    int of(Object key, Object value, int count);
  }

  Attempt(TaskAttemptID id, JobConf conf, Map<String, String> settings, File scratch, Channel channel,
      FileSystems fileSystems) throws Exception {
    this.id = id;
    this.conf = conf;
    this.settings = settings;
    this.scratch = scratch;
    this.channel = channel;
    trace = new Trace(conf);
    settings.forEach(conf::set);
    conf.set(MRJobConfig.ID, id.getJobID().toString());
    conf.set(MRJobConfig.TASK_ID, id.getTaskID().toString());
    conf.set(MRJobConfig.TASK_ATTEMPT_ID, id.toString());
    conf.setBoolean(MRJobConfig.TASK_ISMAP, id.getTaskType() == TaskType.MAP);
    conf.setInt(MRJobConfig.TASK_PARTITION, id.getTaskID().getId());
    conf.set(MRJobConfig.JOB_LOCAL_DIR, scratch.getPath());
    conf.set("mapreduce.cluster.local.dir", scratch.getPath());
    locateCache(CACHED_FILES, "mapreduce.job.cache.local.files");
    locateCache(CACHED_ARCHIVES, "mapreduce.job.cache.local.archives");
    JdbcDriver.prepare(conf);
    FileSystem files = fileSystems.openDefault(conf);
    if (files instanceof LocalFiles) {
      ((LocalFiles) files).keepInTaskFolder(cached);
    }
    committing = new Committing(conf, id, reporter);
    context = committing.context;
  }

  private void locateCache(String namesKey, String pathsKey) {
    if (settings.containsKey(namesKey)) {
      List<String> names = Arrays.asList(settings.get(namesKey).split("/"));
      cached.addAll(names);
      conf.setStrings(pathsKey, names.stream().map(name -> new File(name).getAbsolutePath()).toArray(String[]::new));
    }
  }

  void map(byte[] serializedSplit) throws Exception {
    Input header = new Input().over(serializedSplit, 0, serializedSplit.length);
    Serde<?> serde = new Serde<>(conf.getClassByName(header.text()), conf);
    Object split = serde.read(null, serializedSplit, serializedSplit.length - header.available(), header.available());
    Records.Sender sender = new Records.Sender(channel);
    if (conf.getNumReduceTasks() == 0) {
      Out[] output = new Out[1];
      runMapper(split, written, () -> output[0] = openOutput());
      output[0].close();
    } else if (KeyKind.sortsInRust(conf)) {
      collect(split, sender);
    } else {
      try (Sorter sorter = new Sorter(this, Combiner.of(this))) {
        collect(split, sorter);
        sorter.finish(sender);
      }
    }
    sender.flush();
  }

  private void collect(Object split, Records.Sink sink) throws Exception {
    Emitter emitter = new Emitter(conf, sink, new Tally());
    reporter.follow(TaskCounter.MAP_OUTPUT_BYTES, () -> emitter.tally.bytes);
    int count = conf.getNumReduceTasks();
    // As in Hadoop, a job with one reduce never asks its partitioner.
    Partitions partitions = count == 1 ? (key, value, one) -> 0
        : conf.getUseNewMapper() ? NewApi.partitioner(this) : OldApi.partitioner(this);
    runMapper(split, emitter.tally, () -> (key, value) -> {
      reporter.progress();
      emitter.emit(key, value, partitions.of(key, value, count));
    });
  }

  private void runMapper(Object split, Tally emitted, Callable<Out> output) throws Exception {
    Tally read = new Tally();
    reporter.follow(TaskCounter.MAP_INPUT_RECORDS, () -> read.records);
    reporter.follow(TaskCounter.MAP_OUTPUT_RECORDS, () -> emitted.records);
    long start = trace.now();
    if (conf.getUseNewMapper()) {
      NewApi.map(this, split, read, output);
    } else {
      OldApi.map(this, split, read, output);
    }
    read.bytes = Usage.bytesMoved(FileSystem.Statistics::getBytesRead);
    reporter.incrCounter(FileInputFormatCounter.BYTES_READ, read.bytes);
    trace.note("Split", start, Tally.of(0, read.bytes), read, "");
    trace.note("Map", start, read, emitted, "");
  }

  void reduce() throws Exception {
    Records fetched = new Records.Received(channel);
    try (Sorter sorter = new Sorter(this, conf.getBoolean(Combiner.REPEAT, false) ? Combiner.of(this) : null)) {
      long start = trace.now();
      Records sorted = fetched;
      if (!KeyKind.sortsInRust(conf)) {
        fetched.drainTo(sorter);
        sorted = sorter.sorted();
      }
      Tally input = new Tally();
      Groups groups = new Groups(trace.counting(sorted, input, false), conf, conf.getOutputValueGroupingComparator(),
          conf.getUseNewReducer());
      reporter.follow(TaskCounter.REDUCE_INPUT_GROUPS, () -> groups.groups);
      reporter.follow(TaskCounter.REDUCE_INPUT_RECORDS, () -> groups.records);
      reporter.follow(TaskCounter.REDUCE_OUTPUT_RECORDS, () -> written.records);
      Out output = openOutput();
      if (conf.getUseNewReducer()) {
        NewApi.reduce(this, context.getReducerClass(), groups, output);
      } else {
        OldApi.reduce(this, conf.getReducerClass(), groups, output);
      }
      fetched.skipRest();
      trace.note("Merge", start, input, input, "into the reducer");
      trace.note("Reduce", start, input, written, groups.groups + " keys");
      output.close();
    }
  }

  private Out openOutput() throws IOException, InterruptedException {
    long start = trace.now();
    String letter = committing.format == null ? "" : id.getTaskType() == TaskType.MAP ? "m-" : "r-";
    String name = String.format(Locale.ROOT, "part-%s%05d", letter, id.getTaskID().getId());
    Out file = committing.format == null ? OldApi.open(this, name) : NewApi.open(this);
    return new Out() {
      @Override
      public void write(Object key, Object value) throws IOException, InterruptedException {
        reporter.progress();
        written.add(key, value, Tally.NO_PARTITION);
        file.write(key, value);
      }

      @Override
      public void close() throws IOException, InterruptedException {
        file.close();
        written.bytes = Usage.bytesMoved(FileSystem.Statistics::getBytesWritten);
        reporter.incrCounter(FileOutputFormatCounter.BYTES_WRITTEN, written.bytes);
        trace.note("Output", start, written, written, name);
      }
    };
  }
}
