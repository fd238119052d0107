import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.jobcontrol.ControlledJob;
import org.apache.hadoop.mapreduce.lib.jobcontrol.JobControl;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** Ten word counts, each of the one before. Arguments: waitForCompletion|JobControl IN OUT. */
public class Chain {
  private static final int JOBS = 10;

  public static void main(String[] args) throws Exception {
    JobControl control = new JobControl("chain");
    ControlledJob last = null;
    Path input = new Path(args[1]);
    Path steps = new Path(args[2] + ".steps");
    for (int step = 1; step <= JOBS; step++) {
      Job job = Job.getInstance(new Configuration(), "step " + step);
      job.setJarByClass(Chain.class);
      job.setMapperClass(TokenCounterMapper.class);
      job.setReducerClass(IntSumReducer.class);
      job.setOutputKeyClass(Text.class);
      job.setOutputValueClass(IntWritable.class);
      FileInputFormat.addInputPath(job, input);
      input = step == JOBS ? new Path(args[2]) : new Path(steps, "" + step);
      FileOutputFormat.setOutputPath(job, input);
      if (args[0].equals("JobControl")) {
        ControlledJob next = new ControlledJob(job, null);
        if (last != null) {
          next.addDependingJob(last);
        }
        control.addJob(next);
        last = next;
      } else if (!job.waitForCompletion(true)) {
        System.exit(1);
      }
    }
    if (last != null) {
      Thread thread = new Thread(control);
      thread.setDaemon(true);
      thread.start();
      while (!control.allFinished()) {
        Thread.sleep(10);
      }
    }
    steps.getFileSystem(new Configuration()).delete(steps, true);
    System.exit(control.getFailedJobList().size());
  }
}
