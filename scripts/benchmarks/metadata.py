"""Creating, opening, examining, renaming and deleting empty files, through Hadoop's Java client on both sides."""

from collections import defaultdict
from pathlib import Path

from .frame import Bench
from .frame.systems import HADOOP_HOME

PROGRAM = Path(__file__).parent / "java/Metadata.java"


def run(bench: Bench) -> None:
    rates: dict[tuple[int, str], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for system in bench.systems:
        folder = f"{system.status()['hdfs']}{bench.root}/metadata"
        classpath = f"{HADOOP_HOME}/resources:{HADOOP_HOME}/lib/*"
        ran = system.run("java", "-cp", classpath, PROGRAM, folder, bench.scaled(8000) + 4)
        for threads, operation, rate in map(str.split, ran.stdout.splitlines()):
            rates[int(threads), operation][system.name].append(float(rate))
    for (count, operation), by_system in sorted(rates.items(), key=lambda item: item[0][0]):
        work = f"Java client, {operation}, {count} thread{'s' * (count > 1)}"
        row = bench.row(work, {"Hadoop": 2}, unit="ops/s", higher_is_better=True)
        for name, values in by_system.items():
            row.record(name, *values)
