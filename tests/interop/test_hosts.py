"""One cluster on many hosts that share no folder, in a network of the test's own."""

import json
import os
import re
import shutil
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from conftest import EXAMPLES, HADOOP_HOME, MINIDFS, wait_until
from network import Host, Network

HERE = Path(__file__).parent
MASTER, TRUSTED = "192.0.2.1", "192.0.2.100"
HTTP, HDFS = f"http://{MASTER}:9870", f"hdfs://{MASTER}:9000"
#: Each is on the switch, and in the rack, that its name starts with.
WORKERS = ["a1", "a2", "b1", "b2"]
BLOCK_BYTES = 4096
SETTINGS = ["-Dminidfs.worker.dead-after=4s", "-Ddfs.client.socket-timeout=3000", f"-Ddfs.blocksize={BLOCK_BYTES}"]
TEXT = "".join(f"w{number % 7} w{number % 11}\n" for number in range(4000))
COUNTS = sorted(f"{word}\t{count}" for word, count in Counter(TEXT.split()).items())
# While the file `hold` is in its host's home, a map waits. The file `mapped` says that one has started there.
MAPPER = """#!/bin/sh
touch ~/mapped
while [ -e ~/hold ]; do sleep 0.05; done
exec tr "$(cat separator)" '\\n'
"""
REDUCER = """#!/bin/sh
cut -f1 | uniq -c | while read -r count word; do printf '%s\\t%s\\n' "$word" "$count"; done
"""


class Campus:
    """A master, four workers, a laptop that has the secret, a friend that is trusted, and a stranger."""

    def __init__(self, network: Network) -> None:
        self.network = network
        self.master = network.add("head", MASTER, "a")
        self.workers = {name: network.add(name, f"192.0.2.{11 + n}", name[0]) for n, name in enumerate(WORKERS)}
        self.laptop = network.add("laptop", "192.0.2.50", "a")
        self.friend = network.add("friend", TRUSTED, "a")
        self.stranger = network.add("stranger", "192.0.2.200", "a")

        self.serve(self.master, "master", "--bind", "0.0.0.0")
        wait_until("the master is up", lambda: self.master.run("minidfs", "status").returncode == 0)
        self.secret = (self.master.folder / "cluster/secret").read_text().strip()
        for host in [*self.workers.values(), self.laptop]:
            shutil.copy(self.master.folder / "cluster/secret", host.folder / "cluster")
        for worker in self.workers.values():
            self.start_worker(worker)
        self.await_alive(WORKERS)
        self.ok("-put", "-", "/text", input=TEXT)
        for name, text in [("map.sh", MAPPER), ("reduce.sh", REDUCER), ("space", " ")]:
            (self.laptop.folder / name).write_text(text)

    def serve(self, host: Host, *args: str) -> None:
        with (host.folder / "log").open("a") as log:
            host.start("minidfs", *SETTINGS, *args, "--trust", TRUSTED, stdout=log, stderr=log)

    def start_worker(self, host: Host) -> None:
        self.serve(host, "worker", "--master", HTTP, "--rack", f"/{host.name[0]}")

    def ok(self, *args: object, **options: Any) -> str:
        """Runs `minidfs ARGS` on the laptop."""
        return self.laptop.ok("minidfs", "-fs", HTTP, *args, **options)

    def workers_status(self) -> Any:
        return json.loads(self.ok("status", "--json"))["workers"]

    def some_datanode(self) -> Any:
        question = json.dumps({"min_live": 0, "wait": {"secs": 0, "nanos": 0}})
        report = self.friend.ok("curl", "-sS", "--fail-with-body", "-d", question, f"{HTTP}/api/v1/GetClusterReport")
        return json.loads(report)["nodes"][0]["node"]

    def await_alive(self, names: list[str]) -> None:
        def alive() -> list[str]:
            return sorted(worker["name"] for worker in self.workers_status() if worker["alive"] and worker["slots"])

        wait_until(f"just {names} are alive", lambda: alive() == names)

    def replicas(self, path: str) -> list[list[tuple[str, str]]]:
        """The rack and the address of each replica of each block."""
        lines = self.laptop.run("minidfs", "-fs", HTTP, "fsck", path, "-files", "-blocks", "-racks").stdout.split("\n")
        return [re.findall(r"/(\w)/([\d.]+):", line) for line in lines if re.match(r"\d+\. ", line)]

    def is_well_placed(self, path: str) -> bool:
        blocks = self.replicas(path)
        return bool(blocks) and all(len(set(block)) == 3 and len(dict(block)) == 2 for block in blocks)

    def streaming(self, output: str) -> list[str]:
        job = ["streaming", "-files", "map.sh,reduce.sh,space#separator", "-numReduceTasks", "2"]
        return [*job, "-input", "/text", "-output", output, "-mapper", "map.sh", "-reducer", "reduce.sh"]

    def counts(self, folder: str) -> list[str]:
        return sorted(self.ok("-cat", f"{folder}/part-*").splitlines())

    def count_on(self, names: list[str], output: str) -> None:
        """Runs a job, with maps on each of these workers."""
        job = self.start_held_job(names, output)
        self.release(job, output)

    def start_held_job(self, names: list[str], output: str) -> subprocess.Popen[str]:
        for worker in self.workers.values():
            (worker.folder / "mapped").unlink(missing_ok=True)
            (worker.folder / "hold").touch()
        # More maps than there are slots, whatever the machine.
        slots = sum(worker["slots"]["map"] for worker in self.workers_status())
        split = f"-Dmapreduce.input.fileinputformat.split.maxsize={len(TEXT) // (slots + 1)}"
        job = self.laptop.start("minidfs", "-fs", HTTP, split, *self.streaming(output))
        wait_until("the maps run", lambda: all((self.workers[name].folder / "mapped").exists() for name in names))
        return job

    def release(self, job: subprocess.Popen[str], output: str) -> None:
        for worker in self.workers.values():
            (worker.folder / "hold").unlink()
        assert job.wait(timeout=120) == 0
        assert self.counts(output) == COUNTS


