"""Starts the bundled binary in a temporary folder, and makes sure that it is stopped again."""

from __future__ import annotations

import functools
import importlib.metadata
import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

# Waits for a line or for the end of its input, so it also tidies up after a Python that was killed.
JANITOR = 'read -r _; "$0" stop >/dev/null && rm -rf "$MINIDFS_HOME"'


@functools.cache
def program() -> Path:
    """The `minidfs` binary that came with this package. It need not be on the path."""
    for file in importlib.metadata.files("minidfs") or []:
        if file.name == "minidfs":
            return Path(str(file.locate())).resolve()
    raise FileNotFoundError("the minidfs package has lost its binary; install the wheel again")


class CommandError(subprocess.CalledProcessError):
    """A command failed. The message ends with what it printed to standard error."""

    def __str__(self) -> str:
        return f"{super().__str__()}\n{self.stderr}"


class Cluster:
    """A running cluster on free ports. `options` are those of `minidfs start`, such as `"--workers", "2"`."""

    def __init__(self, *options: str) -> None:
        binary = program()
        #: The folder of its data and logs.
        self.home = Path(tempfile.mkdtemp(prefix="minidfs-"))
        #: The environment in which `minidfs` commands find this cluster, and no other that Hadoop's variables name.
        self.env = {name: value for name, value in os.environ.items() if name != "HADOOP_CONF_DIR"}
        self.env["MINIDFS_HOME"] = str(self.home)
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", JANITOR, binary],
            env=self.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            ports = [f"{name}=0" for name in ("--http-port", "--rpc-port") if name not in _names(options)]
            self.run("start", *ports, *options)
            status = self.status()
        except BaseException:
            self.close()
            raise
        #: The address of WebHDFS and the dashboard, such as `http://127.0.0.1:40123`.
        self.http: str = status["http"]
        #: The address for Hadoop's own protocol, such as `hdfs://localhost:40125`.
        self.hdfs: str = status["hdfs"]

    def run(self, *args: str | os.PathLike[str], input: str = "") -> str:
        """Runs `minidfs ARGS` and returns its standard output. Bytes that are not UTF-8 become surrogates."""
        ran = subprocess.run(
            [program(), *args], env=self.env, input=input.encode(errors="surrogateescape"), capture_output=True
        )
        stdout = ran.stdout.decode(errors="surrogateescape")
        if ran.returncode != 0:
            raise CommandError(ran.returncode, ran.args, stdout, ran.stderr.decode(errors="replace"))
        return stdout

    def status(self) -> dict[str, Any]:
        """What `minidfs status --json` prints."""
        return dict(json.loads(self.run("status", "--json")))

    def close(self) -> None:
        """Stops the cluster and deletes its files."""
        if self._janitor.returncode is None:
            self._janitor.communicate(b"\n")

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _names(options: tuple[str, ...]) -> set[str]:
    return {option.partition("=")[0] for option in options}
