package minidfs.bridge;

import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.mapred.JobConf;
import org.slf4j.LoggerFactory;

/**
 * The Java half of minidfs. A user's driver, formats and committers are Hadoop's real classes. We stand in for what
 * lies under them: job submission, the task's main loop, the sort and the shuffle.
 */
public final class Bridge {
  /** The cluster's real URI. */
  public static final String CLUSTER = "minidfs.java.cluster";
  /** Other host names that mean it, with commas between. */
  public static final String ALIASES = "minidfs.java.aliases";
  /** Under this name the agent gives an IDE's driver its token. It is never put in a Configuration. */
  public static final String TOKEN = "minidfs.java.token";

  private static volatile String token = "";

  private Bridge() { }

  /** What admits this JVM to a master on another host. It is empty if there is no need. */
  public static String token() {
    return token;
  }

  public static void setToken(String given) {
    token = given;
  }

  /** Makes every Configuration see our settings. Later resources win, so Hadoop's own are added first. */
  public static void install() {
    new JobConf(false);
    try {
      new HdfsConfiguration(false);
    } catch (NoClassDefFoundError withoutHdfs) {
      LoggerFactory.getLogger("minidfs").debug("this project can use only local files", withoutHdfs);
    }
    Configuration.addDefaultResource("minidfs/bridge-site.xml");
    Configuration.addDefaultResource("minidfs-site.xml");
  }
}
