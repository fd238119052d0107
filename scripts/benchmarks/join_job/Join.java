import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import org.apache.hadoop.conf.Configured;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.WritableComparable;
import org.apache.hadoop.io.WritableComparator;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.Partitioner;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.lib.input.MultipleInputs;
import org.apache.hadoop.mapreduce.lib.input.TextInputFormat;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.util.Tool;
import org.apache.hadoop.util.ToolRunner;

/** The job of main.rs, as an expert would write it for Hadoop: with raw comparators and reused objects. */
public final class Join extends Configured implements Tool {
  private static final long NO_ORDER = -1;

  /** A user, and one of their orders or none. */
  public static final class Key implements WritableComparable<Key> {
    private long user;
    private long order;

    @Override
    public void write(DataOutput out) throws IOException {
      out.writeLong(user);
      out.writeLong(order);
    }

    @Override
    public void readFields(DataInput in) throws IOException {
      user = in.readLong();
      order = in.readLong();
    }

    @Override
    public int compareTo(Key other) {
      return user != other.user ? Long.compare(user, other.user) : Long.compare(order, other.order);
    }
  }

  /** Groups keys by their user. */
  public static class ByUser extends WritableComparator {
    public ByUser() {
      super(Key.class);
    }

    @Override
    public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
      return Long.compare(readLong(a, aStart), readLong(b, bStart));
    }
  }

  /** Sorts keys by their user and then their order. */
  public static final class ByUserAndOrder extends ByUser {
    @Override
    public int compare(byte[] a, int aStart, int aLength, byte[] b, int bStart, int bLength) {
      int byUser = super.compare(a, aStart, aLength, b, bStart, bLength);
      return byUser != 0 ? byUser : Long.compare(readLong(a, aStart + 8), readLong(b, bStart + 8));
    }
  }

  /** Sends all of a user's rows to one reduce. */
  public static final class UserPartitioner extends Partitioner<Key, Text> {
    @Override
    public int getPartition(Key key, Text value, int reduces) {
      return (int) (key.user % reduces);
    }
  }

  /** Reads lines of `id,name`. */
  public static final class Users extends Mapper<Object, Text, Key, Text> {
    private final Key key = new Key();
    private final Text name = new Text();

    @Override
    protected void map(Object offset, Text line, Context context) throws IOException, InterruptedException {
      String[] fields = line.toString().split(",", 2);
      key.user = Long.parseLong(fields[0]);
      key.order = NO_ORDER;
      name.set(fields[1]);
      context.write(key, name);
    }
  }

  /** Reads lines of `order,user,details`. */
  public static final class Orders extends Mapper<Object, Text, Key, Text> {
    private final Key key = new Key();
    private final Text details = new Text();

    @Override
    protected void map(Object offset, Text line, Context context) throws IOException, InterruptedException {
      String[] fields = line.toString().split(",", 3);
      key.order = Long.parseLong(fields[0]);
      key.user = Long.parseLong(fields[1]);
      details.set(fields[2]);
      context.write(key, details);
    }
  }

  /** Writes each order after its user's name. */
  public static final class JoinRows extends Reducer<Key, Text, Text, Text> {
    private final Text start = new Text();

    @Override
    protected void reduce(Key key, Iterable<Text> rows, Context context) throws IOException, InterruptedException {
      String user = null;
      for (Text row : rows) {
        if (key.order == NO_ORDER) {
          user = key.user + "\t" + row + "\t";
        } else if (user == null) {
          context.getCounter("Join", "Orders without a user").increment(1);
        } else {
          start.set(user + key.order);
          context.write(start, row);
        }
      }
    }
  }

  @Override
  public int run(String[] args) throws Exception {
    Job job = Job.getInstance(getConf(), "join");
    job.setJarByClass(Join.class);
    MultipleInputs.addInputPath(job, new Path(args[0]), TextInputFormat.class, Users.class);
    MultipleInputs.addInputPath(job, new Path(args[1]), TextInputFormat.class, Orders.class);
    job.setMapOutputKeyClass(Key.class);
    job.setMapOutputValueClass(Text.class);
    job.setPartitionerClass(UserPartitioner.class);
    job.setSortComparatorClass(ByUserAndOrder.class);
    job.setGroupingComparatorClass(ByUser.class);
    job.setReducerClass(JoinRows.class);
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    return job.waitForCompletion(true) ? 0 : 1;
  }

  public static void main(String[] args) throws Exception {
    System.exit(ToolRunner.run(new Join(), args));
  }
}
