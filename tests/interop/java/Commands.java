import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.tools.DFSAdmin;
import org.apache.hadoop.hdfs.tools.snapshot.LsSnapshottableDir;
import org.apache.hadoop.hdfs.tools.snapshot.SnapshotDiff;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** Runs Hadoop's own commands in one JVM. Arguments: a cluster's URI, then each command as one argument. */
public class Commands {
  public static void main(String[] args) throws Exception {
    System.setErr(System.out);
    for (int n = 1; n < args.length; n++) {
      Configuration conf = new HdfsConfiguration();
      conf.set("fs.defaultFS", args[0]);
      String[] words = args[n].split(" ", 2);
      Tool tool = switch (words[0]) {
        case "dfsadmin" -> new DFSAdmin();
        case "snapshotDiff" -> new SnapshotDiff();
        case "lsSnapshottableDir" -> new LsSnapshottableDir();
        default -> new FsShell();
      };
      int code = ToolRunner.run(conf, tool, words.length > 1 ? words[1].split(" ") : new String[0]);
      System.out.println("\0" + code);
    }
  }
}
