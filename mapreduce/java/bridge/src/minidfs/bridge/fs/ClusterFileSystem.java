package minidfs.bridge.fs;

import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import minidfs.bridge.Bridge;
import minidfs.bridge.driver.Agent;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.mapreduce.MRJobConfig;

/**
 * Hadoop's own HDFS client, except that the address in a tutorial leads to this cluster.
 *
 * <p>Course code says {@code hdfs://localhost:9000} or {@code hdfs://hadoop102:8020}. An address means us if its host
 * is an alias, or does not resolve, or is this machine with one of the usual ports.
 */
public final class ClusterFileSystem extends DistributedFileSystem {
  private static final List<Integer> USUAL_PORTS = Arrays.asList(-1, 8020, 9000);
  private static final Set<String> NOTICED = ConcurrentHashMap.newKeySet();

  private final Map<String, Boolean> meansCluster = new ConcurrentHashMap<>();
  private URI cluster;
  private List<String> aliases;
  private boolean inTask;

  @Override
  public void initialize(URI uri, Configuration conf) throws IOException {
    Map<String, String> known = new HashMap<>();
    inTask = conf.get(MRJobConfig.TASK_ATTEMPT_ID) != null;
    if (conf.get(Bridge.CLUSTER) == null && Agent.isAvailable()) {
      known = Agent.get().describeCluster();
    }
    cluster = URI.create(conf.get(Bridge.CLUSTER, known.getOrDefault(Bridge.CLUSTER, uri.toString())));
    aliases = Arrays.asList(conf.get(Bridge.ALIASES, known.getOrDefault(Bridge.ALIASES, "")).split(","));
    URI target = redirect(uri);
    boolean mustProve = target.equals(cluster) && !Bridge.token().isEmpty();
    super.initialize(target, mustProve ? ProvingSockets.usedIn(conf, cluster) : conf);
    setConf(conf);
  }

  /** Does what {@link #close} would do to files, and undoes a task's choices, but keeps the client connected. */
  public void reset() {
    getClient().closeAllFilesBeingWritten(false);
    processDeleteOnExit();
    setVerifyChecksum(true);
  }

  @Override
  protected void checkPath(Path path) {
    URI named = path.toUri();
    if (named.getAuthority() == null || !redirect(named).equals(getUri())) {
      super.checkPath(path);
    }
  }

  private URI redirect(URI uri) {
    String authority = uri.getAuthority();
    boolean ours = "hdfs".equalsIgnoreCase(uri.getScheme()) && (authority == null
        || authority.equals(cluster.getAuthority()) || meansCluster.computeIfAbsent(authority, this::decide));
    return ours ? cluster : uri;
  }

  private boolean decide(String authority) {
    // java.net.URI finds no host in a name with an underscore, which courses do use.
    String host = authority.replaceFirst("^.*@", "").replaceFirst(":\\d+$", "").toLowerCase(Locale.ROOT);
    int port = authority.matches(".*:\\d{1,5}") ? Integer.parseInt(authority.replaceFirst(".*:", "")) : -1;
    String reason = "is an alias";
    if (aliases.stream().noneMatch(host::equalsIgnoreCase)) {
      try {
        InetAddress address = InetAddress.getByName(host);
        boolean isHere = address.isAnyLocalAddress() || address.isLoopbackAddress()
            || java.net.NetworkInterface.getByInetAddress(address) != null;
        return isHere && (USUAL_PORTS.contains(port) || port == cluster.getPort());
      } catch (IOException unknown) {
        reason = "does not resolve";
      }
    }
    if (!inTask && NOTICED.add(host)) {
      System.err.println("minidfs: " + host + " " + reason + ", so hdfs://" + authority + " means " + cluster);
    }
    return true;
  }
}
