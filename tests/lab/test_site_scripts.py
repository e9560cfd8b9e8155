"""A site's Prolog and Epilog in the job's own cgroup, on Slurm 24.11."""

import pytest
from history_lab import TREE
from slurm_lab import NODES, Lab, what_is_missing
from stand_in_gpus import Card, Gpus
from support import MIB, cpu_like, memory_like, need, wait_for

pytestmark = pytest.mark.long


@pytest.fixture
def lab(monkeypatch):
    need(not what_is_missing() and (TREE / "usr/sbin/slurmd").exists(), "the Slurm lab and `make slurm-tree`")
    monkeypatch.setenv("SLURM_LAB_CONF", "PrologFlags=Contain,RunInJob")
    with Lab(TREE) as made:
        made.start_server()
        yield made


def set_hook(lab, name, script):
    hook = lab.place / "hooks" / name
    hook.write_text(f"#!/bin/sh\n{script}\n")
    hook.chmod(0o755)


def test_a_prolog_that_runs_in_the_job_is_not_the_jobs(lab):
    set_hook(lab, "Prolog", f"{lab.bin}/load busy 200 3 >/dev/null\nhead -c 50M /dev/zero >/dev/null")
    for node in NODES:
        lab.start_agent(node, "--interval", "1")
    id = lab.submit("load busy 40 2", "--nodes=2", "--mem=400M")
    report = lab.whole_report(id)
    cpu, memory = lab.own_counts(id)[0]
    assert [node["status"] for node in report["nodes"]] == ["measured", "unused"]
    assert report["cpu"]["seconds"] == cpu_like(cpu)
    assert report["memory"]["peak_bytes"] == memory_like(memory)
    assert report["io"]["write_bytes"] < MIB


@pytest.mark.parametrize("hook", ["Prolog", "Epilog"])
def test_a_sites_gpu_test_does_not_make_an_idle_card_look_used(lab, hook):
    gpus = Gpus(lab.place / "gpus", Card("GPU-a", 0), Card("GPU-b", 1), devices=lab.place / "dev")
    log = lab.place / "log/gpu-test"
    set_hook(lab, hook, f"exec >{log}; sleep 3; {gpus.use_gpu} 0 90 20480 sleep 4; sleep 3; cat /proc/self/cgroup")
    lab.start_agent("n1", "--interval", "1", env=gpus.settings())
    id = lab.submit("load busy 20 10", "--gres=gpu:1", "--nodelist=n1", "--partition=main")
    wait_for(lambda: log.exists() and f"/job_{id}" in log.read_text(), "the test's end, in the job's cgroup")
    [card] = lab.whole_report(id)["gpus"]
    assert log.read_text().startswith("using GPU-a\n")
    assert (card["uuid"], card["utilization"], card["last_busy_time"]) == ("GPU-a", 0, None)
