package minidfs.bridge.task;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import minidfs.bridge.CounterNames;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapreduce.FileSystemCounter;
import org.apache.hadoop.mapreduce.StatusReporter;

/** An attempt's counters, status and progress, for both APIs. */
final class TaskReporter extends StatusReporter implements Reporter {
  private static final int MAX_STATUS_LENGTH = 512;

  /** Raised by each report and lowered by the work, so that only an attempt that gets somewhere is heard from. */
  volatile boolean isDue;
  private volatile float fraction;
  org.apache.hadoop.mapred.InputSplit split;

  private final org.apache.hadoop.mapred.Counters counters = new org.apache.hadoop.mapred.Counters();
  /** Counters that change with every record are plain fields elsewhere, and are copied only when someone looks. */
  private final Map<Enum<?>, LongSupplier> followed = new ConcurrentHashMap<>();
  private volatile String status = "";

  void follow(Enum<?> counter, LongSupplier value) {
    followed.put(counter, value);
  }

  void advance(float done) {
    fraction = done;
    progress();
  }

  /** Null if nothing has happened since the last one. */
  Output takeReport() throws IOException {
    boolean idle = isDue;
    isDue = true;
    return idle ? null : report();
  }

  Output report() throws IOException {
    followed.keySet().forEach(this::getCounter);
    return new Output().number((long) (fraction * 1e6)).text(status).append(CounterNames.write(counters));
  }

  void count(String scheme, FileSystemCounter counter, long value) {
    counters.findCounter(scheme, counter).increment(value);
  }

  @Override
  public org.apache.hadoop.mapred.Counters.Counter getCounter(Enum<?> name) {
    org.apache.hadoop.mapred.Counters.Counter counter = counters.findCounter(name);
    LongSupplier value = followed.get(name);
    if (value != null) {
      counter.setValue(value.getAsLong());
    }
    return counter;
  }

  @Override
  public org.apache.hadoop.mapred.Counters.Counter getCounter(String group, String name) {
    return counters.findCounter(group, name);
  }

  @Override
  public void incrCounter(Enum<?> name, long amount) {
    getCounter(name).increment(amount);
    progress();
  }

  @Override
  public void incrCounter(String group, String name, long amount) {
    getCounter(group, name).increment(amount);
    progress();
  }

  @Override
  public void progress() {
    if (isDue) {
      isDue = false;
    }
  }

  @Override
  public float getProgress() {
    return fraction;
  }

  @Override
  public void setStatus(String text) {
    status = text == null ? "" : text.substring(0, Math.min(text.length(), MAX_STATUS_LENGTH));
    progress();
  }

  @Override
  public org.apache.hadoop.mapred.InputSplit getInputSplit() {
    if (split == null) {
      throw new UnsupportedOperationException("Input only available on map");
    }
    return split;
  }
}
