"""A server with the load generator's agents, and a sacct that knows their jobs."""

import http.client
import json
import re
import shlex
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Optional

from stand_in_site import Site
from support import BUILD, SERVER, wait_for

SIMULATE = BUILD / "tools/simulate"
JOBS_ON_A_NODE = 8
FIRST_ID = 20_000_000
INTERVAL = 30
PATIENCE = 900


class Schedule(NamedTuple):
    """As in simulate/schedule.h."""

    nodes: int
    jobs: int
    first_end: int
    ends_a_second: float

    @classmethod
    def steady(cls, nodes: int) -> "Schedule":
        return cls(nodes, nodes * JOBS_ON_A_NODE, int(time.time()), 0)


class SimulatedSite:
    def __init__(self, place: Path, schedule: Schedule) -> None:
        self.place = place
        self.schedule = schedule
        self.site = Site(place, [])
        self.url = ""
        self.port = 0
        self.agents: Optional[subprocess.Popen[str]] = None
        self.options: list[object] = ["--key-file", self.site.key, "--data", place / "data", "--admins", "ada"]
        self.options += ["--history-days", 1]
        self.headers = {"Authorization": f"Bearer {self.site.token('ada')}"}
        sacct = shlex.join(map(str, [SIMULATE, "sacct", *schedule]))
        clock = shlex.quote(str(place / "clock"))
        (self.site.tools / "sacct").write_text(
            f"#!/bin/sh\nuntil [ -s {clock} ]; do /bin/sleep 0.2; done\n"
            f'read -r now <{clock}\nexec {sacct} "$now" "$@"\n'
        )

    def let_sacct_answer(self, as_of: float = float("inf")) -> None:
        """Until then, the server's first poll waits."""
        (self.place / "clock").write_text(f"{as_of}\n")

    def start_server(self) -> int:
        log = self.site.start(SERVER, "--listen", f"127.0.0.1:{self.port}", *self.options)
        self.port = int(wait_for(lambda: re.search(r"://\S+:(\d+)", log.read_text()), "the server")[1])
        self.url = f"https://127.0.0.1:{self.port}"
        return int(self.site.processes[0].pid)

    def stop_server(self) -> None:
        while self.site.processes:
            server = self.site.processes.pop()
            server.terminate()
            assert server.wait(PATIENCE) == 0

    def start_agents(self) -> None:
        """Returns when all have reported."""
        command = [SIMULATE, "agents", *map(str, self.schedule), self.url, self.site.key]
        self.agents = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        assert self.agents.stdout and self.agents.stdout.readline() == "ready\n"

    def tallies(self) -> Any:
        """What the agents have met since the last call."""
        assert self.agents and self.agents.stdin and self.agents.stdout
        print(file=self.agents.stdin, flush=True)
        return json.loads(self.agents.stdout.readline())

    def stop_agents(self) -> None:
        if self.agents:
            self.agents.communicate()
        self.agents = None

    def request(self, target: str) -> tuple[int, bytes]:
        context = ssl.create_default_context(cafile=self.place / "data/tls.pem")
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, timeout=PATIENCE, context=context)
        connection.request("GET", target, headers=self.headers)
        response = connection.getresponse()
        return response.status, response.read()

    def fetch(self, target: str) -> bytes:
        status, body = self.request(target)
        assert status == 200, (target, body)
        return body

    def milliseconds_for(self, target: str) -> float:
        began = time.perf_counter()
        self.fetch(target)
        return 1000 * (time.perf_counter() - began)

    def ask(self, route: str) -> Any:
        return json.loads(self.fetch(f"/api/v1/{route}"))

    def live_jobs(self) -> float:
        lines = self.fetch("/metrics").decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith("crossjack_cluster_jobs{"))

    def wait_until_listed(self, state: str, count: int) -> None:
        def is_listed() -> bool:
            page = self.ask(f"listings?fresh=true&limit=1&state={state}")
            return bool(page["count"] >= count and not page["catching_up"])

        wait_for(is_listed, f"{count} jobs to be listed as {state}", PATIENCE)

    def wait_for_facts(self) -> None:
        wait_for(lambda: self.request("/api/v1/facts?next=1&limit=1")[0] == 200, "the facts", PATIENCE)


@contextmanager
def simulated_site(schedule: Schedule) -> Iterator[SimulatedSite]:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as place:
        site = SimulatedSite(Path(place), schedule)
        try:
            yield site
        finally:
            site.stop_agents()
            for server in site.site.processes:
                server.kill()  # Its data is about to go, so it need not store what it holds.
                server.wait()
            site.let_sacct_answer(0)  # One may still be waiting.
            time.sleep(0.3)
