package library;

import java.io.IOException;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.Mapper;

public class Shout extends Mapper<LongWritable, Text, Text, NullWritable> {
  @Override
  protected void map(LongWritable offset, Text line, Context context) throws IOException, InterruptedException {
    context.write(new Text(line.toString().toUpperCase()), NullWritable.get());
  }
}
