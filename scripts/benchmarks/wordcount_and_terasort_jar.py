"""Hadoop's own examples jar on large inputs. Its times on YARN are those of `wordcount` and `terasort`, if they ran."""

from .frame import Bench, inputs
from .frame.jars import LOCAL_RUNNER, LOCALLY, time_jar
from .frame.jobs import REDUCES
from .frame.systems import examples_jar


def race_example(bench: Bench, work: str, name: str, *args: str) -> None:
    on_yarn = next((row.figures.get("Hadoop") for row in bench.rows if row.work == work), None)
    row = bench.row(f"{work}, from a jar", {"Hadoop": 3, LOCAL_RUNNER: 3})
    command = ["jar", str(examples_jar()), name]
    time_jar(bench, row, bench.minidfs, *command, *args)
    if bench.hadoop:
        time_jar(bench, row, bench.hadoop, *command, *LOCALLY, *args, who=LOCAL_RUNNER)
        if on_yarn:
            row.note("Hadoop", on_yarn)
        else:
            time_jar(bench, row, bench.hadoop, *command, *args)


def run(bench: Bench) -> None:
    text = bench.put(inputs.words(bench.scaled(1 << 30)))
    race_example(bench, "Word count, 1 GiB, a million distinct words", "wordcount", text)

    race_example(bench, "TeraSort, 1 GB", "terasort", REDUCES, bench.put(bench.teragen()))
