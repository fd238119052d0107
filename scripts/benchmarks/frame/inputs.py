"""Seeded inputs, made once and kept in the user's cache folder."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import numpy.typing as npt

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "minidfs-dev/inputs"
Bytes = npt.NDArray[np.uint8]


def cached(name: str, size: int, chunks: Callable[[np.random.Generator], Iterator[bytes]]) -> Path:
    """A file of whole lines, from the chunks, that is just under `size` bytes long."""
    path = CACHE / f"{name}-{size}"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with path.with_suffix(".partial").open("wb") as file:
            for chunk in chunks(np.random.default_rng(1)):
                room = size - file.tell()
                file.write(chunk[: chunk.rfind(b"\n", 0, room) + 1])
                if len(chunk) >= room:
                    break
        path.with_suffix(".partial").rename(path)
    return path


def letters(random: np.random.Generator, count: int, shortest: int, longest: int) -> Bytes:
    """Rows of lower-case letters, each padded with zeros."""
    rows = random.integers(ord("a"), ord("z") + 1, (count, longest), dtype=np.uint8)
    rows[np.arange(longest) >= random.integers(shortest, longest + 1, (count, 1))] = 0
    return rows


def digits(numbers: npt.NDArray[np.int64]) -> Bytes:
    return numbers.astype("S10").view(np.uint8).reshape(-1, 10)


def joined(*columns: Bytes | bytes) -> bytes:
    """Rows made of these columns, without their padding. The first column must be an array."""
    count = len(columns[0])
    arrays = [np.tile(np.frombuffer(c, np.uint8), (count, 1)) if isinstance(c, bytes) else c for c in columns]
    return np.hstack(arrays).tobytes().replace(b"\0", b"")


def lines_of(random: np.random.Generator, words: Bytes) -> bytes:
    """About ten words to a line."""
    return joined(words, np.where(random.random((len(words), 1)) < 0.1, 10, 32).astype(np.uint8))


def zipf(random: np.random.Generator, vocabulary: Bytes) -> Iterator[bytes]:
    """Text in which the word of rank r turns up in proportion to 1 / r, as in a natural language."""
    while True:
        ranks = np.exp(random.random(2_000_000) * np.log(len(vocabulary) + 1)).astype(np.int64) - 1
        yield lines_of(random, vocabulary[ranks])[:-1] + b"\n"


def words(size: int) -> Path:
    """Text over a million distinct words of 2 to 12 letters."""

    def chunks(random: np.random.Generator) -> Iterator[bytes]:
        distinct = np.unique(letters(random, 1_400_000, 2, 12).view("S12"))
        return zipf(random, random.permutation(distinct)[:1_000_000].view(np.uint8).reshape(-1, 12))

    return cached("words", size, chunks)


def three_lines() -> Path:
    return cached("three-lines", 12, lambda _: iter([b"a\na b\na b c\n"]))
