"""Hadoop's own examples jar, counting the words of three lines."""

from .frame import Bench, inputs
from .frame.jars import LOCAL_RUNNER, LOCALLY, time_jar
from .frame.systems import examples_jar


def run(bench: Bench) -> None:
    small = bench.put(inputs.three_lines())
    command = ["jar", str(examples_jar()), "wordcount"]
    warm = bench.row("A jar's word count, three lines, warm", {"Hadoop": 30, LOCAL_RUNNER: 5})
    for system in bench.systems:
        time_jar(bench, warm, system, *command, small)
    if bench.hadoop:
        time_jar(bench, warm, bench.hadoop, *command, *LOCALLY, small, who=LOCAL_RUNNER)

    cold = bench.row("A jar's word count, three lines, cold", {LOCAL_RUNNER: 1})
    output = f"{bench.root}/cold"

    def restart() -> None:
        """A cluster's JVMs go with it."""
        bench.minidfs.stop()
        bench.minidfs.start()
        bench.minidfs.remove(output)

    cold.time("minidfs", lambda: bench.minidfs.jar(*command[1:], small, output), restart)
    if bench.hadoop:
        cold.note(LOCAL_RUNNER, warm.figures[LOCAL_RUNNER])
