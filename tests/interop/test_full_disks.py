"""Real disks that fill up or turn read-only: small tmpfs mounts in a mount namespace of the test's own. Needs root."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from conftest import MINIDFS, wait_until

WORDS = "".join(f"word{number}\n" for number in range(100_000))


class Machine:
    """Runs a cluster where these mounts are seen, and nothing else sees them."""

    def __init__(self, cluster):
        self.cluster = cluster
        holder = ["unshare", "--mount", "--propagation", "private", "sh", "-c", "echo; exec cat"]
        self.holder = subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline(), "making a mount namespace needs root"
        (cluster.folder / "words").write_text(WORDS)

    def run(self, *words):
        inside = ["nsenter", "--mount", "--target", self.holder.pid, f"--wdns={self.cluster.folder}", *words]
        return subprocess.run(map(str, inside), env=self.cluster.env, capture_output=True, text=True, timeout=120)

    def must(self, *words):
        ran = self.run(*words)
        assert ran.returncode == 0, ran.stderr
        return ran.stdout

    def ok(self, *args):
        return self.must(MINIDFS, *args)

    def fails(self, *args, saying):
        ran = self.run(MINIDFS, *args)
        assert ran.returncode != 0 and all(part in ran.stderr for part in saying), ran.stderr

    def mount(self, *folders, size):
        """Each gets a disk of its own."""
        for folder in folders:
            (self.cluster.folder / folder).mkdir(parents=True)
            self.must("mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder)

    def start(self, *options):
        self.ok("start", "--http-port", 0, "--rpc-port", 0, "-Ddfs.blocksize=256k", *options)

    def filler(self, folder):
        return Path(f"/proc/{self.holder.pid}/root{self.cluster.folder}", folder, "filler")

    def fill(self, folder, leaving=0):
        disk = os.statvfs(self.filler(folder).parent)
        with self.filler(folder).open("wb") as file:
            os.posix_fallocate(file.fileno(), 0, disk.f_bavail * disk.f_frsize - leaving)

    def remount(self, how, *folders):
        for folder in folders:
            self.must("mount", "-o", f"remount,{how}", folder)

    def eventually(self, *args):
        wait_until(f"{args} succeeds", lambda: self.run(MINIDFS, *args).returncode == 0)

    def pids(self):
        status = json.loads(self.ok("status", "--json"))
        return [status["master"]["pid"], *(worker["pid"] for worker in status["workers"])]

    def count_words(self, output):
        self.ok("jar", "examples", "wordcount", "-Dmapreduce.job.reduces=2", "/words", output)
        assert sorted(self.ok("-cat", f"{output}/*").splitlines()) == sorted(f"{word}\t1" for word in WORDS.split())


@pytest.fixture
def machine(unstarted_cluster):
    machine = Machine(unstarted_cluster)
    yield machine
    machine.run(MINIDFS, "stop")
    machine.holder.communicate()


def test_one_disk_for_everything_fills_and_a_delete_makes_room(machine):
    """As on a laptop: the metadata, the replicas, the history and the logs all lack room at once."""
    machine.mount("home", size="24m")
    machine.start("--workers", 2)
    machine.ok("-put", "words", "/words")
    machine.ok("-put", "words", "/spare")
    pids = machine.pids()
    machine.fill("home")
    machine.fails("-put", "words", "/more", saying=["space"])
    machine.fails("jar", "examples", "wordcount", "/words", "/out", saying=["No space left", "that disk"])
    assert machine.ok("-cat", "/words") == WORDS

    machine.ok("-rm", "/spare")
    (machine.cluster.folder / "small").write_text("fits")
    machine.eventually("-put", "small", "/small")
    machine.filler("home").unlink()
    machine.eventually("-put", "words", "/more")
    machine.count_words("/out")
    assert machine.pids() == pids
    machine.ok("stop")
    machine.ok("start")
    assert machine.ok("-cat", "/words", "/more", "/small") == WORDS * 2 + "fits"


def test_a_full_metadata_disk_refuses_changes_and_loses_none(machine):
    machine.mount("home/master", size="16m")
    machine.start("--workers", 1)
    machine.ok("-put", "words", "/words")
    machine.ok("-mkdir", *(f"/{number}" for number in range(50)))
    machine.fill("home/master")
    # Each uses up some of the room that the journal has set aside.
    made = 0
    while machine.run(MINIDFS, "-setfattr", "-n", "user.a", "-v", f"{made:016000}", "/*").returncode == 0:
        made += 1
        assert made < 100
    machine.fails("-mkdir", "/refused", saying=["master/namenode", "No space left", "that disk"])
    assert machine.ok("-cat", "/words") == WORDS

    machine.ok("node", "kill", "master")
    machine.fails("node", "start", saying=["No space left"])
    machine.filler("home/master").unlink()
    machine.ok("node", "start")
    assert int(machine.ok("-getfattr", "-n", "user.a", "/words").split('"')[1][-9:]) >= made - 1
    machine.count_words("/out")


def test_a_worker_with_no_room_for_spills_is_worked_around_or_named(machine):
    scratch = [f"home/workers/worker{number}/tasktracker" for number in (1, 2)]
    machine.mount(*scratch, size="16m")
    machine.start("--workers", 2)
    machine.ok("-put", "words", "/words")
    machine.fill(scratch[0], leaving=64 << 10)
    machine.count_words("/around")
    machine.fill(scratch[1], leaving=64 << 10)
    machine.fails("jar", "examples", "wordcount", "/words", "/out", saying=["Error on worker", "No space left"])
    assert machine.ok("-ls", "-C", "/").split() == ["/around", "/words"]
    for folder in scratch:
        machine.filler(folder).unlink()
    machine.count_words("/out")


def test_read_only_disks_serve_reads_and_take_writes_again(machine):
    disks = ["home/workers/worker1/datanode/blocks", "home/workers/worker1/tasktracker", "home/master/jobtracker"]
    machine.mount(*disks, size="16m")
    machine.start("--workers", 1)
    machine.ok("-put", "words", "/words")
    machine.remount("ro", *disks)
    machine.fails("-put", "words", "/more", saying=["worker1", "Read-only file system"])
    machine.fails("-appendToFile", "words", "/words", saying=["worker1", "Read-only file system"])
    machine.fails("jar", "examples", "wordcount", "/words", "/out", saying=["Read-only file system", "that disk"])
    assert machine.ok("-cat", "/words") == WORDS

    machine.remount("rw", *disks)
    machine.count_words("/out")
    machine.eventually("-appendToFile", "words", "/words")
    assert machine.ok("-cat", "/words") == WORDS * 2
    machine.ok("-rm", "-r", "/words", "/out")
    wait_until("the replicas are gone", lambda: not machine.must("find", disks[0], "-name", "blk_*"))
