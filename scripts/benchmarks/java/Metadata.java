import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * Times metadata calls through Hadoop's Java client. Arguments: the URI of a folder, how many files to use, and the
 * NameNode's process id. Prints a line for each round and operation: the threads, the operation, operations a second,
 * and the microseconds of CPU that each cost the NameNode and this client.
 */
public class Metadata {
  private static final int WARM_UPS = 1;
  private static final int ROUNDS = 3;

  interface Operation {
    void apply(int file) throws Exception;
  }

  public static void main(String[] args) throws Exception {
    Path folder = new Path(args[0]);
    FileSystem fs = FileSystem.get(URI.create(args[0]), new Configuration());
    for (int threads : new int[] {32, 1}) {
      int files = Integer.parseInt(args[1]) / (threads == 1 ? 4 : 1);
      ExecutorService pool = Executors.newFixedThreadPool(threads);
      for (int round = -WARM_UPS; round < ROUNDS; round++) {
        Timer timer = new Timer(pool, threads, files, args[2], round >= 0);
        timer.time("create", n -> fs.create(new Path(folder, "a" + n)).close());
        timer.time("open", n -> fs.open(new Path(folder, "a" + n)).close());
        timer.time("stat", n -> check(fs.getFileStatus(new Path(folder, "a" + n)).isFile()));
        timer.time("rename", n -> check(fs.rename(new Path(folder, "a" + n), new Path(folder, "b" + n))));
        timer.time("delete", n -> check(fs.delete(new Path(folder, "b" + n), false)));
      }
      pool.shutdown();
    }
  }

  static void check(boolean succeeded) {
    if (!succeeded) {
      throw new IllegalStateException("an operation failed");
    }
  }

  /** The CPU time of each living thread. A process's own total is counted in ticks, which are too coarse. */
  static Map<File, Long> cpuNanos(String pid) {
    Map<File, Long> nanos = new HashMap<>();
    for (File thread : new File("/proc/" + pid + "/task").listFiles()) {
      try {
        nanos.put(thread, Long.parseLong(Files.readString(new File(thread, "schedstat").toPath()).split(" ")[0]));
      } catch (IOException ended) {
        continue;
      }
    }
    return nanos;
  }

  static double microsSince(Map<File, Long> before, String pid) {
    long nanos = 0;
    for (Map.Entry<File, Long> now : cpuNanos(pid).entrySet()) {
      nanos += now.getValue() - before.getOrDefault(now.getKey(), 0L);
    }
    return nanos / 1e3;
  }

  record Timer(ExecutorService pool, int threads, int files, String server, boolean counts) {
    void time(String name, Operation operation) throws Exception {
      List<Callable<Void>> shares = new ArrayList<>();
      for (int thread = 0; thread < threads; thread++) {
        int first = thread;
        shares.add(() -> {
          for (int file = first; file < files; file += threads) {
            operation.apply(file);
          }
          return null;
        });
      }
      Map<File, Long> serverBefore = cpuNanos(server), clientBefore = cpuNanos("self");
      long start = System.nanoTime();
      for (Future<Void> share : pool.invokeAll(shares)) {
        share.get();
      }
      if (counts) {
        double rate = files * 1e9 / (System.nanoTime() - start);
        double serverCost = microsSince(serverBefore, server) / files;
        double clientCost = microsSince(clientBefore, "self") / files;
        System.out.println(threads + " " + name + " " + rate + " " + serverCost + " " + clientCost);
      }
    }
  }
}
