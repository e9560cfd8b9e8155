"""The reference site: `monitor` is the controller, the server's host and the login node, and `n1` computes."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from install_page import STEPS
from qemu_guest import PATIENCE, Guest, image_of
from support import LOAD, REPOSITORY, output_of, wait_for

SUITE = os.environ.get("CROSSJACK_SITE_SUITE", "trixie")
# The least that makes a cluster with accounting. The timeouts are for emulation; all else is Slurm's default.
SLURM_CONF = """ClusterName=site
SlurmctldHost=monitor
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=monitor
MessageTimeout=100
BatchStartTimeout=100
NodeName=n1 CPUs=2 RealMemory=1200 {node}
PartitionName=main Nodes=n1 Default=YES
"""
SLURMDBD_CONF = """DbdHost=monitor
SlurmUser=slurm
PidFile=/run/slurmdbd/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageUser=slurm
StoragePass=site
MessageTimeout=100
"""
# A job's last act is to print the kernel's count of its CPU time.
WITNESS = """
job=$(sed 's/^0:://; s|/step_.*||' /proc/self/cgroup)
echo KERNEL $(head -1 /sys/fs/cgroup$job/cpu.stat)
"""
# After that, its cgroup also counts slurmstepd's clean-up, which emulation makes slow.
CLEAN_UP_SECONDS = 5


class ReferenceSite:
    def __init__(self):
        self.image = image_of(SUITE)
        self.place = Path(tempfile.mkdtemp(prefix="crossjack-site-"))  # Short, since it holds sockets.
        self.home = self.place / "home"
        self.monitor, self.node = self.hosts = [Guest(name, self.image, self.place) for name in ("monitor", "n1")]
        for name, owner in (("", 0), ("bin", 0), ("alice", 2001), ("bob", 2002)):
            (self.home / name).mkdir(exist_ok=True)
            (self.home / name).chmod(0o755)
            os.chown(self.home / name, owner, owner)
        shutil.copy(LOAD, self.home / "bin")

    def __enter__(self):
        for host in self.hosts:
            host.start()
        return self

    def __exit__(self, *error):
        for host in self.hosts:
            host.stop()
        shutil.rmtree(self.place)

    def start_slurm(self, *lines):
        for host in self.hosts:
            host.wait_for_boot()
            host.write("/etc/slurm/slurm.conf", SLURM_CONF.format(node=""))
        self.node.shell("cp /home/bin/load /usr/local/bin; systemctl enable --no-reload slurmd")
        self.monitor.write("/etc/slurm/slurmdbd.conf", SLURMDBD_CONF, mode="600 -o slurm")
        # With Debian 13's MariaDB library, a slurmdbd that has to make its database ends with a fatal error.
        self.monitor.shell("""systemctl start mariadb
            mariadb -e 'create database slurm_acct_db'
            mariadb -e "grant all on slurm_acct_db.* to slurm@localhost identified by 'site'"
            systemctl start slurmdbd""")
        self.monitor.wait_until("sacctmgr -n list cluster")
        self.configure_slurm(*lines)

    def configure_slurm(self, *lines, node="", **files):
        """`lines` are added to slurm.conf, and each of `files` is NAME.conf beside it. No other is left there."""
        files["slurm"] = SLURM_CONF.format(node=node) + "".join(f"{line}\n" for line in lines)
        self.node.shell("systemctl stop slurmd")
        for host in self.hosts:
            host.shell("rm -f /etc/slurm/{cgroup,gres,job_container}.conf")
            for name, text in files.items():
                host.write(f"/etc/slurm/{name}.conf", text)
        self.monitor.shell("systemctl start slurmdbd; systemctl restart slurmctld")
        self.node.shell("systemctl start slurmd")
        self.resume_node()

    def resume_node(self):
        self.monitor.wait_until(
            "sinfo -h -o %t | grep -qx idle || { scontrol update node=n1 state=resume 2>/dev/null; sleep 2; false; }"
        )

    def bring(self, debs):
        """Returns where the hosts find those packages. They have no mirror, so they get any libraries first."""
        here = self.home / f"packages-{len(list(self.home.glob('packages-*')))}"
        here.mkdir(mode=0o755)
        for deb in debs:
            if "compat" not in deb.name:  # No step installs it, and it would bring Python.
                shutil.copy(deb, here)
        output_of(REPOSITORY / "tests/qemu/fetch-libraries.sh", self.image, here, timeout=PATIENCE)
        if list(here.glob("libraries/*.deb")):
            for host in self.hosts:
                host.shell(f"dpkg -i /home/{here.name}/libraries/*.deb")
        return f"/home/{here.name}"

    def install(self, packages, steps=STEPS):
        self.monitor.shell(f"cd {packages}\n" + steps["On the server's host"])
        self.node.shell(f"cd {packages}\n" + steps["On each compute node"])

    def complaints(self, host=None, user="root"):
        result = (host or self.monitor).attempt("sleep 3; crossjack doctor --json", user=user)
        broken = ["{link}: {finding}; {fix}".format(**check) for check in json.loads(result.stdout) if check["fix"]]
        assert result.returncode == (1 if broken else 0)
        return broken

    def wait_for_doctor(self, *expected):
        """Until it has one complaint with each of these words, and no other."""
        seen = []

        def agrees():
            seen[:] = self.complaints()
            return len(seen) == len(expected) and all(words in line for words, line in zip(expected, seen))

        try:
            wait_for(agrees, f"doctor to say {expected}", PATIENCE)
        except AssertionError as error:
            raise AssertionError(f"{error}; it says {seen}") from None

    def submit(self, script, *options, user="alice"):
        command = " ".join(("sbatch --parsable --time=30 --mem=300M --output=%j.out --open-mode=append", *options))
        return self.monitor.shell(command, user=user, input=f"#!/bin/bash\n{script}\n{WITNESS}").strip()

    def output(self, id):
        return "".join(path.read_text() for path in self.home.glob(f"*/{id}.out"))

    def wait_for_output(self, id, words, times=1):
        wait_for(lambda: self.output(id).count(words) >= times, f"job {id} to say {words}", PATIENCE)

    def kernel_cpu_seconds(self, id):
        return int(self.output(id).split("KERNEL usage_usec")[1].split()[0]) / 1e6

    def assert_cpu_time_is_the_kernels(self, report):
        counted = self.kernel_cpu_seconds(report["id"])
        assert report["sources"]["cpu"] == "agent"
        assert counted <= report["cpu"]["seconds"] < counted + CLEAN_UP_SECONDS, f"{counted} s, and {report}"

    def report_when(self, id, condition, user="alice"):
        last = []

        def fitting():
            result = self.monitor.attempt(f"sleep 3; crossjack job {id} --json", user=user)
            last[:] = [result.stdout, result.stderr]
            return result.returncode == 0 and condition(report := json.loads(result.stdout)) and report

        try:
            return wait_for(fitting, f"the report of job {id}", PATIENCE)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{''.join(last)}") from None

    def whole_report(self, id, user="alice"):
        self.monitor.wait_until(f"[ -z \"$(squeue -h -j {id})\" ]")
        return self.report_when(id, lambda job: job["end_time"] and job["coverage"] == 1, user)

    def versions(self):
        """Of the programs that are running. Just after a restart, a unit's process is still systemd's executor."""
        ask = "until /proc/$(systemctl show -P MainPID crossjack-{})/exe --version | grep ^crossjack; do sleep 1; done"
        return {host.shell(ask.format(name)).split()[-1] for host, name in zip(self.hosts, ("server", "agent"))}

    def journal(self):
        return "".join(host.shell("journalctl -q -u crossjack-server -u crossjack-agent") for host in self.hosts)
