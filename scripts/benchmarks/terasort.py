"""TeraSort of 1 GB, with one replica of the output as its rules ask. DuckDB and Spark sort from Parquet to Parquet."""

from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .frame import Bench
from .frame.jobs import REDUCES, race
from .frame.spark import time_spark
from .frame.systems import digest_of


def to_parquet(rows: Path, parquet: Path) -> None:
    table = np.fromfile(rows, np.uint8).reshape(-1, 100)

    def column(bytes_: slice) -> object:
        part = np.ascontiguousarray(table[:, bytes_])
        return pa.Array.from_buffers(pa.binary(part.shape[1]), len(part), [None, pa.py_buffer(part)])

    columns = pa.table({"key": column(slice(10)), "value": column(slice(10, 100))})
    pq.write_table(columns, parquet, compression="none", use_dictionary=False, row_group_size=122_880)


def sort_with_duckdb(source: Path, target: Path) -> None:
    with duckdb.connect() as connection:
        options = "FORMAT parquet, COMPRESSION uncompressed"
        connection.execute(f"COPY (SELECT * FROM '{source}' ORDER BY key) TO '{target}' ({options})")


def digest_of_parquet(*paths: Path) -> str:
    batches = (batch for path in paths for batch in pq.ParquetFile(path).iter_batches())
    return digest_of(b"".join(map(bytes.__add__, *batch.to_pydict().values())) for batch in batches)


def run(bench: Bench) -> None:
    rows = bench.put(bench.teragen())
    row = bench.row("TeraSort, 1 GB", {"Hadoop": 20, "DuckDB": 2, "Spark": 10})
    output = race(bench, row, lambda system, output: system.example("terasort", REDUCES, rows, output))
    bench.minidfs.example("teravalidate", output, f"{bench.root}/report")
    report = bench.minidfs.dfs("-cat", f"{bench.root}/report/part-*")
    if [line.split("\t")[0] for line in report.splitlines()] != ["checksum"]:
        raise RuntimeError(f"teravalidate found faults: {report[:1000]}")

    if bench.hadoop:
        source, target = bench.work / "rows.parquet", bench.work / "sorted.parquet"
        to_parquet(bench.teragen(), source)
        row.time("DuckDB", lambda: sort_with_duckdb(source, target), prepare=lambda: target.unlink(True))
        row.agree("DuckDB", digest_of_parquet(target))
        parts = sorted(time_spark(bench, row, "sort", source).glob("part-*"))
        row.agree("Spark", digest_of_parquet(*parts))
        source.unlink()
        target.unlink()
