package lab;

import java.io.*;
import java.lang.reflect.Proxy;
import java.sql.*;
import java.util.Properties;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.io.*;
import org.apache.hadoop.mapreduce.*;
import org.apache.hadoop.mapreduce.lib.db.*;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.util.*;

/** Writes each line to a database, and a note to a relative path. Argument: IN. It needs a cached file, "label". */
public class Ledger extends Configured implements Tool {
  /** A database that notes the name of each call in db/calls.txt. */
  public static class Database implements Driver {
    public Connection connect(String url, Properties properties) {
      new File("db").mkdir();
      return (Connection) noting(Connection.class);
    }

    private Object noting(Class<?> type) {
      return Proxy.newProxyInstance(getClass().getClassLoader(), new Class<?>[] {type}, (proxy, method, args) -> {
        try (Writer calls = new FileWriter("db/calls.txt", true)) {
          calls.write(method.getName() + "\n");
        }
        Class<?> result = method.getReturnType();
        return result == String.class ? "lab" : result.isInterface() ? noting(result) : null;
      });
    }

    public boolean acceptsURL(String url) { return true; }
    public DriverPropertyInfo[] getPropertyInfo(String url, Properties properties) { return null; }
    public int getMajorVersion() { return 1; }
    public int getMinorVersion() { return 0; }
    public boolean jdbcCompliant() { return false; }
    public java.util.logging.Logger getParentLogger() { return null; }
  }

  public static class Row implements DBWritable {
    public void write(PreparedStatement statement) { }
    public void readFields(ResultSet results) { }
  }

  public static class Enter extends Reducer<LongWritable, Text, Row, NullWritable> {
    @Override
    protected void setup(Context context) throws IOException, InterruptedException {
      Job job = new Cluster(context.getConfiguration()).getJob(context.getJobID());
      FileSystem files = FileSystem.get(context.getConfiguration());
      try (FSDataOutputStream out = files.create(new Path("logs/seen.txt"))) {
        out.writeBytes(job.getCounters().findCounter(TaskCounter.MAP_INPUT_RECORDS).getValue() + " ");
        IOUtils.copyBytes(files.open(files.makeQualified(new Path("label"))), out, 4096);
      }
    }

    @Override
    protected void reduce(LongWritable offset, Iterable<Text> lines, Context context)
        throws IOException, InterruptedException {
      context.write(new Row(), NullWritable.get());
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    DBConfiguration.configureDB(getConf(), Database.class.getName(), "jdbc:lab");
    Job job = Job.getInstance(getConf());
    job.setReducerClass(Enter.class);
    FileInputFormat.addInputPath(job, new Path(args[0]));
    DBOutputFormat.setOutput(job, "lines", "line");
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Ledger(), args));
  }
}
