"""Creating, opening, examining, renaming and deleting empty files, through Hadoop's Java client on both sides."""

from collections import defaultdict
from pathlib import Path

from .frame import Bench
from .frame.systems import HADOOP_CLASS_PATH

PROGRAM = Path(__file__).parent / "java/Metadata.java"


def run(bench: Bench) -> None:
    rounds: dict[tuple[int, str], dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for system in bench.systems:
        folder = f"{system.status()['hdfs']}{bench.root}/metadata"
        ran = system.run("java", "-cp", HADOOP_CLASS_PATH, PROGRAM, folder, bench.scaled(8000) + 4, system.pids()[0])
        for threads, operation, *figures in map(str.split, ran.stdout.splitlines()):
            rounds[int(threads), operation][system.name].append([float(figure) for figure in figures])
    for column, (suffix, unit) in enumerate([("", "ops/s"), (", NameNode's CPU", "µs")]):
        for (count, operation), by_system in sorted(rounds.items(), key=lambda item: item[0][0]):
            work = f"Java client, {operation}, {count} thread{'s' * (count > 1)}{suffix}"
            row = bench.row(work, {"Hadoop": 2}, unit=unit, higher_is_better=not suffix)
            for name, measured in by_system.items():
                row.record(name, *(one[column] for one in measured))
