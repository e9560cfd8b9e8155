"""Daemons and nodes that die while jobs run."""

import re
import time

import pytest
from slurm_lab import NODES, WITNESS
from support import MIB, cpu_like, memory_like, wait_for

QUICK = ("--interval", "1")


@pytest.fixture(autouse=True)
def agents(lab):
    lab.set_task_epilog(WITNESS)
    for node in set(NODES) - set(lab.daemons):
        lab.start_agent(node, *QUICK)


def once_it_has_used(lab, id, cpu_seconds):
    return lab.report_when(id, lambda job: (job["cpu"]["seconds"] or 0) >= cpu_seconds, "the job to get going")


def test_a_running_job_is_reported(lab):
    id = lab.submit("load mem 30 600 & load cpu 600", "--mem=1G")
    report = once_it_has_used(lab, id, 2)
    lab.run("scancel", id)
    assert (report["state"], report["end_time"], report["coverage"]) == ("RUNNING", None, 1)
    assert report["memory"]["peak_bytes"] == memory_like(30 * MIB)
    assert report["metrics"]["threads_running"]["value"] == 1
    assert report["metrics"]["node_memory_total_bytes"]["value"] > 0
    assert report["findings"] == []


def test_a_job_that_is_asked_for_at_once_has_all_its_nodes(lab):
    for server in ({}, {"server": ""}):
        id = lab.submit("echo ready", "--nodes=2")
        wait_for(lambda: lab.output(id), "the job to start")
        first = wait_for(lambda: re.search(r"· (n\S+) ·", lab.crossjack(id, **server).stdout), "the first report")
        assert first[1] == "n[1-2]"


def test_a_killed_server_loses_nothing(lab):
    long = lab.submit("load cpu 10")
    once_it_has_used(lab, long, 2)
    lab.stop("ctl")
    unseen = lab.submit("load cpu 1")
    lab.wait_until_ended(unseen)
    lab.start_server()
    lab.wait_until_ended(long)
    for id in (long, unseen):
        report = lab.whole_report(id)
        assert (report["cpu"]["seconds"], report["sources"]["cpu"]) == (cpu_like(lab.kernel_cpu_seconds(id)), "agent")
        assert None not in report["timeline"]["series"]["cpus_busy"]


def test_a_killed_agent_keeps_the_totals_and_leaves_a_gap(lab):
    id = lab.submit("srun load mem 80 1; load io 20 0 file; load cpu 12", "--nodelist=n1", "--mem=200M")
    once_it_has_used(lab, id, 2)
    lab.stop("n1")
    time.sleep(4)
    lab.start_agent("n1", *QUICK)
    lab.wait_until_ended(id)
    report = lab.report_when(id, lambda job: job["cpu"]["seconds"] > 12, "the final copy")
    assert (report["cpu"]["seconds"], report["sources"]["cpu"]) == (cpu_like(lab.kernel_cpu_seconds(id)), "agent")
    assert report["steps"][1]["memory"]["peak_bytes"] == memory_like(80 * MIB)
    assert report["io"]["write_bytes"] == pytest.approx(20 * MIB, rel=0.02)
    assert 3.5 < (1 - report["coverage"]) * report["elapsed_seconds"] < 8
    busy = report["timeline"]["series"]["cpus_busy"]
    assert None in busy
    assert None not in busy[:4] + busy[-4:]
    assert "· is not measured" in lab.crossjack(id).stdout


def test_a_node_whose_agent_is_down_is_unknown(lab):
    lab.stop("n2")
    id = lab.submit("load cpu 2", "--nodes=2")
    lab.wait_until_ended(id)
    report = lab.report_when(id, lambda job: job["nodes"][0]["coverage"] == 1, "the final copy")
    assert [(node["status"], node["cpu"]["seconds"]) for node in report["nodes"]] == [
        ("measured", cpu_like(2)),
        ("unknown", None),
    ]
    assert report["coverage"] == 0.5


def test_a_node_that_dies_keeps_its_usage_up_to_then(lab):
    id = lab.submit("srun load cpu 600", "--nodes=2", "--no-requeue")
    before = once_it_has_used(lab, id, 5)["nodes"][1]["cpu"]["seconds"]
    lab.stop("n2")
    time.sleep(17)  # The server gives the node up after 8 s, and stores what it has within 5 more.
    lab.run("scontrol", "update", "node=n2", "state=down", "reason=test")
    wait_for(lambda: lab.report(id)["state"] == "NODE_FAIL", "the job to fail")
    lab.stop("ctl")
    lab.start_server()
    dead = lab.report(id)["nodes"][1]
    assert before <= dead["cpu"]["seconds"] < before + 3
    assert 0 < dead["coverage"] < 0.6
