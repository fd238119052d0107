"""Each kind of work at a usual size and at ten times that. Time and memory should grow tenfold at most.

Every run has a fresh cluster, so that all which its processes use is this work's. GROWTH picks shapes by a word of
their titles.
"""

import contextlib
import http.client
import os
import re
import resource
import shutil
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .frame import Bench
from .frame.rows import mebibytes_in
from .frame.systems import Minidfs, Word

TIMES = 10
#: Sorting, caches and noise add something. Work that is quadratic comes out near 100.
WORST_RATIO = 20


class Trial:
    """One run. The work that counts is done by `measure`, and anything else through `minidfs`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.minidfs = folder, Minidfs(folder / "home")
        self.command_cpu_seconds = self.command_mebibytes = self.task_mebibytes = 0.0

    def local(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def put(self, text: str) -> str:
        self.minidfs.dfs("-put", self.local("in", text), "/in")
        return "/in"

    def measure(self, *args: Word) -> str:
        """Runs `minidfs ARGS`, and gives all that it prints."""
        words = [str(word) for word in (self.minidfs.binary, *args)]
        with (self.folder / "printed").open("w+") as printed:
            command = subprocess.Popen(words, env=self.minidfs.env, stdout=printed, stderr=printed)
            # The kernel's own peak for a child starts from our size, so we look for ourselves.
            while not (ended := os.wait4(command.pid, os.WNOHANG))[0]:
                with contextlib.suppress(OSError, ValueError):
                    self.command_mebibytes = max(self.command_mebibytes, peak_mebibytes(command.pid))
                time.sleep(0.005)
            command.returncode = os.waitstatus_to_exitcode(ended[1])
            printed.seek(0)
            text = printed.read()
        if command.returncode:
            raise RuntimeError(f"{' '.join(words):.200} failed:\n{text[-2000:]}")
        self.command_cpu_seconds += ended[2].ru_utime + ended[2].ru_stime
        for peak in re.findall(r"Physical memory \(bytes\)=(\d+)", text):
            self.task_mebibytes = max(self.task_mebibytes, int(peak) / (1 << 20))
        return text

    def count_words(self, path: str, *settings: str) -> str:
        return self.measure("jar", "examples", "wordcount", "-Ddfs.replication=1", *settings, path, "/out")


def expect(found: object, wanted: object) -> None:
    if found != wanted:
        raise RuntimeError(f"expected {wanted!r}, and found {found!r:.200}")


def files_in_a_folder(trial: Trial, count: int) -> None:
    (folder := trial.folder / "many").mkdir()
    for number in range(count):
        (folder / str(number)).touch()
    trial.measure("-put", folder, "/many")
    expect(len(trial.measure("-ls", "-C", "/many/*").splitlines()), count)
    trial.measure("-rm", "/many/*")


def path_depth(trial: Trial, depth: int) -> None:
    paths = [f"{'/d' * (depth - 1)}/{number}" for number in range(300)]
    trial.measure("-mkdir", "-p", *paths)
    trial.measure("-chmod", "700", *paths)
    expect(trial.measure("-count", "/d").split()[0], str(depth - 1 + len(paths)))


def blocks_in_a_file(trial: Trial, count: int) -> None:
    text = "0123456789abcde\n" * count
    trial.measure("-Ddfs.blocksize=16", "-Ddfs.replication=1", "-put", trial.local("in", text), "/in")
    expect(trial.measure("-cat", "/in"), text)
    trial.measure("fsck", "/in", "-files", "-blocks")


def snapshots(trial: Trial, count: int) -> None:
    with webhdfs(trial) as connection:
        ask(connection, "PUT", "/s?op=MKDIRS")
        ask(connection, "PUT", "/s?op=ALLOWSNAPSHOT")
        for number in range(count):
            ask(connection, "PUT", f"/s/{number}?op=MKDIRS")
            ask(connection, "PUT", f"/s?op=CREATESNAPSHOT&snapshotname=s{number}")
        expect(len(trial.measure("-ls", "-C", "/s/.snapshot").splitlines()), count)
        for number in range(count):
            ask(connection, "DELETE", f"/s?op=DELETESNAPSHOT&snapshotname=s{number}")


def glob_alternatives(trial: Trial, count: int) -> None:
    trial.minidfs.dfs("-mkdir", *(f"/{number}.d" for number in range(count)))
    pattern = "/{" + ",".join(map(str, range(count))) + "}.*"
    expect(len(trial.measure("-ls", "-C", "-d", pattern).splitlines()), count)


def connections(trial: Trial, count: int) -> None:
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(webhdfs(trial))
        for _ in range(count):
            another = stack.enter_context(contextlib.closing(http.client.HTTPConnection(first.host, first.port)))
            for _ in range(3):
                ask(another, "GET", "/?op=GETFILESTATUS")


def line_length(trial: Trial, length: int) -> None:
    trial.measure("-Ddfs.replication=1", "-put", trial.local("in", "x" * length), "/in")
    trial.measure("streaming", "-input", "/in", "-output", "/out", "-mapper", "cat", "-reducer", "wc -c")
    expect(int(trial.minidfs.dfs("-cat", "/out/part*")), length + 2)


def counters(trial: Trial, count: int) -> None:
    script = trial.local("count.sh", f"seq {count} | sed 's/.*/reporter:counter:g,&,1/' >&2\n")
    options: list[Word] = ["-Dmapred.map.tasks=20", "-files", script, "-mapper", "sh count.sh"]
    log = trial.measure("streaming", "-input", trial.put("a\n" * 20), "-output", "/out", *options)
    expect(len(re.findall(r"\t\t\d+=20\n", log)), count)


def settings(trial: Trial, count: int) -> None:
    properties = "".join(f"<property><name>my.{n}</name><value>{n}</value></property>" for n in range(count))
    file = trial.local("site.xml", f"<configuration>{properties}</configuration>")
    trial.count_words(trial.put("a\n"), "-conf", str(file))


def shipped_files(trial: Trial, count: int) -> None:
    files = ",".join(str(trial.local(f"{number}.txt", str(number))) for number in range(count))
    trial.count_words(trial.put("a\n"), "-files", files)


def splits(trial: Trial, count: int) -> None:
    trial.count_words(trial.put("a\n" * count), "-Dmapred.max.split.size=2")
    expect(trial.minidfs.dfs("-cat", "/out/part*"), f"a\t{count}\n")


def reduces(trial: Trial, count: int) -> None:
    trial.count_words(trial.put("".join(f"{number}\n" for number in range(count))), f"-Dmapred.reduce.tasks={count}")
    expect(len(trial.minidfs.dfs("-cat", "/out/part*").splitlines()), count)


def values_of_a_key(trial: Trial, count: int) -> None:
    trial.count_words(trial.put("a a a a a a a a a a\n" * (count // 10)), "-Dminidfs.combiner=false")
    expect(trial.minidfs.dfs("-cat", "/out/part*"), f"a\t{count}\n")


SHAPES: list[tuple[str, int, Callable[[Trial, int], None]]] = [
    ("Files in a folder", 1000, files_in_a_folder),
    ("Depth of a path", 100, path_depth),
    ("Blocks in a file", 200, blocks_in_a_file),
    ("Snapshots of a folder", 300, snapshots),
    ("Alternatives in a pattern", 200, glob_alternatives),
    ("Open connections", 300, connections),
    ("Bytes in a line", 10_000_000, line_length),
    ("Counters in each task", 1000, counters),
    ("Settings of a job", 10_000, settings),
    ("Files shipped with a job", 100, shipped_files),
    ("Splits", 100, splits),
    ("Reduces", 50, reduces),
    ("Values of one key", 2_000_000, values_of_a_key),
]


def webhdfs(trial: Trial) -> contextlib.closing[http.client.HTTPConnection]:
    return contextlib.closing(http.client.HTTPConnection(trial.minidfs.status()["http"].removeprefix("http://")))


def ask(connection: http.client.HTTPConnection, method: str, request: str) -> None:
    connection.request(method, f"/webhdfs/v1{request}&user.name={Path.home().owner()}")
    with connection.getresponse() as response:
        expect((response.read(), response.status)[1], 200)


def peak_mebibytes(pid: int) -> float:
    return mebibytes_in(Path(f"/proc/{pid}/status"), "VmHWM:")


def cpu_seconds(pid: int) -> float:
    """With that of the tasks which it has run."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    #: The peaks of the command and of the largest task, and how far those of the servers rose.
    mebibytes: float


