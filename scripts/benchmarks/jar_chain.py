"""A jar that runs ten small jobs, each on the output of the last."""

from pathlib import Path

from .frame import Bench, inputs
from .frame.jars import time_jar


def run(bench: Bench) -> None:
    classes, jar = bench.work / "chain", bench.work / "chain.jar"
    class_path = bench.minidfs.run(bench.minidfs.binary, "classpath").stdout.strip()
    bench.minidfs.run("javac", "-proc:none", "-cp", class_path, "-d", classes, Path(__file__).with_name("Chain.java"))
    bench.minidfs.run("jar", "cfe", jar, "Chain", "-C", classes, ".")
    small = bench.put(inputs.three_lines())
    for way in ("waitForCompletion", "JobControl"):
        row = bench.row(f"A jar's chain of ten jobs, by {way}", {"Hadoop": 30})
        for system in bench.systems:
            time_jar(bench, row, system, "jar", jar, way, small)
