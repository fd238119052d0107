package lab;

import java.io.*;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import java.util.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;

/** What a task may do to its JVM. Each task also counts what it finds left over from an earlier one. */
public class Trouble {
  static boolean used;

  public static class Combiner extends Reducer<Text, IntWritable, Text, IntWritable> {
    @Override
    protected void reduce(Text word, Iterable<IntWritable> counts, Context context) {
      throw new IllegalStateException("cannot add up " + word);
    }
  }

  static void make(TaskAttemptContext context) throws IOException, InterruptedException {
    String pid = ManagementFactory.getRuntimeMXBean().getName().split("@")[0];
    boolean hasThread = Thread.getAllStackTraces().keySet().stream().anyMatch(it -> it.getName().equals("stray"));
    boolean dirty = used || System.getProperty("left") != null || !new File("left").createNewFile() || hasThread
        || Locale.getDefault().equals(Locale.KOREA) || org.apache.log4j.Logger.getLogger("lab").getLevel() != null;
    context.getCounter("Trouble", "Leftovers").increment(dirty ? 1 : 0);
    context.getCounter("Trouble", "JVM " + pid).increment(1);
    used = true;
    System.setProperty("left", "over");
    System.out.println("\u4f60\u597d from " + context.getTaskAttemptID());

    int attempt = context.getTaskAttemptID().getId();
    switch (context.getConfiguration().get("count.trouble", "")) {
      case "crash":
        if (attempt == 0) {
          System.exit(7);
        }
        if (attempt == 1) {
          for (List<byte[]> hoard = new ArrayList<>(); ; hoard.add(new byte[1 << 20])) { }
        }
        if (attempt == 2) {
          new ProcessBuilder("kill", "-KILL", pid).start().waitFor();
          Thread.sleep(60_000);
        }
        break;
      case "litter":
        if (context.getTaskAttemptID().getTaskID().getId() == 0) {
          Locale.setDefault(Locale.KOREA);
        } else if (context.getTaskAttemptID().getTaskID().getId() == 1) {
          org.apache.log4j.Logger.getLogger("lab").setLevel(org.apache.log4j.Level.OFF);
        } else {
          new Timer("stray").schedule(new TimerTask() { public void run() { } }, 600_000);
        }
        break;
      case "hang":
        if (attempt == 0) {
          Files.write(Paths.get(context.getConfiguration().get("count.pid.file")), (pid + "\n").getBytes());
          Thread.sleep(600_000);
        }
        break;
      default:
    }
  }
}
