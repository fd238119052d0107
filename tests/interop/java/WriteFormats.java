import java.io.OutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.SequenceFile.Writer;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.VLongWritable;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;

/**
 * WriteFormats FOLDER ROWS CODEC...: writes the same rows as compressed text and as SequenceFiles, with Hadoop's
 * code.
 */
public class WriteFormats {
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    conf.setInt("io.seqfile.compress.blocksize", 20_000);
    long rows = Long.parseLong(args[1]);
    for (int index = 2; index < args.length; index++) {
      CompressionCodec codec = new CompressionCodecFactory(conf).getCodecByName(args[index]);
      Path text = new Path(args[0], "text/rows" + codec.getDefaultExtension());
      try (OutputStream out = codec.createOutputStream(text.getFileSystem(conf).create(text))) {
        for (long row = 0; row < rows; row++) {
          out.write((row + "\t" + row * row + "\n").getBytes());
        }
      }
      for (CompressionType unit : CompressionType.values()) {
        if (unit == CompressionType.RECORD && args[index].equals("bzip2")) {
          continue; // It takes minutes.
        }
        SequenceFile.Metadata metadata = new SequenceFile.Metadata();
        metadata.set(new Text("codec"), new Text(args[index]));
        try (Writer writer = SequenceFile.createWriter(conf,
            Writer.file(new Path(args[0], "sequence/" + args[index] + "-" + unit)), Writer.metadata(metadata),
            Writer.keyClass(VLongWritable.class), Writer.valueClass(Text.class), Writer.compression(unit, codec))) {
          for (long row = 0; row < rows; row++) {
            writer.append(new VLongWritable(row), new Text(Long.toString(row * row)));
          }
        }
      }
    }
  }
}
