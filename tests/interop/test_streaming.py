"""Streaming with Python: the acceptance cases, and mrjob's Hadoop runner against the commands of `minidfs env`."""

import subprocess
import sys
from pathlib import Path

TWO_STEPS = """
from mrjob.job import MRJob
from mrjob.step import MRStep

class CommonestWords(MRJob):
    SORT_VALUES = True

    def split(self, _, line):
        self.increment_counter("Mine", "Lines")
        for word in line.split():
            yield word, 1

    def add(self, word, counts):
        yield word, sum(counts)

    def swap(self, word, counts):
        yield sum(counts), word

    def gather(self, count, words):
        yield count, list(words)

    def steps(self):
        return [MRStep(mapper=self.split, combiner=self.add, reducer=self.swap), MRStep(reducer=self.gather)]

if __name__ == "__main__":
    CommonestWords.run()
"""


def mrjob(cluster, source, *args):
    (cluster.folder / "job.py").write_text(source)
    command = ["bash", "-c", 'eval "$("$MINIDFS" env)" && exec "$@"', "bash", sys.executable, "job.py", "-r", "hadoop"]
    command += ["--no-conf", "--python-bin", sys.executable, *args]
    options = {"cwd": cluster.folder, "env": cluster.env, "stdin": subprocess.DEVNULL, "timeout": 180}
    return subprocess.run(command, capture_output=True, text=True, **options)


def test_a_job_of_two_steps_with_a_combiner_and_sorted_values(cluster):
    (cluster.folder / "local.txt").write_text("c b a\nb\n")
    cluster.ok("-put", "-", "/stored.txt", input="a 中\n")
    ran = mrjob(cluster, TWO_STEPS, "local.txt", "hdfs:///stored.txt")
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout == '1\t["\\u4e2d", "c"]\n2\t["a", "b"]\n'
    assert "Lines=3" in ran.stderr


def test_a_failing_job_shows_its_traceback(cluster):
    (cluster.folder / "local.txt").write_text("a\n")
    ran = mrjob(cluster, TWO_STEPS.replace("yield word, 1", "yield word, 1 / 0"), "local.txt")
    assert ran.returncode != 0
    assert "ZeroDivisionError" in ran.stderr


def test_the_acceptance_cases_that_need_python_or_bzip2():
    cases = Path(__file__).parents[1] / "cases"
    transcripts = [cases / f"streaming/{name}.t" for name in ("basics", "failures-ours", "formats")]
    ran = subprocess.run([cases / "run", *transcripts], capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0 and "3 passed" in ran.stdout, ran.stdout + ran.stderr