def cost_of(work: Callable[[Trial, int], None], size: int, folder: Path) -> Cost:
    folder.mkdir()
    trial = Trial(folder)
    trial.minidfs.start()
    try:
        pids = trial.minidfs.pids()
        cpu, memory, start = sum(map(cpu_seconds, pids)), sum(map(peak_mebibytes, pids)), time.perf_counter()
        work(trial, size)
        return Cost(
            time.perf_counter() - start,
            sum(map(cpu_seconds, pids)) - cpu + trial.command_cpu_seconds,
            sum(map(peak_mebibytes, pids)) - memory + trial.command_mebibytes + trial.task_mebibytes,
        )
    finally:
        trial.minidfs.stop()
        shutil.rmtree(folder)


def run(bench: Bench) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    too_fast = []
    for title, size, work in SHAPES:
        if os.environ.get("GROWTH", "").lower() not in title.lower():
            continue
        usual, large = (cost_of(work, amount, bench.work / "growth") for amount in (size, TIMES * size))
        title += f", {size:,} to {TIMES * size:,}"
        for what, unit, before, after, is_judged in [
            ("time", "s", usual.seconds, large.seconds, False),
            ("CPU time", "s", usual.cpu_seconds, large.cpu_seconds, True),
            ("memory", "MiB", usual.mebibytes, large.mebibytes, True),
        ]:
            row = bench.row(f"{title}: {what}, from {before:.3g} {unit}", {}, unit="times")
            row.record("minidfs", ratio := after / before)
            if is_judged and ratio > WORST_RATIO:
                too_fast.append(row.work)
    if too_fast:
        raise RuntimeError(f"these grow faster than the work: {'; '.join(too_fast)}")
