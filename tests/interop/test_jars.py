"""Jars built against Hadoop, run as students run them. Their source is in `jars/`."""

import functools
import gzip
import http.server
import os
import random
import re
import shutil
import subprocess
import threading
import zipfile
from collections import Counter
from pathlib import Path

import pytest
from conftest import MINIDFS, Cluster, wait_until

THREE_LINES = "a\na b\na b c\n"
COUNTS = "a\t3\nb\t2\nc\t1\n"
#: Folders of further Javas to try, with colons between.
OTHER_JAVAS = [home for home in os.environ.get("OTHER_JAVA_HOMES", "").split(":") if home]


def pack(jar, classes, extra=()):
    with zipfile.ZipFile(jar, "w") as packed:
        for file in classes.rglob("*.class"):
            packed.write(file, file.relative_to(classes))
        for name, contents in extra:
            packed.writestr(name, contents)
    return jar


class Lab(Cluster):
    """One cluster for the whole module, so that each job runs in JVMs that earlier ones have used."""

    def build(self):
        self.class_path = self.ok("classpath").strip()
        self.classes = self.folder / "classes"
        sources = Path(__file__).parent.glob("jars/lab/*.java")
        javac = ["javac", "--release", "8", "-nowarn", "-proc:none", "-cp", self.class_path, "-d", self.classes]
        subprocess.run([*javac, *sources], check=True)
        manifest = ("META-INF/MANIFEST.MF", "Main-Class: lab.Count\n")
        self.jar = pack(self.folder / "实验 1.jar", self.classes, [manifest])
        self.put("/three", THREE_LINES)

    def put(self, path, text):
        self.ok("-put", "-", path, input=text)

    def job(self, *args, code=0, **options):
        """All that the jar printed."""
        ran = self.run("jar", self.jar, *args, **options)
        assert ran.returncode == code, ran.stderr
        return ran.stdout + ran.stderr

    def parts(self, folder):
        return self.ok("-cat", f"{folder}/part-*")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("lab"))
    lab.start("--alias", "course.invalid")
    try:
        lab.build()
        yield lab
    finally:
        lab.run("stop")


def counter(log, name):
    return int(re.findall(rf"^\t\t{name}=(\d+)$", log, re.M)[-1])


def job_id(log):
    return re.findall(r"Running job: (\S+)", log)[-1]


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return state.strip()[:1] not in ("", "Z")


def test_word_count_has_hadoops_counters_and_our_trace_and_logs(lab):
    log = lab.job("/three", "/计数 1")
    assert lab.parts("/计数 1") == COUNTS
    assert re.findall(r"\S+$", lab.ok("-ls", "-C", "/计数 1"), re.M) == ["1/_SUCCESS", "1/part-r-00000"]
    names = ["Map output records", "Combine input records", "Combine output records", "Reduce input records"]
    assert [counter(log, name) for name in [*names, "Data-local map tasks"]] == [6, 6, 3, 3, 1]
    assert "你好 from attempt_" in lab.ok("job", "logs", job_id(log))
    trace = lab.ok("job", "trace", job_id(log))
    assert "a b c" in trace and re.search(r"(?is)combine.*\ba\W+3\b", trace), trace
    assert "already exists" in lab.job("/three", "/计数 1", code=1)


def test_each_kind_of_key_keeps_its_order_through_many_spills(lab):
    numbers = random.Random(8).choices(range(-300, 300), k=3000)
    lab.put("/numbers", "".join(f"{number}\n" for number in numbers))
    small = [
        "-Dminidfs.task.sort.bytes=8k",
        "-Dmapreduce.task.io.sort.factor=3",
        "-Dmapreduce.map.output.compress=true",
    ]
    log = lab.job("lab.Orders", *small, "-Dmapreduce.input.fileinputformat.split.maxsize=7000", "/numbers", "/orders")
    assert log.startswith("5 succeeded\nFAILED\nDEPENDENT_FAILED\n")
    orders = {"IntWritable": int, "DoubleWritable": int, "LongWritable": int.__neg__, "Text": str}
    for name, order in (orders | {"Size": lambda number: abs(4 * number + 1)}).items():
        rows = [line.split() for line in lab.parts(f"/orders/{name}").splitlines()]
        expected = sorted(Counter(numbers).items(), key=lambda row: order(row[0]))
        assert [(float(key), int(count)) for key, count in rows] == expected, name


