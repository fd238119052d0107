"""Builds what a release consists of: an archive, an archive with Hadoop's client libraries, and a Python wheel.

It packs the binary that MINIDFS names, or else builds one. The second archive needs Java, which fetches the jars.
"""

import argparse
import hashlib
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import notices
from notices import ROOT

#: That of CentOS 7, which many courses' virtual machines still run. It is also the oldest that Rust supports.
OLDEST_GLIBC = "2.17"
IS_LINUX = sys.platform == "linux"
KINDS = ("archive", "hadoop", "wheel")


def build_binary() -> Path:
    options = ["--release", "--locked", "--package=minidfs", f"--target-dir={ROOT}/target"]
    if not IS_LINUX:
        subprocess.run(["cargo", "build", *options], cwd=ROOT, check=True)
        return ROOT / "target/release/minidfs"
    # Zig links against any glibc. A static musl binary would run anywhere too, but cannot see a lab's LDAP users.
    tools = output("scripts/python-env", "linker", "packaging/linker-requirements.txt")
    target = f"{platform.machine()}-unknown-linux-gnu"
    env = os.environ | {"PATH": f"{tools}:{os.environ['PATH']}"}
    subprocess.run(["cargo", "zigbuild", *options, f"--target={target}.{OLDEST_GLIBC}"], cwd=ROOT, env=env, check=True)
    return ROOT / "target" / target / "release/minidfs"


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, cwd=ROOT, text=True).strip()


def lay_out(tree: Path, binary: Path) -> None:
    (tree / "bin").mkdir(parents=True)
    output("strip", "-o", tree / "bin/minidfs", binary)
    for name in ("README.md", "README.zh-CN.md", "CHANGELOG.md", "LICENSE"):
        shutil.copyfile(ROOT / name, tree / name)
    shutil.copytree(ROOT / "docs", tree / "docs")
    shutil.copytree(ROOT / "packaging/systemd", tree / "share/minidfs/systemd")
    (tree / "THIRD-PARTY.txt").write_text(notices.of_crates())


def add_hadoop(tree: Path) -> None:
    class_path = output(tree / "bin/minidfs", "-D", "minidfs.java.libraries=fetched", "classpath")
    fetched = {Path(entry).name: entry for entry in class_path.split(":")}
    folder = tree / "share/minidfs/java"
    folder.mkdir()
    for line in (ROOT / "mapreduce/java/libraries.txt").read_text().splitlines():
        if not line.startswith("#"):
            checksum, _, path = line.split()
            source = fetched[Path(path).name]
            if sha256(shutil.copyfile(source, folder / Path(path).name)) != checksum:
                sys.exit(f"{source} is damaged; delete it, and it will be fetched again")
    (tree / "THIRD-PARTY-JAVA.txt").write_text(notices.of_jars(sorted(folder.iterdir())))


def pack(tree: Path, archive: Path) -> Path:
    def impersonal(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", committed
        entry.mode = 0o755 if entry.mode & 0o100 else 0o644
        return entry

    committed = int(output("git", "log", "-1", "--format=%ct"))
    with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
        packed.add(tree, tree.name, filter=impersonal)
    return archive


def build_wheel(tree: Path, version: str, folder: Path) -> Path:
    project = shutil.copytree(ROOT / "packaging/python", tree.with_name("python"))
    shutil.copytree(tree / "bin", project / "bin")
    for name in ("LICENSE", "THIRD-PARTY.txt"):
        shutil.copyfile(tree / name, project / name)

    def run(*command: str | Path) -> None:
        env = os.environ | {"MINIDFS_VERSION": version}
        ran = subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)
        if ran.returncode != 0:
            sys.exit(ran.stderr)

    run("hatchling", "build", "--target=wheel", "--directory=built")
    (wheel,) = project.glob("built/*.whl")
    if IS_LINUX:
        run("auditwheel", "repair", "--wheel-dir=tagged", wheel)
        (wheel,) = project.glob("tagged/*.whl")
    return shutil.copyfile(wheel, folder / wheel.name)


def sha256(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/release", description=__doc__)
    parser.add_argument("--only", choices=KINDS, action="append", help="build only this; it may be repeated")
    parser.add_argument("--to", type=Path, default=ROOT / "dist", metavar="FOLDER", help="default: dist")
    args = parser.parse_args()
    kinds = args.only or KINDS
    binary = Path(os.environ["MINIDFS"]).resolve() if os.environ.get("MINIDFS") else build_binary()
    version = output(binary, "--version").split()[-1]
    name = f"minidfs-{version}-{'linux' if IS_LINUX else 'macos'}-{platform.machine()}"
    args.to.mkdir(parents=True, exist_ok=True)
    made = []
    with tempfile.TemporaryDirectory() as work:
        tree = Path(work, f"minidfs-{version}")
        lay_out(tree, binary)
        if "archive" in kinds:
            made.append(pack(tree, args.to / f"{name}.tar.gz"))
        if "wheel" in kinds:
            made.append(build_wheel(tree, version, args.to))
        if "hadoop" in kinds:
            add_hadoop(tree)
            made.append(pack(tree, args.to / f"{name}-with-hadoop.tar.gz"))
    (args.to / "SHA256SUMS").write_text("".join(f"{sha256(file)}  {file.name}\n" for file in made))
    for file in made:
        print(f"{file}  {file.stat().st_size / 2**20:.0f} MiB")


if __name__ == "__main__":
    main()
