"""Racing one job on each cluster."""

from collections.abc import Callable
from functools import partial

from .bench import Bench
from .rows import Row
from .systems import CORES, System

#: One reduce for each core, on both sides.
REDUCES = f"-Dmapreduce.job.reduces={CORES}"


def race(bench: Bench, row: Row, job: Callable[[System, str], object]) -> str:
    """Times `job(system, output)` on each system, and checks that the part files agree. Gives the output's path."""
    output = f"{bench.root}/output"
    for system in bench.systems:
        row.time(system.name, partial(job, system, output), prepare=partial(system.remove, output))
        row.agree(system.name, system.digest(f"{output}/part-*"))
    return output
