package minidfs.bridge.task;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Enumeration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TimeZone;
import minidfs.bridge.UserLoader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.io.WritableFactories;
import org.apache.hadoop.io.WritableName;
import org.apache.hadoop.mapreduce.FileSystemCounter;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.log4j.LogManager;
import org.apache.log4j.Logger;

/**
 * Keeps one attempt from showing in the next.
 *
 * <p>A new class loader resets the user's static fields, but not Java's or Hadoop's. We note those before an attempt.
 * Afterwards, what is routine is put back, and any other change makes this JVM retire.
 */
final class Isolation {
  /** Hadoop's own helpers, which go away by themselves or serve any job alike. */
  private static final String HADOOPS_THREADS =
      "(IPC |LeaseRenewer|DataStreamer|ResponseProcessor|org\\.apache\\.hadoop\\.|process reaper|Attach Listener).*";
  /** A backstop for whatever leaks unnoticed. Compiling the same code again costs as much as a thousand small maps. */
  private static final int MAX_ATTEMPTS = 10_000;
  private static int attempts;

  private final Properties properties = (Properties) System.getProperties().clone();
  private final Set<Thread> threads = liveThreads();
  private final List<Object> shared = sharedState();
  private final Map<Object, Object> comparators = new HashMap<>(mapIn(WritableComparator.class, "comparators"));
  private final long cpuNanos = cpuNanos();

  Isolation() {
    FileSystem.clearStatistics();
  }

  private static List<Object> sharedState() {
    return Arrays.asList(System.in, System.out, System.err, Locale.getDefault(), TimeZone.getDefault().getID(),
        Thread.getDefaultUncaughtExceptionHandler(), logSettings(),
        new ArrayList<>((List<?>) fieldOf(Configuration.class, "defaultResources")),
        new HashMap<>(mapIn(WritableName.class, "NAME_TO_CLASS")));
  }

  /** Of each logger that has any of its own. */
  private static Map<String, Object> logSettings() {
    List<Object> loggers = new ArrayList<>(Collections.list((Enumeration<?>) LogManager.getCurrentLoggers()));
    loggers.add(LogManager.getRootLogger());
    Map<String, Object> settings = new HashMap<>();
    for (Object each : loggers) {
      Logger logger = (Logger) each;
      List<?> appenders = Collections.list((Enumeration<?>) logger.getAllAppenders());
      if (logger.getLevel() != null || !appenders.isEmpty() || !logger.getAdditivity()) {
        settings.put(logger.getName(), Arrays.asList(logger.getLevel(), appenders, logger.getAdditivity()));
      }
    }
    return settings;
  }

  /** Says whether this JVM is fit for another attempt. */
  boolean restore(UserLoader loader) throws IOException {
    // This also completes any file that the task left open, as the exit of Hadoop's JVM would.
    FileSystem.closeAll();
    System.out.flush();
    System.err.flush();
    Thread.interrupted();
    Thread.currentThread().setContextClassLoader(loader.getParent());
    System.setProperties((Properties) properties.clone());
    mapIn(ReflectionUtils.class, "CONSTRUCTOR_CACHE").clear();
    mapIn(WritableFactories.class, "CLASS_TO_FACTORY").keySet().removeIf(type -> isOf(loader, type));
    Map<Object, Object> defined = mapIn(WritableComparator.class, "comparators");
    defined.keySet().removeIf(type -> isOf(loader, type));
    defined.putAll(comparators);
    boolean clean = shared.equals(sharedState());
    clean &= defined.values().stream().noneMatch(comparator -> isOf(loader, comparator.getClass()));
    for (Thread thread : liveThreads()) {
      if (thread.getName().matches(HADOOPS_THREADS)) {
        thread.setContextClassLoader(loader.getParent());
      } else {
        clean &= threads.contains(thread);
      }
    }
    loader.close();
    return clean && ++attempts < MAX_ATTEMPTS;
  }

  @SuppressWarnings("deprecation")
  void countUsage(TaskReporter reporter) {
    for (FileSystem.Statistics used : FileSystem.getAllStatistics()) {
      if (used.getBytesRead() + used.getBytesWritten() > 0) {
        reporter.count(used.getScheme(), FileSystemCounter.BYTES_READ, used.getBytesRead());
        reporter.count(used.getScheme(), FileSystemCounter.BYTES_WRITTEN, used.getBytesWritten());
      }
    }
    reporter.incrCounter(TaskCounter.CPU_MILLISECONDS, (cpuNanos() - cpuNanos) / 1_000_000);
    reporter.incrCounter(TaskCounter.COMMITTED_HEAP_BYTES, Runtime.getRuntime().totalMemory());
  }

  /** A total over all file systems, since the attempt began. */
  @SuppressWarnings("deprecation")
  static long bytesMoved(java.util.function.ToLongFunction<FileSystem.Statistics> which) {
    return FileSystem.getAllStatistics().stream().mapToLong(which).sum();
  }

  private static long cpuNanos() {
    return ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
  }

  private static boolean isOf(UserLoader loader, Object type) {
    return ((Class<?>) type).getClassLoader() == loader;
  }

  private static Set<Thread> liveThreads() {
    Thread[] all = new Thread[2 * Thread.activeCount()];
    return new HashSet<>(Arrays.asList(all).subList(0, Thread.enumerate(all)));
  }

  @SuppressWarnings("unchecked")
  private static Map<Object, Object> mapIn(Class<?> owner, String name) {
    return (Map<Object, Object>) fieldOf(owner, name);
  }

  private static Object fieldOf(Class<?> owner, String name) {
    try {
      Field field = owner.getDeclaredField(name);
      field.setAccessible(true);
      return field.get(null);
    } catch (ReflectiveOperationException failure) {
      throw new IllegalStateException("these Hadoop libraries do not suit minidfs", failure);
    }
  }
}
