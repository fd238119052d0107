"""Runs each Python example of docs/clients.md as it is printed."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import MINIDFS, ROOT

EXAMPLES = re.findall(r"^## (.*?)\n.*?```python\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.S | re.M)

# Asks Spark's scheduler where it would like to run a task, which takes calls that do not belong in the manual.
SPARK_SEES_BLOCKS = """
context = spark.sparkContext
places = context._jsc.sc().getPreferredLocs(context.textFile(folder + "/lines")._jrdd.rdd(), 0)
assert places.head().host() == "127.0.0.1", places.toString()
"""


def test_no_example_is_missed():
    assert len(EXAMPLES) == 5


@pytest.mark.parametrize("code", [pytest.param(code, id=heading) for heading, code in EXAMPLES])
def test_example(cluster, code):
    env = cluster.env | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    env["PATH"] = f"{Path(MINIDFS).parent}:{env['PATH']}"
    code = code.replace("spark.stop()", SPARK_SEES_BLOCKS + "spark.stop()")
    program = f"cluster = {cluster.status()!r}\n{code}"
    subprocess.run([sys.executable, "-c", program], env=env, cwd=cluster.folder, check=True, timeout=300)
