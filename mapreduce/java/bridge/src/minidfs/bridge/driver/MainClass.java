package minidfs.bridge.driver;

import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.jar.Attributes;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.stream.Collectors;
import minidfs.bridge.UserLoader;

/** Chooses the class to run. One that is named on the command line wins over the manifest's. */
final class MainClass {
  private static final int MAX_SUGGESTIONS = 8;
  private static final int MAX_SEARCHED = 2000;

  private final String jar;
  private final UserLoader loader;

  /** The jar is empty for {@code hadoop CLASS}. */
  MainClass(String jar, UserLoader loader) {
    this.jar = jar;
    this.loader = loader;
  }

  /** Gives the main method, and removes its class from the arguments if it is there. */
  Method take(List<String> args) throws IOException, NotFound {
    Method named = args.isEmpty() ? null : mainOf(args.get(0));
    if (named != null) {
      args.remove(0);
      return named;
    }
    if (jar.isEmpty()) {
      throw new NotFound(args.get(0) + " is neither a command nor a class with a main method on HADOOP_CLASSPATH");
    }
    try (JarFile file = new JarFile(jar)) {
      Manifest manifest = file.getManifest();
      String declared = manifest == null ? null : manifest.getMainAttributes().getValue(Attributes.Name.MAIN_CLASS);
      Method main = declared == null ? null : mainOf(declared.trim());
      if (main != null) {
        return main;
      }
      String wanted = declared != null || args.isEmpty() ? declared : args.get(0);
      String problem = wanted == null ? " names no main class" : " has no class " + wanted + " with a main method";
      List<String> choices = choices(file);
      throw new NotFound(jar + problem + (choices.isEmpty() ? "" : "; name one of: " + String.join(", ", choices)));
    }
  }

  private List<String> choices(JarFile file) {
    return file.stream().map(JarEntry::getName).filter(name -> name.endsWith(".class") && !name.contains("$"))
        .filter(name -> !name.startsWith("org/apache/")).limit(MAX_SEARCHED)
        .map(name -> name.replaceFirst("\\.class$", "").replace('/', '.'))
        .filter(this::isRunnable).limit(MAX_SUGGESTIONS).collect(Collectors.toList());
  }

  private boolean isRunnable(String name) {
    try {
      return loader.owns(name) && mainOf(name) != null;
    } catch (LinkageError unusable) {
      return false;
    }
  }

  private Method mainOf(String name) {
    try {
      Method main = Class.forName(name.replace('/', '.'), false, loader).getMethod("main", String[].class);
      return Modifier.isStatic(main.getModifiers()) ? main : null;
    } catch (ClassNotFoundException | NoSuchMethodException absent) {
      return null;
    } catch (NoClassDefFoundError failure) {
      // A disk that ignores case finds WordCount.class for the argument "wordcount".
      if (String.valueOf(failure.getMessage()).contains("wrong name")) {
        return null;
      }
      throw failure;
    }
  }

  static final class NotFound extends Exception {
    private static final long serialVersionUID = 1;

    NotFound(String message) {
      super(message);
    }
  }
}
