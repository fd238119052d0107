"""One shell command at a time, and putting and getting many small files."""

import random
import shutil
from functools import partial
from pathlib import Path

from .frame import Bench
from .frame.systems import digest_of

#: Hadoop moves one file at a time unless told otherwise. It is given as many threads as minidfs has transfers.
AT_ONCE = ["-t", "64"]


def run(bench: Bench) -> None:
    one_command(bench)
    small_files(bench)


def one_command(bench: Bench) -> None:
    small, target = bench.work / "small.txt", f"{bench.root}/target"
    small.write_text("a\na b\na b c\n")
    commands = {"-ls": [bench.root], "-mkdir": [target], "-put": [str(small), target]}
    for name, args in commands.items():
        row = bench.row(f"One shell command: {name}", {"Hadoop": 100})
        for system in bench.systems:
            row.time(system.name, partial(system.dfs, name, *args), prepare=partial(system.remove, target))


def small_files(bench: Bench) -> None:
    count = bench.scaled(10_000)
    source, stored, fetched = bench.work / "small", f"{bench.root}/small", bench.work / "fetched"
    generator = random.Random(1)
    for number in range(count):
        file = source / f"{number % 100:02}" / f"{number}.bin"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(generator.randbytes(generator.randint(1, 8192)))

    put = bench.row(f"Put {count:,} small files, three replicas, synced", {"Hadoop": 5})
    get = bench.row(f"Get {count:,} small files", {"Hadoop": 5})
    get.agree("the original", digest_of_tree(source))
    for system in bench.systems:
        put.time(system.name, partial(system.dfs, "-put", *AT_ONCE, source, stored), partial(system.remove, stored))
        clear = partial(shutil.rmtree, fetched, ignore_errors=True)
        get.time(system.name, partial(system.dfs, "-get", *AT_ONCE, stored, fetched), clear)
        get.agree(system.name, digest_of_tree(fetched))
    shutil.rmtree(source)
    shutil.rmtree(fetched)


def digest_of_tree(root: Path) -> str:
    return digest_of(bytes(file.relative_to(root)) + file.read_bytes() for file in sorted(root.rglob("*.bin")))
