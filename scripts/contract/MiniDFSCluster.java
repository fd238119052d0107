package org.apache.hadoop.hdfs;

import java.io.IOException;
import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;

/** Takes the place of Hadoop's test cluster, of which one test asks for the file system just to see that it is up. */
public class MiniDFSCluster {
  public DistributedFileSystem getFileSystem() throws IOException {
    return (DistributedFileSystem) FileSystem.get(URI.create(System.getProperty("contract.hdfs")), new Configuration());
  }
}
