"""The archives, the wheel and the systemd units, used away from the checkout by a user who is not root."""

import re
import shutil
import subprocess
import tarfile
import zipfile
from pathlib import Path

import pytest
from conftest import MINIDFS, ROOT

COUNTS = "a\t3\nb\t2\nc\t1\n"
MAIN_JOB = r"""
((EUID != 0))
printf 'a\na b\na b c\n' >a.txt
minidfs run examples wordcount a.txt out
cat out/part-r-00000
"""


def unpack(archive, sandbox):
    subprocess.run(["tar", "-xf", archive, "-C", sandbox.home], check=True)
    return next(sandbox.home.glob("minidfs-*"))


def test_the_archive_runs_the_main_job(release, sandbox):
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=release.folder, check=True)
    tree = unpack(release.archive, sandbox)
    sandbox.env["PATH"] += f":{tree}/bin"
    assert sandbox.run(MAIN_JOB) == COUNTS
    assert re.search(r"^sled 0\.34", (tree / "THIRD-PARTY.txt").read_text(), re.M)
    assert not list(tree.rglob("*.jar"))


def test_the_larger_archive_runs_a_jar_offline_with_only_java(release, sandbox):
    tree = unpack(release.with_hadoop, sandbox)
    (sandbox.bin / "minidfs").symlink_to(tree / "bin/minidfs")
    sandbox.link("java", "javac", "jar")
    sandbox.env["PATH"] = sandbox.bin
    shutil.copytree(Path(__file__).parent / "jars/lab", sandbox.home / "lab")
    script = r"""
        eval "$(minidfs env)"
        start-dfs.sh >&2
        javac -proc:none -cp "$(hadoop classpath)" -d classes lab/{Count,Trouble}.java
        jar cf count.jar -C classes .
        printf 'a\na b\na b c\n' | hdfs dfs -put - /in
        hadoop jar count.jar lab.Count /in /out >&2
        hdfs dfs -cat /out/part-r-00000
    """
    assert sandbox.run(script) == COUNTS
    assert not list(sandbox.home.glob(".cache/minidfs/java/libraries/*"))


def test_each_jar_comes_with_its_licence(release):
    with tarfile.open(release.with_hadoop) as packed:
        jars = [Path(name).name for name in packed.getnames() if name.endswith(".jar")]
        notices = packed.extractfile(next(it for it in packed if it.name.endswith("-JAVA.txt"))).read().decode()
    assert len(jars) > 40 and set(jars) <= set(notices.splitlines())
    assert all(words in notices for words in ["Apache Hadoop\nCopyright", "QOS.ch", "(CDDL)", "Permission is hereby"])


USERS_TESTS = r"""
import os, pathlib, subprocess, sys, time
import minidfs, pytest

used = []

@pytest.mark.minidfs("--workers", "2")
def test_options_and_errors(minidfs_cluster):
    used.append(minidfs_cluster.home)
    assert len(minidfs_cluster.status()["workers"]) == 2
    minidfs_cluster.run("-put", "-", "/a", input="一\r\n\udcff")
    assert minidfs_cluster.run("-cat", "/a") == "一\r\n\udcff"
    with pytest.raises(minidfs.CommandError, match="No such file"):
        minidfs_cluster.run("-cat", "/b")

def test_the_last_cluster_is_gone(minidfs_shared_cluster):
    assert not used[0].exists() and minidfs_shared_cluster.run("-ls", "/") == ""

def test_a_refused_start_leaves_nothing():
    before = os.listdir(os.environ["TMPDIR"])
    with pytest.raises(minidfs.CommandError, match="--workers"):
        minidfs.Cluster("--workers", "many")
    assert os.listdir(os.environ["TMPDIR"]) == before

def test_a_killed_python_leaves_nothing():
    dies = "import minidfs, os; c = minidfs.Cluster(); print(c.home, flush=True); os.kill(os.getpid(), 9)"
    home = subprocess.run([sys.executable, "-c", dies], stdout=subprocess.PIPE, text=True).stdout.strip()
    assert home
    while pathlib.Path(home).exists():
        time.sleep(0.01)
"""


def test_the_wheel_runs_the_main_job_and_gives_pytest_a_cluster(release, sandbox):
    venv = sandbox.folder / "venv"
    # The system's Python, because another may lie where the student cannot read it.
    subprocess.run(["/usr/bin/python3", "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-compile", release.wheel, "pytest"], check=True)
    assert sandbox.run(f"PATH={venv}/bin:$PATH\n{MAIN_JOB}") == COUNTS

    manual = re.search(r"```python\n(.*?)```", (ROOT / "docs/installing.md").read_text(), re.S)[1]
    (sandbox.home / "test_manual.py").write_text(manual)
    (sandbox.home / "test_mine.py").write_text(USERS_TESTS)
    assert "6 passed" in sandbox.run(f"{venv}/bin/pytest --strict-markers")


def test_the_wheel_is_typed_and_names_a_glibc_that_runs_it(release):
    assert "minidfs/py.typed" in zipfile.ZipFile(release.wheel).namelist()
    needed = re.findall(r"GLIBC_2\.(\d+)", subprocess.check_output(["objdump", "-p", MINIDFS], text=True))
    assert int(re.search(r"py3-none-.*manylinux_2_(\d+)", release.wheel.name)[1]) >= max(map(int, needed))


UNITS = ROOT / "packaging/systemd"


@pytest.mark.parametrize("role", ["master", "worker"])
def test_systemd_accepts_the_unit(role, tmp_path):
    unit = tmp_path / f"minidfs-{role}.service"
    unit.write_text((UNITS / unit.name).read_text().replace("/usr/local/bin/minidfs", MINIDFS))
    ran = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert ran.returncode == 0 and unit.name not in ran.stderr, ran.stderr


def test_the_units_commands_make_a_cluster_that_stops_cleanly(sandbox):
    def service(role):
        unit = (UNITS / f"minidfs-{role}.service").read_text().replace("/usr/local/bin/", "").replace("/var/", "$HOME/")
        variables = " ".join(re.findall(r"^Environment=(.*)", unit, re.M))
        return f"set +u; export {variables}; {re.search(r'^ExecStart=(.*)', unit, re.M)[1]} >&2 & {role}=$!\n"

    sandbox.install_binary()
    script = f"""
        {service("master")}
        until minidfs status >&2; do sleep 0.02; done
        {service("worker")}
        until minidfs status | grep ' alive ' >&2; do sleep 0.02; done
        printf 'a\\na b\\na b c\\n' | minidfs -put - /in
        minidfs jar examples wordcount /in /out
        minidfs -cat /out/part-r-00000
        kill $worker && wait $worker
        kill $master && wait $master
    """
    assert sandbox.run(script) == COUNTS
