package minidfs.bridge.task;

import java.io.IOException;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Text;

/** The records that passed one point: how many, and the first few as text, for the job's trace. */
final class Tally {
  static final int NO_PARTITION = -1;
  /** These match the engine's limits. */
  private static final int MAX_SAMPLES = 40;
  private static final int MAX_CHARACTERS = 120;

  long records;
  long bytes;
  private final Output samples = new Output();
  private int sampled;

  static Tally of(long records, long bytes) {
    Tally tally = new Tally();
    tally.records = records;
    tally.bytes = bytes;
    return tally;
  }

  boolean wantsSample() {
    return records < MAX_SAMPLES;
  }

  void add(Object key, Object value, int partition) throws IOException {
    records++;
    sample(key, value, partition);
  }

  /** Keeps the record that was counted last, unless there are too many or it is kept already. */
  void sample(Object key, Object value, int partition) throws IOException {
    if (records <= MAX_SAMPLES && sampled < records) {
      samples.text(show(key)).text(show(value)).number(partition);
      sampled++;
    }
  }

  /** The samples are worth showing only if they are all there was. */
  void writeSamples(Output out) throws IOException {
    out.number(sampled == records ? sampled : 0).append(sampled == records ? samples : new Output());
  }

  static String show(Object object) {
    try {
      String text;
      if (object instanceof Text) {
        Text whole = (Text) object;
        text = Text.decode(whole.getBytes(), 0, Math.min(whole.getLength(), 4 * MAX_CHARACTERS + 1));
      } else if (object instanceof BytesWritable && ((BytesWritable) object).getLength() > MAX_CHARACTERS) {
        text = "(" + ((BytesWritable) object).getLength() + " bytes)";
      } else {
        text = object == null || object instanceof NullWritable ? "" : object.toString();
      }
      return text.length() > MAX_CHARACTERS ? text.substring(0, MAX_CHARACTERS) + "\u2026" : text;
    } catch (IOException | RuntimeException | StackOverflowError failure) {
      // Hadoop would never have called toString here, so its faults must not fail the job.
      return "(" + object.getClass().getSimpleName() + ")";
    }
  }
}
