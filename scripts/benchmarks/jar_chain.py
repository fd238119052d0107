"""A jar that runs ten small jobs, each on the output of the last."""

from pathlib import Path

from .frame import Bench, inputs
from .frame.jars import build_jar, time_jar


def run(bench: Bench) -> None:
    jar = build_jar(bench, Path(__file__).parent / "java/Chain.java")
    small = bench.put(inputs.three_lines())
    for way in ("waitForCompletion", "JobControl"):
        row = bench.row(f"A jar's chain of ten jobs, by {way}", {"Hadoop": 30})
        for system in bench.systems:
            time_jar(bench, row, system, "jar", jar, way, small)
