package lab;

import java.io.IOException;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.util.*;

/** Word count, with no setJarByClass. Arguments: IN OUT. The setting count.trouble makes its mapper misbehave. */
public class Count extends Configured implements Tool {
  public static class Words extends Mapper<LongWritable, Text, Text, IntWritable> {
    @Override
    protected void setup(Context context) throws IOException, InterruptedException {
      Trouble.make(context);
    }

    @Override
    protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
      for (String word : org.apache.commons.lang.StringUtils.split(line.toString())) {
        context.write(new Text(word), new IntWritable(1));
      }
    }
  }

  static Job job(org.apache.hadoop.conf.Configuration conf, String in, String out) throws IOException {
    Job job = Job.getInstance(conf, "count");
    job.setMapperClass(Words.class);
    job.setCombinerClass("combiner".equals(conf.get("count.trouble")) ? Trouble.Combiner.class : IntSumReducer.class);
    job.setReducerClass("reducer".equals(conf.get("count.trouble")) ? Trouble.Combiner.class : IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, new Path(in));
    FileOutputFormat.setOutputPath(job, new Path(out));
    return job;
  }

  @Override
  public int run(String[] args) throws Exception {
    return job(getConf(), args[0], args[1]).waitForCompletion(!getConf().getBoolean("count.quiet", false)) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Count(), args));
  }
}
