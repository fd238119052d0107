package minidfs.bridge.task;

import java.io.IOException;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.mapred.JobConf;

/** The steps of an attempt that happen in the JVM, for {@code minidfs job trace}. Rust adds its own. */
final class Trace {
  private final JobConf conf;
  private final long began = System.nanoTime();
  private final Output steps = new Output();
  private int count;
  private long bufferFill;
  private long bufferCapacity;
  private Serde<?> keys;
  private Serde<?> values;

  Trace(JobConf conf) {
    this.conf = conf;
  }

  long now() {
    return (System.nanoTime() - began) / 1000;
  }

  /** Says how full the buffer is, for the next step that is noted. */
  void nextSpill(long fill, long capacity) {
    bufferFill = fill;
    bufferCapacity = capacity;
  }

  /** A step that ends now. The stage is the name of one of the engine's. */
  void note(String stage, long start, Tally input, Tally output, String note) throws IOException {
    steps.text(stage).number(start).number(now()).number(input.records).number(output.records);
    steps.number(bufferCapacity > 0 ? bufferFill : input.bytes).number(output.bytes).number(bufferCapacity).text(note);
    output.writeSamples(steps);
    bufferCapacity = 0;
    count++;
  }

  Output steps() throws IOException {
    return new Output().number(count).append(steps);
  }

  /** The same records, counted as they pass. */
  Records counting(Records records, Tally tally, boolean withPartitions) {
    return new Records() {
      @Override
      boolean next() throws IOException {
        if (!records.next()) {
          return false;
        }
        become(records);
        tally.bytes += keyLength + valueLength;
        if (tally.wantsSample()) {
          String[] shown = show(this);
          tally.add(shown[0], shown[1], withPartitions ? partition : Tally.NO_PARTITION);
        } else {
          tally.records++;
        }
        return true;
      }
    };
  }

  /** Each record's key and value, as text. */
  Output showAll(Records records) throws IOException {
    Output shown = new Output();
    while (records.next()) {
      String[] record = show(records);
      shown.text(record[0]).text(record[1]);
    }
    return shown;
  }

  private String[] show(Records record) throws IOException {
    if (keys == null) {
      keys = new Serde<>(conf.getMapOutputKeyClass(), conf);
      values = new Serde<>(conf.getMapOutputValueClass(), conf);
    }
    return new String[] {
      show(keys, record.data, record.keyStart, record.keyLength),
      show(values, record.data, record.valueStart(), record.valueLength),
    };
  }

  private static String show(Serde<?> serde, byte[] data, int start, int length) {
    try {
      return Tally.show(serde.read(null, data, start, length));
    } catch (IOException | RuntimeException unreadable) {
      // Whoever needs the record will meet the same fault, and report it.
      return "(" + length + " bytes)";
    }
  }
}
