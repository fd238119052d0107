"""The image's entry point and health check, and compose.yaml's commands, on container.sh's stand-in for Docker."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import yaml
from conftest import ROOT
from sandbox import AS_STUDENT

DOCKERFILE = (ROOT / "Dockerfile").read_text()
ENTRY_POINT = shlex.join(json.loads(re.search(r"^ENTRYPOINT (.*)", DOCKERFILE, re.M)[1]))
EXPOSED = re.sub(r"(\d+)-(\d+)", r"{\1..\2}", re.search(r"^EXPOSE (.*)", DOCKERFILE, re.M)[1])


@pytest.fixture
def on_docker(sandbox):
    sandbox.install_binary()
    shutil.copy(ROOT / "packaging/container/minidfs-container", sandbox.bin)
    sandbox.env |= {"AS_STUDENT": AS_STUDENT, "PYTHON": sys.executable, "TINI_SUBREAPER": 1}
    engine = Path(__file__).with_name("container.sh").read_text()
    return lambda script: sandbox.run(engine + script, as_student=False)


def test_one_container_serves_its_host_on_random_ports(on_docker, sandbox, hadoop_home):
    sandbox.install_java_libraries()
    shutil.copy(next(hadoop_home.glob("lib/hadoop-mapreduce-examples-*.jar")), sandbox.home / "wordcount.jar")
    script = f"""
        create box
        inside box minidfs-container health && exit 1
        for round in first second; do
          become box {ENTRY_POINT} -D dfs.namenode.fs-limits.max-blocks-per-file=77 >&2 &
          container=$!
          for port in {EXPOSED}; do forward box $port 0; done >ports
          if [[ $round == second ]]; then
            healthy box
            http=$(awk '/^9870/ {{ print $3 }}' ports)
            curl -s -o /dev/null -w '%{{http_code}}\\n' "$http/webhdfs/v1/?op=LISTSTATUS"
          fi
          IFS='"' read -r _ _ _ http _ _ _ hdfs _ < <(inside box minidfs-container publish <ports)
          healthy box
          if [[ $round == first ]]; then
            use_from_host $http $hdfs
            echo b a b | inside box minidfs -put - /in
            inside box minidfs jar wordcount.jar wordcount /in /out >&2
          else
            minidfs -fs $http -cat /out/part-r-00000
            inside box minidfs getconf -confKey dfs.namenode.fs-limits.max-blocks-per-file
            inside box minidfs node kill master >&2
            inside box minidfs-container health && exit 1
          fi
          kill $container
          wait $container
          inside box minidfs stop | grep 'No cluster is running' >&2
        done
    """
    refused, *rest = on_docker(script).splitlines()
    assert refused in ("401", "403"), "a container that was not published trusts nobody"
    assert rest == ["a\t1", "b\t2", "77"]


def test_the_compose_files_services_make_a_cluster(on_docker):
    services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
    script = "install -d -m 777 secret\nexport MINIDFS_SECRET_FILE=$HOME/secret/secret\ncontainers=()\n"
    for service in services.values():
        name = service["hostname"]
        script += f"create {name}\nbecome {name} {ENTRY_POINT} {service['command']} >&2 &\ncontainers+=($!)\n"
        script += f"healthy {name}\n"
        for _, outer, inner in (port.split(":") for port in service["ports"]):
            script += f"forward {name} {inner} {outer} >&2\n"
    script += """
        use_from_host http://127.0.0.1:9870 hdfs://127.0.0.1:9000
        echo b a b | inside master minidfs -put - /in
        inside master minidfs jar examples wordcount /in /out
        inside master minidfs -cat /out/part-r-00000
        for container in "${containers[@]}"; do kill $container && wait $container || exit; done
        inside worker1 minidfs-container health && exit 1 || true
    """
    assert on_docker(script) == "a\t1\nb\t2\n"
