package minidfs.bridge.driver;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import minidfs.bridge.CounterNames;
import minidfs.bridge.wire.Input;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobPriority;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.mapreduce.TaskCompletionEvent;
import org.apache.hadoop.mapreduce.TaskType;

/** A job's status, as the agent last heard it. */
final class Status extends JobStatus {
  private static final float MILLION = 1e6f;

  /** The id of each attempt that failed, and why. */
  private Map<String, String> failures;
  private byte[] counters;

  private Status(JobID job, Input in) throws IOException {
    super(job, 1, fraction(in), fraction(in), 0, State.valueOf(in.text()), JobPriority.NORMAL, in.text(), in.text(),
        job + ".xml", in.text());
  }

  static Status read(JobID job, Input in) throws IOException {
    Status status = new Status(job, in);
    status.setStartTime(in.number());
    status.setFinishTime(in.number());
    status.setFailureInfo(in.text());
    status.failures = in.pairs();
    status.counters = in.bytes();
    return status;
  }

  static float fraction(Input in) throws IOException {
    return in.number() / MILLION;
  }

  Counters counters() throws IOException {
    return CounterNames.read(new Input().over(counters, 0, counters.length));
  }

  TaskCompletionEvent[] failures(int from, int most) {
    List<TaskCompletionEvent> events = new ArrayList<>();
    for (String name : failures.keySet()) {
      TaskAttemptID attempt = TaskAttemptID.forName(name);
      events.add(new TaskCompletionEvent(events.size(), attempt, attempt.getTaskID().getId(),
          attempt.getTaskType() == TaskType.MAP, TaskCompletionEvent.Status.FAILED, ""));
    }
    return events.stream().skip(from).limit(most).toArray(TaskCompletionEvent[]::new);
  }

  String[] diagnostics(TaskAttemptID attempt) {
    String text = failures.getOrDefault(attempt.toString(), "");
    return text.isEmpty() ? new String[0] : new String[] {text};
  }
}
