"""A node's /proc and /sys as plain files, with the real agent on it."""

import json
import os
import subprocess
from contextlib import contextmanager

from agent_metrics import BEARER, scrape, token_options
from services import free_port
from support import AGENT, json_of, wait_for


class FakeNode:
    def __init__(self, root):
        self.root = root
        self.env = {"CROSSJACK_CONFIG": str(root / "config.yaml")}
        self.write("sys/fs/cgroup/cgroup.controllers", "cpu memory\n")
        self.write("proc/stat", "cpu  0 0 0 0 0 0 0\ncpu0 0\ncpu1 0\n")
        self.configure()

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def configure(self, gpu=None, energy=None):
        places = {"directory": str(self.root / "claims"), "jobstats_directory": str(self.root / "gpustat")}
        self.write("config.yaml", json.dumps({"gpu": places | (gpu or {}), "energy": energy or {}}))

    def add_job(self, id, gpus=None, cpu_seconds=0, pid=None):
        cgroup = f"system.slice/slurmstepd.scope/job_{id}"
        self.write(f"sys/fs/cgroup/{cgroup}/cpu.stat", f"usage_usec {cpu_seconds}000000\nuser_usec 0\nsystem_usec 0\n")
        if gpus is not None:
            self.write(f"claims/{id}", gpus)
        if pid:
            self.write(f"proc/{pid}/cgroup", f"0::/{cgroup}/step_0/user\n")

    def once(self):
        return json_of(AGENT, "--once", "--root", self.root, env=os.environ | self.env)

    @contextmanager
    def agent(self, *launcher, options=()):
        """`options` are flags and their values, which may replace the usual ones."""
        self.address = f"127.0.0.1:{free_port()}"
        usual = ["--root", self.root, "--state", self.root / "state", "--socket", self.root / "socket"]
        usual += ["--interval", "0.1", "--listen", self.address, *token_options(self.root)]
        flags = dict(zip([*usual, *options][::2], [*usual, *options][1::2]))
        command = [*launcher, AGENT, *(word for flag in flags.items() for word in flag)]
        log = self.root / "log"
        with log.open("w") as errors, subprocess.Popen(command, env=os.environ | self.env, stderr=errors) as process:
            self.pid = process.pid
            try:
                wait_for(lambda: "measuring" in log.read_text() or process.poll() is not None, "the agent")
                assert process.poll() is None
                if flags["--listen"] == self.address:
                    wait_for(lambda: self.page({}), "/metrics")
                yield
            finally:
                process.terminate()
                print(log.read_text())
        assert process.returncode == 0

    def page(self, headers=BEARER):
        try:
            status, page = scrape(f"http://{self.address}/metrics", headers)
            return page if status == 200 else ""
        except OSError:
            return ""

    def values(self, name, label=""):
        lines = self.page().splitlines()
        return [float(line.split()[-1]) for line in lines if line.startswith(name + "{") and label in line]

    def wait_for(self, name, values, label=""):
        wait_for(lambda: self.values(name, label) == values, f"{name} to be {values}")
