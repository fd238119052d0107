"""Word count in Rust and from a jar, on inputs and settings that the headline figure does not meet."""

from pathlib import Path

from .frame import Bench, System
from .frame.cases import cases
from .frame.jars import build_jar
from .frame.spark import race_spark


def in_rust(system: System, options: list[str], path: str, output: str) -> None:
    system.example("wordcount", *options, path, output)


def run(bench: Bench) -> None:
    jar = build_jar(bench, Path(__file__).parent / "java/Count.java")

    def in_java(system: System, options: list[str], path: str, output: str) -> None:
        system.jar(jar, *options, path, output)

    for case in cases(bench, mebibytes=256, files=2000):
        path = bench.put(case.local)
        rust = bench.row(f"Rust: {case.name}", {case.peer: 20, "Spark": 10})
        parts = case.time(bench, rust, bench.minidfs, path, in_rust)
        if bench.hadoop:
            case.time(bench, rust, bench.hadoop, path, in_java)
        if case.jobs > 1:
            race_spark(bench, rust, parts, "count_at_once", case.local, case.jobs, reduces=case.reduces)
        else:
            job = "count" if case.combine else "count_without_combiner"
            race_spark(bench, rust, parts, job, case.local, reduces=case.reduces)

        java = bench.row(f"Jar: {case.name}", {case.peer: 2})
        java.results = rust.results
        java.agree("Rust", rust.results["minidfs"])
        case.time(bench, java, bench.minidfs, path, in_java)
        if bench.hadoop:
            java.note(case.peer, rust.figures[case.peer])
