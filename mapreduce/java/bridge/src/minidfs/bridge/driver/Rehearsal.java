package minidfs.bridge.driver;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import minidfs.bridge.Bridge;
import minidfs.bridge.CounterNames;
import minidfs.bridge.Main;
import minidfs.bridge.UserJars;
import minidfs.bridge.UserLoader;
import minidfs.bridge.task.Committing;
import minidfs.bridge.wire.Input;
import minidfs.bridge.wire.Output;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Cluster;
import org.apache.hadoop.mapreduce.Counters;
import org.apache.hadoop.mapreduce.FileSystemCounter;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.TaskCounter;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.GenericOptionsParser;
import org.apache.hadoop.util.StringUtils;
import org.apache.log4j.Level;
import org.apache.log4j.Logger;
import org.apache.log4j.PatternLayout;
import org.apache.log4j.spi.LoggingEvent;
import org.slf4j.LoggerFactory;

/**
 * What a JVM does while it waits for work: it goes through the motions once, so that the classes are loaded.
 *
 * <p>It only reads from the cluster, and leaves no trace in the JVM: not even a login user.
 */
public final class Rehearsal {
  /** Enough for the XML parser, which every new Configuration runs, to be compiled. */
  private static final int ROUNDS = 12;

  private Rehearsal() { }

  /** Given the URI of the cluster, or nothing if somebody is waiting for this JVM already. */
  static void ofDriver(String cluster) {
    quietly(cluster, () -> {
      Agent.set(new Agent(null, Collections.emptyList()));
      List<File> jars = new ArrayList<>();
      jars.add(new File(System.getProperty("java.class.path").split(File.pathSeparator)[0]));
      try (UserLoader loader = new UserJars(jars, null).newLoader(jars)) {
        new MainClass(jars.get(0).getPath(), loader).take(new ArrayList<>(Arrays.asList(Main.class.getName())));
      }
      new PatternLayout("%d{ISO8601} %p %c{2}: %m%n")
          .format(new LoggingEvent("", Logger.getRootLogger(), Level.INFO, "", null));
      for (String name : Arrays.asList("minidfs.bridge.driver.Status", "minidfs.bridge.JdbcDriver",
          "org.apache.hadoop.mapreduce.TaskCompletionEvent", "org.apache.hadoop.mapred.JobClient",
          "org.apache.hadoop.hdfs.protocol.proto.ClientNamenodeProtocolProtos$MkdirsRequestProto",
          "org.apache.hadoop.hdfs.protocol.proto.ClientNamenodeProtocolProtos$MkdirsResponseProto")) {
        Class.forName(name);
      }
      for (int round = 0; round < ROUNDS; round++) {
        Job job = sampleJob(cluster);
        new GenericOptionsParser(job.getConfiguration(), new String[] {"-D", "a=b", "in"});
        Submission.rehearse(job);
        new Cluster(job.getConfiguration()).getFileSystem();
        Counters counters = new Counters();
        counters.findCounter(TaskCounter.MAP_INPUT_RECORDS).increment(1);
        counters.findCounter("hdfs", FileSystemCounter.BYTES_READ).increment(1);
        Output written = CounterNames.write(counters);
        CounterNames.read(new Input().over(written.data(), 0, written.length())).toString();
        StringUtils.formatPercent(1, 0);
        JobID.forName("job_1_0001").toString();
      }
      return null;
    });
    Agent.set(null);
  }

  public static void ofTask(String cluster) {
    quietly(cluster, () -> {
      Job job = sampleJob(cluster);
      new Committing((JobConf) job.getConfiguration(), new JobID());
      CounterNames.write(new Counters());
      for (String name : Arrays.asList("DFSInputStream", "DFSOutputStream", "DataStreamer",
          "client.impl.BlockReaderFactory", "protocol.proto.DataTransferProtos")) {
        Class.forName("org.apache.hadoop.hdfs." + name);
      }
      return null;
    });
  }

  private static Job sampleJob(String cluster) throws IOException {
    Configuration conf = new Configuration();
    conf.set(FileSystem.FS_DEFAULT_NAME_KEY, cluster);
    conf.set(Bridge.CLUSTER, cluster);
    conf.setInt("ipc.client.connect.max.retries", 0);
    Job job = Job.getInstance(conf);
    job.setMapperClass(TokenCounterMapper.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    ((JobConf) job.getConfiguration()).setUseNewMapper(true);
    ((JobConf) job.getConfiguration()).setUseNewReducer(true);
    FileInputFormat.addInputPath(job, new Path(new File(System.getProperty("java.home"), "release").toURI()));
    FileOutputFormat.setOutputPath(job, new Path("/.minidfs-rehearsal"));
    FileSystem files = FileSystem.get(conf);
    files.exists(FileOutputFormat.getOutputPath(job));
    files.listLocatedStatus(new Path("/")).hasNext();
    files.globStatus(new Path("/"));
    return job;
  }

  private static void quietly(String cluster, Callable<Void> motions) {
    if (cluster.isEmpty()) {
      return;
    }
    Logger root = Logger.getRootLogger();
    Level level = root.getLevel();
    root.setLevel(Level.OFF);
    try {
      try {
        motions.call();
      } finally {
        FileSystem.closeAll();
      }
    } catch (Exception failure) {
      // The real job will meet the same trouble, if it matters, and report it.
      LoggerFactory.getLogger("minidfs").debug("the rehearsal failed", failure);
    }
    FileSystem.clearStatistics();
    UserGroupInformation.reset();
    root.setLevel(level);
  }
}
