package minidfs.bridge.driver;

import java.io.BufferedInputStream;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import minidfs.bridge.Bridge;
import minidfs.bridge.Failures;
import minidfs.bridge.UserJars;
import minidfs.bridge.UserLoader;
import minidfs.bridge.wire.Channel;
import minidfs.bridge.wire.Input;
import minidfs.bridge.wire.Output;
import minidfs.bridge.wire.Tag;

/** {@code hadoop jar}: runs the user's main method. A JVM does this once, so {@code System.exit} needs no trick. */
public final class Driver {
  private Driver() { }

  public static void run(String rehearsal, Channel launcher, Channel agent) throws Exception {
    Rehearsal.ofDriver(rehearsal);
    Input orders = launcher.expect(Tag.RUN);
    Bridge.setToken(orders.text());
    String jar = orders.text();
    List<String> args = orders.texts();
    List<File> classPath = orders.texts().stream().map(File::new).collect(Collectors.toList());
    File siteFolder = new File(orders.text());
    if (orders.number() != 0) {
      // Both streams lead to one place, and only one pipe keeps their lines in order.
      System.setErr(System.out);
    }
    System.setIn(new BufferedInputStream(new LaunchersInput(launcher)));
    Agent.set(new Agent(agent, classPath));

    List<File> withSite = new ArrayList<>(classPath);
    withSite.add(0, siteFolder);
    UserLoader loader = null;
    try {
      loader = new UserJars(withSite, siteFolder).newLoader(withSite);
      Thread.currentThread().setContextClassLoader(loader);
      Method main = new MainClass(jar, loader).take(args);
      main.setAccessible(true);
      main.invoke(null, (Object) args.toArray(new String[0]));
    } catch (MainClass.NotFound | IOException mistake) {
      System.err.println("minidfs: " + mistake.getMessage());
      System.exit(255);
    } catch (InvocationTargetException | LinkageError failure) {
      System.err.println("Exception in thread \"main\" " + Failures.describe(failure, loader));
      System.exit(1);
    }
  }

  /** The launcher's standard input. It is read only on demand, so a driver that ignores it leaves it for others. */
  private static final class LaunchersInput extends InputStream {
    private final Channel launcher;

    LaunchersInput(Channel launcher) {
      this.launcher = launcher;
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
    }

    @Override
    public synchronized int read(byte[] into, int start, int wanted) throws IOException {
      launcher.send(Tag.READ_INPUT, new Output().number(wanted));
      byte[] bytes = launcher.expect(Tag.REPLY).bytes();
      System.arraycopy(bytes, 0, into, start, bytes.length);
      return bytes.length == 0 && wanted > 0 ? -1 : bytes.length;
    }
  }
}
