"""minidfs and real Hadoop, behind the same commands."""

import hashlib
import json
import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

SCRIPTS = Path(__file__).resolve().parents[2]
HADOOP_HOME = Path(os.environ.get("REFERENCE_HADOOP", Path.home() / ".cache/reference-hadoop"))
#: For a Java program that is a client of either system.
HADOOP_CLASS_PATH = f"{HADOOP_HOME}/resources:{HADOOP_HOME}/lib/*"
CORES = os.cpu_count() or 1
Word = str | int | Path


class System:
    """A cluster of four DataNodes that syncs each block when it is closed."""

    name: str
    env: dict[str, str]

    def command(self, tool: str) -> list[Word]:
        """The words that stand for `hadoop`, `hdfs` or `mapred`."""
        raise NotImplementedError

    def examples(self) -> Word:
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def stop(self) -> None:
        raise NotImplementedError

    def status(self) -> dict[str, Any]:
        """Has at least `http` and `hdfs`, the NameNode's addresses."""
        raise NotImplementedError

    def pids(self) -> list[int]:
        """Of the daemons, the NameNode's first."""
        raise NotImplementedError

    def run(self, *words: Word) -> subprocess.CompletedProcess[str]:
        """Runs any program in this system's environment. It must succeed."""
        ran = subprocess.run([str(word) for word in words], env=self.env, capture_output=True, text=True)
        if ran.returncode:
            raise RuntimeError(f"{' '.join(map(str, words))} failed:\n{ran.stderr[-3000:]}")
        return ran

    def dfs(self, *args: Word) -> str:
        return self.run(*self.command("hdfs"), "dfs", *args).stdout

    def jar(self, *args: Word) -> str:
        """Runs a job, and gives its log."""
        return self.run(*self.command("hadoop"), "jar", *args).stderr

    def example(self, *args: Word) -> str:
        return self.jar(self.examples(), *args)

    def streaming(self, *args: Word) -> str:
        return self.run(*self.command("mapred"), "streaming", *args).stderr

    def remove(self, *paths: str) -> None:
        self.dfs("-rm", "-r", "-f", "-skipTrash", *paths)

    def digest(self, pattern: str) -> str:
        """Of the files that match, end to end."""
        words = [str(word) for word in (*self.command("hdfs"), "dfs", "-cat", pattern)]
        with subprocess.Popen(words, env=self.env, stdout=subprocess.PIPE) as cat:
            assert cat.stdout
            source = cat.stdout
            digest = digest_of(iter(lambda: source.read(1 << 20), b""))
        if cat.returncode:
            raise RuntimeError(f"cannot read {pattern} from {self.name}")
        return digest


def digest_of(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def digest_of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Minidfs(System):
    name = "minidfs"

    def __init__(self, home: Path) -> None:
        self.binary = Path(os.environ["MINIDFS"])
        self.home = home
        self.env = {k: v for k, v in os.environ.items() if not k.startswith("HADOOP_")} | {"MINIDFS_HOME": str(home)}

    def command(self, tool: str) -> list[Word]:
        return [self.binary]

    def examples(self) -> Word:
        return "examples"

    def start(self) -> None:
        self.run(self.binary, "start", "--workers", 4, "--http-port", 0, "--rpc-port", 0)

    def stop(self) -> None:
        self.run(self.binary, "stop")

    def status(self) -> dict[str, Any]:
        return dict(json.loads(self.run(self.binary, "status", "--json").stdout))

    def pids(self) -> list[int]:
        status = self.status()
        return [status["master"]["pid"], *(worker["pid"] for worker in status["workers"])]


def examples_jar() -> Path:
    return next(HADOOP_HOME.glob("lib/hadoop-mapreduce-examples-*.jar"))


class Hadoop(System):
    name = "Hadoop"
    home = HADOOP_HOME
    script = SCRIPTS / "hadoop/cluster"

    def __init__(self) -> None:
        self.env = os.environ | {"HADOOP_HOME": str(self.home), "HADOOP_CONF_DIR": str(self.home / "etc/hadoop")}
        self.run(self.script, "install")

    def command(self, tool: str) -> list[Word]:
        return [self.home / "bin" / tool]

    def examples(self) -> Word:
        return examples_jar()

    def start(self) -> None:
        self.run(self.script, "start")

    def stop(self) -> None:
        self.run(self.script, "stop")

    def status(self) -> dict[str, Any]:
        return dict(json.loads(self.run(self.script, "status").stdout))

    def pids(self) -> list[int]:
        return list(self.status()["pids"].values())
