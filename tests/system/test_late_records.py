"""How many polls a late record takes, and how often they call sacct."""

import json
import shutil
import subprocess
import time

import pytest
from stand_in_site import Site, record
from support import CLI, wait_for

HOUR = 3600
START = int(time.time()) - 10 * HOUR


class CountingSite(Site):
    def __init__(self, place, records):
        super().__init__(place, records)
        self.log_of_calls = place / "calls"
        self.log_of_calls.touch()
        real = (self.tools / "sacct").rename(place / "sacct")
        (self.tools / "sacct").write_text(f'#!/bin/sh\necho "$*" >>{self.log_of_calls}\nexec {real} "$@"\n')
        (self.tools / "sacct").chmod(0o755)

    def calls(self):
        return [line for line in self.log_of_calls.read_text().splitlines() if "--format" in line]

    def tell_sacct(self, *records):
        (self.place / "new.json").write_text(json.dumps(records))
        (self.place / "new.json").rename(self.place / "jobs.json")

    def polls_until_asked_for(self, id, since):
        """Each poll has one call with a window that reaches the present."""

        def count():
            calls = self.calls()[since:]
            asked = [n for n, call in enumerate(calls) if str(id) in call.partition("--jobs=")[2].split(",")]
            return asked and [sum("--starttime" in call and "--allocations" not in call for call in calls[: asked[0]])]

        return wait_for(count, f"a question for job {id}")[0]

    def state_of(self, id):
        listed = self.get("/api/v1/listings?fresh=true", "root")[1]["jobs"]
        return next((job["state"] for job in listed if job["id"] == str(id)), None)


def started_long_ago(id):
    return record(id, "ann", "physics") | {"Submit": START, "Start": START, "ElapsedRaw": None}


def ended_an_hour_ago(id):
    return started_long_ago(id) | {"End": START + 9 * HOUR, "ElapsedRaw": 9 * HOUR, "State": "COMPLETED"}


@pytest.fixture
def site(tmp_path, each_store):
    site = CountingSite(tmp_path, [started_long_ago(7)])
    site.start_server("--poll-interval", 0.1)
    wait_for(lambda: site.get("/api/v1/health", "root")[1]["audits"], "the first audit")
    yield site
    site.stop()


def test_the_end_of_a_running_job_is_in_within_twenty_polls(site):
    assert site.state_of(7) == "RUNNING"
    since = len(site.calls())
    site.tell_sacct(ended_an_hour_ago(7))
    assert site.polls_until_asked_for(7, since) <= 20
    wait_for(lambda: site.state_of(7) == "COMPLETED", "its record")


def test_so_is_the_record_of_a_job_that_an_agent_has_measured(site):
    site.start_agent()
    wait_for(lambda: site.get("/api/v1/live", "root")[1]["jobs"][1:], "the measurement")
    shutil.rmtree(site.job)
    site.polls_until_asked_for(1, len(site.calls()))
    since = len(site.calls())
    site.tell_sacct(started_long_ago(7), ended_an_hour_ago(1))
    assert site.polls_until_asked_for(1, since) <= 20
    wait_for(lambda: site.state_of(1) == "COMPLETED", "its record")


def test_polls_call_sacct_less_than_twice_each_however_many_long_jobs_end(site):
    since, records = len(site.calls()), [started_long_ago(7)]
    while len(site.calls()) < since + 60:
        records.append(ended_an_hour_ago(100 + len(records)) | {"End": int(time.time())})
        site.tell_sacct(*records)
        time.sleep(0.05)
    calls = site.calls()[since:]
    by_id = sum("--jobs" in call for call in calls)
    assert 0 < by_id < len(calls) - by_id


def test_an_array_that_has_only_just_ended_is_reported_with_all_its_tasks(tmp_path):
    now = int(time.time())
    ended = {"Submit": now - 2, "Start": now - 2, "End": now - 2, "ElapsedRaw": 0, "State": "COMPLETED"}
    tasks = [record(f"5_{n}", "ann", "physics") | ended | {"JobIDRaw": raw} for n, raw in ((1, 6), (2, 7), (3, 5))]
    site = CountingSite(tmp_path, tasks[-1:])
    with subprocess.Popen([CLI, "job", "5", "--json"], env=site.environment, stdout=subprocess.PIPE) as command:
        wait_for(site.calls, "a question to sacct")
        site.tell_sacct(*tasks)
        assert [task["id"] for task in json.load(command.stdout)["parts"]] == ["5_1", "5_2", "5_3"]
