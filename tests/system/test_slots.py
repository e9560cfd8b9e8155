"""The agent on HTCondor's cgroup layouts, as plain files, with stand-ins for the startd's commands."""

import os

import pytest
from fake_node import FakeNode
from stand_in_gpus import Card, Gpus
from support import GIB

NAME = "_var_lib_condor_execute_slot1_3@node1"
SLICE = f"htcondor/{NAME}.slice"
CONTAINER = "c0" * 32


def slot_ad(slot, id, more=""):
    return f'Cpus = 4\nGlobalJobId = "ap1.example.org#{id}#1798194959"\nMemory = 2048\nName = "{slot}@node1"\n{more}\n'


class ExecuteNode(FakeNode):
    def __init__(self, root):
        super().__init__(root)
        self.write("address", "<127.0.0.1:9618>\n")
        self.write("slots", 'Name = "slot1@node1"\n\n' + slot_ad("slot1_13", "7.0") + slot_ad("slot1_3", "12.5"))
        self.write("name", "/HTCJob12_5_slot1_3_PID99\n")
        self.tool("condor_config_val", f"echo node1; case $4 in DOCKER) echo docker ;; *) echo {root}/address ;; esac")
        self.tool("condor_status", f"cat {root}/slots")
        self.tool("docker", f"cat {root}/name")
        self.env["PATH"] = f"{root}/bin:{os.environ['PATH']}"

    def tool(self, name, script):
        self.write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
        (self.root / "bin" / name).chmod(0o755)

    def add_cgroup(self, path, version=2, seconds=3):
        if version == 1:
            self.write(f"sys/fs/cgroup/cpu,cpuacct/{path}/cpuacct.usage", f"{seconds}000000000\n")
            self.write(f"sys/fs/cgroup/memory/{path}/memory.stat", f"total_cache {6 * GIB}\ntotal_rss {GIB}\n")
            return
        self.write(f"sys/fs/cgroup/{path}/cpu.stat", f"usage_usec {seconds}000000\nuser_usec 0\nsystem_usec 0\n")
        self.write(f"sys/fs/cgroup/{path}/memory.stat", f"anon {GIB}\nfile {6 * GIB}\nshmem 0\n")

    def add_process(self, pid, name, parent, uid):
        self.write(f"proc/{pid}/stat", f"{pid} ({name}) S {parent} " + "1 " * 48 + "\n")
        self.write(f"proc/{pid}/status", f"Name:\t{name}\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n")


@pytest.fixture
def node(tmp_path):
    return ExecuteNode(tmp_path)


@pytest.mark.parametrize(
    "version, path",
    [
        (1, f"htcondor/condor{NAME}"),
        (1, f"htcondor/{NAME}"),
        (2, f"htcondor/condor{NAME}"),
        (2, f"system.slice/htcondor/condor{NAME}"),
        (2, f"system.slice/htcondor/{NAME}.slice"),
        (2, f"kubepods.slice/pod1/container2/htcondor/{NAME}.slice"),
        (1, f"docker/{CONTAINER}"),
        (1, f"system.slice/docker-{CONTAINER}.scope"),
        (2, f"system.slice/docker-{CONTAINER}.scope"),
    ],
)
def test_every_layout_is_named_by_the_startd_and_cache_is_not_charged(node, version, path):
    node.add_cgroup(path, version)
    if path.endswith(".slice"):
        node.add_cgroup(f"{path}/{NAME}.scope", seconds=1)
    (job,) = node.once()["jobs"]
    assert (job["id"], job["cpu"]["seconds"]) == ("12.5", 3)
    assert (job["memory"]["used_bytes"], job["memory"]["limit_bytes"]) == (GIB, 2 * GIB)


def test_a_container_that_is_not_htcondors_is_left_alone(node):
    node.add_cgroup(f"docker/{CONTAINER}")
    node.write("name", "/web-server\n")
    assert node.once()["jobs"] == []


