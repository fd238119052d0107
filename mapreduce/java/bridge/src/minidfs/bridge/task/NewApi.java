package minidfs.bridge.task;

import java.io.IOException;
import java.util.concurrent.Callable;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.RecordWriter;
import org.apache.hadoop.mapreduce.ReduceContext;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.map.WrappedMapper;
import org.apache.hadoop.mapreduce.lib.reduce.WrappedReducer;
import org.apache.hadoop.mapreduce.task.MapContextImpl;
import org.apache.hadoop.mapreduce.task.TaskInputOutputContextImpl;
import org.apache.hadoop.util.ReflectionUtils;

/** Runs the classes of {@code org.apache.hadoop.mapreduce}. */
@SuppressWarnings("unchecked")
final class NewApi {
  private NewApi() { }

  static Attempt.Partitions partitioner(Attempt attempt) throws ClassNotFoundException {
    Partitioner<Object, Object> partitioner = (Partitioner<Object, Object>)
        ReflectionUtils.newInstance(attempt.context.getPartitionerClass(), attempt.conf);
    return partitioner::getPartition;
  }

  static void map(Attempt attempt, Object planned, Tally read, Callable<Attempt.Out> output) throws Exception {
    InputSplit split = (InputSplit) planned;
    TaskAttemptContext task = attempt.context;
    Mapper<Object, Object, Object, Object> mapper =
        (Mapper<Object, Object, Object, Object>) ReflectionUtils.newInstance(task.getMapperClass(), attempt.conf);
    InputFormat<?, ?> format = ReflectionUtils.newInstance(task.getInputFormatClass(), attempt.conf);
    try (RecordReader<Object, Object> reader = (RecordReader<Object, Object>) format.createRecordReader(split, task)) {
      MapContextImpl<Object, Object, Object, Object> context = new MapContextImpl<Object, Object, Object, Object>(
          attempt.conf, task.getTaskAttemptID(), reader, writer(output.call()), attempt.committing.committer,
          attempt.reporter, split) {
        private Object key;

        @Override
        public boolean nextKeyValue() throws IOException, InterruptedException {
          boolean found = reader.nextKeyValue();
          read.records += found ? 1 : 0;
          if (attempt.reporter.isDue) {
            attempt.reporter.advance(reader.getProgress());
          }
          return found;
        }

        // A reader's getters may have effects, so the trace sees only what the mapper asks for.
        @Override
        public Object getCurrentKey() throws IOException, InterruptedException {
          key = reader.getCurrentKey();
          return key;
        }

        @Override
        public Object getCurrentValue() throws IOException, InterruptedException {
          Object value = reader.getCurrentValue();
          read.sample(key, value, Tally.NO_PARTITION);
          return value;
        }
      };
      Mapper<Object, Object, Object, Object>.Context wrapped =
          new WrappedMapper<Object, Object, Object, Object>().getMapContext(context);
      reader.initialize(split, wrapped);
      mapper.run(wrapped);
    }
  }

  static void reduce(Attempt attempt, Class<?> type, Groups groups, Attempt.Out out) throws IOException {
    Reducer<Object, Object, Object, Object> reducer =
        (Reducer<Object, Object, Object, Object>) ReflectionUtils.newInstance(type, attempt.conf);
    try {
      reducer.run(new WrappedReducer<Object, Object, Object, Object>()
          .getReducerContext(new GroupsContext(attempt, groups, out)));
    } catch (InterruptedException interrupted) {
      throw new IOException(interrupted);
    }
  }

  static Attempt.Out open(Attempt attempt) throws IOException, InterruptedException {
    RecordWriter<Object, Object> writer =
        (RecordWriter<Object, Object>) attempt.committing.format.getRecordWriter(attempt.context);
    return new Attempt.Out() {
      @Override
      public void write(Object key, Object value) throws IOException, InterruptedException {
        writer.write(key, value);
      }

      @Override
      public void close() throws IOException, InterruptedException {
        writer.close(attempt.context);
      }
    };
  }

  private static RecordWriter<Object, Object> writer(Attempt.Out out) {
    return new RecordWriter<Object, Object>() {
      @Override
      public void write(Object key, Object value) throws IOException, InterruptedException {
        out.write(key, value);
      }

      @Override
      public void close(TaskAttemptContext context) { }
    };
  }

  private static final class GroupsContext extends TaskInputOutputContextImpl<Object, Object, Object, Object>
      implements ReduceContext<Object, Object, Object, Object> {
    private final Groups groups;
    private final Iterable<Object> values;

    GroupsContext(Attempt attempt, Groups groups, Attempt.Out out) {
      super(attempt.conf, attempt.context.getTaskAttemptID(), writer(out), attempt.committing.committer,
          attempt.reporter);
      this.groups = groups;
      values = () -> groups;
    }

    @Override
    public boolean nextKey() throws IOException {
      progress();
      return groups.nextGroup();
    }

    @Override
    public boolean nextKeyValue() throws IOException {
      return groups.nextRecord();
    }

    @Override
    public Object getCurrentKey() {
      return groups.key;
    }

    @Override
    public Object getCurrentValue() {
      return groups.value;
    }

    @Override
    public Iterable<Object> getValues() {
      return values;
    }
  }
}
