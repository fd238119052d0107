"""The longest that another client waits while a folder of a million files is listed, renamed and deleted."""

import http.client
import shutil
import subprocess
import time

from .frame import Bench
from .frame.systems import Word
from .namespace import free_port, serving

FOLDER = "/data/dir-0000"
#: A delete returns at once, and its files are reclaimed afterwards. The other client keeps asking through that too.
AFTERMATH_SECONDS = 3.0


def longest_wait(port: int, command: subprocess.Popen[bytes]) -> float:
    other_client, longest = http.client.HTTPConnection("127.0.0.1", port), 0.0
    deadline = time.perf_counter() + AFTERMATH_SECONDS
    while command.poll() is None or time.perf_counter() < deadline:
        start = time.perf_counter()
        other_client.request("GET", "/webhdfs/v1/?op=GETFILESTATUS")
        other_client.getresponse().read()
        longest = max(longest, time.perf_counter() - start)
        time.sleep(0.001)
    if command.returncode:
        raise RuntimeError(f"{command.args!r} failed")
    return longest


def run(bench: Bench) -> None:
    binary, home, port, files = bench.minidfs.binary, bench.work / "huge", free_port(), bench.scaled(1_000_000)
    bench.minidfs.run(binary.parent / "examples/fill_namenode", home / "master/namenode", files, files)
    env = bench.minidfs.env | {"MINIDFS_HOME": str(home)}
    master: list[Word] = [binary, "master", "--http-port", port, "--rpc-port", 0]
    with serving(master, env, port, FOLDER):
        for args in (["-ls", FOLDER], ["-mv", FOLDER, "/moved"], ["-rm", "-r", "-skipTrash", "/moved"]):
            row = bench.row(f"Another client's longest wait during {args[0]} of a million files", {}, unit="ms")
            with subprocess.Popen([binary, *args], env=env, stdout=subprocess.DEVNULL) as command:
                row.record("minidfs", 1000 * longest_wait(port, command))
    shutil.rmtree(home)
