"""Word count, of three lines and of a large text. DuckDB reads and writes local files, with no replicas."""

from pathlib import Path

import duckdb

from .frame import Bench, inputs
from .frame.jobs import race
from .frame.spark import race_spark
from .frame.systems import digest_of_file


def count_with_duckdb(text: Path, output: Path) -> None:
    lines = f"read_csv('{text}', columns={{'line': 'VARCHAR'}}, header=false, auto_detect=false, quote='')"
    words = f"SELECT unnest(string_split(line, ' ')) AS word FROM {lines}"
    with duckdb.connect() as connection:
        counts = f"SELECT word, count(*) FROM ({words}) GROUP BY word ORDER BY word"
        connection.execute(f"COPY ({counts}) TO '{output}' (FORMAT csv, DELIMITER '\t', HEADER false)")


def run(bench: Bench) -> None:
    small = bench.put(inputs.three_lines())
    row = bench.row("Word count, three lines", {"Hadoop": 100, "Spark": 10})
    output = race(bench, row, lambda system, output: system.example("wordcount", small, output))
    race_spark(bench, row, f"{output}/part-*", "count", inputs.three_lines())

    text = inputs.words(bench.scaled(1 << 30))
    large = bench.put(text)
    row = bench.row("Word count, 1 GiB, a million distinct words", {"Hadoop": 40, "DuckDB": 2, "Spark": 10})
    output = race(bench, row, lambda system, output: system.example("wordcount", large, output))
    race_spark(bench, row, f"{output}/part-*", "count", text)
    if bench.hadoop:
        counts = bench.work / "counts"
        row.time("DuckDB", lambda: count_with_duckdb(text, counts))
        row.agree("DuckDB", digest_of_file(counts))
