package minidfs.bridge;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.StandardCopyOption;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Loads the user's classes. Each task gets a new loader, and so new static fields.
 *
 * <p>Hadoop's classes always come from us, even if a fat jar holds an old Hadoop. Its service files and defaults would
 * name classes that do not fit ours, so they are hidden.
 */
public final class UserLoader extends URLClassLoader {
  private static final String PART_OF_HADOOP = "org/apache/hadoop/conf/Configuration.class";

  static {
    registerAsParallelCapable();
  }

  private boolean holdsHadoop;

  /** As in Hadoop, a jar's {@code classes/} and {@code lib/*.jar} count too. The latter are unpacked to scratch. */
  public UserLoader(List<File> classPath, File scratch) throws IOException {
    super(new URL[0], UserLoader.class.getClassLoader());
    for (File entry : classPath) {
      addURL(entry.toURI().toURL());
      if (entry.isFile()) {
        addNested(entry, scratch);
      }
    }
  }

  private void addNested(File file, File scratch) throws IOException {
    try (JarFile jar = new JarFile(file)) {
      holdsHadoop |= jar.getEntry(PART_OF_HADOOP) != null;
      boolean hasClasses = false;
      for (JarEntry entry : Collections.list(jar.entries())) {
        String name = entry.getName();
        hasClasses |= name.startsWith("classes/");
        if (name.startsWith("lib/") && name.endsWith(".jar")) {
          File copy = new File(scratch, "nested-" + getURLs().length + ".jar");
          try (InputStream in = jar.getInputStream(entry)) {
            Files.copy(in, copy.toPath(), StandardCopyOption.REPLACE_EXISTING);
          }
          addURL(copy.toURI().toURL());
        }
      }
      if (hasClasses) {
        addURL(URI.create("jar:" + file.toURI() + "!/classes/").toURL());
      }
    } catch (java.util.zip.ZipException broken) {
      throw new IOException(file + " is not a valid jar (" + broken.getMessage() + "); build it again", broken);
    }
  }

  /** Whether the class is the user's own, and not Java's, Hadoop's or ours. */
  public boolean owns(String className) {
    String file = className.replace('.', '/') + ".class";
    return findResource(file) != null && getParent().getResource(file) == null;
  }

  private boolean hides(String name) {
    return holdsHadoop && (name.startsWith("META-INF/services/org.apache.hadoop.") || name.equals("hdfs-default.xml"));
  }

  @Override
  public URL findResource(String name) {
    return hides(name) ? null : super.findResource(name);
  }

  @Override
  public Enumeration<URL> findResources(String name) throws IOException {
    return hides(name) ? Collections.emptyEnumeration() : super.findResources(name);
  }
}
