"""Faults at random moments lose no finished job and count none twice. CROSSJACK_FAULT_SEED picks another run."""

import collections
import os
import time

import pytest
from busy_site import CPUS
from faults import FAULTS, FrailSite

SEED = int(os.environ.get("CROSSJACK_FAULT_SEED", 1))


def outcome_of(job, report, site):
    """A job whose agent read its end is exact. Any other was hit by a known fault, has what was read of it, and says
    that this is not all."""
    seconds, coverage, source = report["cpu"]["seconds"], report["coverage"], report["sources"].get("cpu")
    assert (report["state"], report["end_time"]) == ("COMPLETED", int(job.end))
    if source == "agent" and seconds == pytest.approx(job.cpu_seconds):
        return "exact"
    assert job.measured != job.cpu_seconds, "its agent had read all of it"
    assert job.measured is None or job.measured <= seconds
    assert seconds is None or seconds <= job.cpu_seconds + 1e-6
    assert job.id in site.losses, "no fault has touched it"
    cause = site.losses[job.id]
    if coverage == 1:
        # Slurm's end is in whole seconds, so a reading within the last of them covers all that it knows of.
        assert source == "agent"
        assert job.cpu_seconds - seconds <= job.cpus_busy * (job.end % 1 + job.longest_tick) + 1 / 8
        return f"short by part of its last second, since {cause}"
    assert coverage is None or coverage < 1
    if source == "scheduler":
        assert seconds == pytest.approx(job.cpu_seconds)
        return f"Slurm's total with less coverage, since {cause}"
    return f"{'unknown' if seconds is None else 'short'} with less coverage, since {cause}"


def assert_totals_match(reports, listings, total):
    assert sorted(int(job["id"]) for job in listings) == sorted(int(job["id"]) for job in reports)
    assert total["jobs"] == len(reports)
    held = [CPUS * job["elapsed_seconds"] / 3600 for job in reports]
    measured = [
        0 if job["cpu"]["efficiency"] is None else min(hours, job["cpu"]["allocated_seconds"] / 3600)
        for job, hours in zip(reports, held)
    ]
    idle = [hours * (1 - (job["cpu"]["efficiency"] or 0)) for job, hours in zip(reports, measured)]
    for name, hours in (("core_hours", held), ("measured_core_hours", measured), ("idle_core_hours", idle)):
        assert total[name] == pytest.approx(sum(hours), abs=1e-6 * len(reports)), name  # Each job's is rounded.


def audit(site, token):
    reports, offset = [], 0
    while offset is not None:
        page = site.server.ask(f"jobs?limit=1000&offset={offset}", token)
        reports, offset = reports + page["jobs"], page["next_offset"]
    reports.sort(key=lambda report: int(report["id"]))
    assert [int(report["id"]) for report in reports] == [job.id for job in site.scheduler.jobs]
    outcomes = {}
    for job, report in zip(site.scheduler.jobs, reports):
        try:
            outcomes[job.id] = outcome_of(job, report, site)
        except (AssertionError, TypeError) as error:
            raise AssertionError(f"{job} has {report['cpu']}, coverage {report['coverage']}: {error}") from error
    listings = site.server.ask("listings?limit=5000&fresh=true", token)["jobs"]
    assert_totals_match(reports, listings, site.server.ask("usage", token)["total"])
    assert site.server.ask("live", token)["jobs"] == []
    offsets = [node["clock_offset_seconds"] for node in site.server.ask("nodes", token)["nodes"]]
    assert offsets == pytest.approx([0, 0, -3600], abs=30), "an agent's own clock has stepped"
    return outcomes


def is_live_in_redis(site, node):
    return any(site.redis.ask("hkeys", f"crossjack:lab:job:{job.id}") == node.name for job in node.running)


def survive(place, faults, mean_gap, on_postgres=False):
    with FrailSite(place, SEED, on_postgres) as site:
        token = site.server.token()
        site.suffer(faults, mean_gap)
        site.run_until(lambda: all(is_live_in_redis(site, node) for node in site.nodes), "Redis to fill again")
        site.drain()
        # What is asked for next must come from the store.
        site.server.kill()
        site.server.start()
        site.run_until(site.server.port, "the server")
        deadline = time.monotonic() + 40
        while True:
            try:
                outcomes = audit(site, token)
                break
            except AssertionError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(1)
    print(f"\nseed {SEED}: {site.dealt.total()} faults, {len(outcomes)} jobs: {dict(site.dealt)}")
    for outcome, count in collections.Counter(outcomes.values()).most_common():
        print(f"{count:5} {outcome}")
    rescued = sum(outcomes[id] == "exact" for id in site.torn)
    print(f"{rescued:5} of {len(site.torn)} with torn spool files are exact")


def assert_the_faults_were_felt(place, *more):
    logs = "".join(path.read_text() for path in place.glob("*/log"))
    for words in ("kept in memory", ".usage.bad", "journal is damaged", "Redis is back", "has caught up", *more):
        assert words in logs


@pytest.mark.parametrize("on_postgres", [False, True], ids=["sqlite", "postgresql"])
def test_each_fault_once(tmp_path, on_postgres):
    survive(tmp_path, len(FAULTS) - (not on_postgres), 0.3, on_postgres)


@pytest.mark.long
def test_over_200_faults_on_sqlite(tmp_path):
    survive(tmp_path, 208, 0.35)
    assert_the_faults_were_felt(tmp_path, "disk is full")


@pytest.mark.long
def test_over_200_faults_on_postgresql(tmp_path):
    survive(tmp_path, 210, 0.35, on_postgres=True)
    assert_the_faults_were_felt(tmp_path, "PostgreSQL's database")
