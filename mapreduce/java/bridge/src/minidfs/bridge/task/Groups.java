package minidfs.bridge.task;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.io.RawComparator;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.ReduceContext;

/**
 * Sorted records as a reducer or a combiner sees them: a key, and then each of its values.
 *
 * <p>As in Hadoop, one key object and one value object are filled again and again. In the new API the key follows the
 * values through a group, which a secondary sort relies on. In the old one it stays the group's first.
 */
final class Groups implements ReduceContext.ValueIterator<Object> {
  Object key;
  Object value;
  long groups;
  long records;

  private final Records sorted;
  private final Serde<?> keys;
  private final Serde<?> values;
  /** Null when keys belong together exactly if their bytes are equal. */
  private final RawComparator<Object> grouping;
  private final boolean newApi;
  /** The serialised form of the last record that was read. */
  private final Output last = new Output();
  private int lastKeyLength;
  private Object nextKey;
  private boolean hasMore;
  private boolean nextIsSameGroup;
  /** Whether the current value is the group's first, and has not been handed out. */
  private boolean firstIsPending;
  /** The keys and values since a mark, and how many of them have been handed out since the last reset. */
  private final List<byte[][]> marked = new ArrayList<>();
  private int replayed;
  private boolean isMarked;

  @SuppressWarnings("unchecked")
  Groups(Records sorted, JobConf conf, RawComparator<?> grouping, boolean newApi) throws IOException {
    this.sorted = sorted;
    keys = new Serde<>(conf.getMapOutputKeyClass(), conf);
    values = new Serde<>(conf.getMapOutputValueClass(), conf);
    boolean byBytes = KeyKind.sortsInRust(conf) && grouping.getClass() == conf.getOutputKeyComparator().getClass();
    this.grouping = byBytes ? null : (RawComparator<Object>) grouping;
    this.newApi = newApi;
    hasMore = sorted.next();
  }

  /** Moves to the next key, past any values of this one that were not read. */
  boolean nextGroup() throws IOException {
    while (nextIsSameGroup) {
      nextRecord();
    }
    resetBackupStore();
    groups += hasMore ? 1 : 0;
    return nextRecord();
  }

  boolean nextRecord() throws IOException {
    if (!hasMore) {
      return false;
    }
    firstIsPending = !nextIsSameGroup;
    if (newApi || firstIsPending) {
      key = keys.read(key, sorted.data, sorted.keyStart, sorted.keyLength);
    }
    value = values.read(value, sorted.data, sorted.valueStart(), sorted.valueLength);
    records++;
    last.clear();
    last.write(sorted.data, sorted.keyStart, sorted.keyLength + sorted.valueLength);
    lastKeyLength = sorted.keyLength;
    hasMore = sorted.next();
    nextIsSameGroup = hasMore && isSameGroup();
    return true;
  }

  private boolean isSameGroup() throws IOException {
    if (grouping == null) {
      return lastKeyLength == sorted.keyLength && isSameBytes();
    }
    if (newApi) {
      return grouping.compare(last.data(), 0, lastKeyLength, sorted.data, sorted.keyStart, sorted.keyLength) == 0;
    }
    nextKey = keys.read(nextKey, sorted.data, sorted.keyStart, sorted.keyLength);
    return grouping.compare(key, nextKey) == 0;
  }

  private boolean isSameBytes() {
    byte[] earlier = last.data();
    for (int index = lastKeyLength - 1; index >= 0; index--) {
      if (earlier[index] != sorted.data[sorted.keyStart + index]) {
        return false;
      }
    }
    return true;
  }

  @Override
  public boolean hasNext() {
    return firstIsPending || nextIsSameGroup || replayed < marked.size();
  }

  @Override
  public Object next() {
    try {
      if (replayed < marked.size()) {
        byte[][] record = marked.get(replayed++);
        key = keys.read(key, record[0], 0, record[0].length);
        value = values.read(value, record[1], 0, record[1].length);
        return value;
      }
      if (!hasNext()) {
        throw new NoSuchElementException("iterate past last value");
      }
      if (!firstIsPending) {
        nextRecord();
      }
      firstIsPending = false;
      if (isMarked) {
        keepLast();
      } else if (replayed > 0) {
        resetBackupStore();
      }
      return value;
    } catch (IOException failure) {
      throw new UncheckedIOException("cannot read the next value; do write and readFields agree?", failure);
    }
  }

  private void keepLast() {
    byte[] data = last.data();
    marked.add(new byte[][] {
      Arrays.copyOf(data, lastKeyLength), Arrays.copyOfRange(data, lastKeyLength, last.length()),
    });
    replayed = marked.size();
  }

  /** A reset goes back to the value that was last handed out, or to the first. */
  @Override
  public void mark() {
    isMarked = true;
    if (replayed > 0) {
      marked.subList(0, replayed - 1).clear();
      replayed = 1;
    } else if (marked.isEmpty() && !firstIsPending) {
      keepLast();
    }
  }

  @Override
  public void reset() throws IOException {
    if (!isMarked) {
      throw new IOException("Reset called without a previous mark");
    }
    replayed = 0;
  }

  @Override
  public void clearMark() {
    isMarked = false;
  }

  @Override
  public void resetBackupStore() {
    isMarked = false;
    marked.clear();
    replayed = 0;
  }
}
