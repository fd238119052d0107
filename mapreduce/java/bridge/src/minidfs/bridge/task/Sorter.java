package minidfs.bridge.task;

import java.io.Closeable;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import minidfs.bridge.wire.Channel;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.MRJobConfig;

/**
 * Sorts keys that only the job's own comparator can order, in bounded memory.
 *
 * <p>A full buffer is sorted, combined and spilled, and the spills are merged at the end. Rust then carries the result
 * to the reduces as it is, and there the maps' runs are merged by another sorter.
 */
final class Sorter implements Records.Sink, Closeable {
  private static final int DEFAULT_MEBIBYTES = 256;
  private static final int DEFAULT_MERGE_FACTOR = 100;
  /** A growing array briefly needs three times its contents, and the user's code needs room too. */
  private static final int SHARES_OF_HEAP = 6;

  private final Attempt attempt;
  private final JobConf conf;
  private final RawComparator<?> comparator;
  private final Combiner combiner;
  private final SortBuffer buffer;
  private final long capacity;
  private final double threshold;
  private final List<File> spills = new ArrayList<>();
  private final List<Closeable> open = new ArrayList<>();

  /** The combiner may be null. */
  Sorter(Attempt attempt, Combiner combiner) {
    this.attempt = attempt;
    this.combiner = combiner;
    conf = attempt.conf;
    comparator = conf.getOutputKeyComparator();
    buffer = new SortBuffer(comparator);
    long mebibytes = ours(MRJobConfig.IO_SORT_MB, DEFAULT_MEBIBYTES);
    long asked = conf.getLongBytes("minidfs.task.sort.bytes", mebibytes << 20);
    capacity = Math.min(asked, Runtime.getRuntime().maxMemory() / SHARES_OF_HEAP);
    threshold = capacity * conf.getDouble(MRJobConfig.MAP_SORT_SPILL_PERCENT, 1);
  }

  /** What the job set, or else the default of minidfs and not that of Hadoop. */
  private int ours(String name, int fallback) {
    return attempt.settings.containsKey(name) ? conf.getInt(name, fallback) : fallback;
  }

  @Override
  public void add(int partition, byte[] data, int start, int keyLength, int valueLength) throws IOException {
    if (buffer.size() >= threshold) {
      spills.add(spill(this::drainBuffer));
    }
    buffer.add(partition, data, start, keyLength, valueLength);
  }

  /** For a map: hands over everything in order, combined when Hadoop would. */
  void finish(Records.Sink sink) throws IOException {
    if (spills.isEmpty()) {
      drainBuffer(sink);
      return;
    }
    spills.add(spill(this::drainBuffer));
    boolean combine = spills.size() >= conf.getInt(MRJobConfig.MAP_COMBINE_MIN_SPILLS, 3);
    pass("Merge", spills.size() + " runs", mergeSpills(), combine, sink);
  }

  /** For a reduce: everything in order. */
  Records sorted() throws IOException {
    if (spills.isEmpty() && combiner == null) {
      return buffer.sort();
    }
    spills.add(spill(this::drainBuffer));
    return mergeSpills();
  }

  private void drainBuffer(Records.Sink sink) throws IOException {
    attempt.trace.nextSpill(buffer.size(), capacity);
    pass("Spill", "sorted in the JVM", buffer.sort(), true, sink);
    buffer.clear();
  }

  private void pass(String stage, String note, Records records, boolean combine, Records.Sink sink) throws IOException {
    long start = attempt.trace.now();
    Tally input = new Tally();
    Records counted = attempt.trace.counting(records, input, conf.getBoolean(MRJobConfig.TASK_ISMAP, true));
    Tally output = input;
    if (combine && combiner != null) {
      output = combiner.combineAll(counted, sink);
    } else {
      counted.drainTo(sink);
    }
    attempt.trace.note(stage, start, input, input, note);
    if (output != input) {
      attempt.trace.note("Combine", start, input, output, "");
    }
  }

  private Records mergeSpills() throws IOException {
    int factor = Math.max(2, ours(MRJobConfig.IO_SORT_FACTOR, DEFAULT_MERGE_FACTOR));
    // Only neighbours are merged, which keeps the values of a key in order.
    for (int first = 0; spills.size() > factor; first = first + 2 < spills.size() ? first + 1 : 0) {
      List<File> neighbours = spills.subList(first, Math.min(first + factor, spills.size()));
      File merged = spill(merge(neighbours)::drainTo);
      close();
      neighbours.clear();
      spills.add(first, merged);
    }
    return merge(spills);
  }

  private Records merge(List<File> files) throws IOException {
    List<Records> runs = new ArrayList<>();
    for (File file : files) {
      InputStream in = new FileInputStream(file);
      open.add(in);
      Files.delete(file.toPath());
      runs.add(new Records.Received(new Channel(in, null)));
    }
    return new Merge(runs, comparator);
  }

  private File spill(Source source) throws IOException {
    File file = File.createTempFile("spill", ".run", attempt.scratch);
    try (OutputStream out = new FileOutputStream(file)) {
      Records.Sender sender = new Records.Sender(new Channel(null, out));
      source.drainTo(sender);
      sender.end();
    }
    return file;
  }

  @Override
  public void close() throws IOException {
    while (!open.isEmpty()) {
      open.remove(0).close();
    }
  }

  private interface Source {
    void drainTo(Records.Sink sink) throws IOException;
  }
}
