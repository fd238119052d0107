"""The results, as a chart of ratios."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from .jars import LOCAL_RUNNER
from .rows import Row

MARKS = {
    "Hadoop": ("o", "#0072b2"),
    LOCAL_RUNNER: ("D", "#56b4e9"),
    "Spark": ("^", "#e69f00"),
    "DuckDB": ("s", "#009e73"),
}
TICKS = [0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500]


def draw(rows: list[Row], target: Path) -> None:
    """A line for each row, with a mark for each peer. A hollow mark misses its goal."""
    rows = [row for row in rows if "minidfs" in row.figures and MARKS.keys() & row.figures.keys()]
    figure = Figure(figsize=(10, 1.2 + 0.19 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for peer, (marker, colour) in MARKS.items():
        axes.plot([], [], marker, color=colour, label=peer)
        for line, row in enumerate(rows):
            if peer in row.figures:
                fill = "white" if row.misses(peer) else colour
                axes.plot(row.ratio(peer), line, marker, color=colour, markerfacecolor=fill, markersize=5)
    axes.plot([], [], "o", color="grey", markerfacecolor="white", label="Hollow: short of its goal")
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.set_xticks(TICKS, [f"{tick:g}×" for tick in TICKS])
    axes.set_yticks(range(len(rows)), [row.work for row in rows], fontsize=8)
    axes.set_ylim(len(rows), -1)
    axes.set_xlabel("How many times better minidfs does")
    axes.tick_params(top=True, labeltop=True)
    axes.grid(color="#e4e4e4")
    figure.legend(loc="outside upper center", ncols=len(MARKS) + 1, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "minidfs"}):
        figure.savefig(target, metadata={"Date": None} if target.suffix == ".svg" else None)
