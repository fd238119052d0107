package lab;

import java.io.*;
import org.apache.hadoop.conf.*;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;
import org.apache.hadoop.security.*;
import org.apache.hadoop.util.*;

/** Careless maps that take turns with one HDFS client. Arguments: IN OUT. It needs `-files note.xml`. */
public class Turns extends Configured implements Tool {
  public static class Careless extends Mapper<LongWritable, Text, Text, IntWritable> {
    private static final Text SECRET = new Text("secret");
    private Counter lines;

    @Override
    protected void setup(Context context) throws IOException {
      lines = context.getCounter(TaskCounter.MAP_INPUT_RECORDS);
      Configuration conf = context.getConfiguration();
      FileSystem files = FileSystem.get(conf);
      UserGroupInformation user = UserGroupInformation.getCurrentUser();
      boolean dirty = context.getCredentials().numberOfSecretKeys() + user.getCredentials().numberOfSecretKeys() > 0
          || files.getConf().get("left") != null || files.getWorkingDirectory().getName().equals("turns");
      context.getCounter("Turns", "Leftovers").increment(dirty ? 1 : 0);
      context.getCounter("Turns", "Client " + ((DistributedFileSystem) files).getClient().getClientName()).increment(1);
      conf.addResource("note.xml");
      context.getCounter("Turns", "Notes").increment(conf.getInt("note", 0));

      conf.set("left", "over");
      context.getCredentials().addSecretKey(SECRET, new byte[1]);
      files.setWorkingDirectory(new Path("/turns"));
      files.create(new Path("open-" + number(context))).writeBytes("x");
      files.createNewFile(new Path("passing-" + number(context)));
      files.deleteOnExit(new Path("passing-" + number(context)));
      if (number(context) == 3) {
        user.addCredentials(context.getCredentials());
      }
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context) { }

    @Override
    protected void cleanup(Context context) throws IOException {
      context.getCounter("Turns", "Lines by a kept counter").increment(lines.getValue());
      Counter named = context.getCounter("org.apache.hadoop.mapred.Task$Counter", "MAP_INPUT_RECORDS");
      context.getCounter("Turns", "Lines by name").increment(named.getValue());
    }
  }

  /** Closes the file system, in one map, before that has opened its input. */
  public static class Closing extends TextInputFormat {
    @Override
    public RecordReader<LongWritable, Text> createRecordReader(InputSplit split, TaskAttemptContext context) {
      try {
        if (number(context) == 6) {
          FileSystem.get(context.getConfiguration()).close();
        }
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
      return super.createRecordReader(split, context);
    }
  }

  static int number(TaskAttemptContext context) {
    return context.getTaskAttemptID().getTaskID().getId();
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Count.job(getConf(), args[0], args[1]);
    job.setMapperClass(Careless.class);
    job.setInputFormatClass(Closing.class);
    job.setMapSpeculativeExecution(false);
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Turns(), args));
  }
}
