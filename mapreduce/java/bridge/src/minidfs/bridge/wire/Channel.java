package minidfs.bridge.wire;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Arrays;

/** Messages to and from the Rust side: each is a tag, four bytes of length, and a body. */
public final class Channel {
  private static final Tag[] TAGS = Tag.values();
  private static final int HEADER_BYTES = 5;

  private final DataInputStream in;
  private final OutputStream out;
  private final Output sending = new Output();
  private byte[] body = new byte[HEADER_BYTES];
  private int length;

  /** Either stream may be null, for a channel that goes one way. */
  public Channel(InputStream in, OutputStream out) {
    this.in = new DataInputStream(in);
    this.out = out;
  }

  public void send(Tag tag) throws IOException {
    send(tag, new Output());
  }

  public synchronized void send(Tag tag, Output message) throws IOException {
    sending.clear();
    sending.write(tag.ordinal());
    sending.writeInt(message.length());
    out.write(sending.data(), 0, HEADER_BYTES);
    out.write(message.data(), 0, message.length());
    out.flush();
  }

  /** Waits for a message. Its body is valid until the next one is received. */
  public Tag receive() throws IOException {
    in.readFully(body, 0, HEADER_BYTES);
    Input header = new Input().over(body, 0, HEADER_BYTES);
    Tag tag = TAGS[header.read()];
    length = header.readInt();
    if (length > body.length) {
      body = new byte[length];
    }
    in.readFully(body, 0, length);
    return tag;
  }

  /** Waits for a message of this kind, and gives a copy of its body. A failure is thrown. */
  public Input expect(Tag expected) throws IOException {
    Tag tag = receive();
    Input message = new Input().over(Arrays.copyOf(body, length), 0, length);
    if (tag != expected) {
      throw new IOException(tag == Tag.FAILED ? message.text() : "expected " + expected + " and got " + tag);
    }
    return message;
  }

  public byte[] body() {
    return body;
  }

  public int length() {
    return length;
  }
}
