package lab;

import java.io.*;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.jobcontrol.*;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.*;

/** Counts numbers under each kind of key, in jobs that JobControl runs one after another. Arguments: IN OUT. */
public class Orders extends Configured implements Tool {
  /** Sorts by distance from zero, which is not the order of its bytes. */
  public static class Size implements WritableComparable<Size> {
    int number;
    public void write(DataOutput out) throws IOException { out.writeInt(number); }
    public void readFields(DataInput in) throws IOException { number = in.readInt(); }
    public int compareTo(Size other) { return Math.abs(4 * number + 1) - Math.abs(4 * other.number + 1); }
    public int hashCode() { return number; }
    public boolean equals(Object other) { return other instanceof Size && ((Size) other).number == number; }
    public String toString() { return "" + number; }
  }

  public static class Parse extends Mapper<LongWritable, Text, Writable, IntWritable> {
    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      Size size = new Size();
      size.number = Integer.parseInt(line.toString());
      for (Writable key : new Writable[] {size, new IntWritable(size.number), new LongWritable(size.number),
          new DoubleWritable(size.number), new Text(String.format("%-300d", size.number))}) {
        if (key.getClass() == context.getMapOutputKeyClass()) {
          context.write(key, new IntWritable(1));
        }
      }
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    JobControl control = new JobControl("orders");
    ControlledJob last = null;
    for (Class<?> key : new Class<?>[] {
        Size.class, IntWritable.class, LongWritable.class, DoubleWritable.class, Text.class, null, Text.class}) {
      Job job = Job.getInstance(getConf());
      job.setMapperClass(Parse.class);
      job.setCombinerClass(IntSumReducer.class);
      job.setReducerClass(IntSumReducer.class);
      job.setOutputKeyClass(key == null ? Text.class : key);
      job.setOutputValueClass(IntWritable.class);
      if (key == LongWritable.class) {
        job.setSortComparatorClass(LongWritable.DecreasingComparator.class);
      }
      FileInputFormat.addInputPath(job, new Path(key == null ? "/missing" : args[0]));
      FileOutputFormat.setOutputPath(job, new Path(args[1], key == null ? "none" : key.getSimpleName()));
      ControlledJob next = new ControlledJob(job, null);
      if (last != null) {
        next.addDependingJob(last);
      }
      control.addJob(last = next);
    }
    Thread thread = new Thread(control);
    thread.start();
    while (!control.allFinished()) {
      Thread.sleep(10);
    }
    control.stop();
    thread.join();
    System.out.println(control.getSuccessfulJobList().size() + " succeeded");
    control.getFailedJobList().stream().map(ControlledJob::getJobState).sorted().forEach(System.out::println);
    return 0;
  }

  public static void main(String[] args) throws Exception {
    ToolRunner.run(new Orders(), args);
  }
}
