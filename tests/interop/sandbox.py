"""A machine of a student's own, as far as namespaces can make one.

A script in it has loopback and no other network, so it can use the ports that the manual prints. It has an empty home
and cannot see the checkout. Whatever it leaves running ends with it.
"""

import os
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

from conftest import MINIDFS, ROOT

IS_ROOT = os.geteuid() == 0
NOBODY = 65534
#: Runs the rest of a command line as a user who is not root.
AS_STUDENT = (
    f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"
    if IS_ROOT
    else f"unshare --map-user={NOBODY} --map-group={NOBODY}"
)


class Sandbox:
    def __init__(self):
        # Not pytest's folder, which is closed to other users and too long for a socket's path.
        self.folder = Path(tempfile.mkdtemp(prefix="box"))
        self.home, self.bin = self.folder / "home", self.folder / "bin"
        for folder in (self.home, self.bin, self.folder / "tmp"):
            folder.mkdir()
        self.env = {"HOME": self.home, "TMPDIR": self.folder / "tmp", "USER": "nobody", "LANG": "C.UTF-8"}
        self.env["PATH"] = f"{self.bin}:/usr/local/bin:/usr/bin:/usr/sbin:/bin"

    def install_binary(self):
        shutil.copy(MINIDFS, self.bin / "minidfs")

    def install_java_libraries(self):
        """Beside the binary, as in the larger archive."""
        class_path = subprocess.check_output([MINIDFS, "-Dminidfs.java.libraries=fetched", "classpath"], text=True)
        shutil.copytree(Path(class_path.strip().split(":")[-1]).parent, self.folder / "share/minidfs/java")

    def link(self, *programs):
        for program in programs:
            (self.bin / program).symlink_to(Path(shutil.which(program)).resolve())

    def run(self, script, as_student=True):
        """Runs a bash script that must succeed, and returns its standard output."""
        (self.folder / "script").write_text(script)
        if IS_ROOT:
            subprocess.run(["chown", "-hR", f"{NOBODY}:{NOBODY}", self.folder], check=True)
        variables = shlex.join(f"{name}={value}" for name, value in self.env.items())
        bash = f"env -i {variables} {shutil.which('bash')} -euo pipefail {self.folder}/script"
        steps = ["ip link set lo up", f"mount -t tmpfs hidden {shlex.quote(str(ROOT))}"]
        # The outer shell stays, as process 1, to reap orphans.
        steps += [f"{AS_STUDENT if as_student else ''} {bash}", "true"]
        unshare = [
            "unshare",
            *([] if IS_ROOT else ["--map-root-user"]),
            "--net",
            "--pid",
            "--mount-proc",
            "--kill-child",
        ]
        ran = subprocess.run(
            [*unshare, "bash", "-c", " && ".join(steps)],
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert ran.returncode == 0, f"{ran.stdout[-2000:]}\n{ran.stderr[-4000:]}"
        return ran.stdout
