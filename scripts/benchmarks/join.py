"""A user's Rust job with its own key type, against the same job in Java on Hadoop. Both are in `join_job`."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .frame import Bench, System, inputs
from .frame.inputs import digits, joined, letters
from .frame.jobs import REDUCES, race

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
    paths = [
        bench.put(inputs.cached("users", 32 << 20, users)),
        bench.put(inputs.cached("orders", bench.scaled(1 << 30), orders)),
    ]
    jar, classes = bench.work / "join.jar", bench.work / "join"
    if bench.hadoop:
        source = Path(__file__).parent / "join_job/Join.java"
        bench.hadoop.run("javac", "-cp", f"{bench.hadoop.home}/lib/*", "-d", classes, source)
        bench.hadoop.run("jar", "--create", "--file", jar, "--main-class", "Join", "-C", classes, ".")

    def join(system: System, output: str) -> None:
        program = bench.minidfs.binary.parent / "examples/join" if system is bench.minidfs else jar
        system.jar(program, REDUCES, *paths, output)

    race(bench, bench.row("A user's join with its own key type, 1 GiB", {"Hadoop": 10}), join)
