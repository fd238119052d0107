"""What a killed worker costs: the time until its blocks are copied, and the delay to a sort that was half done."""

import getpass
import json
import os
import signal
import threading
import time
import urllib.request
from pathlib import Path

from .frame import Bench, System
from .frame.jobs import REDUCES
from .frame.rows import Row
from .frame.systems import Hadoop, Minidfs

ABSENT = "minidfs, the worker absent from the start"
PATIENCE_SECONDS = 120
#: minidfs's timers and its limit on copies. A DataNode is dead after ten heartbeats and two rechecks.
HADOOP_SETTINGS = [
    "dfs.heartbeat.interval=1",
    "dfs.namenode.heartbeat.recheck-interval=50",
    "dfs.namenode.redundancy.interval.seconds=1",
    "dfs.namenode.replication.max-streams=8",
    "dfs.namenode.replication.max-streams-hard-limit=8",
    "dfs.namenode.replication.work.multiplier.per.iteration=32",
]


def holders(http: str, path: str) -> list[set[str]]:
    """The DataNodes of each block."""
    url = f"{http}/webhdfs/v1{path}?op=GETFILEBLOCKLOCATIONS&user.name={getpass.getuser()}"
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as reply:
        return [set(block["names"]) for block in json.load(reply)["BlockLocations"]["BlockLocation"]]


def await_replicas(http: str, path: str, nodes: int) -> None:
    """Until each block has three replicas, on this many nodes in all."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        blocks = holders(http, path)
        if all(len(block) == 3 for block in blocks) and len(set().union(*blocks)) == nodes:
            return
        time.sleep(0.05)
    raise RuntimeError(f"the blocks of {path} never came to have three replicas on {nodes} nodes")


def time_repair(row: Row, system: System, local: Path, path: str, victim: int) -> None:
    """Leaves the victim dead."""
    # At least 32 blocks at any scale, so that every node has some.
    system.dfs(f"-Ddfs.blocksize={max(1, local.stat().st_size // 32 // 1024)}k", "-put", local, path)
    http = system.status()["http"]
    await_replicas(http, path, nodes=4)
    os.sync()
    start = time.perf_counter()
    os.kill(victim, signal.SIGKILL)
    await_replicas(http, path, nodes=3)
    row.record(system.name, time.perf_counter() - start)
    row.agree(system.name, system.digest(path))
    system.remove(path)


def time_hadoops_repair(row: Row, hadoop: Hadoop, local: Path) -> None:
    hadoop.stop()
    try:
        hadoop.run(hadoop.script, "start", "--hdfs-only", *(f"-D{setting}" for setting in HADOOP_SETTINGS))
        time_repair(row, hadoop, local, "/repaired", hadoop.status()["pids"]["datanode3"])
    finally:
        hadoop.stop()
        hadoop.start()


def time_sort(minidfs: Minidfs, row: Row, rows: str, victim: int | None = None, kill_after: float = 0) -> float:
    output, report = f"{rows}.sorted", f"{rows}.report"

    def kill() -> None:
        if victim:
            os.kill(victim, signal.SIGKILL)

    killer = threading.Timer(kill_after, kill)
    os.sync()
    start = time.perf_counter()
    killer.start()
    # TeraSort's single replica of the output would be lost with a worker that had finished a reduce.
    minidfs.example("terasort", REDUCES, "-Dmapreduce.terasort.output.replication=2", rows, output)
    seconds = time.perf_counter() - start
    killer.join()
    minidfs.example("teravalidate", output, report)
    if not (verdict := minidfs.dfs("-cat", f"{report}/part-*")).startswith("checksum") or verdict.count("\n") != 1:
        raise RuntimeError(f"teravalidate found faults: {verdict[:1000]}")
    row.agree("minidfs" if victim is None else f"without process {victim}", verdict)
    minidfs.remove(output, report)
    return seconds


def run(bench: Bench) -> None:
    minidfs, rows, local = bench.minidfs, f"{bench.root}/rows", bench.teragen()
    repair = bench.row("From a killed worker to full replication of 1 GB; 10 s are the timer's", {"Hadoop": 1})
    sort = bench.row("TeraSort, 1 GB, a worker killed half way", {ABSENT: 1 / 1.25})
    try:
        time_repair(repair, minidfs, local, rows, minidfs.pids()[-1])
        minidfs.dfs("-put", local, rows)
        _warm_up, *absent = (time_sort(minidfs, sort, rows) for _ in range(4))
        sort.record(ABSENT, *absent)

        minidfs.run(minidfs.binary, "node", "start")
        minidfs.dfs("-put", "-f", local, rows)
        killed = []
        # Each worker in turn, since only some of them have a reduce to lose.
        for victim in minidfs.pids()[1:]:
            killed.append(time_sort(minidfs, sort, rows, victim, kill_after=sort.figures[ABSENT].median / 2))
            minidfs.run(minidfs.binary, "node", "start")
            minidfs.dfs("-put", "-f", local, rows)
        sort.record("minidfs", *killed)
    finally:
        minidfs.run(minidfs.binary, "node", "start")
    if bench.hadoop and bench.owns_hadoop:
        time_hadoops_repair(repair, bench.hadoop, local)
