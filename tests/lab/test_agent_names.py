"""Users' names in the agent's /metrics."""

import os

import pytest
from fake_node import FakeNode
from support import need


@pytest.mark.long
def test_a_name_that_could_not_be_looked_up_is_asked_for_again(tmp_path):
    need(os.geteuid() == 0, "root, to give the agent a passwd file of its own")
    node = FakeNode(tmp_path)
    node.write("sys/fs/cgroup/cpuacct/slurm/uid_54321/job_1/cpuacct.usage", "0\n")
    node.write("passwd", "")
    launcher = ("unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/passwd && exec "$@"', tmp_path / "passwd")
    with node.agent(*launcher):
        node.wait_for("crossjack_job_cpu_seconds_total", [0], 'user="54321"')
        node.write("passwd", "ann:x:54321:100::/:/bin/sh\n")
        node.wait_for("crossjack_job_cpu_seconds_total", [0], 'user="ann"')
