"""Compressed files and SequenceFiles pass between Hadoop's code and ours. Hadoop's zstd needs its native library."""

import subprocess
from pathlib import Path

CODECS = ["deflate", "gzip", "bzip2", "snappy", "lz4"]
ROWS = [f"{row}\t{row * row}\n" for row in range(12_000)]


def java(hadoop_home, folder, *args):
    (folder / "core-site.xml").write_text("<configuration/>")
    ran = subprocess.run(
        ["java", "-cp", f"{folder}:{hadoop_home}/lib/*", *map(str, args)], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_we_read_what_hadoop_writes(cluster, hadoop_home):
    java(
        hadoop_home,
        cluster.folder,
        Path(__file__).parent / "java/WriteFormats.java",
        cluster.folder,
        len(ROWS),
        *CODECS,
    )
    for name, input_format in ("text", "TextInputFormat"), ("sequence", "SequenceFileInputFormat"):
        copies = len(list((cluster.folder / name).glob("[!.]*")))
        assert copies >= len(CODECS)
        cluster.ok("-put", name, "/")
        options = ["-D", "mapreduce.job.maps=30", "-inputformat", input_format, "-mapper", "cat"]
        cluster.ok("streaming", *options, "-input", f"/{name}", "-output", f"/{name}.out")
        assert cluster.ok("-cat", f"/{name}.out/part*").splitlines(keepends=True) == sorted(ROWS * copies)


def test_hadoop_reads_what_we_write(cluster, hadoop_home):
    cluster.ok("-put", "-", "/rows", input="".join(ROWS))
    forms = [("Text", "NONE", codec) for codec in CODECS] + [("SequenceFile", "BLOCK", codec) for codec in CODECS]
    forms += [("SequenceFile", "NONE", "gzip"), ("SequenceFile", "RECORD", "snappy")]
    for kind, unit, codec in forms:
        settings = ["compress=true", f"compression.type={unit}", f"compression.codec={codec}"]
        options = [*(f"-Dmapred.output.{setting}" for setting in settings), "-outputformat", f"{kind}OutputFormat"]
        cluster.ok("streaming", *options, "-mapper", "cat", "-input", "/rows", "-output", f"/out/{kind}-{unit}-{codec}")
    cluster.ok("-get", "/out", "out")
    text = java(
        hadoop_home, cluster.folder, "org.apache.hadoop.fs.FsShell", "-text", f"file://{cluster.folder}/out/*/part*"
    )
    assert text.splitlines(keepends=True) == sorted(ROWS) * len(forms)
