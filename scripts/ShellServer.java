import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.tools.DFSAdmin;
import org.apache.hadoop.hdfs.tools.snapshot.SnapshotDiff;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs many `hdfs` commands in one JVM, for shell-differential. Each line in is a user, a tool and its arguments,
 * separated by tabs. Each line out is the exit code, and then both streams in hexadecimal.
 */
public class ShellServer {
  public static void main(String[] unused) throws Exception {
    PrintStream replies = System.out;
    org.apache.log4j.LogManager.getLoggerRepository().setThreshold("OFF");
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    Map<String, UserGroupInformation> users = new HashMap<>();
    HdfsConfiguration defaults = new HdfsConfiguration();
    // Makes it read its files now, and not again in each copy.
    defaults.size();
    for (String line; (line = requests.readLine()) != null; ) {
      String[] words = line.split("\t");
      ByteArrayOutputStream out = new ByteArrayOutputStream();
      ByteArrayOutputStream err = new ByteArrayOutputStream();
      System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
      System.setErr(new PrintStream(err, true, StandardCharsets.UTF_8));
      PrivilegedExceptionAction<Integer> command = () -> {
        HdfsConfiguration settings = new HdfsConfiguration(defaults);
        Tool tool = switch (words[1]) {
          case "dfsadmin" -> new DFSAdmin();
          case "snapshotDiff" -> new SnapshotDiff(settings);
          default -> new FsShell();
        };
        return ToolRunner.run(settings, tool, Arrays.copyOfRange(words, 2, words.length));
      };
      // Hadoop caches one file system, with its settings, for each user object.
      String key = words[0] + Arrays.stream(words).filter(word -> word.startsWith("dfs.")).toList();
      int code = users.computeIfAbsent(key, any -> UserGroupInformation.createRemoteUser(words[0])).doAs(command);
      // Hadoop's -w waits only for the new length, and the file stays open for a while after that.
      if (code == 0 && line.contains("\t-truncate\t")) {
        DistributedFileSystem hdfs = (DistributedFileSystem) FileSystem.get(defaults);
        while (!hdfs.isFileClosed(new Path(words[words.length - 1]))) {
          Thread.sleep(50);
        }
      }
      HexFormat hex = HexFormat.of();
      replies.println((code & 255) + " " + hex.formatHex(out.toByteArray()) + " " + hex.formatHex(err.toByteArray()));
    }
    System.exit(0);
  }
}
