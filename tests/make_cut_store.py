"""Has the build in CROSSJACK_BUILD, which must be 0.1.0, fill a store from a back-dated site. It stores jobs without
the steps outside its time windows, and misses the records that come late.

    PYTHONPATH=tests python3 tests/make_cut_store.py tests/data/upgrade/0.1.0-cut
"""

import dataclasses
import gzip
import json
import sqlite3
import sys
import time
from pathlib import Path

from history_lab import HistoryLab
from slurm_history import DAY, HOUR, History

UNTIL, DAYS = 1773057600, 45

history = History(7, UNTIL, DAYS, 110)
late = [run for run in history.runs if UNTIL - 3 * DAY < run.end < UNTIL - HOUR][::2]
with HistoryLab("22.05", history.members) as lab:
    for moment, runs in (
        (UNTIL - 3 * DAY, history.as_at(UNTIL - 3 * DAY)),
        (UNTIL, [run for run in history.runs if run not in late]),
    ):
        lab.record(runs)
        lab.start_server("--history-days", 20, clock=moment)
        time.sleep(15)
        lab.stop("ctl", "TERM")
    lab.run("crossjack", "import", "-S", history.since, "-E", UNTIL - 23 * DAY, "--data", "data", user="bob")
    copy = lab.place / "copy.db"
    sqlite3.connect(lab.home / "data/crossjack.db").execute("vacuum into ?", [str(copy)])
    target = Path(sys.argv[1])
    target.mkdir()
    (target / "crossjack.db.gz").write_bytes(gzip.compress(copy.read_bytes()))
    saved = {"until": UNTIL, "days": DAYS, "runs": [dataclasses.asdict(run) for run in history.runs]}
    (target / "history.json.gz").write_bytes(gzip.compress(json.dumps(saved).encode()))
