"""The benchmarks' simulated site, at a size that takes seconds."""

import time

import pytest
from simulated_site import FIRST_ID, Schedule, simulated_site


def test_its_agents_and_its_sacct_tell_of_the_same_jobs():
    with simulated_site(Schedule(nodes=3, jobs=30, first_end=int(time.time()) - 100, ends_a_second=1)) as site:
        site.let_sacct_answer()
        site.start_server()
        site.start_agents()
        met = site.tallies()
        assert (met["failed"], met["finished_jobs"]) == (0, 30)
        report = site.ask(f"jobs/bench/{FIRST_ID + 29}")
        assert (report["state"], report["coverage"], report["sources"]["cpu"]) == ("COMPLETED", 1, "agent")
        assert report["cpu"]["efficiency"] == pytest.approx(0.5, abs=0.03)
