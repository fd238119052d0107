package minidfs.bridge.task;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.FileOutputFormat;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.OutputCommitter;
import org.apache.hadoop.mapreduce.OutputFormat;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskType;
import org.apache.hadoop.mapreduce.lib.output.FileOutputCommitter;
import org.apache.hadoop.util.Progressable;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Calls the job's own OutputCommitter.
 *
 * <p>Several attempts of a task may finish, and the JobTracker picks one afterwards. A FileOutputCommitter keeps all
 * its state in files, so the commit task can commit the winners on their behalf. Any other committer may keep state in
 * memory, so each attempt commits for itself, and the job runs with no speculative attempts.
 */
public final class Committing {
  final TaskAttemptContext context;
  final OutputCommitter committer;
  /** Null in the old API. */
  final OutputFormat<?, ?> format;
  private final JobConf conf;

  /** For the job as a whole. */
  public Committing(JobConf conf, JobID job) throws IOException, InterruptedException, ClassNotFoundException {
    this(conf, new TaskAttemptID(job.getJtIdentifier(), job.getId(), TaskType.MAP, 0, 0),
        Reporter.NULL);
  }

  Committing(JobConf conf, TaskAttemptID attempt, Reporter reporter)
      throws IOException, InterruptedException, ClassNotFoundException {
    this.conf = conf;
    context = contextOf(attempt, reporter);
    format = usesNewApi(conf) ? ReflectionUtils.newInstance(context.getOutputFormatClass(), conf) : null;
    committer = format != null ? format.getOutputCommitter(context) : conf.getOutputCommitter();
  }

  /** Whether whichever task writes the output is of the new API. */
  public static boolean usesNewApi(JobConf conf) {
    return conf.getNumReduceTasks() == 0 ? conf.getUseNewMapper() : conf.getUseNewReducer();
  }

  /** Old committers cast their contexts to the old types, and new ones accept those too. */
  private TaskAttemptContext contextOf(TaskAttemptID attempt, Reporter reporter) {
    return new org.apache.hadoop.mapred.TaskAttemptContextImpl(conf,
        org.apache.hadoop.mapred.TaskAttemptID.downgrade(attempt)) {
      @Override
      public Progressable getProgressible() {
        return reporter;
      }

      @Override
      public Counter getCounter(Enum<?> name) {
        return reporter.getCounter(name);
      }

      @Override
      public Counter getCounter(String group, String name) {
        return reporter.getCounter(group, name);
      }

      @Override
      public float getProgress() {
        return reporter.getProgress();
      }

      @Override
      public void progress() {
        reporter.progress();
      }

      @Override
      public void setStatus(String status) {
        setStatusString(status);
        reporter.setStatus(status);
      }
    };
  }

  private org.apache.hadoop.mapred.JobContext job() {
    return new org.apache.hadoop.mapred.JobContextImpl(conf, context.getJobID());
  }

  /** Null if the job writes no files. */
  private Path outputFolder() {
    return FileOutputFormat.getOutputPath(conf);
  }

  /** Whether attempts may race: they only leave files, for the commit task. */
  public boolean isDeferred() {
    return committer instanceof FileOutputCommitter
        || committer instanceof org.apache.hadoop.mapred.FileOutputCommitter;
  }

  public void setUpJob() throws IOException {
    committer.setupJob(job());
  }

  void setUpTask() throws IOException {
    Path folder = outputFolder();
    if (folder != null) {
      // Where the old API's formats, and a task's side files, are written.
      FileOutputFormat.setWorkOutputPath(conf,
          isDeferred() ? FileOutputCommitter.getTaskAttemptPath(context, folder) : folder);
    }
    committer.setupTask(context);
  }

  void finishTask() throws IOException {
    if (!isDeferred() && committer.needsTaskCommit(context)) {
      committer.commitTask(context);
    }
  }

  /** A file committer's leftovers go with the job's. */
  void abortTask() throws IOException {
    if (!isDeferred()) {
      committer.abortTask(context);
    }
  }

  void commitJob(List<String> winners, TaskReporter reporter)
      throws IOException, InterruptedException, ClassNotFoundException {
    Map<Path, Set<String>> listings = new HashMap<>();
    for (String winner : isDeferred() ? winners : Collections.<String>emptyList()) {
      Committing task = new Committing(conf, TaskAttemptID.forName(winner), reporter);
      if (task.needsCommit(listings)) {
        task.committer.commitTask(task.context);
      }
      reporter.progress();
    }
    committer.commitJob(job());
  }

  /** Hadoop's own committers would ask whether each attempt left a folder. One listing answers for them all. */
  private boolean needsCommit(Map<Path, Set<String>> listings) throws IOException {
    Path folder = null;
    if (committer.getClass() == FileOutputCommitter.class) {
      folder = ((FileOutputCommitter) committer).getWorkPath();
    } else if (committer.getClass() == org.apache.hadoop.mapred.FileOutputCommitter.class && outputFolder() != null) {
      folder = FileOutputCommitter.getTaskAttemptPath(context, outputFolder());
    }
    if (folder == null) {
      return committer.needsTaskCommit(context);
    }
    if (!listings.containsKey(folder.getParent())) {
      listings.put(folder.getParent(), namesIn(folder.getParent()));
    }
    return listings.get(folder.getParent()).contains(folder.getName());
  }

  private Set<String> namesIn(Path folder) throws IOException {
    try {
      FileStatus[] found = folder.getFileSystem(conf).listStatus(folder);
      return Arrays.stream(found).map(status -> status.getPath().getName()).collect(Collectors.toSet());
    } catch (FileNotFoundException nothingWasWritten) {
      return Collections.emptySet();
    }
  }

  /** Hadoop leaves an empty output folder, which then blocks the next run. We remove it. */
  public void abortJob() throws IOException {
    committer.abortJob(job(), JobStatus.State.FAILED);
    Path folder = outputFolder();
    if (folder != null && isDeferred()) {
      FileSystem files = folder.getFileSystem(conf);
      if (files.exists(folder) && files.listStatus(folder).length == 0) {
        files.delete(folder, false);
      }
    }
  }
}
