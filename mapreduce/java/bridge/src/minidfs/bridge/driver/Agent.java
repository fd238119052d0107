package minidfs.bridge.driver;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Collectors;
import minidfs.bridge.Bridge;
import minidfs.bridge.wire.Channel;
import minidfs.bridge.wire.Input;
import minidfs.bridge.wire.Output;
import minidfs.bridge.wire.Tag;

/**
 * The Rust process that talks to the JobTracker for this driver.
 *
 * <p>Under {@code hadoop jar} that is the command itself. In an IDE we start one, as {@code minidfs.properties} says.
 */
public final class Agent {
  private static final String PROPERTIES = "/minidfs.properties";
  /** A wait holds the channel, so it must be short for the sake of the driver's other threads. */
  private static final long WAIT_MILLIS = 50;
  private static Agent current;

  /** Where the user's classes are. */
  final List<File> classPath;
  private final Channel channel;
  private final ReentrantLock turn = new ReentrantLock(true);

  Agent(Channel channel, List<File> classPath) {
    this.channel = channel;
    this.classPath = classPath;
  }

  static synchronized void set(Agent agent) {
    current = agent;
  }

  public static synchronized boolean isAvailable() {
    return current != null || Agent.class.getResource(PROPERTIES) != null;
  }

  public static synchronized Agent get() throws IOException {
    if (current == null) {
      current = start();
    }
    return current;
  }

  private static Agent start() throws IOException {
    Properties found = new Properties();
    try (InputStream in = Agent.class.getResourceAsStream(PROPERTIES)) {
      if (in == null) {
        throw new IOException("only a driver can submit a job; start it with `hadoop jar`, or after `minidfs ide`");
      }
      found.load(new InputStreamReader(in, StandardCharsets.UTF_8));
    }
    String binary = found.getProperty("binary");
    if (!new File(binary).canExecute()) {
      throw new IOException("minidfs is no longer at " + binary + "; run `minidfs ide` in this project again");
    }
    ProcessBuilder command = new ProcessBuilder(binary, "task", "java", "agent", found.getProperty("bridge"));
    command.environment().put("MINIDFS_HOME", found.getProperty("home"));
    command.environment().put("JAVA_HOME", System.getProperty("java.home"));
    Process process = command.redirectError(ProcessBuilder.Redirect.INHERIT).start();
    // A JVM takes a third of a second longer to exit while it has a child.
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroy));
    List<File> classPath = Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
        .map(entry -> new File(entry).getAbsoluteFile()).collect(Collectors.toList());
    return new Agent(new Channel(process.getInputStream(), process.getOutputStream()), classPath);
  }

  Input call(Tag tag, Output request) throws IOException {
    turn.lock();
    try {
      channel.send(tag, request);
      return channel.expect(Tag.REPLY);
    } finally {
      turn.unlock();
    }
  }

  /** The cluster's address and aliases, as settings. The token that comes with them stays in this JVM. */
  public Map<String, String> describeCluster() throws IOException {
    Map<String, String> known = call(Tag.DESCRIBE_CLUSTER, new Output()).pairs();
    Bridge.setToken(known.remove(Bridge.TOKEN));
    return known;
  }

  /** Returns once the count of changes to this driver's jobs is not the one given, or soon. It gives that count. */
  public long awaitChange(long seen) throws IOException {
    return call(Tag.AWAIT_CHANGE, new Output().number(seen).number(WAIT_MILLIS)).number();
  }
}
