package minidfs.bridge.task;

import java.io.IOException;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.mapred.JobConf;

/** Where a mapper's or a combiner's records go: it checks them, serialises them and counts them. */
final class Emitter {
  final Tally tally;
  private final Serde<?> keys;
  private final Serde<?> values;
  private final int partitions;
  private final Records.Sink sink;
  private final Output record = new Output();

  Emitter(JobConf conf, Records.Sink sink, Tally tally) throws IOException {
    keys = new Serde<>(conf.getMapOutputKeyClass(), conf);
    values = new Serde<>(conf.getMapOutputValueClass(), conf);
    partitions = conf.getNumReduceTasks();
    this.sink = sink;
    this.tally = tally;
  }

  /** A mapper may write from several threads. */
  synchronized void emit(Object key, Object value, int partition) throws IOException {
    check("key", key, keys.type());
    check("value", value, values.type());
    if (partition < 0 || partition >= partitions) {
      throw new IOException("Illegal partition for " + key + " (" + partition + "); the job has " + partitions
          + " reduces, so set more with setNumReduceTasks");
    }
    record.clear();
    keys.write(key, record);
    int keyLength = record.length();
    values.write(value, record);
    tally.add(key, value, partition);
    tally.bytes += record.length();
    sink.add(partition, record.data(), 0, keyLength, record.length() - keyLength);
  }

  private static void check(String what, Object object, Class<?> expected) throws IOException {
    if (object == null || object.getClass() != expected) {
      throw new IOException("Type mismatch in " + what + " from map: expected " + expected.getName() + ", received "
          + (object == null ? "null" : object.getClass().getName()) + "; check setMapOutput"
          + (what.equals("key") ? "Key" : "Value") + "Class, setMapperClass and the signature of map");
    }
  }
}
