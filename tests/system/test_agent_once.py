"""The agent's readers on trees captured from real nodes."""

import random
import shutil

import pytest
from support import AGENT, MIB, REPOSITORY, json_of, memory_like, output_of, public_data, run


def unpack(archive, into):
    into.mkdir(parents=True, exist_ok=True)
    output_of("tar", "--no-same-owner", "-xzf", archive, "-C", into)
    output_of("chmod", "-R", "u+w", into)
    return into


def jobs_in(root):
    return {job["id"]: job for job in json_of(AGENT, "--once", "--root", root)["jobs"]}


@pytest.fixture
def v2_tree(tmp_path):
    return unpack(REPOSITORY / "tests/data/cgroup-v2-snapshot.tar.gz", tmp_path)


def test_v2(v2_tree):
    jobs = jobs_in(v2_tree)
    assert {(id, job["uid"], job["node"]) for id, job in jobs.items()} == {(id, 2001, "n1") for id in "12345"}
    counters = (v2_tree / "sys/fs/cgroup/system.slice/n1_slurmstepd.scope/job_1/cpu.stat").read_text().split()
    assert jobs["1"]["cpu"]["seconds"] == int(counters[1]) / 1e6
    assert sorted(step["name"] for step in jobs["1"]["steps"]) == ["1", "batch", "extern"]
    assert jobs["1"]["metrics"]["cpu_stall_seconds"] > 0
    assert jobs["2"]["memory"]["used_bytes"] == memory_like(100 * MIB)
    assert jobs["2"]["memory"]["limit_bytes"] == 200 * MIB
    assert jobs["2"]["programs"][0]["name"] == "load"
    assert jobs["3"]["memory"]["used_bytes"] == memory_like(50 * MIB)  # A file in tmpfs.
    assert jobs["3"]["metrics"]["write_bytes"] == pytest.approx(50 * MIB, rel=0.01)
    assert jobs["5"]["memory"]["oom_kills"] == 1


@pytest.mark.parametrize("slurm", ["24.11", "26.05"])
def test_v2_under_systemd_with_slurms_defaults(tmp_path, slurm):
    """One job of one CPU, on a node of two, that holds 100 MiB. Nothing confines it."""
    tree = unpack(REPOSITORY / f"tests/data/cgroup-v2-slurm-{slurm}.tar.gz", tmp_path)
    [job] = jobs_in(tree).values()
    [batch] = tree.rglob("step_batch")
    assert (job["id"], job["uid"]) == ("1", 2001)
    assert job["cpu"]["seconds"] == int((batch.parent / "cpu.stat").read_text().split()[1]) / 1e6
    assert job["memory"]["used_bytes"] == memory_like(100 * MIB) and job["memory"]["limit_bytes"] is None
    assert job["cpu"]["allocated"] is None  # Its cpuset is the whole node.
    assert [step["name"] for step in job["steps"]] == ["batch"]
    assert job["programs"][0]["name"] == "load"


def test_v1(tmp_path):
    tree = unpack(REPOSITORY / "tests/data/cgroup-v1-snapshots.tar.gz", tmp_path) / "t1"
    n1, n2 = jobs_in(tree / "n1"), jobs_in(tree / "n2")
    counter = tree / "n1/sys/fs/cgroup/cpuacct/slurm_n1/uid_2001/job_7/cpuacct.usage"
    assert n1["7"]["cpu"]["seconds"] == pytest.approx(int(counter.read_text()) / 1e9)
    assert sum(core["seconds"] for core in n1["7"]["cores"]) == pytest.approx(n1["7"]["cpu"]["seconds"], rel=0.02)
    assert (n1["7"]["uid"], n1["7"]["cpu"]["allocated"], n1["7"]["metrics"]["threads_running"]) == (2001, 2, 1)
    assert n1["9"]["memory"]["used_bytes"] == memory_like(300 * MIB)
    assert n2["10"]["memory"]["cache_bytes"] == 152047616  # What the kernel had left of 400 MiB.
    assert n2["10"]["memory"]["peak_bytes"] == memory_like(MIB)
    assert n2["13"]["memory"]["used_bytes"] == memory_like(MIB)
    assert n2["13"]["memory"]["peak_bytes"] == memory_like(300 * MIB)


def test_another_projects_trees(tmp_path):
    fixtures = unpack(public_data("cgroup-osc") / "tree.tar.gz", tmp_path / "sys/fs") / "fixtures"
    (fixtures / "proc").rename(tmp_path / "proc")
    fixtures.rename(tmp_path / "sys/fs/cgroup")
    jobs = jobs_in(tmp_path)
    assert sorted(jobs) == ["10", "11", "4"]
    v2, v1 = jobs["4"], jobs["10"]
    assert v2["uid"] == v1["uid"] == 20821
    assert v2["cpu"] == {"seconds": 0.126686, "user_seconds": 0.049043, "system_seconds": 0.077642, "allocated": 1}
    assert (v2["memory"]["used_bytes"], v2["memory"]["cache_bytes"]) == (2260992, 516096)
    assert v2["memory"]["limit_bytes"] == 1835008000
    assert (v1["cpu"]["seconds"], v1["cpu"]["allocated"]) == (0.00771, 2)
    assert (v1["memory"]["used_bytes"], v1["memory"]["cache_bytes"]) == (311296, 4096)
    assert v1["memory"]["limit_bytes"] == 2147483648


def test_damaged_files_cost_only_their_own_readings(v2_tree):
    sound = jobs_in(v2_tree)
    scope = v2_tree / "sys/fs/cgroup/system.slice/n1_slurmstepd.scope"
    files = sorted(path for path in [*scope.glob("job_[1-4]/**/*"), *v2_tree.glob("proc/[0-9]*/*")] if path.is_file())
    dice = random.Random(1)
    for path in dice.sample(files, len(files) // 3):
        content = path.read_bytes()
        path.unlink()
        if dice.random() < 0.7:
            path.write_bytes(dice.choice([b"", dice.randbytes(99), content[: len(content) // 2], b"9" * 400, b"-1\n"]))
    (scope / "job_1/cpu.stat").write_text("usage_usec lots\n")
    shutil.rmtree(scope / "job_2/step_batch")

    jobs = jobs_in(v2_tree)
    assert sorted(jobs) == sorted(sound)
    assert jobs["1"]["cpu"]["seconds"] is None
    assert jobs["5"]["cpu"] == sound["5"]["cpu"]
    assert jobs["5"]["memory"]["used_bytes"] == sound["5"]["memory"]["used_bytes"]
    assert "cannot make sense of cpu.stat" in run(AGENT, "--once", "--root", v2_tree).stderr


def test_a_directory_that_is_not_understood_is_named(v2_tree):
    (v2_tree / "sys/fs/cgroup/system.slice/n1_slurmstepd.scope/x7").mkdir()
    assert "n1_slurmstepd.scope/x7 is not named like a job" in run(AGENT, "--once", "--root", v2_tree).stderr


def test_a_wrong_root_is_named(tmp_path):
    result = run(AGENT, "--once", "--root", tmp_path)
    assert result.returncode == 1
    assert "has neither proc nor sys/fs/cgroup" in result.stderr
