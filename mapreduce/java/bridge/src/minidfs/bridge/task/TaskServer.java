package minidfs.bridge.task;

import java.io.EOFException;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import minidfs.bridge.Bridge;
import minidfs.bridge.Failures;
import minidfs.bridge.JdbcDriver;
import minidfs.bridge.UserJars;
import minidfs.bridge.UserLoader;
import minidfs.bridge.driver.Rehearsal;
import minidfs.bridge.driver.Tracker;
import minidfs.bridge.wire.Channel;
import minidfs.bridge.wire.Input;
import minidfs.bridge.wire.Output;
import minidfs.bridge.wire.Tag;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.TaskAttemptID;
import org.apache.hadoop.security.Credentials;

/** Runs one attempt after another, until one of them fails or leaves something behind. */
public final class TaskServer {
  private static final long REPORT_MILLIS = 250;

  private enum Kind { MAP, REDUCE, COMMIT, ABORT }

  private final Channel channel;
  private final Channel combining;
  private final JobConf defaults = new JobConf();
  private final Isolation isolation;
  /** Guarded by the channel, so that no report follows an attempt's last message. */
  private Attempt running;
  private UserLoader loader;
  /** The job of the last attempt, and what its attempts share. */
  private JobID job;
  private UserJars jars;
  private FileSystems fileSystems;

  private TaskServer(Channel channel, Channel combining) {
    this.channel = channel;
    this.combining = combining;
    // Parses the XML once. Each attempt copies the result.
    defaults.size();
    daemon("minidfs progress", this::reportProgress);
    isolation = new Isolation();
  }

  public static void run(String rehearsal, Channel channel, Channel combining) throws IOException {
    Rehearsal.ofTask(rehearsal);
    TaskServer server = new TaskServer(channel, combining);
    try {
      while (true) {
        Input orders = channel.expect(Tag.RUN);
        server.reportingTo(channel, () -> server.runAttempt(orders));
      }
    } catch (EOFException keeperIsGone) {
      Runtime.getRuntime().halt(0);
    }
  }

  private static Thread daemon(String name, Runnable work) {
    Thread thread = new Thread(work, name);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  private Void runAttempt(Input orders) throws Exception {
    Usage usage = new Usage();
    Kind kind = Kind.valueOf(orders.text());
    Attempt attempt = setUp(orders);
    setRunning(attempt);
    Tracker.knowOnly(job, kind == Kind.REDUCE ? orders : null);

    Thread combiner = null;
    if (kind == Kind.COMMIT) {
      attempt.committing.commitJob(orders.texts(), attempt.reporter);
    } else if (kind == Kind.ABORT) {
      attempt.committing.abortJob();
    } else {
      combiner = work(attempt, kind == Kind.MAP ? orders.bytes() : null);
    }
    channel.send(Tag.END);

    // Rust now finishes its spills, and then sends the records in its trace for us to put into words.
    Output shown = attempt.trace.showAll(new Records.Received(channel));
    if (combiner != null) {
      combiner.join();
    }
    if (kind == Kind.MAP || kind == Kind.REDUCE) {
      attempt.committing.finishTask();
      usage.countIn(attempt.reporter);
    }
    setRunning(null);
    Output done = attempt.reporter.report().append(attempt.trace.steps()).append(shown);
    fileSystems.closeAfterAttempt();
    channel.send(Tag.DONE, done.number(isolation.restore(loader) ? 1 : 0));
    loader = null;
    return null;
  }

  /** Gives the attempt its user, its classes and its settings. */
  private Attempt setUp(Input orders) throws Exception {
    Bridge.setToken(orders.text());
    TaskAttemptID id = TaskAttemptID.forName(orders.text());
    String user = orders.text();
    File scratch = new File(orders.text());
    List<File> classPath = orders.texts().stream().map(File::new).collect(Collectors.toList());
    File jobFolder = new File(orders.text());
    if (!id.getJobID().equals(job)) {
      job = id.getJobID();
      FileUtil.fullyDelete(jobFolder);
      jars = new UserJars(classPath, jobFolder);
      fileSystems = new FileSystems(user);
    }
    fileSystems.logIn();
    loader = jars.newLoader(classPath);
    Thread.currentThread().setContextClassLoader(loader);
    JdbcDriver.loadDeclared(loader);
    JobConf conf = new JobConf(defaults);
    conf.setClassLoader(loader);
    // A copy would share these with the original, and so with every other job.
    conf.setCredentials(new Credentials());
    return new Attempt(id, conf, orders.pairs(), scratch, channel, fileSystems);
  }

  /** Maps the split, or with none reduces. Gives the thread that runs the combiner for Rust, if there is one. */
  private Thread work(Attempt attempt, byte[] split) throws Exception {
    attempt.committing.setUpTask();
    try {
      if (split == null) {
        attempt.reduce();
        return null;
      }
      Combiner combiner = KeyKind.sortsInRust(attempt.conf) ? Combiner.of(attempt) : null;
      channel.send(Tag.COMBINE, new Output().number(combiner == null ? 0 : 1));
      Thread thread = combiner == null ? null : daemon("SpillThread", () -> reportingTo(combining, () -> {
        combiner.serve(combining);
        return null;
      }));
      attempt.map(split);
      return thread;
    } catch (Exception failure) {
      try {
        attempt.committing.abortTask();
      } catch (IOException alsoFailed) {
        failure.addSuppressed(alsoFailed);
      }
      throw failure;
    }
  }

  /** On hearing of a failure, Rust has this JVM killed. */
  private void reportingTo(Channel listener, Callable<Void> work) {
    try {
      work.call();
    } catch (Throwable failure) {
      try {
        System.out.flush();
        listener.send(Tag.FAILED, new Output().text(Failures.describe(failure, loader)));
        Thread.sleep(Long.MAX_VALUE);
      } catch (Throwable unableToReport) {
        failure.printStackTrace();
        Runtime.getRuntime().halt(1);
      }
    }
  }

  private void setRunning(Attempt attempt) {
    synchronized (channel) {
      running = attempt;
    }
  }

  private void reportProgress() {
    while (true) {
      try {
        Thread.sleep(REPORT_MILLIS);
        synchronized (channel) {
          Output report = running == null ? null : running.reporter.takeReport();
          if (report != null) {
            channel.send(Tag.PROGRESS, report);
          }
        }
      } catch (IOException | InterruptedException | RuntimeException | OutOfMemoryError lost) {
        // The next report says more, and the attempt's own thread tells of any real trouble.
        continue;
      }
    }
  }
}
