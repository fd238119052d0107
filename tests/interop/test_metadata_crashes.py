"""HDFS-955 on the real master, sled included: strace kills it at each of its file operations in turn."""

import contextlib
import http.client
import itertools
import os
import shutil
import subprocess

import pytest
from conftest import MINIDFS

#: Each change adds this to one record, which is stored anew. The eleventh fills the journal, so a checkpoint follows.
VALUE = "v" * 16_000


@contextlib.contextmanager
def master(cluster, *tracer):
    """Gives a function that makes a WebHDFS call on the root. The master ends as in a crash."""
    words = [*tracer, MINIDFS, "master", "--http-port", "0", "--rpc-port", "0", "--user", "owner"]
    options = {"stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(words, env=cluster.env, **options) as process:
        address = process.stdout.readline().strip().removeprefix("http://")

        def call(method, query):
            if not address:
                raise ConnectionError("the master died as it started")
            with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as connection:
                connection.request(method, f"/webhdfs/v1/?user.name=owner&{query}")
                response = connection.getresponse()
                assert response.status == 200, response.read()
                return response.read().decode()

        try:
            yield call
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, 9)
            # The pipe ends when the master is gone too, and not just strace.
            process.stdout.read()


def stored(call):
    names = call("GET", "op=LISTXATTRS")
    count = names.count("user.")
    assert all(f"user.{number:02}" in names for number in range(count))
    return count


def change(call, number):
    call("PUT", f"op=SETXATTR&flag=CREATE&xattr.name=user.{number:02}&xattr.value={VALUE}")


@pytest.mark.parametrize(("before", "after"), [(0, 1), (10, 12)], ids=["new", "checkpoint"])
def test_a_kill_at_any_file_operation_loses_nothing(unstarted_cluster, before, after):
    cluster, original = unstarted_cluster, unstarted_cluster.folder / "home"
    original.mkdir()
    if before:
        with master(cluster) as call:
            for number in range(before):
                change(call, number)
    for operation in ["pwrite64", "fdatasync", "fsync", "sync_file_range", "rename", "fallocate"]:
        assert kill_at_each(operation, cluster, original, before, after) > 0, f"no {operation} was made"


def kill_at_each(operation, cluster, original, before, after):
    """Says how often the master was killed. strace counts the calls of each thread apart."""
    for turn in itertools.count(1):
        cluster.env["MINIDFS_HOME"] = str(shutil.copytree(original, cluster.folder / f"{operation}-{turn}"))
        acknowledged = before
        # Some architectures have only renameat.
        calls = f"/^{operation}"
        tracer = ["strace", "-f", "-o", os.devnull, f"--trace={calls}", f"--inject={calls}:signal=KILL:when={turn}"]
        with master(cluster, *tracer) as call, contextlib.suppress(ConnectionError):
            while acknowledged < after:
                change(call, acknowledged)
                acknowledged += 1
        with master(cluster) as call:
            assert stored(call) in (acknowledged, acknowledged + 1), f"after a kill at {operation} {turn}"
            change(call, stored(call))
        if acknowledged == after:
            return turn - 1
