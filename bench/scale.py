"""The server at a site of 10,000 nodes, or of SCALE_NODES, for two minutes, or SCALE_SECONDS."""

import os
import sqlite3
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from common import Result, cpu_milliseconds, resident_mebibytes
from simulated_site import FIRST_ID, INTERVAL, JOBS_ON_A_NODE, PATIENCE, Schedule, SimulatedSite, simulated_site
from support import wait_for

NODES = int(os.environ.get("SCALE_NODES", 10_000))
SECONDS = int(os.environ.get("SCALE_SECONDS", 120))
ENDS_A_SECOND = 30 * NODES / 10_000
FINISHED_JOBS = 4000
SCRAPE_INTERVAL = 60
FACTS_DELAY = 600


def busy_schedule() -> Schedule:
    """Jobs have been ending for so long that their facts come due from the start."""
    return Schedule(NODES, 10**9, int(time.time()) - FACTS_DELAY, ENDS_A_SECOND)


def assert_measured(site: SimulatedSite, job: int) -> None:
    """The agents' word and sacct's must meet, or the server would be spared most of its work."""
    report = site.ask(f"jobs/bench/{FIRST_ID + job}")
    assert report["coverage"] > 0.99 and report["sources"]["cpu"] == "agent", report
    assert len(report["timeline"]["series"]) == 9 and len(report["steps"]) == 3, report


def assert_all_live(site: SimulatedSite) -> None:
    jobs = site.live_jobs()
    assert jobs > 0.99 * NODES * JOBS_ON_A_NODE, (jobs, site.tallies())


def under_load(site: SimulatedSite, name: str) -> Iterator[Result]:
    server = site.start_server()
    site.start_agents()
    site.tallies()
    before, began = cpu_milliseconds(server), time.monotonic()
    site.let_sacct_answer()
    asked = []
    for second in range(SECONDS):
        if second % SCRAPE_INTERVAL == SCRAPE_INTERVAL // 2:
            assert_all_live(site)
        job = FIRST_ID + second * 7919 % (NODES * JOBS_ON_A_NODE)
        asked.append(site.milliseconds_for(f"/api/v1/jobs/bench/{job}"))
        time.sleep(max(0, began + second + 1 - time.monotonic()))
    met, passed = site.tallies(), time.monotonic() - began
    cores = (cpu_milliseconds(server) - before) / 1000 / passed
    assert met["failed"] == 0, met
    assert_measured(site, 0)
    listed = site.ask("listings?limit=1")["count"]
    print(f"Each second: {met['taken'] / passed:.0f} messages, {met['bytes'] / passed / 1e6:.1f} MB and "
          f"{met['finished_jobs'] / passed:.1f} finished jobs. The slowest receipt took "
          f"{met['longest_seconds']:.2f} s, and {listed:,} jobs were listed.", file=sys.stderr)  # fmt: skip
    yield Result(f"{name}: CPU", "cores", cores, "Target", 1, 1)
    yield Result("The same: peak memory", "GiB", resident_mebibytes(server) / 1024, "Target", 1, 1)
    yield Result("The same: an agent's receipt, median", "ms", 1000 * met["median_seconds"], "Target", 100, 1)
    yield Result("The same: 99th percentile", "ms", 1000 * met["p99_seconds"], "Target", 100, 1)
    yield Result("The same: a job's report, median", "ms", statistics.median(asked), "Target", 100, 1)
    yield Result("The same: 95th percentile", "ms", statistics.quantiles(asked, n=20)[-1], "Target", 100, 1)


def after_restart(site: SimulatedSite) -> Result:
    stopping = time.time()
    site.stop_server()
    began = time.time()
    server = site.start_server()
    wait_for(lambda: (site.tallies()["whole_at"] or 0) > began, "every agent's report", PATIENCE)
    seconds = site.tallies()["whole_at"] - began
    assert_all_live(site)
    print(f"Stopping took {began - stopping:.1f} s, and the new server has had at most "
          f"{resident_mebibytes(server):.0f} MiB.", file=sys.stderr)  # fmt: skip
    return Result("The same: live view whole after a restart", "s", seconds, "Two intervals", 2 * INTERVAL, 1)


def bytes_in_use(path: Path) -> int:
    """Without free pages, which later jobs fill, and the one that each table and index has even when empty."""
    with closing(sqlite3.connect(path)) as database:
        pages, free, size = (
            database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
        (roots,) = database.execute("SELECT count(*) FROM sqlite_master WHERE rootpage > 0").fetchone()
    return int((pages - free - roots) * size)


def finished_job() -> Result:
    """Each job is first stored as running, by its agent's word and by sacct's, as at a site."""
    first_end = int(time.time()) - FACTS_DELAY - 30
    with simulated_site(Schedule(FINISHED_JOBS // JOBS_ON_A_NODE, FINISHED_JOBS, first_end, 200)) as site:
        site.let_sacct_answer(first_end - 1)
        site.start_server()
        site.start_agents()
        site.wait_until_listed("RUNNING", FINISHED_JOBS)
        site.stop_agents()
        site.stop_server()
        site.let_sacct_answer()
        site.start_server()
        site.wait_until_listed("COMPLETED", FINISHED_JOBS)
        site.wait_for_facts()
        assert_measured(site, FINISHED_JOBS - 1)
        site.stop_server()
        kibibytes = bytes_in_use(site.place / "data/crossjack.db") / FINISHED_JOBS / 1024
    return Result("A finished one-node job in the database", "KiB", kibibytes, "Target", 4, 1)


def measure() -> Iterator[Result]:
    with simulated_site(busy_schedule()) as site:
        yield from under_load(site, f"Server, {NODES:,} nodes")
        yield after_restart(site)
    yield finished_job()
