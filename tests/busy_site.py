"""Real agents and servers, and jobs with known totals that start and end all the time in cgroups of plain files."""

import http.client
import json
import math
import os
import random
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from agent_metrics import BEARER, token_options
from support import AGENT, SERVER, output_of

CPUS = 2


def fetch(port, target, headers=None, method="GET"):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, target, headers=headers or {})
        response = connection.getresponse()
        return response.status, response.headers, response.read().decode()
    finally:
        connection.close()


class Daemon:
    """It listens on any free port, so that a restart cannot find its port taken."""

    def __init__(self, place, command, environment):
        self.log = place / "log"
        self.command = [str(word) for word in (*command, "--listen", "127.0.0.1:0")]
        self.environment = os.environ | environment
        self.process = self.found_port = None

    def start(self):
        with self.log.open("ab") as log:
            self.log_start, self.found_port = log.tell(), None
            self.process = subprocess.Popen(self.command, stderr=log, env=self.environment)

    def port(self):
        if self.process and not self.found_port:
            pattern = re.compile(rb"(?:listening on|serving) http://127.0.0.1:(\d+)")
            found = pattern.search(self.log.read_bytes(), self.log_start)
            self.found_port = found and int(found[1])
        return self.found_port

    def kill(self):
        process, self.process, self.found_port = self.process, None, None
        if process:
            process.kill()
            process.wait()
            for name in (f"faketime_shm_{process.pid}", f"sem.faketime_sem_{process.pid}"):
                Path("/dev/shm", name).unlink(missing_ok=True)


@dataclass
class Job:
    id: int
    node: str
    start: float
    lasts: float
    cpus_busy: float
    end: float = None
    cpu_seconds: float = 0
    counted_at: float = None
    longest_tick: float = 0  # Its counter stood still for so long.
    measured: float = None  # What its agent is known to have read, and so what a report must have at least.

    @property
    def is_accounted(self):
        """Slurm's own figure would hide a loss, so only every other job has one."""
        return self.id % 2 == 0

    def rows(self):
        start, end = int(self.start), self.end and int(self.end)
        used = f"{self.cpu_seconds // 60:02.0f}:{self.cpu_seconds % 60:06.3f}"
        job = {
            "JobID": self.id, "JobIDRaw": self.id, "Cluster": "lab", "User": "ann", "Account": "physics",
            "JobName": "fit", "Submit": start, "Start": start, "End": end or "Unknown", "NCPUS": CPUS,
            "ElapsedRaw": (end or int(time.time())) - start, "NodeList": self.node, "AllocTRES": f"cpu={CPUS},mem=1G",
            "TotalCPU": used if end and self.is_accounted else "", "State": "COMPLETED" if end else "RUNNING",
        }  # fmt: skip
        return [job, job | {"JobID": f"{self.id}.batch", "JobIDRaw": f"{self.id}.batch", "User": ""}]


class Scheduler:
    """The record of all jobs, and a stand-in sacct that serves it. That hangs for as long as `hang` exists."""

    def __init__(self, place):
        self.jobs = []
        self.is_open = True
        self.records, self.hang = place / "jobs.json", place / "hang"
        sleep, sacct = shutil.which("sleep"), Path(__file__).with_name("stand_in_sacct.py")
        (place / "bin").mkdir()
        (place / "bin/sacctmgr").write_text("#!/bin/sh\n")
        (place / "bin/sacct").write_text(
            f"#!/bin/sh\nunset LD_PRELOAD\nwhile [ -e {self.hang} ]; do {sleep} 0.2; done\n"
            f'exec {sys.executable} -S {sacct} "$@"\n'
        )
        for tool in (place / "bin").iterdir():
            tool.chmod(0o755)
        self.environment = {"PATH": str(place / "bin"), "JOBS": str(self.records)}

    def publish(self):
        draft = self.records.with_suffix(".new")
        draft.write_text(json.dumps([row for job in self.jobs for row in job.rows()]))
        draft.rename(self.records)


class Server(Daemon):
    def __init__(self, place, scheduler, *options, environment=None):
        self.key, self.data = place / "key", place / "data"
        command = [SERVER, "--key-file", self.key, "--data", self.data, "--history-days", 0, "--poll-interval", 2]
        super().__init__(place, [*command, *options], scheduler.environment | (environment or {}))
        self.token_command = [*command, *options, "token"]

    def token(self):
        return output_of(*self.token_command, "root", env=self.environment).strip()

    def ask(self, target, token):
        status, _, body = fetch(self.port(), "/api/v1/" + target, {"Authorization": f"Bearer {token}"})
        assert status == 200, body
        return json.loads(body)


