"""The Python packages hdfs and fsspec, and pandas through them, against WebHDFS."""

import getpass
import io
import random

import fsspec
import hdfs
import pandas
import pytest

FRAME = pandas.DataFrame({"name": ["张三", "a,b", "c"], "mark": [91.5, 60.0, 77.0]})
NAMES = ["a b", "a+b", "100%", "d=1", "a;b", "成绩", "a#b", "a?b"]


@pytest.fixture
def client(cluster):
    return hdfs.InsecureClient(cluster.status()["http"])


@pytest.fixture
def fs(cluster):
    return fsspec.url_to_fs(cluster.status()["http"].replace("http", "webhdfs"), user=getpass.getuser())[0]


def test_hdfs_moves_a_folder_up_and_down(client, tmp_path):
    (tmp_path / "up/sub").mkdir(parents=True)
    files = {f"sub/{name}": name.encode() for name in NAMES} | {"empty": b"", "big": random.randbytes(3_000_000)}
    for name, data in files.items():
        (tmp_path / "up" / name).write_bytes(data)
    client.upload("/up", str(tmp_path / "up"), n_threads=4)
    client.rename("/up", "/moved")
    assert client.list("/moved/sub") == sorted(NAMES)
    assert client.content("/moved")["length"] == sum(map(len, files.values()))
    client.download("/moved", str(tmp_path / "down"), n_threads=4)
    assert {name: (tmp_path / "down" / name).read_bytes() for name in files} == files
    assert client.delete("/moved", recursive=True)
    assert client.status("/moved", strict=False) is None


def test_hdfs_hears_why_something_fails(client):
    client.write("relative", "in the home folder")
    with pytest.raises(hdfs.HdfsError, match="already exists"):
        client.write("relative", b"x" * 5_000_000)
    with pytest.raises(hdfs.HdfsError, match="does not exist"):
        client.status("/none")
    with pytest.raises(hdfs.HdfsError, match="not found"):
        client.write("/none", "x", append=True)


def test_pandas_through_hdfs(client):
    with client.write("/marks.csv", encoding="utf-8") as writer:
        FRAME.to_csv(writer, index=False)
    client.write("/marks.parquet", FRAME.to_parquet())
    with client.read("/marks.csv", encoding="utf-8") as text, client.read("/marks.parquet") as parquet:
        assert pandas.read_csv(text).equals(FRAME)
        assert pandas.read_parquet(io.BytesIO(parquet.read())).equals(FRAME)


def test_fsspec_writes_in_pieces_and_reads_ranges(fs):
    data = random.randbytes(12_000_000)
    with fs.open("/d/f", "wb") as file:
        for start in range(0, len(data), 1_000_003):
            file.write(data[start : start + 1_000_003])
    assert fs.cat_file("/d/f", 5_000_000, 5_000_100) == data[5_000_000:5_000_100]
    fs.copy("/d/f", "/d/g")
    assert fs.cat("/d/g") == data
    assert fs.ukey("/d/f") == fs.ukey("/d/g")
    assert fs.glob("/d/*") == ["/d/f", "/d/g"]
    with pytest.raises(FileNotFoundError):
        fs.cat("/d/none")


def test_pandas_through_fsspec(fs):
    FRAME.to_parquet("/marks", filesystem=fs, partition_cols=["name"])
    read = pandas.read_parquet("/marks", filesystem=fs)
    assert dict(zip(read["name"], read["mark"], strict=True)) == dict(FRAME.values)