def test_a_join_with_two_inputs_side_outputs_and_cached_files(lab):
    lab.put("/names", "1\tLi\n2\tWang\n3\tZhao\n")
    lab.put("/purchases", "1,7\n2,5\n1,3\n3,9\n")
    lab.put("/joined.title", "Ms\n")
    with zipfile.ZipFile(lab.folder / "box.zip", "w") as box:
        box.writestr("gap", ". \n")
    log = lab.job("lab.Join", "-archives", "box.zip#box", "-Djoin.separator=,", "/names", "/purchases", "/joined")
    assert log.startswith("4 orders, 3 customers, 2 maps\n")
    lab.ok("-get", "/joined", "joined")
    assert {file.name: gzip.decompress(file.read_bytes()).decode() for file in lab.folder.glob("joined/*.gz")} == {
        "part-r-00000.gz": "Ms. Wang\t5 of 5 at 2#5\n",
        "part-r-00001.gz": "Ms. Li\t3 of 10 at 1#3\nMs. Li\t7 of 10 at 1#7\nMs. Zhao\t9 of 9 at 3#9\n",
        "seen-m-00001.gz": "orders\t4\n",
    }


def test_the_old_api_with_formats_of_its_own_and_a_misused_combiner(lab):
    lab.job("lab.Old", "/mean")
    assert lab.ok("-cat", "/mean/k-part-00000") == "k\t6.0\n"
    checked = lab.run("job", "check-combiner", "jar", lab.jar, "lab.Old", "/checked")
    assert checked.returncode == 1 and "4.0" in checked.stdout and "6.0" in checked.stdout, checked.stderr
    assert lab.run("-test", "-e", "/checked").returncode == 1


def test_jvms_are_used_again_and_nothing_of_one_task_shows_in_the_next(lab):
    three_maps = "-Dmapreduce.input.fileinputformat.split.maxsize=4"
    lab.job(three_maps, "-Dcount.trouble=litter", "/three", "/litter")
    log = lab.job("-Dmapreduce.input.fileinputformat.split.maxsize=1", "/three", "/after")
    assert counter(log, "Leftovers") == 0 and lab.parts("/after") == COUNTS
    assert len(re.findall(r"JVM \d+=", log)) < counter(log, "Launched map tasks")


def test_attempts_share_an_hdfs_client_and_each_finds_it_as_new(lab):
    note = "<configuration><property><name>note</name><value>1</value></property></configuration>"
    (lab.folder / "note.xml").write_text(note)
    twelve_maps = "-Dmapreduce.input.fileinputformat.split.maxsize=1"
    log = lab.job("lab.Turns", "-files", "note.xml", twelve_maps, "/three", "/turned")
    names = ["Leftovers", "Notes", "Lines by a kept counter", "Lines by name"]
    assert [counter(log, name) for name in names] == [0, 12, 3, 3]
    assert len(re.findall(r"Client \S+=", log)) < 12
    # Each file that was left open is complete, and each that was to be deleted on exit has gone.
    assert lab.ok("-cat", "/turns/*") == "x" * 12 and "passing" not in lab.ok("-ls", "/turns")


def test_an_exit_a_full_heap_and_a_crash_each_cost_one_attempt(lab):
    log = lab.job("-Dcount.trouble=crash", "-Dmapreduce.map.java.opts=-Xmx96m", "/three", "/crashed")
    assert lab.parts("/crashed") == COUNTS and counter(log, "Failed map tasks") == 3
    assert "status 7: System.exit" in log and "OutOfMemoryError" in log and "SIGKILL" in log


