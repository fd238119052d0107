"""The features that no other group times: the shell on trees and large files, small WebHDFS files, and formats."""

import bz2
import shutil
from functools import partial

from .frame import Bench, System, inputs
from .frame.jobs import REDUCES
from .frame.systems import CORES, digest_of, digest_of_file
from .webhdfs import USER, curl, upload

#: Hadoop's shell takes a second to start, so a few runs are all that there is time for.
PATIENCE_SECONDS = 4
CODECS = "org.apache.hadoop.io.compress"
OUTPUT_CODEC = "-Dmapreduce.output.fileoutputformat.compress=true -Dmapreduce.output.fileoutputformat.compress.codec"
SHUFFLE_CODEC = "-Dmapreduce.map.output.compress=true -Dmapreduce.map.output.compress.codec"


def run(bench: Bench) -> None:
    on_a_tree(bench)
    on_a_large_file(bench)
    small_web_files(bench)
    jobs(bench)


def time_commands(bench: Bench, title: str, commands: dict[str, str]) -> None:
    """Each is the words after `hdfs`. A command may write to `copy` in the cluster, or to the local file `fetched`."""
    copy, fetched = f"{bench.root}/copy", bench.work / "fetched"

    def clear(system: System, words: list[str]) -> None:
        if copy in words:
            system.remove(copy)
        fetched.unlink(missing_ok=True)

    for name, command in commands.items():
        row, words = bench.row(f"Shell: {name} {title}", {"Hadoop": 2}), command.split()
        words = [word.format(copy=copy, fetched=fetched) for word in words]
        for system in bench.systems:
            action = partial(system.run, *system.command("hdfs"), *words)
            row.time(system.name, action, partial(clear, system, words), PATIENCE_SECONDS)
            if fetched.exists():
                row.agree(system.name, digest_of_file(fetched))
            elif copy in words:
                row.agree(system.name, system.dfs("-count", copy).split()[:3])
    fetched.unlink(missing_ok=True)


def on_a_tree(bench: Bench) -> None:
    count, local, tree = bench.scaled(1000), bench.work / "tree", f"{bench.root}/tree"
    for number in range(count):
        file = local / f"{number % 10}" / f"{number}.txt"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"file {number}\n")
    for system in bench.systems:
        system.dfs("-put", "-t", 64, local, tree)
        system.run(*system.command("hdfs"), "dfsadmin", "-allowSnapshot", tree)
        system.dfs("-createSnapshot", tree, "before")
    commands = {
        "-ls -R": f"dfs -ls -R {tree}",
        "-find": f"dfs -find {tree} -name 7*",
        "-du": f"dfs -du {tree}",
        "-chmod -R": f"dfs -chmod -R g+w {tree}",
        "-setfacl -R": f"dfs -setfacl -R -m user:ann:r-x {tree}",
        "snapshotDiff": f"snapshotDiff {tree} before .",
        "fsck": f"fsck {tree} -files -blocks",
        "-getmerge": f"dfs -getmerge {tree}/* {{fetched}}",
        "-cp": f"dfs -cp -t 64 {tree} {{copy}}",
    }
    time_commands(bench, f"of {count:,} files", commands)
    for system in bench.systems:
        system.dfs("-deleteSnapshot", tree, "before")
    shutil.rmtree(local)


def on_a_large_file(bench: Bench) -> None:
    local = inputs.words(bench.scaled(256 << 20))
    large = bench.put(local)
    commands = {
        "-cp": f"dfs -cp {large} {{copy}}",
        "-appendToFile": f"dfs -appendToFile {local} {{copy}}",
        "-checksum": f"dfs -checksum {large}",
        "-tail": f"dfs -tail {large}",
    }
    time_commands(bench, "of 256 MiB", commands)


def small_web_files(bench: Bench) -> None:
    count = bench.scaled(100)
    write = bench.row(f"WebHDFS: write {count} small files", {"Hadoop": 2})
    read = bench.row(f"WebHDFS: read {count} small files", {"Hadoop": 2})

    def write_all(folder: str) -> None:
        for number in range(count):
            upload("PUT", f"{folder}/{number}?{USER}&op=CREATE&overwrite=true", b"%999d\n" % number)

    for system in bench.systems:
        folder = f"{system.status()['http']}/webhdfs/v1{bench.root}/web"
        write.time(system.name, partial(write_all, folder), patience_seconds=PATIENCE_SECONDS)
        read_all = partial(curl, system, f"{folder}/[0-{count - 1}]?{USER}&op=OPEN")
        read.time(system.name, read_all, patience_seconds=PATIENCE_SECONDS)
        write.agree(system.name, system.digest(f"{bench.root}/web/*"))


def jobs(bench: Bench) -> None:
    local, packed = inputs.words(bench.scaled(32 << 20)), bench.work / "words.bz2"
    packed.write_bytes(bz2.compress(local.read_bytes()))
    text, bzip2, output = bench.put(local), bench.put(packed), f"{bench.root}/output"
    sort = f"sort -r {CORES} -outKey org.apache.hadoop.io.Text -outValue org.apache.hadoop.io.Text"
    count = f"wordcount {REDUCES}"
    examples = {
        "grep of 32 MiB": f"grep {text} {output} qu[a-z]*z",
        "word count of 32 MiB, from bzip2": f"{count} {bzip2} {output}",
        "word count of 32 MiB, into gzip": f"{count} {OUTPUT_CODEC}={CODECS}.GzipCodec {text} {output}",
        "word count of 32 MiB, shuffled in Snappy": f"{count} {SHUFFLE_CODEC}={CODECS}.SnappyCodec {text} {output}",
        "sort of 32 MiB of SequenceFiles": f"{sort} {sequence_files(bench, text, sort)} {output}",
    }
    for name, command in examples.items():
        row = bench.row(f"Rust: {name}", {"Hadoop": 20})
        for system in bench.systems:
            job = partial(system.example, *command.split())
            row.time(system.name, job, partial(system.remove, output), PATIENCE_SECONDS)
            # Compressed files and SequenceFiles differ in their bytes, and Hadoop promises no order among equals.
            row.agree(system.name, digest_of(sorted(system.dfs("-text", f"{output}/part-*").encode().splitlines())))


def sequence_files(bench: Bench, text: str, sort: str) -> str:
    """Puts the lines of a text in each cluster, as the keys of SequenceFiles."""
    made, local = f"{bench.root}/made", bench.work / "records"
    lines = "org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat"
    bench.minidfs.example(*sort.split(), "-inFormat", lines, text, made)
    bench.minidfs.dfs("-get", made, local)
    return bench.put(local)
