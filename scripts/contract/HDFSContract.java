package org.apache.hadoop.fs.contract.hdfs;

import java.net.URI;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.contract.AbstractBondedFSContract;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/**
 * Takes the place of the class through which HDFS's own contract tests start their cluster. The tests then run
 * unchanged against the file system that the property {@code contract.uri} names, and expect all that HDFS promises.
 */
public class HDFSContract extends AbstractBondedFSContract {
  private static final URI TARGET = URI.create(System.getProperty("contract.uri"));
  private static final String[] PROMISES = {
    "test.root-tests-enabled", "is-case-sensitive", "rejects-seek-past-eof", "rename-returns-false-if-dest-exists",
    "rename-returns-false-if-source-missing", "supports-append", "supports-atomic-directory-delete",
    "supports-atomic-rename", "supports-block-locality", "supports-concat", "supports-content-check",
    "supports-file-reference", "supports-getfilestatus", "supports-hflush", "supports-hsync", "supports-seek",
    "supports-settimes", "supports-strict-exceptions", "supports-unbuffer", "supports-unix-permissions",
  };

  public HDFSContract(Configuration conf) {
    super(conf);
    for (String promise : PROMISES) {
      conf.setBoolean("fs.contract." + promise, true);
    }
    conf.set("fs.contract.test.fs." + getScheme(), TARGET.toString());
    conf.set("fs.defaultFS", TARGET.toString());
    conf.setInt("dfs.blocksize", 1024);
    if (getScheme().equals("webhdfs")) {
      // Hadoop's WebHDFS client offers none of these, whatever the server.
      for (String lacking : new String[] {"rejects-seek-past-eof", "supports-hflush", "supports-hsync"}) {
        conf.setBoolean("fs.contract." + lacking, false);
      }
      conf.setBoolean("fs.contract.create-visibility-delayed", true);
    }
  }

  public static void createCluster() {}

  public static void destroyCluster() {}

  public static MiniDFSCluster getCluster() {
    return new MiniDFSCluster();
  }

  @Override
  public String getScheme() {
    return TARGET.getScheme();
  }

  @Override
  public Path getTestPath() {
    return new Path("/test");
  }
}
