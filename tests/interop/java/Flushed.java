import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/** Prints a file that is still open, for which a client must ask a DataNode by RPC. Argument: the file's URI. */
public class Flushed {
  public static void main(String[] args) throws Exception {
    FileSystem files = FileSystem.get(URI.create(args[0]), new Configuration(), "root");
    try (FSDataOutputStream out = files.create(new Path(args[0]))) {
      out.writeUTF("so far");
      out.hflush();
      System.out.println(files.open(new Path(args[0])).readUTF());
    }
  }
}
