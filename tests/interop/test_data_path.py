"""Other people's clients against the DataNodes: Hadoop's Java client, and hdfs-native."""

import random
import subprocess
from pathlib import Path

import hdfs_native
from conftest import HADOOP_CLASS_PATH

# What HDFS 3.5.0 prints for the same program.
CHECKSUMS = """\
CRC32C MD5-of-2048MD5-of-512CRC32C:b3ff86087d16d8cf2b9a73674e9d09e9 \
MD5-of-0MD5-of-512CRC32C:48f3eb3bf8d1ef4b2a9b862570ee9657
CRC32 MD5-of-2048MD5-of-512CRC32:d52eb7dcea47d6f18969b57ea628c81a \
MD5-of-0MD5-of-512CRC32:f42aa8e5c599e560164dabf669bc0298
"""


def java(cluster, task):
    program = Path(__file__).parent / "java/DataPath.java"
    return ["java", "-cp", HADOOP_CLASS_PATH, program, cluster.status()["hdfs"] + "/", task]


def test_java_appends_truncates_recovers_and_gets_the_checksums_of_hdfs(cluster):
    assert subprocess.check_output(java(cluster, "files"), text=True, timeout=180) == CHECKSUMS
    assert "b3ff86087d16d8cf2b9a73674e9d09e9" in cluster.ok("-checksum", "/CRC32C")
    assert cluster.ok("-cat", "/CRC32", text=False) == cluster.ok("-cat", "/CRC32C", text=False)


def test_java_loses_no_flushed_byte_when_nodes_of_its_pipeline_die(unstarted_cluster):
    cluster = unstarted_cluster
    cluster.start("--workers", "6")
    pipe, killed = subprocess.PIPE, []
    with subprocess.Popen(java(cluster, "flushes"), stdin=pipe, stdout=pipe, text=True) as writer:
        for line in writer.stdout:
            killed.append(line.strip())
            cluster.ok("node", "kill", killed[-1])
            print("dead", file=writer.stdin, flush=True)
    assert (writer.returncode, len(set(killed))) == (0, 4)
    assert len(cluster.ok("-cat", "/flushed", text=False)) == 400 * 3001


def test_hdfs_native_writes_appends_and_reads_what_others_do(cluster):
    client, data = hdfs_native.Client(cluster.status()["hdfs"]), random.Random(1).randbytes(3_000_000)
    with client.create("/f", hdfs_native.WriteOptions(block_size=1_050_000)) as writer:
        writer.write(data[:1_100_001])
    with client.append("/f") as writer:
        writer.write(data[1_100_001:1_100_700])
    cluster.ok("-appendToFile", "-", "/f", input=data[1_100_700:1_200_000], text=False)
    with client.append("/f") as writer:
        writer.write(data[1_200_000:])
    assert cluster.ok("-cat", "/f", text=False) == data
    with client.read("/f") as reader:
        assert reader.read_range(1_049_999, 700) == data[1_049_999:1_050_699]
        assert reader.read() == data
    assert "is HEALTHY" in cluster.ok("fsck", "/f")


def test_hdfs_native_survives_the_death_of_a_node(cluster):
    data = random.Random(2).randbytes(8_000_000)
    with hdfs_native.Client(cluster.status()["hdfs"]).create("/f") as writer:
        writer.write(data[:4_000_000])
        holders = [worker for worker in cluster.status()["workers"] if any(Path(worker["dir"]).rglob("blk_*"))]
        cluster.ok("node", "kill", holders[0]["name"])
        writer.write(data[4_000_000:])
    assert cluster.ok("-cat", "/f", text=False) == data
