"""`minidfs export` runs a Rust job on real Hadoop, here on its local runner, with the same records out."""

import pytest
from conftest import EXAMPLES


@pytest.fixture
def export(unstarted_cluster, hadoop_home, tmp_path):
    (tmp_path / "conf").mkdir()
    (tmp_path / "conf/core-site.xml").write_text(
        f"<configuration><property><name>hadoop.tmp.dir</name><value>{tmp_path}/tmp</value></property></configuration>"
    )
    env = unstarted_cluster.env | {"HADOOP_HOME": str(hadoop_home), "HADOOP_CONF_DIR": str(tmp_path / "conf")}
    return lambda *args: unstarted_cluster.run("export", *args, env=env)


def parts(folder):
    return [path.read_bytes() for path in sorted(folder.glob("part-*"))]


def test_word_count_gives_the_same_part_files(unstarted_cluster, export, tmp_path):
    (tmp_path / "in").write_bytes(b"\xef\xbb\xbfpear\tfig \xd6\xd0\r\nfig plum a b c d fig\n\nlast")
    job = [EXAMPLES / "word-count", "-D", "mapreduce.job.reduces=3", "in"]
    unstarted_cluster.ok("run", *job, "here")
    exported = export(*job, "there")
    assert exported.returncode == 0, exported.stderr
    assert len(parts(tmp_path / "here")) == 3
    assert parts(tmp_path / "there") == parts(tmp_path / "here")


def test_a_join_keeps_its_inputs_own_types_partitioner_grouping_and_counters(unstarted_cluster, export, tmp_path):
    (tmp_path / "users").write_text("1,ann\n2,李\n3,cy\n")
    (tmp_path / "orders").write_text("10,2,500,tea\n11,1,70,ink\n12,2,9,pen\n13,4,1,lost\n")
    job = [EXAMPLES / "join", "-D", "mapreduce.job.reduces=2", "users", "orders"]
    unstarted_cluster.ok("run", *job, "here")
    exported = export(*job, "there")
    assert exported.returncode == 0, exported.stderr
    assert parts(tmp_path / "there") == parts(tmp_path / "here")
    assert parts(tmp_path / "here") == ["2\t李\t10\t500,tea\n2\t李\t12\t9,pen\n".encode(), b"1\tann\t11\t70,ink\n"]
    assert "Orders without a user=1" in exported.stderr


def test_what_streaming_cannot_carry_is_refused_by_name(export):
    refused = export("examples", "terasort", "-D", "mapreduce.job.reduces=2", "in", "out")
    assert refused.returncode == 1
    assert refused.stderr == "Hadoop Streaming cannot carry total_order with several reduces\n"
