"""Spark in local mode. Like DuckDB, it reads and writes local files, with no replicas and no sync."""

import os
import shutil
import subprocess
from pathlib import Path

import duckdb

from .bench import Bench
from .rows import Row
from .systems import CORES, SCRIPTS, Word

JOBS = SCRIPTS / "benchmarks/spark_job"
OPTIONS = ["--master=local[*]", "--driver-memory=6g", "--conf=spark.ui.enabled=false"]


def time_spark(bench: Bench, row: Row, job: str, *inputs: Word, reduces: int = CORES) -> Path:
    """Times a whole `spark-submit` of a function in `spark_job/jobs.py`, and gives its output folder."""
    assert bench.hadoop
    programs = bench.hadoop.run(SCRIPTS / "python-env", "spark", JOBS / "requirements.txt").stdout.strip()
    output = bench.work / "spark"
    environment = bench.minidfs.env | {"PATH": f"{programs}:{os.environ['PATH']}", "SPARK_LOCAL_IP": "127.0.0.1"}
    command = [f"{programs}/spark-submit", *OPTIONS, *map(str, [JOBS / "jobs.py", job, reduces, output, *inputs])]

    def submit() -> None:
        ran = subprocess.run(command, env=environment, cwd=bench.work, capture_output=True, text=True)
        if ran.returncode:
            raise RuntimeError(f"Spark failed:\n{ran.stdout[-1500:]}{ran.stderr[-1500:]}")

    row.time("Spark", submit, prepare=lambda: shutil.rmtree(output, ignore_errors=True))
    return output


def race_spark(bench: Bench, row: Row, parts: str, job: str, *inputs: Word, reduces: int = CORES) -> None:
    """The same, for a job that writes text. Spark deals keys to part files by a hash of its own, so its lines are
    compared with those of minidfs's `parts` in any order."""
    if not bench.hadoop:
        return
    theirs, ours = time_spark(bench, row, job, *inputs, reduces=reduces), bench.work / "ours"
    bench.minidfs.dfs("-getmerge", parts, ours)
    if digest_of_lines(f"{theirs}/**/part-*") != digest_of_lines(str(ours)):
        raise RuntimeError(f"Spark's result of '{row.work}' differs")
    shutil.rmtree(theirs)
    ours.unlink()


def digest_of_lines(pattern: str) -> object:
    lines = f"read_csv('{pattern}', columns={{'line': 'VARCHAR'}}, header=false, auto_detect=false, quote='', sep='|')"
    return duckdb.execute(f"SELECT count(*), sum(hash(line)) FROM {lines}").fetchall()