@pytest.mark.parametrize("where", ["combiner", "reducer"])
def test_a_failure_shows_the_users_line_first_and_leaves_no_output(lab, where):
    once = ["-Dmapreduce.map.maxattempts=1", "-Dmapreduce.reduce.maxattempts=1"]
    log = lab.job(*once, f"-Dcount.trouble={where}", f"-Dcount.quiet={where == 'reducer'}", "/three", "/bad", code=1)
    assert "IllegalStateException: cannot add up a\n\tat lab.Trouble$Combiner.reduce(Trouble.java:" in log
    assert lab.run("-test", "-e", "/bad").returncode == 1


def test_a_worker_that_is_killed_takes_its_jvm_with_it_and_the_job_goes_on(lab):
    pid_file = lab.folder / "hanging"
    command = [MINIDFS, "jar", lab.jar, "-Dcount.trouble=hang", f"-Dcount.pid.file={pid_file}", "/three", "/survived"]
    with subprocess.Popen(command, env=lab.env, cwd=lab.folder, stderr=subprocess.PIPE, text=True) as driver:
        try:
            wait_until("the map hangs", lambda: pid_file.exists() and pid_file.read_text().endswith("\n"))
            [folder] = lab.folder.glob("home/workers/*/**/attempt_*_m_000000_0/site")
            worker = folder.relative_to(lab.folder / "home/workers").parts[0]
            lab.ok("node", "kill", worker)
            log = driver.communicate(timeout=180)[1]
        finally:
            driver.kill()
    lab.ok("node", "start", worker)
    assert driver.returncode == 0 and lab.parts("/survived") == COUNTS, log
    wait_until("the JVM has ended", lambda: not is_running(int(pid_file.read_text())))


def test_a_warm_driver_has_the_commands_own_folder_variables_input_and_user(lab, tmp_path):
    lab.ok("-mkdir", "/notes")
    lab.ok("-chmod", "777", "/notes")
    for number, (note, folder) in enumerate([("x", lab.folder), ("x", lab.folder), ("y", tmp_path)]):
        options = {"env": lab.env | {"NOTE": note}, "cwd": folder, "input": "笔记"}
        log = lab.job("lab.Notes", f"hdfs://localhost:9000/notes/{number}", code=3, **options)
        assert log == f"alice 6 {note} {folder.name}\n"


def test_a_fat_jar_with_an_old_hadoop_and_a_courses_address(lab):
    old_hadoop = [
        ("org/apache/hadoop/conf/Configuration.class", "too old to load"),
        ("META-INF/services/org.apache.hadoop.io.compress.CompressionCodec", "org.apache.hadoop.Gone\n"),
        ("hdfs-default.xml", "not even XML"),
    ]
    inner = pack(lab.folder / "inner.jar", lab.classes).read_bytes()
    fat = pack(lab.folder / "fat.jar", lab.folder / "nothing", [*old_hadoop, ("lib/inner.jar", inner)])
    paths = ["hdfs://course.invalid:8020/three", "hdfs://course.invalid:8020/fat"]
    ran = lab.run("jar", fat, "lab.Count", "-Dmapreduce.input.fileinputformat.split.maxsize=2", *paths)
    assert ran.returncode == 0 and ran.stderr.count("course.invalid is an alias") == 1, ran.stderr
    assert lab.parts("/fat") == COUNTS and counter(ran.stderr, "Leftovers") == 0


def test_mistakes_are_named_with_the_way_out(lab):
    plain = pack(lab.folder / "plain.jar", lab.classes)
    assert re.search(r"has no class Count .* name one of: .*lab\.Count", lab.run("jar", plain, "Count").stderr)
    (lab.folder / "cut.jar").write_bytes(plain.read_bytes()[:100])
    assert "cut.jar is not a valid jar" in lab.run("jar", "cut.jar").stderr
    future = pack(lab.folder / "future.jar", lab.folder / "nothing", [("A.class", b"\xca\xfe\xba\xbe\0\0\0\xff")])
    assert "built for a newer Java" in lab.run("jar", future, "A").stderr
    no_java = {name: value for name, value in lab.env.items() if name != "JAVA_HOME"} | {"PATH": ""}
    assert "a jar needs Java" in lab.job(code=1, env=no_java)


