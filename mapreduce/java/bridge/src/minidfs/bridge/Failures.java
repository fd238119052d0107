package minidfs.bridge;

import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Tells of an exception with what the user needs first: the root cause, and the lines of their own code. */
public final class Failures {
  private static final int MAX_CAUSES = 20;
  private static final int MAX_LINES = 12;

  private Failures() { }

  /** The loader may be null, if the failure came before there was one. */
  public static String describe(Throwable failure, UserLoader loader) {
    List<Throwable> chain = new ArrayList<>();
    for (Throwable link = failure; link != null && chain.size() < MAX_CAUSES; link = link.getCause()) {
      if (!(link instanceof InvocationTargetException) || link.getCause() == null) {
        chain.add(link);
      }
    }
    Collections.reverse(chain);
    StringBuilder text = new StringBuilder();
    Set<String> shown = new HashSet<>();
    for (Throwable link : chain) {
      text.append(text.length() == 0 ? "" : "\nwhich caused ").append(link);
      List<String> own = lines(link, frame -> loader != null && loader.owns(frame.getClassName()));
      boolean isRootOutsideUsersCode = own.isEmpty() && link == chain.get(0);
      for (String line : isRootOutsideUsersCode ? lines(link, Failures::isOfInterest) : own) {
        text.append(shown.add(line) ? line : "");
      }
    }
    return text + advice(chain.get(0));
  }

  private static List<String> lines(Throwable failure, Predicate<StackTraceElement> wanted) {
    return Arrays.stream(failure.getStackTrace()).filter(wanted).limit(MAX_LINES).map(frame -> "\n\tat " + frame)
        .collect(Collectors.toList());
  }

  private static boolean isOfInterest(StackTraceElement frame) {
    return !frame.getClassName().matches("minidfs\\..*|.*\\.reflect\\..*");
  }

  private static String advice(Throwable cause) {
    if (cause instanceof UnsupportedClassVersionError) {
      return "\nThe jar was built for a newer Java than this one, which is " + System.getProperty("java.version")
          + ". Set JAVA_HOME to the Java that built it, or compile with --release 8.";
    }
    if (cause instanceof NoSuchMethodException && String.valueOf(cause.getMessage()).endsWith(".<init>()")) {
      return "\nHadoop creates this class itself. It needs a constructor with no arguments, and must be static if it"
          + " is inside another class.";
    }
    if (cause instanceof ClassNotFoundException) {
      return "\nPut the class in the jar, or name its library with -libjars or HADOOP_CLASSPATH.";
    }
    if (cause instanceof OutOfMemoryError) {
      return "\nA task gets more memory with -D mapreduce.map.memory.mb=4096 or mapreduce.reduce.memory.mb, and a"
          + " driver with HADOOP_CLIENT_OPTS=-Xmx4g.";
    }
    return "";
  }
}
