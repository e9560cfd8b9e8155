"""The agent beside processes whose files in /proc block, as they do during an execve from a hung file server."""

import ctypes
import os
from contextlib import ExitStack, contextmanager

from fake_node import FakeNode
from support import need


@contextmanager
def blocked(paths):
    """Whoever reads these files waits for a permission from fanotify, which comes only at the end."""
    libc = ctypes.CDLL(None)
    cloexec_content_class, mark_add, access_permission = 0x1 | 0x4, 1, ctypes.c_uint64(0x20000)
    descriptor = libc.fanotify_init(cloexec_content_class, os.O_RDONLY)
    need(descriptor >= 0, "root, for fanotify")
    try:
        for path in paths:
            assert libc.fanotify_mark(descriptor, mark_add, access_permission, -1, bytes(path)) == 0
        yield
    finally:
        os.close(descriptor)


def add_busy_job(node, id, uid):
    node.add_job(id)
    node.write(f"sys/fs/cgroup/system.slice/slurmstepd.scope/job_{id}/step_0/user/task_0/cgroup.procs", f"{id}\n")
    node.write(f"proc/{id}/stat", f"{id} (fit) R 1" + " 0" * 15 + " 1" + " 0" * 13 + "\n")
    node.write(f"proc/{id}/status", f"Uid:\t{uid}\n")
    node.write(f"proc/{id}/io", "rchar: 0\nwchar: 5\nread_bytes: 0\nwrite_bytes: 0\n")
    return node.root / f"proc/{id}/stat"


def test_a_hundred_stuck_jobs_cost_only_their_own_processes_figures(tmp_path):
    node = FakeNode(tmp_path)
    stuck = [add_busy_job(node, id, 1000) for id in range(100, 200)]
    add_busy_job(node, 999, 1001)
    with ExitStack() as hold:
        hold.enter_context(blocked(stuck))
        with node.agent():
            node.wait_for("crossjack_job_write_bytes_total", [5])
            node.add_job(150, cpu_seconds=7)
            node.wait_for("crossjack_job_cpu_seconds_total", [7], 'jobid="150"')
            assert node.values("crossjack_probe_success", 'probe="process"') == [0]
            assert len(os.listdir(f"/proc/{node.pid}/task")) <= 64 + 10
            hold.close()
            node.wait_for("crossjack_job_write_bytes_total", [5] * 101)
