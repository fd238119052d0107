package lab;

import java.io.*;
import java.nio.file.*;
import org.apache.hadoop.conf.*;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.compress.GzipCodec;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.*;
import org.apache.hadoop.mapreduce.lib.output.*;
import org.apache.hadoop.util.*;

/** Puts each customer's name before her orders, by a secondary sort. Arguments: NAMES ORDERS OUT. */
public class Join extends Configured implements Tool {
  enum Seen { ORDERS }

  public static class Names extends Mapper<Text, Text, Text, Text> {
    @Override
    protected void map(Text id, Text name, Context context) throws IOException, InterruptedException {
      String title = Files.readAllLines(Paths.get("title")).get(0) + Files.readAllLines(Paths.get("box/gap")).get(0);
      context.write(new Text(id + "#0"), new Text(title + name));
    }
  }

  public static class Purchases extends Mapper<LongWritable, Text, Text, Text> {
    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      String[] fields = line.toString().split(new Configuration().get("join.separator"));
      context.getCounter(Seen.ORDERS).increment(1);
      context.write(new Text(fields[0] + "#" + fields[1]), new Text(fields[1]));
    }

    @Override
    protected void cleanup(Context context) throws IOException, InterruptedException {
      MultipleOutputs<Text, Text> side = new MultipleOutputs<>(context);
      side.write("seen", new Text("orders"), context.getCounter(Seen.ORDERS).getValue());
      side.close();
    }
  }

  static String id(Object key) {
    return key.toString().split("#")[0];
  }

  public static class SameId extends WritableComparator {
    public SameId() { super(Text.class, true); }
    @SuppressWarnings("rawtypes")
    public int compare(WritableComparable a, WritableComparable b) { return id(a).compareTo(id(b)); }
  }

  public static class ById extends Partitioner<Text, Text> {
    public int getPartition(Text key, Text value, int count) { return Integer.parseInt(id(key)) % count; }
  }

  /** Goes through the orders twice, to give each one's share. */
  public static class Shares extends Reducer<Text, Text, Text, Text> {
    @Override
    protected void reduce(Text key, Iterable<Text> values, Context context) throws IOException, InterruptedException {
      MarkableIterator<Text> all = new MarkableIterator<>(values.iterator());
      Text name = new Text(all.next());
      all.mark();
      int total = 0;
      while (all.hasNext()) {
        total += Integer.parseInt(all.next().toString());
      }
      all.reset();
      all.next();
      while (all.hasNext()) {
        context.write(name, new Text(all.next() + " of " + total + " at " + key));
      }
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf());
    job.setJarByClass(Join.class);
    job.addCacheFile(new java.net.URI(args[2] + ".title#title"));
    MultipleInputs.addInputPath(job, new Path(args[0]), KeyValueTextInputFormat.class, Names.class);
    MultipleInputs.addInputPath(job, new Path(args[1]), TextInputFormat.class, Purchases.class);
    MultipleOutputs.addNamedOutput(job, "seen", TextOutputFormat.class, Text.class, Long.class);
    job.setPartitionerClass(ById.class);
    job.setGroupingComparatorClass(SameId.class);
    job.setReducerClass(Shares.class);
    job.setNumReduceTasks(2);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(Text.class);
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    FileOutputFormat.setOutputCompressorClass(job, GzipCodec.class);
    FileOutputFormat.setCompressOutput(job, true);
    boolean done = job.waitForCompletion(false);
    System.out.println(job.getCounters().findCounter(Seen.ORDERS).getValue() + " orders, "
        + job.getCounters().findCounter(TaskCounter.REDUCE_INPUT_GROUPS).getValue() + " customers, "
        + job.getTaskReports(TaskType.MAP).length + " maps");
    return done ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Join(), args));
  }
}
