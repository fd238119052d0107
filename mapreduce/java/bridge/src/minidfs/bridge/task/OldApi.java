package minidfs.bridge.task;

import java.io.IOException;
import java.util.concurrent.Callable;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.MapRunnable;
import org.apache.hadoop.mapred.OutputCollector;
import org.apache.hadoop.mapred.Partitioner;
import org.apache.hadoop.mapred.RecordReader;
import org.apache.hadoop.mapred.RecordWriter;
import org.apache.hadoop.mapred.Reducer;
import org.apache.hadoop.util.ReflectionUtils;

/** Runs the classes of {@code org.apache.hadoop.mapred}. */
@SuppressWarnings("unchecked")
final class OldApi {
  private OldApi() { }

  static Attempt.Partitions partitioner(Attempt attempt) {
    Partitioner<Object, Object> partitioner =
        ReflectionUtils.newInstance(attempt.conf.getPartitionerClass(), attempt.conf);
    return partitioner::getPartition;
  }

  static void map(Attempt attempt, Object planned, Tally read, Callable<Attempt.Out> output) throws Exception {
    JobConf conf = attempt.conf;
    attempt.reporter.split = (InputSplit) planned;
    if (planned instanceof FileSplit) {
      FileSplit file = (FileSplit) planned;
      conf.set("mapreduce.map.input.file", file.getPath().toString());
      conf.setLong("mapreduce.map.input.start", file.getStart());
      conf.setLong("mapreduce.map.input.length", file.getLength());
    }
    RecordReader<Object, Object> reader =
        conf.getInputFormat().getRecordReader(attempt.reporter.split, conf, attempt.reporter);
    try {
      OutputCollector<Object, Object> out = collector(output.call());
      MapRunnable<Object, Object, Object, Object> runner = ReflectionUtils.newInstance(conf.getMapRunnerClass(), conf);
      runner.run(new CountedReader(reader, read, attempt.reporter), out, attempt.reporter);
    } finally {
      reader.close();
    }
  }

  static void reduce(Attempt attempt, Class<?> type, Groups groups, Attempt.Out out) throws IOException {
    OutputCollector<Object, Object> collector = collector(out);
    try (Reducer<Object, Object, Object, Object> reducer =
        (Reducer<Object, Object, Object, Object>) ReflectionUtils.newInstance(type, attempt.conf)) {
      while (groups.nextGroup()) {
        attempt.reporter.progress();
        reducer.reduce(groups.key, groups, collector, attempt.reporter);
      }
    }
  }

  static Attempt.Out open(Attempt attempt, String name) throws IOException {
    JobConf conf = attempt.conf;
    RecordWriter<Object, Object> writer =
        conf.getOutputFormat().getRecordWriter(FileSystem.get(conf), conf, name, attempt.reporter);
    return new Attempt.Out() {
      @Override
      public void write(Object key, Object value) throws IOException {
        writer.write(key, value);
      }

      @Override
      public void close() throws IOException {
        writer.close(attempt.reporter);
      }
    };
  }

  private static OutputCollector<Object, Object> collector(Attempt.Out out) {
    return (key, value) -> {
      try {
        out.write(key, value);
      } catch (InterruptedException interrupted) {
        throw new IOException(interrupted);
      }
    };
  }

  private static final class CountedReader implements RecordReader<Object, Object> {
    private final RecordReader<Object, Object> reader;
    private final Tally read;
    private final TaskReporter reporter;

    CountedReader(RecordReader<Object, Object> reader, Tally read, TaskReporter reporter) {
      this.reader = reader;
      this.read = read;
      this.reporter = reporter;
    }

    @Override
    public synchronized boolean next(Object key, Object value) throws IOException {
      boolean found = reader.next(key, value);
      if (found) {
        read.add(key, value, Tally.NO_PARTITION);
      }
      if (reporter.isDue) {
        reporter.advance(reader.getProgress());
      }
      return found;
    }

    @Override
    public Object createKey() {
      return reader.createKey();
    }

    @Override
    public Object createValue() {
      return reader.createValue();
    }

    @Override
    public long getPos() throws IOException {
      return reader.getPos();
    }

    @Override
    public float getProgress() throws IOException {
      return reader.getProgress();
    }

    @Override
    public void close() throws IOException {
      reader.close();
    }
  }
}
