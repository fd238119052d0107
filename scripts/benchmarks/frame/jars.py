"""Racing one jar on minidfs, on YARN and on Hadoop's local runner."""

import time
from pathlib import Path

from .bench import Bench
from .rows import Row, busy_seconds
from .systems import CORES, System, Word

LOCAL_RUNNER = "Hadoop's local runner"
#: It reads and writes HDFS too, and runs a task on each core.
LOCALLY = [
    "-Dmapreduce.framework.name=local",
    f"-Dmapreduce.local.map.tasks.maximum={CORES}",
    f"-Dmapreduce.local.reduce.tasks.maximum={CORES}",
]


def build_jar(bench: Bench, source: Path) -> Path:
    """A jar whose main class is the one in this file."""
    jar, classes = bench.work / f"{source.stem}.jar", bench.work / source.stem
    libraries = bench.minidfs.run(bench.minidfs.binary, "classpath").stdout.strip()
    bench.minidfs.run("javac", "-proc:none", "-cp", libraries, "-d", classes, source)
    bench.minidfs.run("jar", "--create", "--file", jar, "--main-class", source.stem, "-C", classes, ".")
    return jar


def settle() -> None:
    """Waits until the next driver's JVM has warmed up, as it does while a user types the next command."""
    for _ in range(16):
        before = busy_seconds()
        time.sleep(0.25)
        if busy_seconds() - before < 0.08:
            return


def time_jar(bench: Bench, row: Row, system: System, *words: Word, who: str = "") -> None:
    """The words are a whole command, except for the output folder."""
    output = f"{bench.root}/output"

    def prepare() -> None:
        system.remove(output)
        settle()

    row.time(who or system.name, lambda: system.run(*system.command("hadoop"), *words, output), prepare)
    row.agree(who or system.name, system.digest(f"{output}/part-*"))
