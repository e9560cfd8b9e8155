"""The cost of `crossjack job`, beside that of Jobstats for the same job on the Slurm lab."""

import base64
import gzip
import json
import os
import shlex
import statistics
from collections.abc import Iterator

from common import Result
from slurm_lab import NODES, URL, Lab

# Prints the median CPU time of a command's own process, which its zombie still shows.
TIMER = """
import os, statistics, subprocess, sys
times = []
for _ in range(21):
    process = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
    times.append(int(open(f"/proc/{process.pid}/schedstat").read().split()[0]) / 1e6)
    assert process.wait() == 0
print(statistics.median(times))
"""


def summary_for_jobstats() -> str:
    """With one stored in AdminComment it needs no Prometheus, which is its cheapest case."""
    node = {"total_memory": 50 << 20, "used_memory": 1 << 20, "total_time": 12, "cpus": 1}
    summary = {"gpus": 0, "nodes": {name: node for name in NODES}, "total_time": 12}
    return "JS1:" + base64.b64encode(gzip.compress(json.dumps(summary).encode())).decode()


def measure() -> Iterator[Result]:
    jobstats = shlex.split(os.environ.get("JOBSTATS", ""))
    with Lab() as lab:
        lab.start_server("--allow-plain-http", "true")
        for node in NODES:
            lab.start_agent(node)
        id = lab.submit("srun load cpu 12", "--nodes=2")
        lab.run("scontrol", "update", f"job={id}", f"AdminComment={summary_for_jobstats()}")
        lab.wait_until_ended(id)
        lab.whole_report(id)

        def cost(*command: str, server: str = "") -> float:
            settings = f"CROSSJACK_SERVER={server}", "CROSSJACK_ALLOW_PLAIN_HTTP=true"
            return float(lab.run(*settings, "python3", "-c", TIMER, *command, id))

        theirs = cost(*jobstats) if jobstats else None
        yield Result("`crossjack job` own CPU", "ms", cost("crossjack", "job", server=URL), "Jobstats", theirs, 0.05)
        urls = URL, URL.replace("https", "http")
        costs = [[cost("crossjack", "job", server=url) for url in urls] for _ in range(5)]
        added = statistics.median(with_tls - plain for with_tls, plain in costs)
        yield Result("The part of that for TLS", "ms", added, "Target", 2, 1)
        yield Result("The same from sacct alone", "ms", cost("crossjack", "job"), "Jobstats", theirs, 0.05)
