package minidfs.bridge.task;

import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.mapred.JobConf;

/** Decides who sorts a job's keys. Rust does if they are of a standard type and in its standard order. */
public final class KeyKind {
  /** The simple name of the comparator, such as {@code Text$Comparator}, or absent if the JVM must sort. */
  private static final String SETTING = "minidfs.java.key.order";
  private static final String PACKAGE = "org.apache.hadoop.io.";
  private static final List<String> KNOWN = Arrays.asList(
      "Text$Comparator", "BytesWritable$Comparator", "NullWritable$Comparator", "BooleanWritable$Comparator",
      "IntWritable$Comparator", "LongWritable$Comparator", "LongWritable$DecreasingComparator",
      "FloatWritable$Comparator", "DoubleWritable$Comparator");

  private KeyKind() { }

  public static void record(JobConf conf) {
    conf.unset(SETTING);
    Class<?> key = conf.getMapOutputKeyClass();
    boolean isStandard = key.getName().startsWith(PACKAGE)
        && org.apache.hadoop.io.WritableComparable.class.isAssignableFrom(key);
    // A combiner that is being checked also runs on the reduce's side, which only the JVM's sort provides for.
    if (isStandard && conf.getNumReduceTasks() > 0 && !conf.getBoolean(Combiner.REPEAT, false)) {
      String comparator = conf.getOutputKeyComparator().getClass().getName();
      KNOWN.stream().filter(name -> comparator.equals(PACKAGE + name) && comparator.startsWith(key.getName() + "$"))
          .forEach(name -> conf.set(SETTING, name));
    }
  }

  static boolean sortsInRust(JobConf conf) {
    return conf.get(SETTING) != null;
  }
}
