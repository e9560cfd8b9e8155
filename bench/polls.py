"""What following Slurm costs a real slurmdbd: the largest answer of a first start, and sacct's calls for each poll."""

import os
import shutil
import time
from collections.abc import Iterator
from typing import Any

from common import Result
from history_lab import HistoryLab
from slurm_history import DAY, HOUR, History, Step
from support import SERVER, wait_for

JOBS = 100_000
POLLS_IN_A_DAY = DAY / 30
STEADY_JOBS = 400
# A line for each call: the rows of its answer, and its arguments.
COUNTING_SACCT = """#!/bin/sh
answer=$(mktemp)
/usr/bin/sacct "$@" >"$answer" || exit
echo "$(wc -l <"$answer") $*" >>{log}
cat "$answer"; rm "$answer"
"""


def add_job(history: Any, end: int, lasts: int) -> Any:
    run = history.add("u001", end - lasts, end - lasts, end)
    run.steps = [Step("batch", run.start, end, 1, 1 << 20), Step("0", run.start, end - lasts // 2, lasts, 1 << 30)]
    return run


def follow(lab: Any, history: Any, program: str) -> tuple[int, float]:
    """In steady state, jobs of ten hours end all the time, so that each poll has some to ask for by id."""
    shutil.copy(program, lab.bin / "crossjack-server")
    log = lab.place / "log/sacct-calls"
    log.write_text("")
    log.chmod(0o666)

    def calls() -> list[str]:
        return [line for line in log.read_text().splitlines() if "--format" in line]

    def wait_for_quiet_polls() -> None:
        wait_for(lambda: len(calls()) > 20 and all(int(line.split()[0]) < 1000 for line in calls()[-20:]), "polls", 600)

    lab.start_new_server()
    wait_for_quiet_polls()
    largest = max(int(line.split()[0]) for line in calls())
    before = len(calls())
    # An audit's calls are spread over a day's polls.
    audit = sum("--allocations" in line or int(line.split()[0]) >= 1000 for line in calls())
    for _ in range(STEADY_JOBS):
        lab.record([add_job(history, int(time.time()), 10 * HOUR)])
    steady = calls()[before:]
    lab.stop("ctl", "TERM")
    return largest, len(steady) / sum("--jobs" not in line for line in steady) + audit / POLLS_IN_A_DAY


def measure() -> Iterator[Result]:
    history = History(1, int(time.time()) - HOUR, 1, 0)
    for number in range(JOBS):
        add_job(history, history.since + number * DAY // JOBS, 600)
    with HistoryLab("24.11", history.members) as lab:
        lab.record(history.runs)
        (lab.bin / "sacct").write_text(COUNTING_SACCT.format(log=lab.place / "log/sacct-calls"))
        (lab.bin / "sacct").chmod(0o755)
        largest, calls = follow(lab, history, str(SERVER))
        earlier = os.environ.get("EARLIER_SERVER")
        name = "0.1.0" if earlier else "Target"
        its_largest, its_calls = follow(lab, history, earlier) if earlier else (3 * JOBS, 1)
    yield Result("The largest answer of a first start", "rows", largest, name, its_largest, 1)
    yield Result("Calls of sacct for each poll, the audit's included", "calls", calls, name, its_calls, 2)
