"""Word count in Python through Streaming, on the kinds of input of `untuned`. Python is slow, so they are smaller."""

from .frame import Bench, System
from .frame.cases import cases
from .streaming import count_words


def in_python(system: System, options: list[str], path: str, output: str) -> None:
    count_words(path, options, system, output)


def run(bench: Bench) -> None:
    # These scripts have no combiner in any case.
    for case in (case for case in cases(bench, mebibytes=32, files=500) if case.combine):
        path, row = bench.put(case.local), bench.row(f"Streaming: {case.name}", {case.peer: 2})
        for system in bench.systems:
            case.time(bench, row, system, path, in_python)