class Node(Daemon):
    """A job waits to end until the agent has shown it, unless that is dead: a slow machine is not a fault."""

    SLOTS = 3

    def __init__(self, place, scheduler, seed, server_url, *options, environment=None):
        self.name, self.scheduler = place.name, scheduler
        self.random = random.Random(f"{seed} {self.name}")
        self.key, self.state = place / "key", place / "state"
        self.scope = place / "sys/fs/cgroup/system.slice/slurmstepd.scope"
        self.scope.mkdir(parents=True)
        (place / "sys/fs/cgroup/cgroup.controllers").write_text("cpu memory\n")
        (place / "proc/sys/kernel/random").mkdir(parents=True)
        (place / "proc/sys/kernel/random/boot_id").write_text(f"boot of {self.name}\n")
        self.running, self.shown = [], {}
        self.samples, self.sampled_at = 0, None
        command = [
            AGENT, "--server", server_url, "--key-file", self.key, "--state", self.state, "--root", place,
            "--socket", place / "socket", "--interval", 0.5, "--cluster", "lab", "--node", self.name,
            *token_options(place),
        ]  # fmt: skip
        super().__init__(place, [*command, *options], environment or {})

    def kill(self):
        super().kill()
        self.shown = {}

    def write_counters(self, job):
        cgroup = self.scope / f"job_{job.id}"
        for directory in (cgroup, cgroup / "step_batch"):
            directory.mkdir(exist_ok=True)
            # In place and of one length, since the agent keeps the files open.
            for name, text in (
                ("memory.stat", "anon 1048576\nfile 0\nshmem 0\n"),
                ("cpu.stat", f"usage_usec {job.cpu_seconds * 1e6:012.0f}\n"),
            ):
                file = os.open(directory / name, os.O_WRONLY | os.O_CREAT)
                os.write(file, text.encode())
                os.close(file)

    def run_jobs(self):
        for job in list(self.running):
            now = time.time()
            job.longest_tick, job.counted_at = max(job.longest_tick, now - (job.counted_at or job.start)), now
            job.cpu_seconds = math.ceil(8 * job.cpus_busy * (now - job.start)) / 8
            self.write_counters(job)
            if now > job.start + job.lasts and (job.id in self.shown or not self.process):
                job.end = now
                shutil.rmtree(self.scope / f"job_{job.id}")
                self.running.remove(job)
        if self.scheduler.is_open and len(self.running) < self.SLOTS:
            lasts = self.random.choice([0.3, 1, 2, 3, 6]) * self.random.uniform(0.7, 1.3)
            job = Job(len(self.scheduler.jobs) + 1, self.name, time.time(), lasts, self.random.uniform(0.5, 1.5))
            self.scheduler.jobs.append(job)
            self.running.append(job)
            self.write_counters(job)

    def read_metrics(self):
        """The agent writes its journal and spool before it shows a sample here."""
        if not self.port():
            return
        status, _, page = fetch(self.port(), "/metrics", headers=BEARER)
        if status != 200:
            return
        found = re.findall(r'^crossjack_job_cpu_seconds_total{.*jobid="(\d+)".*} (\S+)', page, re.M)
        before, self.shown = self.shown, {int(id): float(value) for id, value in found}
        for id in {*before, *self.shown}:
            job = self.scheduler.jobs[id - 1]
            job.measured = self.shown.get(id, job.cpu_seconds)
        sampled_at = re.search(r"^crossjack_agent_last_sample_timestamp_seconds.*", page, re.M)[0]
        self.samples += sampled_at != self.sampled_at
        self.sampled_at = sampled_at

    def tick(self):
        assert not self.process or self.process.poll() is None, f"{self.name}'s agent ended: {self.log.read_text()}"
        self.read_metrics()
        self.run_jobs()

    def has_delivered_all(self):
        return self.samples and not self.running and not self.shown and not list(self.state.glob("spool/*.usage"))


class BusySite:
    def __init__(self, place):
        self.scheduler = Scheduler(place)
        self.nodes = []

    def tick(self):
        for node in self.nodes:
            node.tick()
        self.scheduler.publish()

    def run_until(self, condition, what, timeout=90):
        deadline = time.monotonic() + timeout
        self.tick()
        while not condition():
            assert time.monotonic() < deadline, f"timed out waiting for {what}"
            time.sleep(0.15)
            self.tick()

    def run_until_each_node_ends_a_job(self):
        since = time.time()
        names = {node.name for node in self.nodes}
        self.run_until(lambda: {job.node for job in self.scheduler.jobs if (job.end or 0) > since} == names, "jobs")

    def drain(self):
        self.scheduler.is_open = False
        for node in self.nodes:
            for job in node.running:
                job.lasts = 0
        self.run_until(lambda: all(node.has_delivered_all() for node in self.nodes), "the spools to empty")
