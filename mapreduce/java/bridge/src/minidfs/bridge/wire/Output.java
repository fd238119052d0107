package minidfs.bridge.wire;

import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Map;

/** A growing array that Writables write to. Unlike Hadoop's own, it takes no lock for each byte. */
public final class Output extends DataOutputStream {
  private static final int MAX_BYTES = Integer.MAX_VALUE - 16;

  private byte[] data = new byte[256];
  private int length;

  public Output() {
    super(null);
    out = new OutputStream() {
      @Override
      public void write(int value) {
        Output.this.write(value);
      }

      @Override
      public void write(byte[] bytes, int start, int count) {
        Output.this.write(bytes, start, count);
      }
    };
  }

  public byte[] data() {
    return data;
  }

  public int length() {
    return length;
  }

  public void clear() {
    length = 0;
  }

  @Override
  public void write(int value) {
    if (length == data.length) {
      grow(1);
    }
    data[length++] = (byte) value;
  }

  @Override
  public void write(byte[] bytes, int start, int count) {
    if (count > data.length - length) {
      grow(count);
    }
    System.arraycopy(bytes, start, data, length, count);
    length += count;
  }

  private void grow(int more) {
    data = Arrays.copyOf(data, Math.max(Math.addExact(length, more), (int) Math.min(2L * data.length, MAX_BYTES)));
  }

  public Output number(long value) throws IOException {
    writeLong(value);
    return this;
  }

  public Output bytes(byte[] bytes, int count) throws IOException {
    number(count).write(bytes, 0, count);
    return this;
  }

  public Output text(String text) throws IOException {
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    return bytes(bytes, bytes.length);
  }

  public Output pairs(Map<String, String> pairs) throws IOException {
    number(pairs.size());
    for (Map.Entry<String, String> pair : pairs.entrySet()) {
      text(pair.getKey()).text(pair.getValue());
    }
    return this;
  }

  public Output append(Output other) {
    write(other.data, 0, other.length);
    return this;
  }
}
