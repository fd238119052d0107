package minidfs.bridge.task;

import java.io.IOException;
import minidfs.bridge.wire.Input;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.io.serializer.Deserializer;
import org.apache.hadoop.io.serializer.SerializationFactory;
import org.apache.hadoop.io.serializer.Serializer;
import org.apache.hadoop.util.ReflectionUtils;

/** Turns objects of one class into bytes and back: directly for a Writable, or else by {@code io.serializations}. */
public final class Serde<T> {
  private final Class<T> type;
  private final Configuration conf;
  private final boolean isWritable;
  private final Input input = new Input();
  private Serializer<T> serializer;
  private Output opened;
  private Deserializer<T> deserializer;

  public Serde(Class<T> type, Configuration conf) throws IOException {
    this.type = type;
    this.conf = conf;
    isWritable = Writable.class.isAssignableFrom(type);
    if (!isWritable) {
      SerializationFactory factory = new SerializationFactory(conf);
      if (factory.getSerialization(type) == null) {
        throw new IOException(type.getName() + " is not a Writable, and nothing in io.serializations handles it;"
            + " check the job's key and value classes, and their imports");
      }
      serializer = factory.getSerializer(type);
      deserializer = factory.getDeserializer(type);
    }
  }

  Class<T> type() {
    return type;
  }

  public void write(Object object, Output out) throws IOException {
    if (isWritable) {
      ((Writable) object).write(out);
      return;
    }
    if (opened != out) {
      opened = out;
      serializer.open(out);
    }
    serializer.serialize(type.cast(object));
  }

  /** Fills the given object if it can, as Hadoop does. With null it makes one. */
  @SuppressWarnings("unchecked")
  T read(Object reused, byte[] data, int start, int length) throws IOException {
    if (isWritable) {
      Object object = reused == null ? ReflectionUtils.newInstance(type, conf) : reused;
      ((Writable) object).readFields(input.over(data, start, length));
      return (T) object;
    }
    deserializer.open(input.over(data, start, length));
    return deserializer.deserialize((T) reused);
  }
}
