"""Starts the real server on a made-up site, and prints a link to its portal: demo_site.py BUILD [PORT]."""

import json
import os
import re
import secrets
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from workload import SPARE_NODES, Job, background, plan_of, showcase

HERE = Path(__file__).resolve().parent
SACCT = HERE.parent / "tests/stand_in_sacct.py"
BANNER = "Demo: these jobs, people and nodes are synthetic."


class Demo:
    """Ada is an admin, Elif coordinates biology, and all others are plain users."""

    def __init__(self, build: Path, place: Path) -> None:
        self.build, self.place, self.url = build.resolve(), place, ""
        self.processes = ExitStack()
        self.pids: dict[str, int] = {}
        (place / "bin").mkdir()
        (place / "key").touch(mode=0o600)
        (place / "key").write_bytes(secrets.token_bytes(32))
        self.stand_in("sacct", f'exec {shlex.join([sys.executable, "-IS", str(SACCT)])} "$@"')
        self.stand_in("sacctmgr", "case $* in *withcoord*) echo 'elif|None|biology'; esac")
        self.stand_in("sendmail", "while read -r line; do :; done")
        self.environment = {
            "PATH": str(place / "bin"), "JOBS": str(place / "jobs.json"),
            "CROSSJACK_CONFIG": "/dev/null", "SLURM_CONF": "/dev/null",
        }  # fmt: skip

    def stand_in(self, name: str, script: str) -> None:
        (self.place / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.place / "bin" / name).chmod(0o755)

    def run(self, program: str, *arguments: object, **variables: str) -> str:
        command = [str(word) for word in (self.build / "bin" / program, *arguments)]
        done = subprocess.run(command, env={**self.environment, **variables}, cwd=self.place, text=True,
                              capture_output=True, check=False)  # fmt: skip
        if done.returncode != 0:
            raise RuntimeError(f"{program} failed: {done.stderr}")
        return done.stdout

    def start(self, program: str, *arguments: object, awaited: str) -> str:
        log = self.place / f"{Path(program).name}.log"
        with log.open("w") as output:
            command = [str(word) for word in (self.build / program, *arguments)]
            process = subprocess.Popen(command, env=self.environment, cwd=self.place, stdout=output, stderr=output)
        self.pids[Path(program).name] = process.pid
        self.processes.enter_context(process)
        self.processes.callback(process.terminate)
        wait_until(lambda: process.poll() is not None or re.search(awaited, log.read_text()))
        if not (found := re.search(awaited, log.read_text())):
            raise RuntimeError(log.read_text().strip())
        return found[0]

    def token(self, user: str) -> str:
        return self.run("crossjack-server", "--data", "data", "token", user).strip()

    def crossjack(self, user: str, *arguments: object) -> str:
        (self.place / f"{user}.token").write_text(self.token(user))
        return self.run("crossjack", *arguments, CROSSJACK_SERVER=self.url, CROSSJACK_TOKEN_FILE=f"{user}.token")

    def get(self, route: str, user: str = "ada") -> Any:
        request = urllib.request.Request(f"{self.url}/api/v1/{route}")
        request.add_header("Authorization", f"Bearer {self.token(user)}")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return json.load(response)

    def fill(self, jobs: list[Job], options: Sequence[object], spare_nodes: Sequence[str] = SPARE_NODES) -> None:
        records = [record for job in jobs for record in job.records()]
        ended = [list(records[0])] + [list(record.values()) for record in records if record["End"] != "Unknown"]
        going_on = [record for record in records if record["End"] == "Unknown"]
        going_on = [record | {"ElapsedRaw": None} if record["State"] == "RUNNING" else record for record in going_on]
        (self.place / "history").write_text("".join("|".join(map(str, cells)) + "\n" for cells in ended))
        (self.place / "jobs.json").write_text(json.dumps(going_on))
        (self.place / "plan").write_text(plan_of(jobs, spare_nodes))
        self.url = self.start(
            "bin/crossjack-server", "--key-file", "key", "--data", "data", "--history-days", 0, "--admins", "ada",
            "--clusters", ",".join(sorted({job.cluster for job in jobs})), "--portal-banner", BANNER,
            "--alerts-file", "alerts.json", *options, awaited=r"http://\S+:\d+",
        )  # fmt: skip
        self.start("tools/demo-agents", self.url, "key", "plan", awaited="ready")
        self.run("crossjack-server", "import", "history", "--data", "data")
        wait_until(lambda: self.get("listings?fresh=true")["catching_up"] is False)
        alerts = self.crossjack("ada", "alerts", "--all", "--email", "--json", "--config-file", HERE / "alerts.yaml")
        (self.place / "alerts.json").write_text(alerts)


def wait_until(condition: Callable[[], object], patience: float = 300) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise RuntimeError(f"the site did not start within {patience} s")
        time.sleep(0.05)


@contextmanager
def demo(build: Path, count: int = 1500, more: Sequence[Job] = (), port: int = 0) -> Iterator[Demo]:
    now = int(time.time())
    with tempfile.TemporaryDirectory(prefix="crossjack-demo-") as place:
        site = Demo(build, Path(place))
        with site.processes:
            site.fill([*background(now, count), *showcase(now), *more], ("--listen", f"127.0.0.1:{port}"))
            yield site


def main(build: str, port: str = "0") -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print("Making up a site...", flush=True)
    with demo(Path(build), port=int(port)) as site:
        (site.place / "ada.token").write_text(site.token("ada"))
        print("To run commands against it, in another terminal:\n")
        print(f"    export CROSSJACK_SERVER={site.url} CROSSJACK_TOKEN_FILE={site.place / 'ada.token'}")
        while True:
            print(f"\n{BANNER}\n\n    {site.crossjack('ada', 'web')}")
            print("The link works once. Enter prints another, and Ctrl-C ends the demo.", flush=True)
            if not os.isatty(0) or not sys.stdin.readline():
                signal.pause()


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except KeyboardInterrupt:
        print()
    except RuntimeError as error:
        sys.exit(f"demo: {error}")
