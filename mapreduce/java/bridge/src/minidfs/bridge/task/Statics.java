package minidfs.bridge.task;

import java.lang.reflect.Field;

/** Opens the private caches that Hadoop keeps for the life of a JVM, which it expects to be that of one task. */
final class Statics {
  private Statics() { }

  static <T> T of(Class<?> owner, String name) {
    return read(owner, name, null);
  }

  static <T> T within(Object cache, String name) {
    return read(cache.getClass(), name, cache);
  }

  @SuppressWarnings("unchecked")
  private static <T> T read(Class<?> owner, String name, Object object) {
    try {
      Field field = owner.getDeclaredField(name);
      field.setAccessible(true);
      return (T) field.get(object);
    } catch (ReflectiveOperationException failure) {
      throw new IllegalStateException("these Hadoop libraries do not suit minidfs", failure);
    }
  }
}
