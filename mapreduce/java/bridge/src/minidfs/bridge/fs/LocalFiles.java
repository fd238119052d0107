package minidfs.bridge.fs;

import java.io.File;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import minidfs.bridge.Bridge;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** The local disk. Without its native library, Hadoop would start a {@code chmod} or an {@code ls} for each file. */
public final class LocalFiles extends LocalFileSystem {
  /** From the highest bit of a mode to the lowest. */
  private static final PosixFilePermission[] BITS = PosixFilePermission.values();

  static {
    // Hadoop loads this class, as a service, before it opens any file system. In an IDE that is our way in.
    Bridge.install();
  }

  public LocalFiles() {
    super(new Raw());
  }

  /** In a task on local paths, a relative path is in the driver's folder. These names, the cached files, are not. */
  public void keepInTaskFolder(List<String> names) {
    Raw raw = (Raw) getRawFileSystem();
    Map<String, String> moved = new HashMap<>();
    names.forEach(name -> moved.put(raw.pathToFile(new Path(name)).getPath(), new File(name).getAbsolutePath()));
    raw.moved = moved;
  }

  private static final class Raw extends RawLocalFileSystem {
    private volatile Map<String, String> moved = Collections.emptyMap();

    @Override
    public File pathToFile(Path path) {
      File file = super.pathToFile(path);
      for (Map.Entry<String, String> entry : moved.entrySet()) {
        if (file.toPath().startsWith(entry.getKey())) {
          return new File(entry.getValue() + file.getPath().substring(entry.getKey().length()));
        }
      }
      return file;
    }

    @Override
    public void setPermission(Path path, FsPermission permission) throws IOException {
      Set<PosixFilePermission> bits = EnumSet.noneOf(PosixFilePermission.class);
      for (PosixFilePermission bit : BITS) {
        if ((permission.toShort() & mask(bit)) != 0) {
          bits.add(bit);
        }
      }
      Files.setPosixFilePermissions(pathToFile(path).toPath(), bits);
    }

    @Override
    public FileStatus getFileStatus(Path path) throws IOException {
      File file = pathToFile(path);
      if (!file.exists()) {
        throw new FileNotFoundException("File " + path + " does not exist");
      }
      PosixFileAttributes found = Files.readAttributes(file.toPath(), PosixFileAttributes.class);
      int mode = found.permissions().stream().mapToInt(Raw::mask).sum();
      return new FileStatus(found.size(), found.isDirectory(), 1, getDefaultBlockSize(path),
          found.lastModifiedTime().toMillis(), found.lastAccessTime().toMillis(), new FsPermission((short) mode),
          found.owner().getName(), found.group().getName(), makeQualified(new Path(file.getPath())));
    }

    private static int mask(PosixFilePermission bit) {
      return 1 << (BITS.length - 1 - bit.ordinal());
    }
  }
}
