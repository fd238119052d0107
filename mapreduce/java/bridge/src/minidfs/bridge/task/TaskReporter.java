package minidfs.bridge.task;

import java.io.IOException;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.LongSupplier;
import minidfs.bridge.CounterNames;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.mapred.Counters;
import org.apache.hadoop.mapred.InputSplit;
import org.apache.hadoop.mapred.Reporter;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.FileSystemCounter;
import org.apache.hadoop.mapreduce.StatusReporter;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.counters.FrameworkCounterGroup.FrameworkCounter;

/** An attempt's counters, status and progress, for both APIs. */
final class TaskReporter extends StatusReporter implements Reporter {
  private static final int MAX_STATUS_LENGTH = 512;

  /** Raised by each report and lowered by the work, so that only an attempt that gets somewhere is heard from. */
  volatile boolean isDue;
  private volatile float fraction;
  InputSplit split;

  private final Counters counters = new Counters();
  /** Counters that change with every record are plain fields elsewhere, and are read only when someone looks. */
  private final Map<TaskCounter, LongSupplier> followed = new ConcurrentHashMap<>();
  private volatile String status = "";

  void follow(TaskCounter counter, LongSupplier value) {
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
    followed.forEach((name, value) ->
        CounterNames.builtIn(() -> counters.findCounter(name)).setValue(value.getAsLong()));
    return new Output().number((long) (fraction * 1e6)).text(status).append(CounterNames.write(counters));
  }

  void count(String scheme, FileSystemCounter counter, long value) {
    CounterNames.builtIn(() -> counters.findCounter(scheme, counter)).increment(value);
  }

  @Override
  public Counters.Counter getCounter(Enum<?> name) {
    boolean isHadoops = name.getClass().getClassLoader() == Counters.class.getClassLoader();
    return isHadoops ? live(CounterNames.builtIn(() -> counters.findCounter(name))) : counters.findCounter(name);
  }

  @Override
  public Counters.Counter getCounter(String group, String name) {
    return live(counters.findCounter(group, name));
  }

  /** The user's code may keep a followed counter, and must find it up to date whenever it looks. */
  private Counters.Counter live(Counters.Counter counter) {
    // Hadoop gives null for an unknown name in one of its own groups.
    Counter real = counter == null ? null : counter.getUnderlyingCounter();
    LongSupplier value = real instanceof FrameworkCounter ? followed.get(((FrameworkCounter<?>) real).getKey()) : null;
    return value == null ? counter : new Counters.Counter() {
      @Override
      public String getName() {
        return counter.getName();
      }

      @Override
      public String getDisplayName() {
        return counter.getDisplayName();
      }

      @Override
      public long getValue() {
        return value.getAsLong();
      }

      @Override
      public long getCounter() {
        return getValue();
      }
    };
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
  public InputSplit getInputSplit() {
    if (split == null) {
      throw new UnsupportedOperationException("Input only available on map");
    }
    return split;
  }
}
