"""The server's cost with 1,000 simulated agents."""

import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from common import Result, cpu_milliseconds
from stand_in_site import Site
from support import BUILD

AGENTS = 1000
SECONDS = 60


def measure() -> Iterator[Result]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as place:
        site = Site(Path(place), [{"JobIDRaw": "1", "JobID": "1", "Submit": 1, "State": "PENDING"}])
        site.start_server()
        server = site.processes[0].pid
        command = [BUILD / "tools/simulate", "agents", site.url, site.key, str(AGENTS), str(SECONDS)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agents:
            assert agents.stdout and agents.stdout.readline() == "ready\n"
            before, began = cpu_milliseconds(server), time.monotonic()
            taken, sent = agents.stdout.readline().split()
            cores = (cpu_milliseconds(server) - before) / 1000 / (time.monotonic() - began)
        site.stop()
    assert taken == sent, f"the server took {taken} of {sent} messages"
    yield Result("Server, 1,000 agents with 8 day-old jobs each", "cores", cores, "one core", 1, 0.1)