def test_the_run_button_of_an_ide_with_local_paths(lab):
    project = lab.folder / "我的 project"
    shutil.copytree(lab.classes, project / "target/classes")
    (project / "pom.xml").write_text("<project/>")
    (project / "in.txt").write_text(THREE_LINES)
    before = sorted(project.rglob("*.*"))
    lab.ok("ide", cwd=project)
    hadoops_jars = [jar for jar in lab.class_path.split(":")[1:] if "minidfs-bridge" not in jar]
    command = ["java", "-cp", ":".join(["target/classes", *hadoops_jars]), "lab.Count", "in.txt", "out"]
    plain = {"PATH": os.environ["PATH"], "HOME": str(Path.home()), "LC_ALL": "C.UTF-8"}
    ran = subprocess.run(command, cwd=project, env=plain, capture_output=True, text=True, timeout=180)
    assert ran.returncode == 0, ran.stderr
    assert (project / "out/part-r-00000").read_text() == COUNTS and job_id(ran.stderr) in lab.ok("job", "list")
    shutil.rmtree(project / "out")
    lab.ok("ide", "--undo", cwd=project)
    assert sorted(project.rglob("*.*")) == before


def test_a_job_on_local_paths_with_a_database_and_files_of_its_own(lab, tmp_path):
    (tmp_path / "in.txt").write_text(THREE_LINES)
    (tmp_path / "label.txt").write_text("lines")
    lab.job("lab.Ledger", "-fs", "file:///", "-files", "label.txt#label", "in.txt", cwd=tmp_path)
    assert (tmp_path / "logs/seen.txt").read_text() == "3 lines"
    assert (tmp_path / "db/calls.txt").read_text().count("addBatch") == 3


def test_run_uses_an_installed_hadoop_and_leaves_no_jvm(lab, tmp_path, hadoop_home):
    (tmp_path / "in.txt").write_text(THREE_LINES)
    # With an empty cache and nowhere to fetch from, the libraries can only be the installation's.
    env = lab.env | {"HADOOP_HOME": str(hadoop_home), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    ran = lab.run(
        f"-Dminidfs.java.repository={tmp_path.as_uri()}", "run", lab.jar, "in.txt", "out", cwd=tmp_path, env=env
    )
    assert ran.returncode == 0 and "fetching" not in ran.stderr, ran.stderr
    assert (tmp_path / "out/part-r-00000").read_text() == COUNTS
    wait_until("the JVM has ended", lambda: not is_running(re.findall(r"JVM (\d+)=", ran.stderr)[0]))


def test_no_jvm_outlives_a_quick_restart(lab, cluster):
    cluster.ok("-put", "-", "/restart", input=THREE_LINES)
    log = cluster.run("jar", lab.jar, "/restart", "/restarted").stderr
    [pid] = re.findall(r"JVM (\d+)=", log)
    cluster.ok("stop")
    cluster.start()
    wait_until("the JVM has ended", lambda: not is_running(pid))


def test_libraries_come_from_mavens_mirror_and_are_checked(lab, tmp_path):
    libraries = Path(lab.class_path.split(":")[-1]).parent
    asked = []

    class Mirror(http.server.SimpleHTTPRequestHandler):
        def translate_path(self, path):
            asked.append(name := path.rsplit("/")[-1])
            return str(lab.jar if is_damaged and name.startswith("guava") else libraries / name)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        mirror = f"<mirror><mirrorOf>*</mirrorOf><url>http://127.0.0.1:{server.server_port}/maven/</url></mirror>"
        (tmp_path / ".m2").mkdir()
        (tmp_path / ".m2/settings.xml").write_text(f"<settings><mirrors>{mirror}</mirrors></settings>")
        env = lab.env | {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "cache")}
        fetch = functools.partial(lab.run, "classpath", env=env)
        is_damaged = True
        refused = fetch()
        assert refused.returncode == 1 and re.search("guava.*does not match its checksum", refused.stderr)
        is_damaged = False
        assert fetch().returncode == 0
        asked.clear()
        assert all(Path(entry).exists() for entry in fetch().stdout.strip().split(":")) and not asked
        server.shutdown()


