package minidfs.bridge.task;

import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import minidfs.bridge.fs.ClusterFileSystem;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.security.UserGroupInformation;

/**
 * Opens and closes the file systems for the attempts of one job.
 *
 * <p>Making an HDFS client and connecting it costs more than a small map. The attempts have the same user and the
 * same settings, so they take turns with one client of the cluster. Any other file system lasts one attempt.
 */
final class FileSystems {
  /** Where {@link FileSystem#get} finds the open ones, by address and user. */
  private static final Map<Object, Object> OPEN = Statics.within(Statics.of(FileSystem.class, "CACHE"), "map");

  private final String userName;
  private UserGroupInformation user;
  /** Null unless the job's default file system is the cluster. */
  private ClusterFileSystem shared;

  FileSystems(String userName) {
    this.userName = userName;
  }

  /** Comes before an attempt's first use of a file. */
  void logIn() throws IOException {
    if (user == null || holdsSecrets(user.getCredentials())) {
      FileSystem.closeAll();
      user = UserGroupInformation.createRemoteUser(userName);
      shared = null;
    }
    UserGroupInformation.setLoginUser(user);
  }

  private static boolean holdsSecrets(Credentials added) {
    return added.numberOfTokens() + added.numberOfSecretKeys() > 0;
  }

  FileSystem openDefault(JobConf conf) throws IOException {
    // A client goes on reading the settings that it was made with, and must not see what this attempt does to them.
    boolean makesClient = shared == null && "hdfs".equals(FileSystem.getDefaultUri(conf).getScheme());
    FileSystem files = FileSystem.get(makesClient ? new JobConf(conf) : conf);
    shared = files instanceof ClusterFileSystem ? (ClusterFileSystem) files : null;
    files.setConf(conf);
    files.setWorkingDirectory(conf.getWorkingDirectory());
    return files;
  }

  /** This also completes any file that the task left open, as the exit of Hadoop's JVM would. */
  void closeAfterAttempt() throws IOException {
    // If the task has closed the shared one, it is not among these.
    Map<Object, Object> kept = new HashMap<>(OPEN);
    kept.values().removeIf(files -> files != shared);
    OPEN.keySet().removeAll(kept.keySet());
    FileSystem.closeAll();
    // Closing a file system that wraps the shared one closes that too.
    if (kept.isEmpty() || !shared.getClient().isClientRunning()) {
      shared = null;
    } else {
      OPEN.putAll(kept);
      shared.reset();
    }
  }
}
