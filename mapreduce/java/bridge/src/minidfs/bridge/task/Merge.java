package minidfs.bridge.task;

import java.io.IOException;
import java.util.List;
import java.util.PriorityQueue;
import org.apache.hadoop.io.RawComparator;

/** Merges sorted runs into one. The earlier run wins a tie. */
final class Merge extends Records {
  private final List<? extends Records> runs;
  private final PriorityQueue<Integer> heap;
  private Integer current;

  Merge(List<? extends Records> runs, RawComparator<?> comparator) throws IOException {
    this.runs = runs;
    heap = new PriorityQueue<>((first, second) -> {
      Records a = runs.get(first);
      Records b = runs.get(second);
      int order = a.partition != b.partition ? a.partition - b.partition
          : comparator.compare(a.data, a.keyStart, a.keyLength, b.data, b.keyStart, b.keyLength);
      return order != 0 ? order : first - second;
    });
    for (int run = 0; run < runs.size(); run++) {
      offer(run);
    }
  }

  private void offer(Integer run) throws IOException {
    if (runs.get(run).next()) {
      heap.add(run);
    }
  }

  @Override
  boolean next() throws IOException {
    if (current != null) {
      offer(current);
    }
    current = heap.poll();
    if (current != null) {
      become(runs.get(current));
    }
    return current != null;
  }
}
