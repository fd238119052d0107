"""The stopwatch, and one row of the results."""

import os
import statistics
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

MOST_RUNS = 5
#: A first run is a warm-up, unless it takes longer than this. Runs also stop once they have taken this long together.
PATIENCE_SECONDS = 10.0


@dataclass
class Figure:
    """What one contender scored. CPU time and memory are the whole machine's, so they include every daemon."""

    values: list[float]
    cpu_seconds: float | None = None
    peak_mebibytes: float | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.values)


@dataclass
class Row:
    work: str
    #: For each peer, how many times better minidfs is meant to be.
    goals: dict[str, float]
    unit: str = "s"
    higher_is_better: bool = False
    figures: dict[str, Figure] = field(default_factory=dict)
    results: dict[str, object] = field(default_factory=dict)

    def time(
        self,
        who: str,
        action: Callable[[], object],
        prepare: Callable[[], object] = lambda: None,
        patience_seconds: float = PATIENCE_SECONDS,
    ) -> None:
        """Times an action. `prepare` runs before each go, off the clock."""
        runs: list[tuple[float, float, float]] = []
        while len(runs) <= MOST_RUNS and sum(run[0] for run in runs) < patience_seconds:
            prepare()
            os.sync()
            runs.append(measure(action))
        seconds, cpu, memory = zip(*(runs[1:] or runs), strict=True)
        self.note(who, Figure(list(seconds), statistics.median(cpu), max(memory)))

    def record(self, who: str, *values: float) -> None:
        """Enters figures that were measured in some other way, in the row's unit."""
        self.note(who, Figure(list(values)))

    def note(self, who: str, figure: Figure) -> None:
        self.figures[who] = figure
        print(f"{self.work}: {who} {figure.median:.4g} {self.unit}", file=sys.stderr, flush=True)

    def agree(self, who: str, result: object) -> None:
        """Every contender must give the same result, such as a digest of its output."""
        self.results[who] = result
        if any(other != result for other in self.results.values()):
            raise RuntimeError(f"the results of '{self.work}' differ: {self.results}")

    def ratio(self, peer: str) -> float:
        """How many times better minidfs did."""
        ours, theirs = self.figures["minidfs"].median, self.figures[peer].median
        return ours / theirs if self.higher_is_better else theirs / ours

    def misses(self, peer: str) -> bool:
        return self.ratio(peer) < self.goals.get(peer, 0)


def measure(action: Callable[[], object]) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds, and the most that memory in use rose by, in MiB."""
    before = peak = anonymous_mebibytes()
    done = threading.Event()

    def watch_memory() -> None:
        nonlocal peak
        while not done.wait(0.05):
            peak = max(peak, anonymous_mebibytes())

    watcher = threading.Thread(target=watch_memory)
    watcher.start()
    cpu, start = busy_seconds(), time.perf_counter()
    try:
        action()
        return time.perf_counter() - start, busy_seconds() - cpu, peak - before
    finally:
        done.set()
        watcher.join()


def busy_seconds() -> float:
    user, nice, system, _idle, _wait, irq, soft_irq = map(int, Path("/proc/stat").read_text().split()[1:8])
    return (user + nice + system + irq + soft_irq) / os.sysconf("SC_CLK_TCK")


def anonymous_mebibytes() -> float:
    return mebibytes_in(Path("/proc/meminfo"), "AnonPages:")


def proportional_mebibytes(pids: list[int]) -> float:
    """Their PSS: memory that several processes share counts once."""
    return sum(mebibytes_in(Path(f"/proc/{pid}/smaps_rollup"), "Pss:") for pid in pids)


def mebibytes_in(table: Path, name: str) -> float:
    words = table.read_text().split()
    return int(words[words.index(name) + 1]) / 1024
