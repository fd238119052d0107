"""Word count of 256 MiB on inputs and settings that the headline figure does not meet."""

import gzip
import shutil
from collections.abc import Iterator
from functools import partial

import numpy as np

from .frame import Bench, System, inputs
from .frame.inputs import letters, lines_of, zipf
from .frame.jobs import race


def long_keys(random: np.random.Generator) -> Iterator[bytes]:
    start = np.tile(np.frombuffer(b"https://example.org/articles/", np.uint8), (200_000, 1))
    return zipf(random, np.hstack([start, letters(random, len(start), 10, 40)]))


def distinct_keys(random: np.random.Generator) -> Iterator[bytes]:
    while True:
        yield lines_of(random, letters(random, 1_000_000, 10, 14))[:-1] + b"\n"


def chinese(random: np.random.Generator) -> Iterator[bytes]:
    characters = random.integers(0x4E00, 0x5A00, (300_000, 4))
    lengths = random.integers(1, 5, len(characters))
    words = ["".join(map(chr, word[:length])).encode() for word, length in zip(characters, lengths, strict=True)]
    return zipf(random, np.array(words, "S12").view(np.uint8).reshape(-1, 12))


def hot_key(random: np.random.Generator) -> Iterator[bytes]:
    while True:
        yield b"again again again again again again again again\n" * 100_000


def count(arguments: list[str], system: System, output: str) -> None:
    system.example("wordcount", *arguments, output)


def run(bench: Bench) -> None:
    size = bench.scaled(256 << 20)
    packed = bench.work / "words.gz"
    with inputs.words(size).open("rb") as text, gzip.open(packed, "wb", compresslevel=1) as file:
        shutil.copyfileobj(text, file)
    cases = [
        ("long keys", inputs.cached("long-keys", size, long_keys), []),
        ("every key distinct", inputs.cached("distinct-keys", size, distinct_keys), []),
        ("Chinese text", inputs.cached("chinese", size, chinese), []),
        ("one hot key", inputs.cached("hot-key", size, hot_key), []),
        ("gzip input", packed, []),
        ("combiner off in minidfs only", inputs.words(size), ["-Dminidfs.combiner=false"]),
    ]
    for name, path, options in cases:
        row = bench.row(f"Word count, 256 MiB, {name}", {"Hadoop": 20})
        race(bench, row, partial(count, [*options, bench.put(path)]))
