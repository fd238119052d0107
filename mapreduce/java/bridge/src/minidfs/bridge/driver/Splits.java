package minidfs.bridge.driver;

import java.io.IOException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import minidfs.bridge.Bridge;
import minidfs.bridge.task.Serde;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.CombineFileSplit;
import org.apache.hadoop.mapreduce.lib.input.FileSplit;
import org.apache.hadoop.util.ReflectionUtils;

/** Has the job's own InputFormat plan the splits, and tells the agent which bytes of which files each one covers. */
final class Splits {
  private Splits() { }

  /** The longest come first. As in Hadoop, that order also numbers the maps. */
  static List<?> plan(Job job) throws IOException, InterruptedException, ClassNotFoundException {
    JobConf conf = (JobConf) job.getConfiguration();
    List<?> planned = conf.getUseNewMapper()
        ? ReflectionUtils.newInstance(job.getInputFormatClass(), conf).getSplits(job)
        : Arrays.asList(conf.getInputFormat().getSplits(conf, conf.getNumMapTasks()));
    Map<Object, Long> lengths = new java.util.IdentityHashMap<>();
    for (Object split : planned) {
      lengths.put(split, length(split));
    }
    List<Object> splits = new ArrayList<>(planned);
    splits.sort(Comparator.comparing(lengths::get).reversed());
    return splits;
  }

  static Output describe(List<?> splits, JobConf conf) throws IOException, InterruptedException {
    Output out = new Output().number(splits.size());
    for (Object split : splits) {
      Output serialized = new Output().text(split.getClass().getName());
      new Serde<>(split.getClass(), conf).write(split, serialized);
      out.text(split.toString()).number(length(split)).bytes(serialized.data(), serialized.length());
      ranges(unwrap(split), out, conf);
    }
    return out;
  }

  private static long length(Object split) throws IOException, InterruptedException {
    return split instanceof InputSplit
        ? ((InputSplit) split).getLength() : ((org.apache.hadoop.mapred.InputSplit) split).getLength();
  }

  /** MultipleInputs wraps each split in a class that is not public. */
  private static Object unwrap(Object split) throws IOException {
    if (!split.getClass().getName().matches("org\\.apache\\.hadoop\\..*\\.TaggedInputSplit")) {
      return split;
    }
    try {
      Method inner = split.getClass().getMethod("getInputSplit");
      inner.setAccessible(true);
      return inner.invoke(split);
    } catch (ReflectiveOperationException failure) {
      throw new IOException(failure);
    }
  }

  /** A split's own hosts would not do: the workers of one machine share a host name. */
  private static void ranges(Object split, Output out, JobConf conf) throws IOException {
    if (split instanceof FileSplit) {
      FileSplit file = (FileSplit) split;
      out.number(1).text(name(file.getPath(), conf)).number(file.getStart()).number(file.getLength());
    } else if (split instanceof org.apache.hadoop.mapred.FileSplit) {
      org.apache.hadoop.mapred.FileSplit file = (org.apache.hadoop.mapred.FileSplit) split;
      out.number(1).text(name(file.getPath(), conf)).number(file.getStart()).number(file.getLength());
    } else if (split instanceof CombineFileSplit) {
      CombineFileSplit files = (CombineFileSplit) split;
      out.number(files.getNumPaths());
      for (int index = 0; index < files.getNumPaths(); index++) {
        out.text(name(files.getPath(index), conf)).number(files.getOffset(index)).number(files.getLength(index));
      }
    } else {
      out.number(0);
    }
  }

  /** A file of this cluster is named by its path alone. */
  private static String name(Path path, JobConf conf) throws IOException {
    if (path == null) {
      return "";
    }
    FileSystem files = path.getFileSystem(conf);
    Path qualified = files.makeQualified(path);
    return files.getUri().toString().equals(conf.get(Bridge.CLUSTER)) ? qualified.toUri().getPath() : "" + qualified;
  }
}
