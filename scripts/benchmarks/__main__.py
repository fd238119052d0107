"""Races minidfs against real Hadoop, Spark and DuckDB in one run, checks their outputs, and prints a table."""

import argparse
import contextlib
import dataclasses
import importlib
import json
import os
import pkgutil
import sys
import tempfile
import time
import traceback
from pathlib import Path

from .frame import Bench
from .frame.chart import draw
from .frame.report import table
from .frame.systems import Hadoop, Minidfs


def main() -> int:
    modules = pkgutil.iter_modules([str(Path(__file__).parent)])
    names = [module.name for module in modules if not module.ispkg and not module.name.startswith("_")]
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(names)}; the default is all")
    parser.add_argument("--alone", action="store_true", help="time minidfs without its peers")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the size of the large inputs")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every figure here")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the ratios here, as .svg or .png")
    args = parser.parse_args()
    if unknown := set(args.groups) - set(names):
        parser.error(f"no such group: {', '.join(unknown)}")

    failed = []
    with contextlib.ExitStack() as cleanup:
        work = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="minidfs-bench-")))
        hadoop = None if args.alone else Hadoop()
        owns_hadoop = not (hadoop and hadoop.pids())
        bench = Bench(Minidfs(work / "home"), hadoop, work, f"/bench-{os.getpid()}", args.scale, owns_hadoop)
        for system in bench.systems if owns_hadoop else [bench.minidfs]:
            cleanup.callback(system.stop)
            system.start()
        for name in args.groups or names:
            start = time.monotonic()
            if not run_group(name, bench):
                failed.append(name)
            print(f"{name} took {time.monotonic() - start:.0f} s", file=sys.stderr, flush=True)
            if args.json:
                args.json.write_text(json.dumps([dataclasses.asdict(row) for row in bench.rows], default=str))
    print(table(bench.rows))
    if args.chart:
        draw(bench.rows, args.chart)
    if failed:
        print(f"failed: {', '.join(failed)}", file=sys.stderr)
    return len(failed)


def run_group(name: str, bench: Bench) -> bool:
    """A group that fails is reported, and the long run goes on."""
    try:
        for system in bench.systems:
            system.dfs("-mkdir", "-p", bench.root)
        importlib.import_module(f".{name}", __package__).run(bench)
        for system in bench.systems:
            system.remove(bench.root)
    except Exception:
        traceback.print_exc()
        return False
    return True


sys.exit(main())
