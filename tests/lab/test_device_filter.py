"""The agent beside a real cgroup v2 and a real device filter, set up in the order in which slurmstepd does it."""

import ctypes
import os
import platform
import stat
import struct
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from fake_node import FakeNode
from stand_in_gpus import Card, Gpus
from support import need, wait_for

BPF = {"x86_64": 321, "aarch64": 280}.get(platform.machine())
SCOPE = "system.slice/slurmstepd.scope"


def own_cgroup():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    tops = [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    need(os.geteuid() == 0 and tops and BPF, "root and a cgroup v2 hierarchy")
    return Path(tops[0] + Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip())


def bpf(command, attributes):
    result = ctypes.CDLL(None, use_errno=True).syscall(BPF, command, attributes, len(attributes))
    assert result >= 0, os.strerror(ctypes.get_errno())
    return result


def close_device(cgroup, minor):
    """r0 = 1; r2 = the device's minor number; if r2 is another, skip a line; r0 = 0; return r0."""
    lines = [(0xB7, 0, 0, 1), (0x61, 0x12, 8, 0), (0x55, 2, 1, minor), (0xB7, 0, 0, 0), (0x95, 0, 0, 0)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("BBhi", *line) for line in lines))
    licence = ctypes.create_string_buffer(b"GPL")
    load, attach, device_program, device_hook = 5, 8, 15, 6
    program = bpf(load, struct.pack("IIQQ", device_program, len(lines), *map(ctypes.addressof, (code, licence))))
    directory = os.open(cgroup, os.O_RDONLY)
    bpf(attach, struct.pack("IIII", directory, program, device_hook, 0))
    os.close(directory)
    os.close(program)


class Node(FakeNode):
    """Its cgroups are real, and lie below the test's own."""

    def __init__(self, root, stack):
        super().__init__(root)
        self.stack = stack
        self.top = self.make(own_cgroup(), f"crossjack-{os.getpid()}")
        self.scope = self.make(self.top, SCOPE)
        (root / "sys/fs/cgroup/cgroup.controllers").unlink()
        (root / "sys/fs/cgroup").rmdir()
        (root / "sys/fs/cgroup").symlink_to(self.top)
        (root / "dev").mkdir()
        for minor in (100, 101):
            os.mknod(root / f"dev/nvidia{minor}", stat.S_IFCHR | 0o666, os.makedev(60, minor))
        self.env |= Gpus(root / "gpus", Card("GPU-a", 100), Card("GPU-b", 101)).env
        self.write("etc/slurm.conf", "GresTypes=gpu\nTaskPlugin=task/cgroup\n")
        self.write("etc/cgroup.conf", "ConstrainDevices=yes\n")
        self.write("etc/gres.conf", f"Name=gpu File={root}/dev/nvidia[100-101]\n")
        self.env["SLURM_CONF"] = str(root / "etc/slurm.conf")
        self.configure(gpu={"interval": 0.1})

    def make(self, parent, path):
        for name in path.split("/"):
            parent /= name
            if not parent.exists():
                parent.mkdir()
                self.stack.callback(parent.rmdir)
        return parent

    def make_job(self, id):
        for leaf in ("slurm", "user/task_special"):
            self.make(self.scope, f"job_{id}/step_extern/{leaf}")
        return self.scope / f"job_{id}"

    def start_process(self, leaf):
        process = self.stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=65534))
        self.stack.callback(process.kill)
        (self.root / f"proc/{process.pid}").symlink_to(f"/proc/{process.pid}")
        (leaf / "cgroup.procs").write_text(str(process.pid))

    def cards_of(self, id):
        lines = [line for line in self.page().splitlines() if line.startswith("crossjack_job_gpu_utilization{")]
        return [uuid for uuid in ("GPU-a", "GPU-b") if any(uuid in x and f'jobid="{id}"' in x for x in lines)]


@pytest.fixture
def node(tmp_path):
    with ExitStack() as stack:
        yield Node(tmp_path, stack)


def cpu_time_in(cgroup):
    return (cgroup / "cpu.stat").read_text()


def test_a_sites_script_that_runs_before_the_filter_does_not_give_the_job_every_card(node):
    job = node.make_job(1)
    node.start_process(job / "step_extern/slurm")
    wait_for(lambda: "State:\tS" in next(node.root.glob("proc/*/status")).read_text(), "the script to rest")
    before = cpu_time_in(job)
    with node.agent():
        wait_for(lambda: cpu_time_in(job) != before, "the agent's child to have been in the cgroup")
        assert node.cards_of(1) == []
        close_device(job, 100)
        node.start_process(job / "step_extern/user/task_special")
        assert wait_for(lambda: node.cards_of(1), "the job's card") == ["GPU-b"]


def test_a_job_that_is_open_to_every_card_has_them_until_another_job_is_given_one(node):
    node.start_process(node.make_job(1) / "step_extern/user/task_special")
    with node.agent():
        wait_for(lambda: node.cards_of(1) == ["GPU-a", "GPU-b"], "both cards")
        second = node.make_job(2)
        close_device(second, 101)
        node.start_process(second / "step_extern/user/task_special")
        wait_for(lambda: (node.cards_of(1), node.cards_of(2)) == ([], ["GPU-a"]), "the first claim to be withdrawn")


def test_a_job_that_idles_after_its_step_has_every_card_though_no_task_is_left(node):
    job = node.make_job(1)
    leaves = [job / "step_0", job / "step_0/user"]
    for leaf in leaves:
        leaf.mkdir()
    with node.agent():
        wait_for(lambda: 'jobid="1"' in node.page(), "the job")
        for leaf in reversed(leaves):
            leaf.rmdir()
        wait_for(lambda: node.cards_of(1) == ["GPU-a", "GPU-b"], "both cards")


def test_a_child_that_hangs_in_a_cgroup_holds_nothing_of_the_agents_and_is_ended(node):
    job = node.make_job(1)
    node.start_process(job / "step_extern/user/task_special")
    leaf = job / "step_extern/slurm"
    (leaf / "cgroup.freeze").write_text("1")
    node.stack.callback(wait_for, lambda: not (leaf / "cgroup.procs").read_text(), "the cgroup to empty")
    node.stack.callback((leaf / "cgroup.freeze").write_text, "0")
    with node.agent():
        child = Path("/proc", wait_for((leaf / "cgroup.procs").read_text, "the agent's child").split()[0])
        files = sorted(os.readlink(path) for path in (child / "fd").iterdir())
        assert [Path(file).name.split(":")[0] for file in files] == ["cgroup.procs", "pipe"]
        wait_for(lambda: not child.exists(), "the child to be ended")
        (leaf / "cgroup.freeze").write_text("0")
        wait_for(lambda: node.cards_of(1) == ["GPU-a", "GPU-b"], "the next question to be answered")