def test_the_acceptance_cases():
    ran = subprocess.run([Path(__file__).parents[1] / "cases/run", "jars"], capture_output=True, text=True, timeout=400)
    assert ran.returncode == 0 and "2 passed" in ran.stdout, ran.stdout + ran.stderr


def test_the_other_javas_that_are_named(lab):
    for number, home in enumerate([*OTHER_JAVAS, Path(shutil.which("java")).resolve().parents[1]]):
        log = lab.job("/three", f"/java{number}", env=lab.env | {"JAVA_HOME": str(home)})
        assert lab.parts(f"/java{number}") == COUNTS and "WARN" not in log, log


@pytest.fixture(scope="module")
def library(lab):
    """A mapper that the job's own jar lacks, in a jar of its own, and a driver that names it."""
    folder = lab.folder / "library"
    sources = Path(__file__).parent.glob("jars/library/*.java")
    subprocess.run(["javac", "-proc:none", "-cp", lab.class_path, "-d", folder / "driver", *sources], check=True)
    (folder / "mapper/library").mkdir(parents=True)
    shutil.move(folder / "driver/library/Shout.class", folder / "mapper/library")
    return [pack(folder / f"{name}.jar", folder / name) for name in ("driver", "mapper")]


def test_libjars_reach_the_driver_and_the_tasks(lab, library):
    driver, mapper = library
    lab.ok("jar", driver, "library.Named", "-libjars", mapper, "/three", "/libjars")
    assert lab.parts("/libjars") == THREE_LINES.upper()
    ran = lab.run("jar", driver, "library.Named", "/three", "/no-libjars")
    assert ran.returncode != 0 and "library.Shout" in ran.stderr


def test_hadoop_runs_a_class_from_its_class_path(lab, library):
    def hadoop(*args):
        env = lab.env | {"HADOOP_CLASSPATH": ":".join(map(str, library))}
        command = ["bash", "-c", 'eval "$("$0" env)" && hadoop "$@"', MINIDFS, *args]
        return subprocess.run(command, env=env, cwd=lab.folder, capture_output=True, text=True, timeout=180)

    ran = hadoop("library.Named", "/three", "/class")
    assert ran.returncode == 0, ran.stderr
    assert lab.parts("/class") == THREE_LINES.upper()
    ran = hadoop("library.Absent")
    assert ran.returncode != 0 and "library.Absent" in ran.stderr


def test_a_hadoop_home_laid_out_as_a_release_supplies_the_libraries(lab, hadoop_home, tmp_path):
    for jar in hadoop_home.glob("lib/*.jar"):
        part = re.match(r"hadoop-(common|hdfs|mapreduce|yarn)", jar.name)
        folder = tmp_path / "share/hadoop" / (part[1] if part else "common/lib")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / jar.name).symlink_to(jar)
    (tmp_path / "lib/native").mkdir(parents=True)
    env = lab.env | {"HADOOP_HOME": str(tmp_path)}
    class_path = lab.ok("classpath", env=env)
    assert f"{tmp_path}/share/hadoop/common/hadoop-common-" in class_path and "java/libraries" not in class_path
    own = shutil.copy(next(tmp_path.glob("share/hadoop/mapreduce/*-examples-*.jar")), tmp_path / "own.jar")
    lab.ok("jar", own, "wordcount", "/three", "/release", env=env)
    assert lab.parts("/release") == COUNTS
