<?xml version="1.0" encoding="UTF-8"?>
<configuration>
  <property><name>fs.file.impl</name><value>minidfs.bridge.fs.LocalFiles</value></property>
  <property><name>fs.hdfs.impl</name><value>minidfs.bridge.fs.ClusterFileSystem</value></property>
  <property><name>io.file.buffer.size</name><value>65536</value></property>
  <property><name>mapreduce.client.completion.pollinterval</name><value>1</value></property>
  <property><name>mapreduce.client.progressmonitor.pollinterval</name><value>1</value></property>
</configuration>
