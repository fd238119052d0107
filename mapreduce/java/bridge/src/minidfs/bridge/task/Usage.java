package minidfs.bridge.task;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.function.ToLongFunction;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapreduce.FileSystemCounter;
import org.apache.hadoop.mapreduce.TaskCounter;

/** What one attempt uses of a JVM that outlives it: bytes on each file system, processor time and heap. */
@SuppressWarnings("deprecation")
final class Usage {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  private final long cpuNanosBefore = cpuNanos();

  Usage() {
    FileSystem.clearStatistics();
  }

  void countIn(TaskReporter reporter) {
    for (FileSystem.Statistics used : FileSystem.getAllStatistics()) {
      if (used.getBytesRead() + used.getBytesWritten() > 0) {
        reporter.count(used.getScheme(), FileSystemCounter.BYTES_READ, used.getBytesRead());
        reporter.count(used.getScheme(), FileSystemCounter.BYTES_WRITTEN, used.getBytesWritten());
      }
    }
    reporter.incrCounter(TaskCounter.CPU_MILLISECONDS, (cpuNanos() - cpuNanosBefore) / 1_000_000);
    reporter.incrCounter(TaskCounter.COMMITTED_HEAP_BYTES, Runtime.getRuntime().totalMemory());
  }

  /** A total over all file systems, since the attempt began. */
  static long bytesMoved(ToLongFunction<FileSystem.Statistics> which) {
    return FileSystem.getAllStatistics().stream().mapToLong(which).sum();
  }

  private static long cpuNanos() {
    return THREADS.getCurrentThreadCpuTime();
  }
}
