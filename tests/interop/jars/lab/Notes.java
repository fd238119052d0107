package lab;

import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.IOUtils;

/** No job: copies standard input to a file as another user, and prints what it knows. Argument: the file's URI. */
public class Notes {
  public static void main(String[] args) throws Exception {
    System.setProperty("HADOOP_USER_NAME", "alice");
    Path file = new Path(args[0]);
    FileSystem files = FileSystem.get(URI.create(file.toUri().toString()), new Configuration());
    IOUtils.copyBytes(System.in, files.create(file), 4096, true);
    FileStatus status = files.getFileStatus(file);
    System.out.println(status.getOwner() + " " + status.getLen() + " " + System.getenv("NOTE") + " "
        + new java.io.File("").getAbsoluteFile().getName());
    System.exit(3);
  }
}
