"""Starting a cluster, its memory when idle, and putting and getting one large file."""

import shutil
from functools import partial

from .frame import Bench, System, inputs
from .frame.rows import proportional_mebibytes
from .frame.systems import digest_of_file


def run(bench: Bench) -> None:
    start = bench.row("Start 4 workers, until a write succeeds", {"Hadoop": 100})
    memory = bench.row("Memory of the idle cluster (PSS)", {"Hadoop": 30}, unit="MiB")
    small = inputs.three_lines()

    def wipe(system: System) -> None:
        system.stop()
        if system is bench.minidfs:
            shutil.rmtree(bench.minidfs.home)

    def start_and_write(system: System) -> None:
        system.start()
        system.dfs("-put", small, "/first")

    for system in bench.systems if bench.owns_hadoop else [bench.minidfs]:
        start.time(system.name, partial(start_and_write, system), prepare=partial(wipe, system))
        memory.record(system.name, proportional_mebibytes(system.pids()))
        system.dfs("-mkdir", "-p", bench.root)

    put = bench.row("Put 1 GiB, three replicas, synced", {"Hadoop": 2})
    get = bench.row("Get 1 GiB", {"Hadoop": 2})
    large, stored, fetched = inputs.words(bench.scaled(1 << 30)), f"{bench.root}/large", bench.work / "fetched"
    get.agree("the original", digest_of_file(large))
    for system in bench.systems:
        put.time(system.name, partial(system.dfs, "-put", large, stored), prepare=partial(system.remove, stored))
        get.time(system.name, partial(system.dfs, "-get", stored, fetched), prepare=partial(fetched.unlink, True))
        get.agree(system.name, digest_of_file(fetched))
    fetched.unlink()
