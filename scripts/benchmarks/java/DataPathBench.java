import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.zip.CRC32C;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** {@code DataPathBench FOLDER_URI SCALE SERVER_PID...} prints: work, seconds, the servers' CPU seconds, result. */
public class DataPathBench {
  static final int ROUNDS = 3;
  static long[] servers;

  public static void main(String[] args) throws Exception {
    Path large = new Path(args[0], "large"), log = new Path(args[0], "log");
    double scale = Double.parseDouble(args[1]);
    servers = Arrays.stream(args).skip(2).mapToLong(Long::parseLong).toArray();
    FileSystem fs = large.getFileSystem(new Configuration());
    int mebibytes = Math.max(1, (int) (1024 * scale));
    byte[] data = new byte[1 << 20], buffer = new byte[1 << 20];
    new Random(1).nextBytes(data);

    for (int round = 0; round < ROUNDS; round++) {
      fs.delete(large, false);
      time("write", () -> {
        try (FSDataOutputStream out = fs.create(large)) {
          for (int i = 0; i < mebibytes; i++) {
            out.write(data);
          }
        }
        return fs.getFileStatus(large).getLen();
      });
      time("read", () -> {
        CRC32C crc = new CRC32C();
        try (FSDataInputStream in = fs.open(large)) {
          for (int count; (count = in.read(buffer)) > 0; ) {
            crc.update(buffer, 0, count);
          }
        }
        return crc.getValue();
      });
      time("random", () -> {
        CRC32C crc = new CRC32C();
        Random random = new Random(2);
        try (FSDataInputStream in = fs.open(large)) {
          for (int i = 0; i < 20_000 * scale; i++) {
            in.readFully(random.nextLong(((long) mebibytes << 20) - 4096), buffer, 0, 4096);
            crc.update(buffer, 0, 4096);
          }
        }
        return crc.getValue();
      });
      time("flush", () -> {
        try (FSDataOutputStream out = fs.create(log)) {
          for (int i = 0; i < 5_000 * scale; i++) {
            out.write(data, 0, 4096);
            out.hflush();
          }
        }
        return fs.getFileStatus(log).getLen();
      });
    }
  }

  static void time(String work, Callable<Long> action) throws Exception {
    double cpu = serverSeconds();
    long start = System.nanoTime();
    long result = action.call();
    System.out.println(work + " " + (System.nanoTime() - start) / 1e9 + " " + (serverSeconds() - cpu) + " " + result);
  }

  static double serverSeconds() {
    return Arrays.stream(servers)
        .mapToObj(pid -> ProcessHandle.of(pid).orElseThrow().info().totalCpuDuration().orElseThrow())
        .mapToLong(Duration::toMillis)
        .sum() / 1e3;
  }
}
