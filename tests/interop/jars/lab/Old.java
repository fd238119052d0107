package lab;

import java.io.*;
import java.util.Iterator;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapred.*;
import org.apache.hadoop.mapred.lib.*;

/**
 * The old API. A job with no reduces turns made-up splits into a compressed SequenceFile, and a second one takes the
 * mean, wrongly, with its reducer as its combiner. Argument: OUT.
 */
public class Old {
  public static class Range implements InputSplit {
    int first;
    int last;
    public long getLength() { return last - first; }
    public String[] getLocations() { return new String[0]; }
    public void write(DataOutput out) throws IOException {
      out.writeInt(first);
      out.writeInt(last);
    }
    public void readFields(DataInput in) throws IOException {
      first = in.readInt();
      last = in.readInt();
    }
  }

  /** 1, 2 and 3 in one split, and 10 in another. */
  public static class Marks implements InputFormat<Text, DoubleWritable> {
    public InputSplit[] getSplits(JobConf job, int hint) {
      Range[] splits = {new Range(), new Range()};
      splits[0].first = 1;
      splits[0].last = 3;
      splits[1].first = splits[1].last = 10;
      return splits;
    }

    public RecordReader<Text, DoubleWritable> getRecordReader(InputSplit split, JobConf job, Reporter reporter) {
      Range range = (Range) split;
      return new RecordReader<Text, DoubleWritable>() {
        public boolean next(Text key, DoubleWritable value) {
          value.set(range.first);
          return range.first++ <= range.last;
        }
        public Text createKey() { return new Text("k"); }
        public DoubleWritable createValue() { return new DoubleWritable(); }
        public long getPos() { return range.first; }
        public float getProgress() { return 0; }
        public void close() { }
      };
    }
  }

  public static class ByKey extends MultipleTextOutputFormat<Text, DoubleWritable> {
    @Override
    protected String generateFileNameForKeyValue(Text key, DoubleWritable value, String name) {
      return key + "-" + name;
    }
  }

  public static class Mean extends MapReduceBase implements Reducer<Text, DoubleWritable, Text, DoubleWritable> {
    public void reduce(Text key, Iterator<DoubleWritable> values, OutputCollector<Text, DoubleWritable> out,
        Reporter reporter) throws IOException {
      double sum = 0;
      int count = 0;
      for (; values.hasNext(); count++) {
        sum += values.next().get();
      }
      out.collect(key, new DoubleWritable(sum / count));
    }
  }

  public static void main(String[] args) throws IOException {
    Path marks = new Path(args[0] + ".marks");
    JobConf make = new JobConf(Old.class);
    make.setOutputKeyClass(Text.class);
    make.setOutputValueClass(DoubleWritable.class);
    make.setMapperClass(IdentityMapper.class);
    JobConf mean = new JobConf(make);

    make.setInputFormat(Marks.class);
    make.setNumReduceTasks(0);
    make.setOutputFormat(SequenceFileOutputFormat.class);
    SequenceFileOutputFormat.setOutputCompressionType(make, SequenceFile.CompressionType.BLOCK);
    FileOutputFormat.setOutputCompressorClass(make, org.apache.hadoop.io.compress.SnappyCodec.class);
    FileOutputFormat.setOutputPath(make, marks);
    JobClient.runJob(make);

    mean.setInputFormat(SequenceFileInputFormat.class);
    mean.setCombinerClass(Mean.class);
    mean.setReducerClass(Mean.class);
    mean.setOutputFormat(ByKey.class);
    FileInputFormat.setInputPaths(mean, marks);
    FileOutputFormat.setOutputPath(mean, new Path(args[0]));
    JobClient.runJob(mean);
    marks.getFileSystem(mean).delete(marks, true);
  }
}
