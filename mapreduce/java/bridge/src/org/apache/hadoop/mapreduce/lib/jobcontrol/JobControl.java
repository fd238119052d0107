package org.apache.hadoop.mapreduce.lib.jobcontrol;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import minidfs.bridge.driver.Agent;
import minidfs.bridge.driver.Tracker;
import org.slf4j.LoggerFactory;

/**
 * Runs jobs that depend on each other. It stands in for Hadoop's class of this name, which sleeps five seconds between
 * looks at its jobs. This one wakes when a job changes.
 */
public class JobControl implements Runnable {
  /** What the thread in {@link #run} is doing. */
  public enum ThreadState { RUNNING, SUSPENDED, STOPPED, STOPPING, READY }

  /** A waiting job may depend on one that is not ours, of which no news comes. */
  private static final long IDLE_MILLIS = 200;

  private final String group;
  private final List<ControlledJob> jobs = new CopyOnWriteArrayList<>();
  private final List<ControlledJob> finished = new CopyOnWriteArrayList<>();
  private final Object wakeUp = new Object();
  private volatile ThreadState state = ThreadState.READY;

  public JobControl(String group) {
    this.group = group;
  }

  public synchronized String addJob(ControlledJob job) {
    job.setJobID(group + jobs.size());
    job.setJobState(ControlledJob.State.WAITING);
    jobs.add(job);
    wake();
    return job.getJobID();
  }

  public String addJob(org.apache.hadoop.mapred.jobcontrol.Job job) {
    return addJob((ControlledJob) job);
  }

  public void addJobCollection(Collection<ControlledJob> more) {
    more.forEach(this::addJob);
  }

  public List<ControlledJob> getWaitingJobList() {
    return select(jobs, ControlledJob.State.WAITING);
  }

  public List<ControlledJob> getReadyJobsList() {
    return select(jobs, ControlledJob.State.READY);
  }

  public List<ControlledJob> getRunningJobList() {
    return select(jobs, ControlledJob.State.RUNNING);
  }

  public List<ControlledJob> getSuccessfulJobList() {
    return select(finished, ControlledJob.State.SUCCESS);
  }

  public List<ControlledJob> getFailedJobList() {
    return select(finished, ControlledJob.State.FAILED, ControlledJob.State.DEPENDENT_FAILED);
  }

  private static List<ControlledJob> select(List<ControlledJob> among, ControlledJob.State... states) {
    return among.stream().filter(job -> Arrays.asList(states).contains(job.getJobState())).collect(Collectors.toList());
  }

  public boolean allFinished() {
    return finished.size() == jobs.size();
  }

  public ThreadState getThreadState() {
    return state;
  }

  public void stop() {
    state = ThreadState.STOPPING;
    wake();
  }

  public void suspend() {
    state = state == ThreadState.RUNNING ? ThreadState.SUSPENDED : state;
  }

  public void resume() {
    state = state == ThreadState.SUSPENDED ? ThreadState.RUNNING : state;
    wake();
  }

  private void wake() {
    synchronized (wakeUp) {
      wakeUp.notifyAll();
    }
  }

  @Override
  public void run() {
    refuseCycles();
    state = ThreadState.RUNNING;
    Tracker.answerThisThreadAtOnce();
    try {
      long changes = 0;
      while (state != ThreadState.STOPPING) {
        if (state == ThreadState.RUNNING && advance()) {
          continue;
        }
        if (state == ThreadState.RUNNING && !getRunningJobList().isEmpty()) {
          changes = Agent.get().awaitChange(changes);
        } else {
          idle();
        }
      }
    } catch (IOException | InterruptedException | RuntimeException failure) {
      abandon(failure);
    }
    state = ThreadState.STOPPED;
  }

  private void idle() throws InterruptedException {
    synchronized (wakeUp) {
      if (state != ThreadState.STOPPING) {
        wakeUp.wait(IDLE_MILLIS);
      }
    }
  }

  private List<ControlledJob> unfinished() {
    List<ControlledJob> left = new ArrayList<>(jobs);
    left.removeAll(new HashSet<>(finished));
    return left;
  }

  /** Starts the jobs that are ready and notes those that have ended. Says whether there were any. */
  private boolean advance() throws IOException, InterruptedException {
    boolean moved = false;
    for (ControlledJob job : unfinished()) {
      if (job.checkState() == ControlledJob.State.READY) {
        job.submit();
        moved = true;
      } else if (job.isCompleted()) {
        finished.add(job);
        moved = true;
      }
    }
    return moved;
  }

  private void abandon(Exception cause) {
    LoggerFactory.getLogger(JobControl.class).error("cannot go on with the jobs of " + group, cause);
    for (ControlledJob job : unfinished()) {
      try {
        job.failJob("JobControl stopped: " + cause);
      } catch (IOException | InterruptedException failure) {
        job.setJobState(ControlledJob.State.FAILED);
      }
      finished.add(job);
    }
  }

  /** Takes away the jobs that wait for none of the rest, until none is left or none can go. */
  private void refuseCycles() {
    Set<ControlledJob> left = new HashSet<>(jobs);
    while (!left.isEmpty()) {
      if (!left.removeIf(job -> job.getDependentJobs() == null || Collections.disjoint(left, job.getDependentJobs()))) {
        throw new IllegalArgumentException("job control has circular dependency");
      }
    }
  }
}
