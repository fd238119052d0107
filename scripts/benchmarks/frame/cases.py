"""Inputs and settings for word count that nothing was tuned to."""

import gzip
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .bench import Bench
from .inputs import cached, letters, lines_of, words, zipf
from .jars import LOCAL_RUNNER, LOCALLY, settle
from .rows import Row
from .systems import CORES, System

#: Runs word count, given the options, the input and the output.
Count = Callable[[System, list[str], str, str], object]


@dataclass
class Case:
    name: str
    local: Path
    reduces: int = CORES
    combine: bool = True
    #: How many copies of the job run at once.
    jobs: int = 1
    #: YARN starts a JVM for each task, and would need up to an hour. Hadoop's local runner is then its best.
    has_many_tasks: bool = False

    @property
    def peer(self) -> str:
        return LOCAL_RUNNER if self.has_many_tasks else "Hadoop"

    def time(self, bench: Bench, row: Row, system: System, path: str, count: Count) -> str:
        """Times the job on one system, checks its result against the row's others, and gives its part files."""
        output, who = f"{bench.root}/output", system.name
        options = [f"-Dmapreduce.job.reduces={self.reduces}", f"-Dminidfs.combiner={str(self.combine).lower()}"]
        if system is bench.hadoop and self.has_many_tasks:
            # Each of its maps clears the whole buffer, however little it reads.
            who, options = LOCAL_RUNNER, [*options, *LOCALLY, "-Dmapreduce.task.io.sort.mb=16"]

        def run() -> None:
            with ThreadPoolExecutor(self.jobs) as threads:
                list(threads.map(lambda job: count(system, options, path, f"{output}/{job}"), range(self.jobs)))

        def prepare() -> None:
            system.remove(output)
            settle()

        row.time(who, run, prepare, patience_seconds=4)
        row.agree(who, system.digest(f"{output}/*/part-*"))
        return f"{output}/*/part-*"


def long_keys(random: np.random.Generator) -> Iterator[bytes]:
    start = np.tile(np.frombuffer(b"https://example.org/articles/", np.uint8), (200_000, 1))
    return zipf(random, np.hstack([start, letters(random, len(start), 10, 40)]))


def distinct_keys(random: np.random.Generator) -> Iterator[bytes]:
    while True:
        yield lines_of(random, letters(random, 1_000_000, 10, 14))[:-1] + b"\n"


def chinese(random: np.random.Generator) -> Iterator[bytes]:
    characters = random.integers(0x4E00, 0x5A00, (300_000, 4))
    lengths = random.integers(1, 5, len(characters))
    found = ["".join(map(chr, word[:length])).encode() for word, length in zip(characters, lengths, strict=True)]
    return zipf(random, np.array(found, "S12").view(np.uint8).reshape(-1, 12))


def hot_key(random: np.random.Generator) -> Iterator[bytes]:
    while True:
        yield b"again again again again again again again again\n" * 100_000


def packed(text: Path, target: Path) -> Path:
    with text.open("rb") as source, gzip.open(target, "wb", compresslevel=1) as file:
        shutil.copyfileobj(source, file)
    return target


def scattered(text: Path, folder: Path, files: int) -> Path:
    lines = text.read_bytes().splitlines(keepends=True)
    folder.mkdir(exist_ok=True)
    for index in range(files):
        (folder / f"{index}.txt").write_bytes(b"".join(lines[index::files]))
    return folder


def cases(bench: Bench, mebibytes: int, files: int) -> Iterator[Case]:
    size, small, files = bench.scaled(mebibytes << 20), words(2 << 20), bench.scaled(files)
    yield Case(f"{mebibytes} MiB, long keys", cached("long-keys", size, long_keys))
    yield Case(f"{mebibytes} MiB, every key distinct", cached("distinct-keys", size, distinct_keys))
    yield Case(f"{mebibytes} MiB, Chinese text", cached("chinese", size, chinese))
    yield Case(f"{mebibytes} MiB, one hot key", cached("hot-key", size, hot_key))
    yield Case(f"{mebibytes} MiB, no combiner", words(size), combine=False)
    yield Case(f"{mebibytes} MiB, in gzip", packed(words(size), bench.work / "words.gz"))
    yield Case(f"2 MiB in {files:,} files", scattered(small, bench.work / f"files{files}", files), has_many_tasks=True)
    yield Case("2 MiB, 200 reduces", small, reduces=200, has_many_tasks=True)
    yield Case("2 MiB, six jobs at once", small, reduces=1, jobs=6)