@pytest.fixture(scope="module")
def class_path() -> str:
    """Asking for it fetches Hadoop's libraries, which the hosts could not do."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("HADOOP_")}
    return subprocess.check_output([MINIDFS, "classpath"], env=env, text=True).strip()


@pytest.fixture(scope="module")
def whole_campus(tmp_path_factory: pytest.TempPathFactory, class_path: str) -> Iterator[Campus]:
    libraries = next(folder for folder in Path(class_path.split(":")[-1]).parents if folder.name == "libraries")
    network = Network(tmp_path_factory.mktemp("hosts"), libraries)
    try:
        yield Campus(network)
    finally:
        network.close()


@pytest.fixture
def campus(whole_campus: Campus) -> Iterator[Campus]:
    whole_campus.await_alive(WORKERS)
    yield whole_campus
    whole_campus.network.heal()
    for host in [whole_campus.master, *whole_campus.workers.values()]:
        (host.folder / "hold").unlink(missing_ok=True)
        print(f"--- {host.name}", *(host.folder / "log").read_text().splitlines()[-20:], sep="\n")


@pytest.fixture(scope="module")
def jar(tmp_path_factory: pytest.TempPathFactory, class_path: str) -> Path:
    classes = tmp_path_factory.mktemp("classes")
    sources = [HERE / name for name in ["jars/lab/Count.java", "jars/lab/Trouble.java", "java/Flushed.java"]]
    javac = ["javac", "-J-XX:TieredStopAtLevel=1", "-nowarn", "-proc:none", "-cp", f"{class_path}:{HADOOP_HOME}/lib/*"]
    subprocess.run([*javac, "-d", str(classes), *map(str, sources), str(HERE / "java/Commands.java")], check=True)
    return Path(shutil.make_archive(str(classes), "zip", classes)).rename(classes.with_suffix(".jar"))


def test_the_hosts_share_no_folder_and_no_network_with_the_machine(campus: Campus) -> None:
    worker = campus.workers["a1"]
    campus.laptop.ok("touch", "/tmp/mine")
    for path in [campus.laptop.cwd, campus.laptop.folder, "/tmp/mine", campus.master.env["MINIDFS_HOME"]]:
        assert worker.run("test", "-e", path).returncode == 1, path
    assert [route["dst"] for route in json.loads(worker.ok("ip", "-json", "route"))] == ["192.0.2.0/24"]


def test_each_block_is_on_three_hosts_in_two_racks(campus: Campus) -> None:
    campus.workers["b2"].ok("minidfs", "-fs", HDFS, "-put", "-", "/placed", input=TEXT)
    assert len(campus.replicas("/placed")) == -(-len(TEXT) // BLOCK_BYTES)
    assert campus.is_well_placed("/text") and campus.is_well_placed("/placed")
    assert campus.ok("-cat", "/placed") == TEXT


def test_a_rust_program_and_a_script_with_files_reach_the_workers(campus: Campus) -> None:
    shutil.copy(EXAMPLES / "word-count", campus.laptop.folder)
    campus.ok("jar", "./word-count", "-Dmapreduce.job.reduces=2", "/text", "/rust")
    assert campus.counts("/rust") == COUNTS
    campus.count_on(WORKERS, "/streaming")


def test_a_jar_runs_although_no_host_of_its_is_trusted(campus: Campus, jar: Path) -> None:
    one_map = f"-Dmapreduce.input.fileinputformat.split.minsize={len(TEXT)}"
    # The master calls itself localhost, which means another host to each worker.
    for host, cluster in [(campus.laptop, ["-fs", HTTP]), (campus.master, [])]:
        shutil.copy(jar, host.folder / "lab.jar")
        host.ok("minidfs", *cluster, "jar", "lab.jar", "lab.Count", one_map, "/text", f"/java-{host.name}")
        assert campus.counts(f"/java-{host.name}") == COUNTS
        settings = json.loads(campus.ok("job", "status", "last", "--json"))["settings"]
        assert "minidfs.java.cluster" in settings and "minidfs.java.token" not in settings
    assert campus.laptop.ok("minidfs", "-fs", HDFS, "jar", "lab.jar", "Flushed", f"{HDFS}/open") == "so far\n"


def test_hadoops_client_is_served_on_a_trusted_host_only(campus: Campus, jar: Path) -> None:
    datanode = campus.some_datanode()["address"]
    java = ["java", "-XX:TieredStopAtLevel=1", "-cp", "lab.jar:hadoop/resources:hadoop/lib/*", "Commands", HDFS]
    commands = ["dfs -cat /text", "dfs -put hosts /by-hadoop", f"dfsadmin -getDatanodeInfo {datanode}"]
    said = []
    for host in [campus.friend, campus.stranger]:
        shutil.copy(jar, host.folder / "lab.jar")
        said.append(re.findall(r"(.*?)\0(-?\d+)\n", host.ok(*java, *commands), re.DOTALL))
    (read, written, asked), refused = said
    assert read[0].endswith(TEXT) and written[1] == "0" and "--trust" not in asked[0]
    assert campus.ok("-cat", "/by-hadoop") == (campus.friend.folder / "hosts").read_text()
    assert [code != "0" and "--trust" in text for text, code in refused] == [True] * 3, refused


def test_http_is_served_to_a_trusted_host_or_with_the_secret(campus: Campus) -> None:
    def status(host: Host, *args: str) -> int:
        return int(host.ok("curl", "-sSL", "-o", "/dev/null", "-w", "%{http_code}", *args))

    create = ["-T", "hosts", f"{HTTP}/webhdfs/v1/by-curl?op=CREATE&user.name=root&overwrite=true"]
    assert (status(campus.stranger, *create), status(campus.friend, *create)) == (401, 201)
    assert campus.friend.ok("curl", "-sSL", f"{HTTP}/webhdfs/v1/text?op=OPEN") == TEXT
    bearer = ["-H", f"Authorization: Bearer {campus.secret}"]
    pages = [[f"{HTTP}{path}"] for path in ["/", "/metrics", "/webhdfs/v1/text?op=OPEN"]]
    for page in [*pages, ["-d", "{}", f"{HTTP}/api/v1/ListJobs"]]:
        statuses = [status(campus.stranger, *page), status(campus.friend, *page), status(campus.laptop, *bearer, *page)]
        assert statuses == [401, 200, 200], page
    node = campus.some_datanode()
    shuffle = f"http://{node['address'].split(':')[0]}:{node['http_port']}/shuffle/attempt_1_0001_m_000000_0/0"
    assert (status(campus.stranger, shuffle), status(campus.friend, shuffle)) == (401, 401)


def test_a_trusted_host_gets_files_but_can_neither_run_code_nor_join(campus: Campus) -> None:
    assert campus.friend.ok("minidfs", "-fs", HTTP, "-cat", "/text") == TEXT
    assert "--trust 192.0.2.200" in campus.stranger.run("minidfs", "-fs", HTTP, "-cat", "/text").stderr
    job = ["streaming", "-input", "/text", "-output", "/never", "-mapper", "cat"]
    assert "needs the cluster's secret" in campus.friend.run("minidfs", "-fs", HTTP, *job).stderr
    (campus.friend.folder / "guess").write_text("0" * 64)
    joined = campus.friend.run("minidfs", "-Dminidfs.secret.file=guess", "worker", "--master", HTTP)
    assert joined.returncode == 1 and "secret" in joined.stderr.splitlines()[-1]
    campus.await_alive(WORKERS)


def test_a_clone_of_a_worker_is_told_to_take_another_name(campus: Campus) -> None:
    joined = campus.laptop.run("minidfs", "worker", "--master", HTTP, "--name", "a1")
    assert joined.returncode == 1 and "192.0.2.11 is called a1 too" in joined.stderr
    campus.await_alive(WORKERS)


def test_a_task_can_use_the_shell_but_not_the_secret(campus: Campus) -> None:
    script = f"export MINIDFS_HOME=~/cluster; cat ~/cluster/secret; minidfs -fs {HTTP} -cat /side"
    campus.ok("-put", "-", "/side", input="from the side\n")
    job = ["streaming", "-input", "/side", "-output", "/shell", "-reducer", "NONE"]
    campus.ok(*job, "-mapper", f"sh -c '{script}'")
    assert set(campus.counts("/shell")) == {"from the side\t"}


def test_a_write_and_a_job_ride_out_a_partition_and_it_heals(campus: Campus) -> None:
    job = campus.start_held_job(["b1", "b2"], "/parted")
    put = campus.laptop.start("minidfs", "-fs", HTTP, *SETTINGS, "-put", "-", "/during", stdin=subprocess.PIPE)
    assert put.stdin
    put.stdin.write(TEXT)
    put.stdin.flush()
    wait_until("the write has begun", lambda: "/during" in campus.ok("-ls", "/"))

    campus.network.cut()
    put.stdin.write(TEXT)
    put.stdin.close()
    campus.release(job, "/parted")
    assert put.wait(timeout=120) == 0
    campus.await_alive(["a1", "a2"])
    assert campus.ok("-cat", "/during") == TEXT * 2

    campus.network.heal()
    campus.await_alive(WORKERS)
    wait_until("the blocks are in both racks", lambda: all(map(campus.is_well_placed, ["/text", "/during", "/parted"])))
    assert campus.workers["b1"].ok("minidfs", "-fs", HTTP, "-cat", "/during") == TEXT * 2
    campus.count_on(WORKERS, "/healed")
    assert campus.counts("/parted") == COUNTS
    assert "parted" not in campus.ok("-ls", "/").replace(" /parted\n", "")


@pytest.mark.parametrize(("name", "address", "restart"), [("a2", "192.0.2.22", True), ("b2", "192.0.2.24", False)])
def test_a_worker_keeps_its_blocks_when_its_address_changes(
    campus: Campus, name: str, address: str, restart: bool
) -> None:
    worker, path = campus.workers[name], f"/single-{name}"
    campus.ok("-Ddfs.replication=1", "-Ddfs.blocksize=512", "-put", "-", path, input=TEXT)
    held = campus.replicas(path).count([(name[0], worker.address)])
    assert held > 0
    if restart:
        worker.ok("minidfs", "stop")
    worker.move_to(address)
    if restart:
        campus.start_worker(worker)
    wait_until("the master knows the address", lambda: campus.replicas(path).count([(name[0], address)]) == held)
    campus.await_alive(WORKERS)
    assert campus.ok("-cat", path) == TEXT
    campus.ok("-Ddfs.replication=4", "-put", "-", f"{path}-and-all", input=TEXT)
    assert all(len(block) == 4 for block in campus.replicas(f"{path}-and-all"))
    campus.count_on(WORKERS, f"/moved-{name}")


def test_the_secret_is_in_no_file_command_line_or_environment_but_its_own(campus: Campus) -> None:
    search = "grep -rlsFf cluster/secret cluster log /tmp /proc/[0-9]*/cmdline /proc/[0-9]*/environ"
    for host in [campus.master, campus.laptop, *campus.workers.values()]:
        assert host.run("sh", "-c", search).stdout == "cluster/secret\n", host.name
        assert host.ok("find", "/tmp", "-maxdepth", "1", "-name", "minidfs*", "-perm", "/077") == ""