def test_no_container_is_htcondors_if_its_docker_is_turned_off(node):
    node.add_cgroup(f"docker/{CONTAINER}")
    node.tool("condor_config_val", f"echo node1; [ $4 != DOCKER ] && echo {node.root}/address")
    snapshot = node.once()
    assert (snapshot["jobs"], snapshot["warnings"]) == ([], [])


def test_a_broken_configuration_is_not_taken_for_a_setting_that_is_turned_off(node):
    node.add_cgroup(f"docker/{CONTAINER}")
    node.tool("condor_config_val", "echo Configuration Error >&2; exit 1")
    snapshot = node.once()
    assert [job["id"] for job in snapshot["jobs"]] == [None]
    assert "condor_config_val failed: Configuration Error" in snapshot["warnings"][0]


def test_a_container_on_a_machine_with_one_slot_is_named(node):
    node.add_cgroup(f"docker/{CONTAINER}")
    node.write("name", "/HTCJob12_5__PID99\n")
    assert [job["id"] for job in node.once()["jobs"]] == ["12.5"]


def test_a_login_to_a_job_does_not_count_the_job_twice(node):
    for path in (SLICE, f"htcondor/{NAME}", f"htcondor/{NAME}/sshd.slice"):
        node.add_cgroup(path)
    assert [job["id"] for job in node.once()["jobs"]] == ["12.5"]


def test_a_job_that_leaves_an_empty_cgroup_and_showed_no_starter_still_ends(node):
    node.add_cgroup(SLICE)
    with node.agent():
        node.wait_for("crossjack_job_cpu_seconds_total", [3])
        node.write("slots", "")
        node.wait_for("crossjack_job_cpu_seconds_total", [])


def test_without_the_startd_a_job_has_no_name_and_the_cause_is_given(node):
    node.add_cgroup(SLICE)
    node.tool("condor_status", "echo not authorized >&2; exit 1")
    snapshot = node.once()
    assert [job["id"] for job in snapshot["jobs"]] == [None]
    assert "condor_status failed: not authorized" in snapshot["warnings"][0]
    with node.agent():
        assert node.values("crossjack_job_cpu_seconds_total") == []


def test_a_cgroup_that_outlives_its_job_charges_the_next_only_for_its_own(node):
    path = f"htcondor/condor{NAME}"

    def start(pid, starter):
        node.add_process(starter, "condor_starter", 1, 0)
        node.add_process(pid, "fit", starter, 1000)
        node.write(f"sys/fs/cgroup/{path}/cgroup.procs", f"{pid}\n")

    node.add_cgroup(path, seconds=100)
    start(5000001, starter=5000000)
    with node.agent():
        node.wait_for("crossjack_job_cpu_seconds_total", [100], 'cluster="ap1.example.org"')
        (node.root / "proc/5000000/stat").unlink()
        node.wait_for("crossjack_job_cpu_seconds_total", [])
        node.write("slots", slot_ad("slot1_3", "13.0"))
        start(5000003, starter=5000002)
        with (node.root / f"sys/fs/cgroup/{path}/cpu.stat").open("r+") as counter:
            counter.write("usage_usec 102")
        node.wait_for("crossjack_job_cpu_seconds_total", [2], 'jobid="13.0"')


def test_the_slots_cards_are_the_jobs(node):
    gpus = Gpus(node.root / "gpus", Card("GPU-aaaaaaaa-1", 0), Card("GPU-bbbbbbbb-1", 1))
    node.env.update(gpus.env)
    node.add_cgroup(SLICE)
    node.write("slots", slot_ad("slot1_3", "12.5", 'AssignedGPUs = "GPU-bbbbbbbb"\nGPUs = 1\n'))
    holders = [[(job["id"], job["evidence"]) for job in gpu["jobs"]] for gpu in node.once()["gpus"]]
    assert holders == [[], [("12.5", "slot")]]
