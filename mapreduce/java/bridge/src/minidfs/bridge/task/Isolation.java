package minidfs.bridge.task;

import java.io.IOException;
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
import java.util.regex.Pattern;
import minidfs.bridge.UserLoader;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.io.WritableFactories;
import org.apache.hadoop.io.WritableName;
import org.apache.hadoop.util.ReflectionUtils;
import org.apache.log4j.LogManager;
import org.apache.log4j.Logger;

/**
 * Keeps one attempt from showing in the next.
 *
 * <p>A new class loader resets the user's static fields, but not Java's or Hadoop's. We note those before the first
 * attempt. After each, what is routine is put back, and any other change makes this JVM retire.
 */
final class Isolation {
  /** Hadoop's own helpers, which go away by themselves or serve any job alike. */
  private static final Pattern HADOOPS_THREADS = Pattern.compile(
      "IPC |LeaseRenewer|DataStreamer|ResponseProcessor|org\\.apache\\.hadoop\\.|process reaper|Attach Listener");
  /** A backstop for whatever leaks unnoticed. Compiling the same code again costs as much as a thousand small maps. */
  private static final int MAX_ATTEMPTS = 10_000;

  private static final Map<Class<?>, Object> CONSTRUCTORS = Statics.of(ReflectionUtils.class, "CONSTRUCTOR_CACHE");
  private static final Map<Class<?>, Object> FACTORIES = Statics.of(WritableFactories.class, "CLASS_TO_FACTORY");
  private static final Map<Class<?>, Object> COMPARATORS = Statics.of(WritableComparator.class, "comparators");
  private static final Map<String, Object> WRITABLE_NAMES = Statics.of(WritableName.class, "NAME_TO_CLASS");
  private static final List<String> DEFAULT_RESOURCES = Statics.of(Configuration.class, "defaultResources");

  private final Properties properties = (Properties) System.getProperties().clone();
  private final Set<Thread> threads = liveThreads();
  private final List<Object> shared = sharedState();
  /** Each of Hadoop's key classes adds its own when it is first used. */
  private final Map<Class<?>, Object> comparators = new HashMap<>(COMPARATORS);
  private int attempts;

  private static List<Object> sharedState() {
    return Arrays.asList(System.in, System.out, System.err, Locale.getDefault(), TimeZone.getDefault().getID(),
        Thread.getDefaultUncaughtExceptionHandler(), logSettings(), new ArrayList<>(DEFAULT_RESOURCES),
        new HashMap<>(WRITABLE_NAMES));
  }

  /** Of each logger that has any of its own. */
  private static Map<String, Object> logSettings() {
    List<Object> loggers = new ArrayList<>(Collections.list((Enumeration<?>) LogManager.getCurrentLoggers()));
    loggers.add(LogManager.getRootLogger());
    Map<String, Object> settings = new HashMap<>();
    for (Object each : loggers) {
      Logger logger = (Logger) each;
      Enumeration<?> appenders = logger.getAllAppenders();
      if (logger.getLevel() != null || appenders.hasMoreElements() || !logger.getAdditivity()) {
        settings.put(logger.getName(),
            Arrays.asList(logger.getLevel(), Collections.list(appenders), logger.getAdditivity()));
      }
    }
    return settings;
  }

  /** Says whether this JVM is fit for another attempt. */
  boolean restore(UserLoader loader) throws IOException {
    System.out.flush();
    System.err.flush();
    Thread.interrupted();
    Thread.currentThread().setContextClassLoader(loader.getParent());
    System.setProperties((Properties) properties.clone());
    for (Map<Class<?>, Object> cache : Arrays.asList(CONSTRUCTORS, FACTORIES, COMPARATORS)) {
      cache.keySet().removeIf(type -> !isLasting(type));
    }
    COMPARATORS.putAll(comparators);
    comparators.putAll(COMPARATORS);
    boolean clean = shared.equals(sharedState());
    clean &= comparators.values().stream().allMatch(comparator -> isLasting(comparator.getClass()));
    for (Thread thread : liveThreads()) {
      if (HADOOPS_THREADS.matcher(thread.getName()).lookingAt()) {
        thread.setContextClassLoader(loader.getParent());
      } else {
        clean &= threads.contains(thread);
      }
    }
    loader.close();
    return clean && ++attempts < MAX_ATTEMPTS;
  }

  /** Whether the class is Java's, Hadoop's or ours, and so outlives an attempt. */
  private static boolean isLasting(Class<?> type) {
    return type.getClassLoader() == null || type.getClassLoader() == Isolation.class.getClassLoader();
  }

  private static Set<Thread> liveThreads() {
    Thread[] all = new Thread[2 * Thread.activeCount()];
    return new HashSet<>(Arrays.asList(all).subList(0, Thread.enumerate(all)));
  }
}
