package minidfs.bridge.task;

import java.io.IOException;
import minidfs.bridge.wire.Channel;
import minidfs.bridge.wire.Tag;
import org.apache.hadoop.mapreduce.TaskCounter;

/** Runs the job's combiner. As in Hadoop, each partition of each spill gets a new instance. */
final class Combiner {
  /** Set by {@code job check-combiner}: a sound combiner does not mind being run on its own output. */
  static final String REPEAT = "minidfs.combiner.repeat";

  private final Attempt attempt;
  private final Class<?> type;
  private final boolean newApi;

  private Combiner(Attempt attempt, Class<?> type, boolean newApi) {
    this.attempt = attempt;
    this.type = type;
    this.newApi = newApi;
  }

  /** Null if the job has none, or it is turned off. */
  static Combiner of(Attempt attempt) throws ClassNotFoundException {
    Class<?> old = attempt.conf.getCombinerClass();
    Class<?> type = old != null ? old : attempt.context.getCombinerClass();
    boolean wanted = type != null && attempt.conf.getBoolean("minidfs.combiner", true);
    return wanted ? new Combiner(attempt, type, old == null) : null;
  }

  /** Serves the Rust collector's spill thread, until the map is over. */
  void serve(Channel channel) throws IOException {
    while (channel.receive() == Tag.COMBINE) {
      Records.Sender sender = new Records.Sender(channel);
      combine(new Records.Received(channel), 0, new Emitter(attempt.conf, sender, new Tally()));
      sender.end();
    }
  }

  /** Combines records that are sorted by partition and key. Gives a tally of what came out. */
  Tally combineAll(Records sorted, Records.Sink sink) throws IOException {
    if (!attempt.conf.getBoolean(REPEAT, false)) {
      return combinePartitions(sorted, sink);
    }
    SortBuffer once = new SortBuffer(attempt.conf.getOutputKeyComparator());
    combinePartitions(sorted, once);
    return combinePartitions(once.sort(), sink);
  }

  private Tally combinePartitions(Records sorted, Records.Sink sink) throws IOException {
    Emitter out = new Emitter(attempt.conf, sink, new Tally());
    OnePartition records = new OnePartition(sorted);
    while (records.nextPartition()) {
      combine(records, records.partition, out);
    }
    return out.tally;
  }

  private void combine(Records sorted, int partition, Emitter out) throws IOException {
    long before = out.tally.records;
    Groups groups = new Groups(sorted, attempt.conf, attempt.conf.getCombinerKeyGroupingComparator(), newApi);
    Attempt.Out emit = (key, value) -> {
      attempt.reporter.progress();
      out.emit(key, value, partition);
    };
    if (newApi) {
      NewApi.reduce(attempt, type, groups, emit);
    } else {
      OldApi.reduce(attempt, type, groups, emit);
    }
    sorted.skipRest();
    attempt.reporter.incrCounter(TaskCounter.COMBINE_INPUT_RECORDS, groups.records);
    attempt.reporter.incrCounter(TaskCounter.COMBINE_OUTPUT_RECORDS, out.tally.records - before);
  }

  /** The records of one partition after another. */
  private static final class OnePartition extends Records {
    private final Records all;
    /** Whether the current one of all the records is yet to be handed out. */
    private boolean pending;

    OnePartition(Records all) throws IOException {
      this.all = all;
      pending = all.next();
    }

    boolean nextPartition() {
      partition = all.partition;
      return pending;
    }

    @Override
    boolean next() throws IOException {
      pending = pending || all.next();
      if (!pending || all.partition != partition) {
        return false;
      }
      become(all);
      pending = false;
      return true;
    }
  }
}
