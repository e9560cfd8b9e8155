"""Keeps a small database as this build's server writes it: make_stored_site.py FILE.db.gz, once for each release."""

import gzip
import json
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from demo_site import Demo, wait_until
from receivers import Receiver
from support import BUILD
from workload import Job

START = 1_772_438_400
JOBS = (
    Job("fit", 2, 4, 8, 0.5, 0.25, raw_id=11, start=START),
    Job("solve", 4, 8, 16, 0.9, 0.5, nodes=2, raw_id=12, start=START, first_node=2, user="elif"),
    Job("train", 1, 4, 32, 0.8, 0.5, 2, 0.6, raw_id=13, start=START, user="jun"),
    Job("sweep", 1, 1, 2, 0.9, 0.5, id="14_0", raw_id=14, start=START, first_node=4),
    Job("sweep", 1, 1, 2, 0.9, 0.5, id="14_1", raw_id=15, start=START, first_node=5, state="FAILED"),
)


def figures_of(report):
    return {
        "cpu_seconds": report["cpu"]["seconds"], "peak_bytes": report["memory"]["peak_bytes"],
        "gpu_utilization": report["gpu"]["utilization"], "watt_hours": report["energy"]["watt_hours"],
        "coverage": report["coverage"], "cpus_busy": report["timeline"]["series"]["cpus_busy"][:5],
    }  # fmt: skip


def main(path):
    """Beside it goes what the server reported then. All jobs but biology's have been exported."""
    with tempfile.TemporaryDirectory() as place, Receiver() as receiver:
        site = Demo(BUILD, Path(place))
        with site.processes:
            site.fill(list(JOBS), ("--listen", "127.0.0.1:0"), spare_nodes=())
            wait_until(lambda: site.get("usage")["total"]["jobs"] == len(JOBS))
            figures = {job.raw_id: figures_of(site.get(f"jobs/{job.cluster}/{job.id or job.raw_id}")) for job in JOBS}
            export = "--site", "Lab", "--bulk-url", receiver.url, "--accounts", "physics,chemistry"
            site.run("crossjack-server", "export", "--data", "data", "--since", "2000-01-01", *export)
        with closing(sqlite3.connect(Path(place, "data/crossjack.db"))) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        Path(path).write_bytes(gzip.compress(Path(place, "data/crossjack.db").read_bytes(), mtime=0))
    Path(path.removesuffix(".db.gz") + ".json").write_text(json.dumps(figures) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
