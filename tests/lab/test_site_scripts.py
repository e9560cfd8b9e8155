"""A site's Prolog in the job's own cgroup, on Slurm 24.11."""

import pytest
from history_lab import TREE
from slurm_lab import NODES, Lab, what_is_missing
from support import MIB, cpu_like, memory_like, need


@pytest.mark.long
def test_a_prolog_that_runs_in_the_job_is_not_the_jobs(monkeypatch):
    need(not what_is_missing() and (TREE / "usr/sbin/slurmd").exists(), "the Slurm lab and `make slurm-tree`")
    monkeypatch.setenv("SLURM_LAB_CONF", "PrologFlags=Contain,RunInJob")
    with Lab(TREE) as lab:
        prolog = lab.place / "hooks/Prolog"
        prolog.write_text(f"#!/bin/sh\n{lab.bin}/load busy 200 3 >/dev/null\nhead -c 50M /dev/zero >/dev/null\n")
        prolog.chmod(0o755)
        lab.start_server()
        for node in NODES:
            lab.start_agent(node, "--interval", "1")
        id = lab.submit("load busy 40 2", "--nodes=2", "--mem=400M")
        report = lab.whole_report(id)
        cpu, memory = lab.own_counts(id)[0]
        assert [node["status"] for node in report["nodes"]] == ["measured", "unused"]
        assert report["cpu"]["seconds"] == cpu_like(cpu)
        assert report["memory"]["peak_bytes"] == memory_like(memory)
        assert report["io"]["write_bytes"] < MIB
