"""Hadoop's Java client reading and writing through each cluster: how long it takes, and the servers' CPU time."""

from pathlib import Path

from .frame import Bench
from .frame.systems import HADOOP_CLASS_PATH

PROGRAM = Path(__file__).parent / "java/DataPathBench.java"
WORK = {
    "write": "write 1 GiB",
    "read": "read 1 GiB",
    "random": "20,000 random reads of 4 KiB",
    "flush": "5,000 flushed writes of 4 KiB",
}


def run(bench: Bench) -> None:
    times = {name: bench.row(f"Java client: {work}", {"Hadoop": 1}) for name, work in WORK.items()}
    cpu = {name: bench.row(f"Java client: {work}, servers' CPU", {"Hadoop": 2}) for name, work in WORK.items()}
    for system in bench.systems:
        java = ["java", "-cp", HADOOP_CLASS_PATH, str(PROGRAM)]
        ran = system.run(*java, system.status()["hdfs"] + bench.root, str(bench.scale), *system.pids())
        lines = [line.split() for line in ran.stdout.splitlines()]
        for name in WORK:
            # The first round warms up the client, and HDFS.
            _, *rounds = (line for line in lines if line[0] == name)
            times[name].record(system.name, *(float(line[1]) for line in rounds))
            cpu[name].record(system.name, *(max(float(line[2]), 0.01) for line in rounds))
            times[name].agree(system.name, [line[3] for line in rounds])
