package minidfs.bridge;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import java.util.zip.ZipException;

/**
 * Looks into the jars of one class path, and then makes any number of loaders for it.
 *
 * <p>As in Hadoop, a jar's {@code classes/} and {@code lib/*.jar} count too. The latter must be unpacked, which for a
 * fat jar takes far longer than a small task, so it is done once for a job.
 */
public final class UserJars {
  private static final String PART_OF_HADOOP = "org/apache/hadoop/conf/Configuration.class";

  /** For each entry of the class path. */
  private final List<Extras> extras = new ArrayList<>();
  private boolean holdsHadoop;

  private static final class Extras {
    private final List<URL> libraries = new ArrayList<>();
    private boolean hasClasses;
  }

  public UserJars(List<File> classPath, File unpackInto) throws IOException {
    for (File entry : classPath) {
      extras.add(entry.isFile() ? inspect(entry, unpackInto) : new Extras());
    }
  }

  private Extras inspect(File file, File unpackInto) throws IOException {
    Extras found = new Extras();
    try (JarFile jar = new JarFile(file)) {
      holdsHadoop |= jar.getEntry(PART_OF_HADOOP) != null;
      for (JarEntry entry : Collections.list(jar.entries())) {
        String name = entry.getName();
        found.hasClasses |= name.startsWith("classes/");
        if (name.startsWith("lib/") && name.endsWith(".jar")) {
          // Java caches jars by their paths, so no path is used twice.
          Path copy = Files.createTempDirectory(Files.createDirectories(unpackInto.toPath()), "").resolve("lib.jar");
          try (InputStream in = jar.getInputStream(entry)) {
            Files.copy(in, copy);
          }
          found.libraries.add(copy.toUri().toURL());
        }
      }
    } catch (ZipException broken) {
      throw new IOException(file + " is not a valid jar (" + broken.getMessage() + "); build it again", broken);
    }
    return found;
  }

  /** The class path holds the same jars in the same order as at first, but they may lie elsewhere. */
  public UserLoader newLoader(List<File> classPath) throws IOException {
    List<URL> urls = new ArrayList<>();
    for (int index = 0; index < classPath.size(); index++) {
      URI entry = classPath.get(index).toURI();
      urls.add(entry.toURL());
      urls.addAll(extras.get(index).libraries);
      if (extras.get(index).hasClasses) {
        urls.add(URI.create("jar:" + entry + "!/classes/").toURL());
      }
    }
    return new UserLoader(urls, holdsHadoop);
  }
}
