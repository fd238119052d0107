package minidfs.bridge.task;

import java.io.IOException;
import java.util.Arrays;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.io.RawComparator;

/** Records in the order they came, and an index that sorts them by partition and then by the job's comparator. */
final class SortBuffer extends Records implements Records.Sink {
  /** Each record has its start and its key's start and length, and two places in the merge sort. */
  private static final int INDEX_BYTES = 5 * Integer.BYTES;
  private static final int FIELDS = 3;

  private final RawComparator<?> comparator;
  private final Output bytes = new Output();
  private int[] places = new int[FIELDS * 64];
  private int count;
  private int[] order;
  private int cursor;

  SortBuffer(RawComparator<?> comparator) {
    this.comparator = comparator;
  }

  @Override
  public void add(int into, byte[] source, int start, int keyBytes, int valueBytes) throws IOException {
    int at = FIELDS * count++;
    if (at == places.length) {
      places = Arrays.copyOf(places, 2 * at);
    }
    places[at] = bytes.length();
    append(bytes, into, source, start, keyBytes, valueBytes);
    places[at + 1] = bytes.length() - keyBytes - valueBytes;
    places[at + 2] = keyBytes;
  }

  long size() {
    return bytes.length() + (long) count * INDEX_BYTES;
  }

  void clear() {
    bytes.clear();
    count = 0;
  }

  /** Makes {@link #next} give the records in order. Equal keys stay as they came. */
  Records sort() {
    order = new int[count];
    Arrays.setAll(order, index -> FIELDS * index);
    sort(order.clone(), order, 0, count);
    cursor = 0;
    return this;
  }

  /** A merge sort of our own, because Java's throws at a comparator that never says "equal", and many do not. */
  private void sort(int[] from, int[] to, int start, int end) {
    if (end - start < 2) {
      return;
    }
    int middle = (start + end) >>> 1;
    sort(to, from, start, middle);
    sort(to, from, middle, end);
    // A reduce's input is a series of sorted runs, within which this saves the whole merge.
    boolean inOrder = compare(from[middle - 1], from[middle]) <= 0;
    int left = start;
    int right = middle;
    for (int index = start; index < end; index++) {
      boolean takeLeft = left < middle && (inOrder || right == end || compare(from[left], from[right]) <= 0);
      to[index] = takeLeft ? from[left++] : from[right++];
    }
  }

  private int compare(int a, int b) {
    byte[] all = bytes.data();
    int byPartition = partitionAt(all, places[a]) - partitionAt(all, places[b]);
    return byPartition != 0 ? byPartition
        : comparator.compare(all, places[a + 1], places[a + 2], all, places[b + 1], places[b + 2]);
  }

  @Override
  boolean next() {
    if (cursor == count) {
      return false;
    }
    parse(bytes.data(), places[order[cursor++]]);
    return true;
  }
}
