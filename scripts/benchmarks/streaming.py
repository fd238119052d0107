"""Word count in Python through Streaming. The floor is the two scripts alone, on every core, with no sort between."""

import os
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

from .frame import Bench, System, inputs
from .frame.jobs import REDUCES, race
from .frame.systems import CORES

MAPPER, REDUCER = (Path(__file__).with_name("streaming_job") / name for name in ("mapper.py", "reducer.py"))
#: Python as a task gets it, with its output buffered.
BARE_ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}


def count_words(path: str, options: list[str], system: System, output: str) -> None:
    commands = ["-mapper", f"'{sys.executable}' {MAPPER.name}", "-reducer", f"'{sys.executable}' {REDUCER.name}"]
    system.streaming(*options, "-files", f"{MAPPER},{REDUCER}", "-input", path, "-output", output, *commands)


def cut_for_bare_scripts(text: Path, work: Path) -> None:
    """Gives each core an equal share of the mapper's input, and of the reducer's."""
    text_name, mapper = shlex.quote(str(text)), shlex.join([sys.executable, str(MAPPER)])
    steps = f"split -n l/{CORES} {text_name} map- && {mapper} <{text_name} | LC_ALL=C sort >sorted"
    subprocess.run(
        f"{steps} && split -n l/{CORES} sorted reduce- && rm sorted",
        shell=True,
        env=BARE_ENVIRONMENT,
        cwd=work,
        check=True,
    )


def run_bare_scripts(work: Path) -> None:
    for script, pattern in (MAPPER, "map-*"), (REDUCER, "reduce-*"):
        processes = []
        for share in work.glob(pattern):
            with share.open("rb") as lines:
                command = [sys.executable, str(script)]
                processes.append(
                    subprocess.Popen(command, stdin=lines, stdout=subprocess.DEVNULL, env=BARE_ENVIRONMENT)
                )
        if any([process.wait() for process in processes]):
            raise RuntimeError(f"{script} failed")


def run(bench: Bench) -> None:
    row = bench.row("Python Streaming word count, three lines", {"Hadoop": 100})
    race(bench, row, partial(count_words, bench.put(inputs.three_lines()), []))

    text = inputs.words(bench.scaled(100 << 20))
    row = bench.row("Python Streaming word count, 100 MiB", {"Hadoop": 3, "Bare scripts": 1 / 1.2})
    race(bench, row, partial(count_words, bench.put(text), [REDUCES, f"-Dmapreduce.job.maps={CORES}"]))
    cut_for_bare_scripts(text, bench.work)
    row.time("Bare scripts", partial(run_bare_scripts, bench.work))
