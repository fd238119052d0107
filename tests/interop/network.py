"""Hosts on one machine, for tests of what crosses a network.

Each host has its own network, mounts, name and process ids. The switches are in one more namespace, so nothing here
can reach the machine's network or be reached from it. A host's first process waits on a pipe that we hold, and the
kernel kills the rest when that one ends, so nothing outlives the test even if the test is killed.
"""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest
from conftest import HADOOP_HOME, MINIDFS, ROOT

PREFIX_BITS = 24

# The host's folder appears as /mnt/NAME, with its own copy of each program. Then whatever is shared is covered.
SET_UP = """
name=$1 folder=$2 minidfs=$3 hadoop=$4 libraries=$5; shift 5
lend() { mount --bind -o ro "$1" "$folder/$2"; }
lend "$minidfs" bin/minidfs; lend "$hadoop" hadoop; lend "$libraries" .cache/minidfs/java/libraries
mount --bind "$folder/hosts" /etc/hosts
cd "$folder"; mount -t tmpfs none /mnt; mkdir "/mnt/$name"; mount --no-canonicalize --rbind . "/mnt/$name"
for shared; do if [ -d "$shared" ] && [ "$shared" != / ]; then mount -t tmpfs none "$shared"; fi; done
echo "$name" > /proc/sys/kernel/hostname; ip link set lo up
"""


class Namespace:
    def __init__(self, set_up: str = "", *args: object) -> None:
        self.env = {"PATH": os.environ["PATH"]}
        self.cwd = "/"
        self.started: list[subprocess.Popen[str]] = []
        kinds = ["--net", "--mount", "--uts", "--pid", "--fork", "--kill-child", "--mount-proc"]
        words = ["unshare", *kinds, "sh", "-ec", f"{set_up}\necho ready; exec cat", "sh", *map(str, args)]
        pipe = subprocess.PIPE
        self.first = subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True)
        assert self.first.stdout
        if (said := self.first.stdout.readline()) != "ready\n":
            self.close()
            pytest.fail(f"cannot make a namespace; these tests need root, util-linux and iproute2: {said}", False)

    def words(self, *args: object) -> list[str]:
        pid = self.first.pid
        enter = ["nsenter", f"--target={pid}", "--net", "--mount", "--uts", f"--pid=/proc/{pid}/ns/pid_for_children"]
        return [*enter, "env", f"--chdir={self.cwd}", *map(str, args)]

    def run(self, *args: object, **options: Any) -> subprocess.CompletedProcess[str]:
        return subprocess.run(self.words(*args), env=self.env, capture_output=True, text=True, timeout=180, **options)

    def ok(self, *args: object, **options: Any) -> str:
        ran = self.run(*args, **options)
        assert ran.returncode == 0, ran.stdout + ran.stderr
        return ran.stdout

    def start(self, *args: object, **options: Any) -> subprocess.Popen[str]:
        self.started.append(subprocess.Popen(self.words(*args), env=self.env, text=True, **options))
        return self.started[-1]

    def ip(self, *commands: str) -> None:
        self.ok("ip", "-batch", "-", input="\n".join(commands) + "\n")

    def close(self) -> None:
        self.first.communicate("", timeout=60)
        for process in self.started:
            process.wait(timeout=60)


class Host(Namespace):
    """We see its files in `folder`. It sees them in its home, and no other host does."""

    def __init__(self, name: str, address: str, folder: Path, libraries: Path) -> None:
        self.name, self.address, self.folder = name, address, folder
        for inside in ["bin", "hadoop", "cluster", ".cache/minidfs/java/libraries"]:
            (folder / inside).mkdir(parents=True)
        (folder / "bin/minidfs").touch()
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n127.0.1.1 {name}\n")
        java = Path(shutil.which("java") or "java").resolve()
        shared = [folder.parent, ROOT, Path.home(), Path("/tmp"), Path("/var/tmp"), Path("/dev/shm")]
        covered = [path for path in shared if not java.is_relative_to(path)]
        super().__init__(SET_UP, name, folder, MINIDFS, HADOOP_HOME, libraries, *covered)
        self.cwd = f"/mnt/{name}"
        path = f"{self.cwd}/bin:{java.parent}:/usr/sbin:/usr/bin:/sbin:/bin"
        self.env = {"PATH": path, "HOME": self.cwd, "MINIDFS_HOME": f"{self.cwd}/cluster", "LANG": "C.UTF-8"}

    def move_to(self, address: str) -> None:
        self.ip("address flush dev eth0", f"address add {address}/{PREFIX_BITS} dev eth0")
        self.address = address


class Network:
    """Two switches, `a` and `b`, and a cable between them."""

    def __init__(self, folder: Path, libraries: Path) -> None:
        self.folder, self.libraries = folder, libraries
        self.hosts: dict[str, Host] = {}
        self.room = Namespace()
        self.room.ip("link add cable-a type veth peer name cable-b")
        for switch in "ab":
            self.room.ip(f"link add name switch-{switch} up type bridge", self.plug(f"cable-{switch}", switch))

    @staticmethod
    def plug(port: str, switch: str) -> str:
        return f"link set dev {port} up master switch-{switch}"

    def add(self, name: str, address: str, switch: str) -> Host:
        host = self.hosts[name] = Host(name, address, self.folder / name, self.libraries)
        # Only we know the host by its process id, so this command enters the switches' network and nothing else.
        cable = ["link", "add", f"to-{name}", "type", "veth", "peer", "name", "eth0", "netns", str(host.first.pid)]
        subprocess.run(["nsenter", f"--target={self.room.first.pid}", "--net", "ip", *cable], check=True)
        self.room.ip(self.plug(f"to-{name}", switch))
        host.ip("link set dev eth0 up", f"address add {address}/{PREFIX_BITS} dev eth0")
        return host

    def cut(self) -> None:
        """Packets between the switches vanish, and nobody is told."""
        self.room.ip("link set dev cable-b nomaster")

    def heal(self) -> None:
        self.room.ip(self.plug("cable-b", "b"))

    def close(self) -> None:
        for namespace in [*self.hosts.values(), self.room]:
            namespace.close()
