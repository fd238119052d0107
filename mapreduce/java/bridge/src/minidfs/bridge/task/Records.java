package minidfs.bridge.task;

import java.io.IOException;
import minidfs.bridge.wire.Channel;
import minidfs.bridge.wire.Output;
import minidfs.bridge.wire.Tag;

/**
 * Serialised records, one at a time.
 *
 * <p>A record is two bytes of partition, the key's length, the value's length, the key and the value. A length below
 * 255 is one byte, and any other is {@code ff} and four bytes. Pipes, the sort buffer and spills all hold this form.
 */
abstract class Records {
  private static final int LONG_LENGTH = 0xff;

  byte[] data;
  int partition;
  int keyStart;
  int keyLength;
  int valueLength;

  /** Moves to the next record, if there is one. The last one's bytes may then be gone. */
  abstract boolean next() throws IOException;

  final int valueStart() {
    return keyStart + keyLength;
  }

  final int end() {
    return keyStart + keyLength + valueLength;
  }

  /** Makes the record that starts there the current one. */
  final void parse(byte[] bytes, int start) {
    data = bytes;
    partition = partitionAt(bytes, start);
    keyStart = start + 2;
    keyLength = takeLength();
    valueLength = takeLength();
  }

  static int partitionAt(byte[] bytes, int start) {
    return (bytes[start] & 0xff) << 8 | bytes[start + 1] & 0xff;
  }

  private int takeLength() {
    int length = data[keyStart++] & 0xff;
    if (length == LONG_LENGTH) {
      length = java.nio.ByteBuffer.wrap(data).getInt(keyStart);
      keyStart += Integer.BYTES;
    }
    return length;
  }

  final void become(Records other) {
    data = other.data;
    partition = other.partition;
    keyStart = other.keyStart;
    keyLength = other.keyLength;
    valueLength = other.valueLength;
  }

  final void drainTo(Sink sink) throws IOException {
    while (next()) {
      sink.add(partition, data, keyStart, keyLength, valueLength);
    }
  }

  final void skipRest() throws IOException {
    drainTo((ignored, bytes, start, keyBytes, valueBytes) -> { });
  }

  static void append(Output out, int partition, byte[] data, int start, int keyLength, int valueLength)
      throws IOException {
    out.write(partition >> 8);
    out.write(partition);
    appendLength(out, keyLength);
    appendLength(out, valueLength);
    out.write(data, start, keyLength + valueLength);
  }

  private static void appendLength(Output out, int length) throws IOException {
    out.write(Math.min(length, LONG_LENGTH));
    if (length >= LONG_LENGTH) {
      out.writeInt(length);
    }
  }

  /** Takes records. The value follows the key in the array. */
  interface Sink {
    void add(int partition, byte[] data, int start, int keyLength, int valueLength) throws IOException;
  }

  /** The records that come over a channel, up to its next END. */
  static final class Received extends Records {
    private final Channel channel;
    private int position;
    private int limit;
    private boolean ended;

    Received(Channel channel) {
      this.channel = channel;
    }

    @Override
    boolean next() throws IOException {
      if (position == limit) {
        ended = ended || channel.receive() == Tag.END;
        if (ended) {
          return false;
        }
        position = 0;
        limit = channel.length();
      }
      parse(channel.body(), position);
      position = end();
      return true;
    }
  }

  /** Sends records over a channel, many to a message. */
  static final class Sender implements Sink {
    private static final int BATCH_BYTES = 128 << 10;

    private final Channel channel;
    private final Output batch = new Output();

    Sender(Channel channel) {
      this.channel = channel;
    }

    @Override
    public void add(int partition, byte[] data, int start, int keyLength, int valueLength) throws IOException {
      append(batch, partition, data, start, keyLength, valueLength);
      if (batch.length() >= BATCH_BYTES) {
        flush();
      }
    }

    void flush() throws IOException {
      if (batch.length() > 0) {
        channel.send(Tag.RECORDS, batch);
        batch.clear();
      }
    }

    void end() throws IOException {
      flush();
      channel.send(Tag.END);
    }
  }
}
