"""The peak memory of a task, which must not grow with its input."""

import re

from .frame import Bench

BUFFER_MEBIBYTES = 64
SETTINGS = [
    f"-Dmapreduce.task.io.sort.mb={BUFFER_MEBIBYTES}",
    f"-Dmapreduce.reduce.memory.totalbytes={BUFFER_MEBIBYTES}m",
]


def run(bench: Bench) -> None:
    minidfs, rows, output = bench.minidfs, f"{bench.root}/rows", f"{bench.root}/output"
    for gibibytes in (1, 10):
        minidfs.example("teragen", "-Ddfs.replication=1", bench.scaled((gibibytes << 30) // 100), rows)
        # Two maps take half of the input each, so their spills grow in number with it.
        whole_files = f"-Dmapreduce.input.fileinputformat.split.minsize={1 << 50}"
        log = minidfs.example("terasort", *SETTINGS, whole_files, rows, output)
        minidfs.remove(rows, output)
        for task, peak in re.findall(r"Peak (\w+) Physical memory \(bytes\)=(\d+)", log):
            work = f"Peak memory of a {task.lower()} with a {BUFFER_MEBIBYTES} MiB buffer, sorting {gibibytes} GiB"
            bench.row(work, {}, unit="MiB").record("minidfs", int(peak) / (1 << 20))
