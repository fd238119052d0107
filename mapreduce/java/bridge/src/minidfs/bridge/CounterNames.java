package minidfs.bridge;

import java.io.IOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import minidfs.bridge.wire.Input;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.mapreduce.Counter;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.FileSystemCounter;
import org.apache.hadoop.mapreduce.JobCounter;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.counters.CounterGroupBase;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter;

/** Hadoop knows a built-in counter by a constant, and minidfs by the name that is printed. This translates. */
public final class CounterNames {
  private static final String FILE_SYSTEM_GROUP = "File System Counters";
  private static final Map<String, Enum<?>> BUILT_IN = new HashMap<>();
  private static final Set<String> BUILT_IN_GROUPS = new HashSet<>();

  static {
    Enum<?>[][] groups = {
      TaskCounter.values(), JobCounter.values(), FileInputFormatCounter.values(), FileOutputFormatCounter.values(),
    };
    for (Enum<?>[] constants : groups) {
      Counters counters = new Counters();
      String group = constants[0].getDeclaringClass().getName();
      BUILT_IN_GROUPS.add(group);
      for (Enum<?> constant : constants) {
        String name = counters.findCounter(constant).getDisplayName();
        BUILT_IN.put(counters.getGroup(group).getDisplayName() + "\n" + name, constant);
      }
    }
    BUILT_IN_GROUPS.add(FileSystemCounter.class.getName());
  }

  private CounterNames() { }

  /**
   * Finds one of Hadoop's own counters, or its name. Hadoop reads their names through the thread's class loader, and
   * under a task's new loader would search every jar for them again.
   */
  public static <T> T builtIn(Supplier<T> lookup) {
    Thread thread = Thread.currentThread();
    ClassLoader users = thread.getContextClassLoader();
    thread.setContextClassLoader(Counters.class.getClassLoader());
    try {
      return lookup.get();
    } finally {
      thread.setContextClassLoader(users);
    }
  }

  public static Output write(Iterable<? extends CounterGroupBase<?>> counters) throws IOException {
    Output rows = new Output();
    int count = 0;
    for (CounterGroupBase<?> group : counters) {
      boolean isBuiltIn = BUILT_IN_GROUPS.contains(group.getName());
      String groupName = isBuiltIn ? builtIn(group::getDisplayName) : group.getName();
      for (Counter counter : group) {
        rows.text(groupName).text(isBuiltIn ? builtIn(counter::getDisplayName) : counter.getName());
        rows.number(counter.getValue());
        count++;
      }
    }
    return new Output().number(count).append(rows);
  }

  public static Counters read(Input in) throws IOException {
    Counters counters = new Counters();
    for (int left = in.count(); left > 0; left--) {
      find(counters, in.text(), in.text()).setValue(in.number());
    }
    return counters;
  }

  private static Counter find(Counters counters, String group, String name) {
    Enum<?> constant = BUILT_IN.get(group + "\n" + name);
    if (constant != null) {
      return counters.findCounter(constant);
    }
    if (group.equals(FILE_SYSTEM_GROUP) && name.contains(": ")) {
      FileSystemCounter kind = name.endsWith("read") ? FileSystemCounter.BYTES_READ : FileSystemCounter.BYTES_WRITTEN;
      return counters.findCounter(name.substring(0, name.indexOf(':')), kind);
    }
    return counters.findCounter(group, name);
  }
}
