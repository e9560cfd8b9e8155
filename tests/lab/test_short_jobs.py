"""Jobs that come and go between two samples."""

import sqlite3
from collections import Counter
from contextlib import closing

import pytest
from slurm_lab import NODES
from support import cpu_like, run, wait_for


@pytest.fixture(scope="module", autouse=True)
def agents(lab):
    for node in NODES:
        lab.start_agent(node)


def is_whole(array, count=40):
    return len(array.get("parts", [])) == count and array["end_time"]


def is_exact(lab, job):
    own = lab.own_counts(job["raw_id"])[0][0]
    seconds = job["cpu"]["seconds"]
    return job["coverage"] == 1 and job["sources"]["cpu"] == "agent" and 0.05 <= seconds == cpu_like(own)


@pytest.mark.parametrize(("hook", "at_least"), [("", 38), ("exec task-epilog", 40)], ids=["no hook", "hook"])
def test_forty_jobs_of_a_twentieth_of_a_second(lab, hook, at_least):
    lab.set_task_epilog(hook)
    # One at a time on each of the nodes' CPUs. The lab would start eight, and both nodes share the machine's.
    array = lab.submit("load cpu 0.05", "--array=1-40" if hook else "--array=1-40%4")
    lab.wait_until_ended(array)
    parts = lab.report_when(array, is_whole, "all records")["parts"]
    measured = [part for part in parts if part["coverage"] == 1 and part["sources"]["cpu"] == "agent"]
    print(f"{len(measured)} of 40 measured")
    assert len(measured) >= at_least
    for part in measured:
        own = lab.own_counts(part["raw_id"])[0][0]
        assert part["cpu"]["seconds"] >= 0.05
        assert part["cpu"]["seconds"] == cpu_like(own)


def burst(lab, count, script):
    """The lab starts 32 jobs at a time, on two cores. Returns their reports."""
    lab.wait_until_ended(lab.submit("true"))  # Slurm's start times are rounded down, to before an agent that is new.
    array = lab.submit(script, f"--array=1-{count}")
    wait_for(lambda: not run(*lab.command("squeue", "--noheader", f"--jobs={array}")).stdout, "the jobs to end", 3000)
    lab.wait_until_ended(array)
    return lab.report_when(array, lambda job: is_whole(job, count), "all records")["parts"]


@pytest.mark.long
def test_of_32_short_jobs_at_once_99_percent_are_exact_with_no_hook(lab):
    lab.set_task_epilog("")
    parts = burst(lab, 320, "load cpu 0.05")
    exact = [part for part in parts if is_exact(lab, part)]
    print(f"{len(exact)} of {len(parts)} exact")
    assert len(exact) >= 0.99 * len(parts), [(part["id"], part["coverage"]) for part in parts if part not in exact]


@pytest.mark.long
def test_none_of_1000_jobs_on_a_busy_node_has_a_stub(lab):
    """Regular samples come so often that they meet many jobs whose directories Slurm is making or removing."""
    lab.set_task_epilog("")
    for node in NODES:
        lab.stop(node, "TERM")
        lab.start_agent(node, "--interval", "0.5")
    parts = burst(lab, 1000, "load cpu 0.05")
    with closing(sqlite3.connect(f"file:{lab.place}/data/crossjack.db?mode=ro", uri=True)) as store:
        rows = Counter(job for job, in store.execute("SELECT job FROM usages"))
    with_stubs = [part["raw_id"] for part in parts if rows[part["raw_id"]] > 1]
    print(f"{len(with_stubs)} of 1000 have a stub, and {sum(is_exact(lab, part) for part in parts)} are exact")
    assert with_stubs == []
    assert sum(part["raw_id"] in rows for part in parts) >= 990
    for node in NODES:
        assert "accounting" not in lab.log(node).read_text()
