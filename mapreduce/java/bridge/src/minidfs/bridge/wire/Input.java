package minidfs.bridge.wire;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A part of an array that Writables read from, again with no locks. */
public final class Input extends DataInputStream {
  private final Window window;

  public Input() {
    super(new Window());
    window = (Window) in;
  }

  public Input over(byte[] data, int start, int count) {
    window.data = data;
    window.position = start;
    window.end = start + count;
    return this;
  }

  public long number() throws IOException {
    return readLong();
  }

  public int count() throws IOException {
    return Math.toIntExact(readLong());
  }

  public byte[] bytes() throws IOException {
    byte[] bytes = new byte[count()];
    readFully(bytes);
    return bytes;
  }

  public String text() throws IOException {
    return new String(bytes(), StandardCharsets.UTF_8);
  }

  public List<String> texts() throws IOException {
    List<String> texts = new ArrayList<>();
    for (int left = count(); left > 0; left--) {
      texts.add(text());
    }
    return texts;
  }

  public Map<String, String> pairs() throws IOException {
    Map<String, String> pairs = new LinkedHashMap<>();
    for (int left = count(); left > 0; left--) {
      pairs.put(text(), text());
    }
    return pairs;
  }

  private static final class Window extends InputStream {
    private byte[] data;
    private int position;
    private int end;

    @Override
    public int read() {
      return position < end ? data[position++] & 0xff : -1;
    }

    @Override
    public int read(byte[] into, int start, int wanted) {
      int count = Math.min(wanted, end - position);
      System.arraycopy(data, position, into, start, count);
      position += count;
      return count == 0 && wanted > 0 ? -1 : count;
    }

    @Override
    public int available() {
      return end - position;
    }
  }
}
