"""Hadoop's own commands against the NameNode's hdfs:// door."""

import re
import socket
import subprocess
from pathlib import Path

from conftest import HADOOP_CLASS_PATH


def hadoop(cluster, *commands):
    """The output and the exit code of each command."""
    program = Path(__file__).parent / "java/Commands.java"
    words = ["java", "-XX:TieredStopAtLevel=1", "-cp", HADOOP_CLASS_PATH, program, cluster.status()["hdfs"], *commands]
    output = subprocess.check_output(words, cwd=cluster.folder, env=cluster.env, text=True, timeout=180)
    return [(text, int(code)) for text, code in re.findall(r"(.*?)\0(-?\d+)\n", output, re.DOTALL)]


def test_hadoops_shell_changes_things_and_then_prints_what_ours_prints(cluster):
    (cluster.folder / "a").write_text("one\n")
    changes = [
        "dfs -mkdir -p /d/s/成绩",
        "dfs -put a /d/s/a",
        "dfs -cp /d/s/a /d/s/b",
        "dfs -cp /d/s/a /d/c",
        "dfs -cp /d/s/a /d/e",
        "dfs -put a /d/f",
        "dfsadmin -allowSnapshot /d/s",
        "dfs -createSnapshot /d/s first",
        "dfs -renameSnapshot /d/s first before",
        "dfs -appendToFile a /d/s/a",
        "dfs -mv /d/s/b /d/s/成绩",
        "dfs -concat /d/c /d/e /d/f",
        "dfs -setrep 2 /d/c",
        "dfs -chown alice:staff /d/c",
        "dfs -chmod 1770 /d/s",
        "dfs -touch -m -t 20200102:030405 /d/c",
        "dfs -setfacl -m user:bob:r-x,default:group:staff:rwx /d",
        "dfs -setfattr -n user.course -v data /d/c",
        "dfsadmin -setQuota 20 /d",
        "dfsadmin -setSpaceQuota 1g /d",
    ]
    looks = [
        "dfs -ls -R /d",
        "dfs -ls /d/s/.snapshot/before",
        "dfs -cat /d/c /d/s/a /d/s/.snapshot/before/a",
        "dfs -getfacl /d",
        "dfs -getfattr -d /d/c",
        "dfs -count -q /d /",
        "dfs -du /d",
        "snapshotDiff /d/s before .",
        "lsSnapshottableDir",
        "dfsadmin -safemode get",
    ]
    refusals = ["dfs -mkdir /d/c/under", "dfs -rmdir /d", "dfs -rm /d/s/.snapshot/before/a", "dfs -cat /missing"]
    *results, report = hadoop(cluster, *changes, *looks, *refusals, "dfsadmin -report")
    for command, (text, code) in zip([*changes, *looks, *refusals], results, strict=True):
        if command in changes:
            assert code == 0, (command, text)
        else:
            ours = cluster.run(*command.split())
            assert (text, code) == (ours.stdout + ours.stderr, ours.returncode), command
    assert "Live datanodes (4):" in report[0] and "Rack: /rack2" in report[0]


def test_a_client_is_sent_to_the_published_address_of_a_datanode(unstarted_cluster):
    cluster = unstarted_cluster
    with socket.socket() as unpublished:
        unpublished.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unpublished.getsockname()[1]}"
        cluster.start("--workers", "2", "-D", f"minidfs.rpc.datanode-addresses=localhost,worker1={address}")
        cluster.ok("-put", "-", "/a", input="one\n")
        (report, _), (text, code) = hadoop(cluster, "dfsadmin -report", "dfs -cat /a")
    assert f"Name: {address}" in report and "Name: localhost:" in report
    assert code == 0 and text.endswith("one\n")
