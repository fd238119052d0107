package minidfs.bridge.driver;

import java.io.File;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import minidfs.bridge.CounterNames;
import minidfs.bridge.wire.Input;
import minidfs.bridge.wire.Output;
import minidfs.bridge.wire.Tag;
import org.apache.hadoop.mapred.TIPStatus;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.ClusterMetrics;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskReport;
import org.apache.hadoop.mapreduce.TaskType;

/**
 * Answers what Hadoop's client asks of a cluster.
 *
 * <p>The client learns of a job's end by polling. We set its pause to a millisecond, and hold back an answer that
 * would only repeat the last one, so it hears at once and yet does not spin.
 */
public final class Tracker implements InvocationHandler {
  private static final ThreadLocal<Boolean> IMPATIENT = ThreadLocal.withInitial(() -> false);
  private static final Map<JobID, Status> LATEST = new ConcurrentHashMap<>();

  private static volatile boolean inTask;

  /** Whether the client is printing failed attempts, as {@code waitForCompletion(true)} does. */
  private volatile boolean showsFailures;
  private volatile long changesSeen;

  /** For a thread that watches many jobs, and does its own waiting. */
  public static void answerThisThreadAtOnce() {
    IMPATIENT.set(true);
  }

  /** A task has no agent. A reduce is told its job's status as it starts, when the maps' counters are complete. */
  public static void knowOnly(JobID job, Input status) throws IOException {
    inTask = true;
    LATEST.clear();
    if (status != null) {
      LATEST.put(job, Status.read(job, status));
    }
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] args) throws IOException, ReflectiveOperationException {
    switch (method.getName()) {
      case "getJobStatus":
        return awaitStatus((JobID) args[0]);
      case "getJobCounters":
        return fetch((JobID) args[0]).counters();
      case "getTaskCompletionEvents":
        showsFailures = true;
        return latest((JobID) args[0]).failures((Integer) args[1], (Integer) args[2]);
      case "getTaskDiagnostics":
        return latest(((TaskAttemptID) args[0]).getJobID()).diagnostics((TaskAttemptID) args[0]);
      case "getTaskReports":
        return reports((JobID) args[0], (TaskType) args[1]);
      case "getAllJobs":
        return LATEST.values().toArray(new JobStatus[0]);
      case "killJob":
        Agent.get().call(Tag.KILL, new Output().text(args[0].toString()));
        return null;
      case "getClusterMetrics":
        Input slots = Agent.get().call(Tag.COUNT_SLOTS, new Output());
        return new ClusterMetrics(0, 0, 0, 0, 0, 0, slots.count(), slots.count(), 0, slots.count(), 0, 0);
      case "getJobTrackerStatus":
        return Cluster.JobTrackerStatus.RUNNING;
      case "getTaskTrackerExpiryInterval":
        return 0L;
      case "getSystemDir":
      case "getStagingAreaDir":
        return new File(System.getProperty("java.io.tmpdir")).toURI().toString();
      case "getNewJobID":
        throw new IOException("Hadoop's jars come before minidfs's classes on the class path; put ours first");
      default:
        if (method.getDeclaringClass() == Object.class) {
          return method.invoke(this, args);
        }
        throw new IOException("minidfs has no " + method.getName() + "; see `minidfs job`");
    }
  }

  private Status awaitStatus(JobID job) throws IOException {
    Status before = inTask ? null : LATEST.get(job);
    if (before != null && !before.isJobComplete() && !IMPATIENT.get()) {
      changesSeen = Agent.get().awaitChange(changesSeen);
    }
    Status status = before != null && before.isJobComplete() ? before : fetch(job);
    if (status != before && status.getState() == JobStatus.State.FAILED && !showsFailures) {
      // Hadoop says nothing to a driver that waits quietly, which then just exits with 1.
      System.err.println("minidfs: " + job + " failed: " + status.getFailureInfo());
    }
    return status;
  }

  private static Status latest(JobID job) throws IOException {
    Status status = LATEST.get(job);
    return status == null ? fetch(job) : status;
  }

  static Status fetch(JobID job) throws IOException {
    if (inTask) {
      Status known = LATEST.get(job);
      if (known == null) {
        throw new IOException("among tasks, only a reduce can ask about a job, and only about its own");
      }
      return known;
    }
    Status status = Status.read(job, Agent.get().call(Tag.STATUS, new Output().text(job.toString())));
    LATEST.put(job, status);
    return status;
  }

  private static TaskReport[] reports(JobID job, TaskType type) throws IOException {
    Input in = Agent.get().call(Tag.LIST_ATTEMPTS, new Output().text(job.toString()));
    Map<org.apache.hadoop.mapreduce.TaskID, TaskReport> reports = new TreeMap<>();
    for (int left = in.count(); left > 0; left--) {
      org.apache.hadoop.mapred.TaskID task = org.apache.hadoop.mapred.TaskAttemptID.forName(in.text()).getTaskID();
      TIPStatus state = TIPStatus.valueOf(in.text());
      TaskReport report = new TaskReport(task, Status.fraction(in), in.text(), new String[0], state, in.number(),
          in.number(), CounterNames.read(in));
      TaskReport earlier = reports.get(task);
      if (task.getTaskType() == type && (earlier == null || earlier.getProgress() <= report.getProgress())) {
        reports.put(task, report);
      }
    }
    return reports.values().toArray(new TaskReport[0]);
  }
}
