"""A user's Rust job with its own key type, against the same job in Java on Hadoop. Both are in `join_job`."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .frame import Bench, System, inputs
from .frame.inputs import digits, joined, letters
from .frame.jars import build_jar
from .frame.jobs import REDUCES, race
from .frame.spark import race_spark

USERS = 1_000_000


def users(random: np.random.Generator) -> Iterator[bytes]:
    yield joined(digits(random.permutation(USERS)), b",", letters(random, USERS, 4, 16), b"\n")


def orders(random: np.random.Generator) -> Iterator[bytes]:
    count = 500_000
    for start in itertools.count(0, count):
        user, cents = random.integers(0, USERS, count), random.integers(1, 100_000, count)
        numbers = digits(np.arange(start, start + count))
        yield joined(numbers, b",", digits(user), b",", digits(cents), b",", letters(random, count, 20, 80), b"\n")


def run(bench: Bench) -> None:
    tables = [inputs.cached("users", 32 << 20, users), inputs.cached("orders", bench.scaled(1 << 30), orders)]
    paths = [bench.put(table) for table in tables]
    jar = build_jar(bench, Path(__file__).parent / "join_job/Join.java")

    def join(system: System, output: str) -> None:
        program = bench.minidfs.binary.parent / "examples/join" if system is bench.minidfs else jar
        system.jar(program, REDUCES, *paths, output)

    row = bench.row("A user's join with its own key type, 1 GiB", {"Hadoop": 20, "Spark": 10})
    race_spark(bench, row, f"{race(bench, row, join)}/part-*", "join", *tables)
