"""Fixtures for tests that drive minidfs with other people's programs."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).resolve().parents[2]
MINIDFS = os.environ["MINIDFS"]
HADOOP_HOME = Path(os.environ.get("REFERENCE_HADOOP", Path.home() / ".cache/reference-hadoop"))
HADOOP_CLASS_PATH = f"{HADOOP_HOME}/resources:{HADOOP_HOME}/lib/*"
#: The programs that cargo builds beside the binary, such as `word-count`.
EXAMPLES = Path(MINIDFS).with_name("examples")


def wait_until(what, condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, f"timed out waiting until {what}"
        time.sleep(0.05)


class Cluster:
    """A cluster in a folder of its own, on free ports."""

    def __init__(self, folder):
        self.folder = folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("HADOOP_") and "proxy" not in k.lower()}
        self.env = inherited | {"MINIDFS_HOME": str(folder / "home")}

    def start(self, *options):
        self.ok("start", "--http-port", "0", "--rpc-port", "0", *options)

    def run(self, *args, **options):
        """Runs `minidfs ARGS`."""
        options = {"cwd": self.folder, "env": self.env, "text": True, "timeout": 180} | options
        return subprocess.run([MINIDFS, *map(str, args)], capture_output=True, **options)

    def ok(self, *args, **options):
        """The standard output of a command that must succeed."""
        ran = self.run(*args, **options)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def status(self):
        return json.loads(self.ok("status", "--json"))


@pytest.fixture
def unstarted_cluster(tmp_path):
    """For a test that gives `start` options of its own."""
    cluster = Cluster(tmp_path)
    yield cluster
    cluster.run("stop")


@pytest.fixture
def cluster(unstarted_cluster):
    unstarted_cluster.start()
    return unstarted_cluster


@pytest.fixture
def hadoop_home():
    """Real Hadoop's jars in `lib`, and its commands in `bin`. No daemon of it runs."""
    return HADOOP_HOME


@pytest.fixture
def sandbox():
    from sandbox import Sandbox

    box = Sandbox()
    yield box
    shutil.rmtree(box.folder)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """What `scripts/release` makes of the binary under test."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([ROOT / "scripts/release", "--to", folder], check=True)
    archive, with_hadoop = sorted(folder.glob("*.tar.gz"), key=lambda file: len(file.name))
    return SimpleNamespace(folder=folder, archive=archive, with_hadoop=with_hadoop, wheel=next(folder.glob("*.whl")))
