package minidfs.bridge;

import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;

/**
 * Loads the user's classes. Each task gets a new loader, and so new static fields.
 *
 * <p>Hadoop's classes always come from us, even if a fat jar holds an old Hadoop. Its service files and defaults would
 * name classes that do not fit ours, so they are hidden.
 */
public final class UserLoader extends URLClassLoader {
  static {
    registerAsParallelCapable();
  }

  private final boolean holdsHadoop;

  UserLoader(List<URL> classPath, boolean holdsHadoop) {
    super(classPath.toArray(new URL[0]), UserLoader.class.getClassLoader());
    this.holdsHadoop = holdsHadoop;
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
