package minidfs.bridge;

import java.io.FileInputStream;
import java.io.FileOutputStream;
import minidfs.bridge.driver.Driver;
import minidfs.bridge.task.TaskServer;
import minidfs.bridge.wire.Channel;

/** Where a JVM that minidfs starts begins: {@code driver|task REHEARSAL IN OUT SECOND_IN SECOND_OUT}. */
public final class Main {
  private Main() { }

  public static void main(String[] args) throws Exception {
    Channel first = new Channel(new FileInputStream(args[2]), new FileOutputStream(args[3]));
    Channel second = new Channel(new FileInputStream(args[4]), new FileOutputStream(args[5]));
    Bridge.install();
    if (args[0].equals("driver")) {
      Driver.run(args[1], first, second);
    } else {
      TaskServer.run(args[1], first, second);
    }
  }
}
