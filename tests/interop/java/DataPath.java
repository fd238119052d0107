import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.util.Arrays;
import java.util.Random;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.DFSOutputStream;
import org.apache.hadoop.hdfs.DistributedFileSystem;
import org.apache.hadoop.hdfs.protocol.DatanodeInfo;

/** Reads and writes through Hadoop's own client: {@code DataPath FOLDER_URI files|flushes}. */
public class DataPath {
  static final byte[] DATA = new byte[3_000_000];
  static final int BLOCK = 1 << 20;

  public static void main(String[] args) throws Exception {
    new Random(1).nextBytes(DATA);
    Path folder = new Path(args[0]);
    if (args[1].equals("flushes")) {
      flushWhileNodesDie(connect(folder, "CRC32C"), new Path(folder, "flushed"));
      return;
    }
    for (String checksum : new String[] {"CRC32C", "CRC32"}) {
      DistributedFileSystem fs = connect(folder, checksum);
      Path file = new Path(folder, checksum);
      writeAppendAndTruncate(fs, file);
      readAtRandom(fs, file);
      System.out.println(checksum + " " + fs.getFileChecksum(file) + " " + fs.getFileChecksum(file, 1000));
    }
    recoverFromADeadWriter(connect(folder, "CRC32C"), connect(folder, "CRC32"), new Path(folder, "recovered"));
  }

  static DistributedFileSystem connect(Path folder, String checksum) throws IOException {
    Configuration conf = new Configuration();
    conf.set("dfs.checksum.type", checksum);
    // Otherwise the client itself refuses to go on when the cluster has no spare DataNode.
    conf.set("dfs.client.block.write.replace-datanode-on-failure.best-effort", "true");
    URI uri = folder.toUri();
    return (DistributedFileSystem) FileSystem.newInstance(uri, conf);
  }

  static FSDataOutputStream create(FileSystem fs, Path file) throws IOException {
    return fs.create(file, true, 4096, (short) 3, BLOCK);
  }

  static void expect(FileSystem fs, Path file, int length) throws IOException {
    try (FSDataInputStream in = fs.open(file)) {
      byte[] read = in.readAllBytes();
      if (!Arrays.equals(read, 0, read.length, DATA, 0, length)) {
        throw new AssertionError(file + ": read " + read.length + " bytes that are not the " + length + " written");
      }
    }
  }

  static void awaitClosed(DistributedFileSystem fs, Path file) throws Exception {
    while (!fs.isFileClosed(file)) {
      Thread.sleep(10);
    }
  }

  static void writeAppendAndTruncate(DistributedFileSystem fs, Path file) throws Exception {
    try (FSDataOutputStream out = create(fs, file)) {
      out.write(DATA, 0, 700);
      out.hflush();
      expect(fs, file, 700);
      out.write(DATA, 700, 100);
      out.hsync();
      out.hsync();
      expect(fs, file, 800);
    }
    int length = 800;
    for (int more : new int[] {1, 223, 5000, BLOCK - 6024, 3, 1_500_000}) {
      try (FSDataOutputStream out = fs.append(file)) {
        out.write(DATA, length, more);
      }
      length += more;
      expect(fs, file, length);
    }
    fs.truncate(file, BLOCK + 777);
    awaitClosed(fs, file);
    expect(fs, file, BLOCK + 777);
    try (FSDataOutputStream out = fs.append(file)) {
      out.write(DATA, BLOCK + 777, DATA.length - BLOCK - 777);
    }
    expect(fs, file, DATA.length);
  }

  static void readAtRandom(FileSystem fs, Path file) throws IOException {
    Random random = new Random(2);
    try (FSDataInputStream in = fs.open(file)) {
      for (int i = 0; i < 200; i++) {
        fs.setVerifyChecksum(i % 10 != 0);
        byte[] read = new byte[1 + random.nextInt(i % 2 == 0 ? 600 : 600_000)];
        int offset = random.nextInt(DATA.length - read.length);
        in.readFully(offset, read);
        if (!Arrays.equals(read, 0, read.length, DATA, offset, offset + read.length)) {
          throw new AssertionError("wrong bytes at " + offset);
        }
      }
    }
  }

  static void recoverFromADeadWriter(FileSystem writer, DistributedFileSystem other, Path file) throws Exception {
    FSDataOutputStream abandoned = create(writer, file);
    abandoned.write(DATA, 0, 1234);
    abandoned.hflush();
    other.recoverLease(file);
    awaitClosed(other, file);
    expect(other, file, 1234);
    try (FSDataOutputStream out = other.append(file)) {
      out.write(DATA, 1234, 5000);
    }
    expect(other, file, 6234);
    // Closing the abandoned stream at exit would only fail.
    System.out.flush();
    Runtime.getRuntime().halt(0);
  }

  /** Names a node of its pipeline now and then, and goes on when a line on standard input says that it is dead. */
  static void flushWhileNodesDie(FileSystem fs, Path file) throws IOException {
    BufferedReader replies = new BufferedReader(new InputStreamReader(System.in));
    int length = 0;
    try (FSDataOutputStream out = create(fs, file)) {
      for (int round = 1; round <= 400; round++) {
        out.write(DATA, length, 3001);
        length += 3001;
        out.hflush();
        if (round % 100 == 0) {
          expect(fs, file, length);
          DatanodeInfo[] pipeline = ((DFSOutputStream) out.getWrappedStream()).getPipeline();
          // The first, the middle and the last node, and then the first again just before the close.
          System.out.println(pipeline[(round / 100 - 1) % pipeline.length].getDatanodeUuid());
          replies.readLine();
        }
      }
    }
    expect(fs, file, length);
  }
}
