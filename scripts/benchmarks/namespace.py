"""A NameNode with a million one-block files: its memory for each, and how long it takes to restart.

Each NameNode runs alone, on metadata that was made for it, so neither figure includes the DataNodes' block reports.
HDFS starts from a checkpoint with no edits to replay, and is charged only its live heap after a collection. minidfs
is charged all the memory of its process.
"""

import contextlib
import re
import shutil
import socket
import subprocess
import time
import urllib.request
from collections.abc import Callable, Iterator
from pathlib import Path

from .frame import Bench, System, inputs
from .frame.rows import mebibytes_in
from .frame.systems import Word

FILES_PER_FOLDER = 1000
FIRST_BLOCK = (1 << 30) + 1
ROOT_INODE = 16385
RESTARTS = 3


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


@contextlib.contextmanager
def serving(words: list[Word], env: dict[str, str], port: int, path: str) -> Iterator[tuple[int, float]]:
    """Starts a NameNode, and gives its process id and the seconds until it answered about the path."""
    opener, start = urllib.request.build_opener(urllib.request.ProxyHandler({})), time.perf_counter()
    quiet = subprocess.DEVNULL
    with subprocess.Popen([str(word) for word in words], env=env, stdout=quiet, stderr=quiet) as process:
        try:
            while process.poll() is None and time.perf_counter() < start + 120:
                with contextlib.suppress(OSError):
                    opener.open(f"http://127.0.0.1:{port}/webhdfs/v1{path}?op=GETFILESTATUS", timeout=60).close()
                    break
                time.sleep(0.02)
            else:
                raise RuntimeError(f"{words} did not start")
            yield process.pid, time.perf_counter() - start
        finally:
            process.kill()


def last_path(files: int) -> str:
    return f"/data/dir-{(files - 1) // FILES_PER_FOLDER:04}/file-{files - 1:07}" if files else "/"


def measure_minidfs(bench: Bench, files: int) -> tuple[float, list[float]]:
    """Its bytes of memory, and the seconds that each start took."""
    system, home, port = bench.minidfs, bench.work / f"minidfs-{files}", free_port()
    system.run(system.binary.parent / "examples/fill_namenode", home / "master/namenode", files, FILES_PER_FOLDER)
    words: list[Word] = [system.binary, "master", "--http-port", port, "--rpc-port", 0]
    seconds = []
    for _ in range(RESTARTS):
        with serving(words, system.env | {"MINIDFS_HOME": str(home)}, port, last_path(files)) as (pid, took):
            seconds.append(took)
            memory = mebibytes_in(Path(f"/proc/{pid}/status"), "RssAnon:") * 2**20
    shutil.rmtree(home)
    return memory, seconds


def image_xml(empty: str, files: int) -> Iterator[str]:
    """The dump of an empty HDFS, with the same files as fill_namenode makes."""
    folders = -(-files // FILES_PER_FOLDER)
    data, first_folder, first_file = ROOT_INODE + 1, ROOT_INODE + 2, ROOT_INODE + 2 + folders
    numbers = {
        "lastInodeId": first_file + files,
        "numInodes": 2 + folders + files,
        "lastAllocatedBlockId": FIRST_BLOCK + files,
        "genstampV2": 1001 + files,
    }
    for tag, number in numbers.items():
        empty = re.sub(f"<{tag}>[0-9]+", f"<{tag}>{number}", empty)
    head, middle, tail = re.split("(?=</INodeSection>)|(?=</INodeDirectorySection>)", empty)

    def inode(number: int, kind: str, name: str, rest: str) -> str:
        common = "<mtime>1</mtime><permission>root:supergroup:0755</permission>"
        return f"<inode><id>{number}</id><type>{kind}</type><name>{name}</name>{common}{rest}</inode>\n"

    def children(parent: int, numbers: range) -> str:
        return f"<directory><parent>{parent}</parent>{''.join(f'<child>{n}</child>' for n in numbers)}</directory>\n"

    yield head
    for n, name in enumerate(["data", *(f"dir-{n:04}" for n in range(folders))]):
        yield inode(data + n, "DIRECTORY", name, "<nsquota>-1</nsquota><dsquota>-1</dsquota>")
    for n in range(files):
        block = f"<block><id>{FIRST_BLOCK + n}</id><genstamp>{1001 + n}</genstamp><numBytes>1000</numBytes></block>"
        sizes = "<replication>3</replication><atime>1</atime><preferredBlockSize>134217728</preferredBlockSize>"
        yield inode(first_file + n, "FILE", f"file-{n:07}", f"{sizes}<blocks>{block}</blocks>")
    yield middle + children(ROOT_INODE, range(data, first_folder)) + children(data, range(first_folder, first_file))
    for n in range(folders):
        yield children(
            first_folder + n, range(first_file, first_file + files)[n * FILES_PER_FOLDER :][:FILES_PER_FOLDER]
        )
    yield tail


def measure_hadoop(bench: Bench, system: System, files: int) -> tuple[float, list[float]]:
    kept, folder, port = inputs.CACHE / f"hdfs-namenode-{files}", bench.work / "hdfs-namenode", free_port()
    settings = {
        "fs.defaultFS": f"hdfs://127.0.0.1:{free_port()}",
        "dfs.namenode.http-address": f"127.0.0.1:{port}",
        "dfs.namenode.name.dir": str(folder),
    }
    hdfs = system.command("hdfs")
    namenode: list[Word] = [*hdfs, "namenode", *(f"-D{name}={value}" for name, value in settings.items())]
    if not kept.exists():
        system.run(*namenode, "-format", "-force")
        image, xml = folder / "current/fsimage_0000000000000000000", bench.work / "image.xml"
        system.run(*hdfs, "oiv", "-p", "XML", "-i", image, "-o", xml)
        rows = image_xml(xml.read_text(), files)
        with xml.open("w") as file:
            file.writelines(rows)
        system.run(*hdfs, "oiv", "-p", "ReverseXML", "-i", xml, "-o", image)
        xml.unlink()
        kept.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, kept)
    env = system.env | {"HADOOP_CLIENT_OPTS": "--add-opens=java.base/java.lang=ALL-UNNAMED"}
    seconds = []
    for _ in range(RESTARTS if files else 1):
        shutil.copytree(kept, folder)
        with serving(namenode, env, port, last_path(files)) as (pid, took):
            seconds.append(took)
            memory = float(system.run("jcmd", pid, "GC.class_histogram").stdout.split()[-1])
        shutil.rmtree(folder)
    return memory, seconds


def run(bench: Bench) -> None:
    files = bench.scaled(1_000_000)
    memory = bench.row("NameNode memory for each of a million files", {"Hadoop": 2}, unit="B")
    restart = bench.row("NameNode restart with a million files, until a stat succeeds", {"Hadoop": 2})
    contenders: dict[str, Callable[[int], tuple[float, list[float]]]] = {"minidfs": lambda n: measure_minidfs(bench, n)}
    if hadoop := bench.hadoop:
        contenders[hadoop.name] = lambda n: measure_hadoop(bench, hadoop, n)
    for name, measure in contenders.items():
        (empty, _), (full, seconds) = measure(0), measure(files)
        memory.record(name, (full - empty) / files)
        restart.record(name, *seconds)
