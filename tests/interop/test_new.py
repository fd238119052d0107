"""The crate that `minidfs new` writes builds from an installed copy. It compiles all its dependencies."""

import subprocess


def test_a_new_crate_passes_its_test_and_runs(unstarted_cluster, release, tmp_path):
    subprocess.run(["tar", "-xf", release.archive, "--strip-components=1"], cwd=tmp_path, check=True)
    subprocess.run(["bin/minidfs", "new", "my-job"], cwd=tmp_path, check=True)
    crate = tmp_path / "my-job"
    env = unstarted_cluster.env | {"CARGO_TARGET_DIR": str(crate / "target"), "CARGO_PROFILE_DEV_DEBUG": "false"}
    tested = subprocess.run(["cargo", "test"], cwd=crate, env=env, capture_output=True, text=True)
    assert "1 passed" in tested.stdout, tested.stderr
    assert "axum" not in tested.stderr, "a job crate compiles no server"
    subprocess.run(["cargo", "build", "--quiet"], cwd=crate, env=env, check=True)

    (tmp_path / "in").write_text("b a b")
    unstarted_cluster.ok("run", crate / "target/debug/my-job", "in", "out")
    assert (tmp_path / "out/part-r-00000").read_text() == "a\t1\nb\t2\n"
