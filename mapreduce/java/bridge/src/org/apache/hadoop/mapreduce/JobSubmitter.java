package org.apache.hadoop.mapreduce;

import java.io.IOException;
import minidfs.bridge.driver.Submission;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapreduce.protocol.ClientProtocol;

/**
 * Stands in for Hadoop's class of this name, which would copy the jar, the splits and a thousand settings to a staging
 * folder in HDFS. The signatures are the ones that {@link Job} calls.
 */
class JobSubmitter {
  JobSubmitter(FileSystem staging, ClientProtocol cluster) { }

  JobStatus submitJobInternal(Job job, Cluster cluster)
      throws ClassNotFoundException, InterruptedException, IOException {
    return Submission.submit(job);
  }
}
