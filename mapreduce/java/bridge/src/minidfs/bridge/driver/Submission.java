package minidfs.bridge.driver;

import java.io.IOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import minidfs.bridge.JdbcDriver;
import minidfs.bridge.task.Committing;
import minidfs.bridge.task.KeyKind;
import minidfs.bridge.wire.Output;
import minidfs.bridge.wire.Tag;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobID;
import org.apache.hadoop.mapreduce.JobStatus;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.util.ReflectionUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns a Hadoop job into one of ours: its settings, its splits, and the files that its tasks need. */
public final class Submission {
  private static final Logger LOG = LoggerFactory.getLogger("org.apache.hadoop.mapreduce.JobSubmitter");

  private Submission() { }

  public static JobStatus submit(Job job) throws IOException, InterruptedException, ClassNotFoundException {
    JobConf conf = (JobConf) job.getConfiguration();
    Agent agent = Agent.get();
    agent.describeCluster().forEach(conf::set);
    conf.setUser(UserGroupInformation.getCurrentUser().getShortUserName());
    JdbcDriver.prepare(conf);
    // The JobTracker gives the real id, but formats may ask for one before that.
    job.setJobID(new JobID("submitting", 0));
    if (Committing.usesNewApi(conf)) {
      ReflectionUtils.newInstance(job.getOutputFormatClass(), conf).checkOutputSpecs(job);
    } else {
      conf.getOutputFormat().checkOutputSpecs(FileSystem.get(conf), conf);
    }
    List<?> splits = Splits.plan(job);
    conf.setNumMapTasks(splits.size());
    LOG.info("number of splits:{}", splits.size());
    if (conf.getJobName().isEmpty() && conf.getJar() != null) {
      conf.setJobName(new Path(conf.getJar()).getName());
    }
    conf.getWorkingDirectory();
    KeyKind.record(conf);

    try (Shipment shipment = new Shipment(conf, agent.classPath)) {
      Output request = new Output().append(shipment.describe()).append(Splits.describe(splits, conf));
      Committing committing = new Committing(conf, job.getJobID());
      if (!committing.isDeferred()) {
        // Such an attempt commits by itself, so it must not have a twin.
        conf.setSpeculativeExecution(false);
      }
      committing.setUpJob();
      JobID id;
      try {
        id = JobID.forName(agent.call(Tag.SUBMIT, request.pairs(settingsOf(conf))).text());
      } catch (IOException refused) {
        committing.abortJob();
        throw refused;
      }
      job.setJobID(id);
      return Tracker.fetch(id);
    }
  }

  /** The steps of a submission that change nothing. */
  static void rehearse(Job job) throws IOException, InterruptedException, ClassNotFoundException {
    JobConf conf = (JobConf) job.getConfiguration();
    Splits.describe(Splits.plan(job), conf);
    KeyKind.record(conf);
    new Shipment(conf, Collections.emptyList()).describe().pairs(settingsOf(conf));
    new Committing(conf, new JobID());
  }

  /** Hadoop's thousand defaults are left out: each task has them already. */
  private static Map<String, String> settingsOf(Configuration conf) {
    Map<String, String> settings = new HashMap<>();
    for (Map.Entry<String, String> entry : conf) {
      String[] sources = conf.getPropertySources(entry.getKey());
      String source = sources == null || sources.length == 0 ? "" : sources[0];
      boolean isDefault = source.endsWith("-default.xml") && source.matches("(core|hdfs|hdfs-rbf|mapred|yarn)-[^-]*");
      if (!isDefault && !source.equals("minidfs/bridge-site.xml") && !Configuration.isDeprecated(entry.getKey())) {
        settings.put(entry.getKey(), entry.getValue());
      }
    }
    settings.put(FileSystem.FS_DEFAULT_NAME_KEY, FileSystem.getDefaultUri(conf).toString());
    return settings;
  }
}
