//! Settings of Java jobs.

use std::time::Duration;

use super::settings;

settings! {
    /// The folder of the Java that runs jars. The default is `JAVA_HOME`, or else the `java` on the path.
    JAVA_HOME: Option<String> = "minidfs.java.home", default "";
    /// A Hadoop installation to take libraries from, or `fetched`. The default is `HADOOP_HOME`, if it suits the Java.
    LIBRARIES: Option<String> = "minidfs.java.libraries", default "";
    /// The Maven repository to fetch them from. The default is the mirror in Maven's settings, or else Maven Central.
    REPOSITORY: Option<String> = "minidfs.java.repository", default "";
    /// How long an idle JVM waits for more work. With 0, each driver and each task starts its own.
    IDLE_TIME: Duration = "minidfs.java.idle", default "10m";
    /// Options for the JVM of a map, such as `-Xmx2g`.
    MAP_OPTIONS: Option<String> = "mapreduce.map.java.opts", default "", was ["mapred.map.child.java.opts"];
    /// Options for the JVM of a reduce.
    REDUCE_OPTIONS: Option<String> = "mapreduce.reduce.java.opts", default "", was ["mapred.reduce.child.java.opts"];
    /// Options for whichever of the two has none of its own.
    CHILD_OPTIONS: Option<String> = "mapred.child.java.opts", default "";
    /// The memory of a Java map in MiB. Its heap may grow to four fifths of that, unless `-Xmx` says otherwise.
    MAP_MEBIBYTES: i64 = "mapreduce.map.memory.mb", default "2048", was ["mapred.job.map.memory.mb"];
    /// The same for a Java reduce.
    REDUCE_MEBIBYTES: i64 = "mapreduce.reduce.memory.mb", default "2048", was ["mapred.job.reduce.memory.mb"];
    /// Variables for a Java map, as `A=1,B=2`.
    MAP_ENVIRONMENT: Option<String> = "mapreduce.map.env", default "", was ["mapred.map.child.env"];
    /// Variables for a Java reduce.
    REDUCE_ENVIRONMENT: Option<String> = "mapreduce.reduce.env", default "", was ["mapred.reduce.child.env"];
}
