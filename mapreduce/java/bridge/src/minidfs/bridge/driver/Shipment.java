package minidfs.bridge.driver;

import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import minidfs.bridge.task.Attempt;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FileUtil;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;

/** The files that go to each task: the user's classes, and the distributed cache. */
final class Shipment implements Closeable {
  private final JobConf conf;
  private final Output files = new Output();
  private final Map<String, File> byName = new HashMap<>();
  private final Set<File> classPath = new LinkedHashSet<>();
  private File downloads;

  Shipment(JobConf conf, List<File> driversClassPath) {
    this.conf = conf;
    driversClassPath.stream().filter(File::exists).forEach(classPath::add);
  }

  /** Also notes, in the job's settings, the names that the cached files get. */
  Output describe() throws IOException {
    if (conf.getJar() != null) {
      Path jar = new Path(conf.getJar());
      classPath.add(local(jar.toUri().getScheme() == null ? FileSystem.getLocal(conf).makeQualified(jar) : jar));
    }
    for (String key : Arrays.asList("tmpjars", MRJobConfig.CLASSPATH_FILES, MRJobConfig.CLASSPATH_ARCHIVES)) {
      for (String library : conf.getStringCollection(key)) {
        classPath.add(local(key.equals("tmpjars") ? pathOf(URI.create(library)) : new Path(library)));
      }
    }
    int count = cache("tmpfiles", MRJobConfig.CACHE_FILES, Attempt.CACHED_FILES, false)
        + cache("tmparchives", MRJobConfig.CACHE_ARCHIVES, Attempt.CACHED_ARCHIVES, true);
    Output out = new Output().number(count).append(files).number(classPath.size());
    for (File entry : classPath) {
      out.text(entry.getPath());
    }
    return out;
  }

  /** Those from {@code -files} or {@code -archives} join the ones that the driver added. */
  private int cache(String optionKey, String cacheKey, String namesKey, boolean unpack) throws IOException {
    Set<String> uris = new LinkedHashSet<>(conf.getStringCollection(cacheKey));
    uris.addAll(conf.getStringCollection(optionKey));
    List<String> names = new ArrayList<>();
    for (String text : uris) {
      URI uri = URI.create(text);
      File file = local(pathOf(uri));
      String name = uri.getFragment() == null ? file.getName() : uri.getFragment();
      // Two jobs' outputs are both called part-r-00000. The first keeps the name, as in Hadoop.
      while (byName.putIfAbsent(name, file) != null) {
        name = "_" + name;
      }
      names.add(name);
      files.text(file.getPath()).text(name).number(unpack ? 1 : 0);
    }
    if (!uris.isEmpty()) {
      conf.set(cacheKey, String.join(",", uris));
      conf.set(namesKey, String.join("/", names));
    }
    return names.size();
  }

  private static Path pathOf(URI uri) {
    return new Path(uri.getScheme(), uri.getAuthority(), uri.getPath());
  }

  private File local(Path path) throws IOException {
    FileSystem source = path.getFileSystem(conf);
    FileStatus status = source.getFileStatus(path);
    if (source instanceof LocalFileSystem) {
      return ((LocalFileSystem) source).pathToFile(path).getAbsoluteFile();
    }
    if (downloads == null) {
      downloads = Files.createTempDirectory("minidfs-cache").toFile();
    }
    File copy = new File(Files.createTempDirectory(downloads.toPath(), "").toFile(), status.getPath().getName());
    FileUtil.copy(source, path, copy, false, conf);
    return copy;
  }

  @Override
  public void close() {
    if (downloads != null) {
      FileUtil.fullyDelete(downloads);
    }
  }
}
