"""Servers that share a PostgreSQL."""

import http.client
import json
import os
import shutil
import signal
import time

import pytest
from services import Postgres
from stand_in_site import Site, record
from support import BUILD, SERVER, run, wait_for

LEADS = "now follows the scheduler"


def server_on(url, place, like=None):
    """With a sacct of its own, so that a test can tell who has asked."""
    place.mkdir()
    site = Site(place, [record(1, "ann", "physics")])
    if like:
        site.key = like.key
        shutil.copy(like.place / "jobs.json", place)
    site.log = site.start_server("--database", url, "--poll-interval", 0.3)
    return site


@pytest.fixture
def database(tmp_path):
    with Postgres(tmp_path) as service:
        yield service


@pytest.fixture
def pair(database, tmp_path):
    first = server_on(database.url, tmp_path / "first")
    second = None
    try:
        wait_for(lambda: LEADS in first.log.read_text(), "a leader")
        second = server_on(database.url, tmp_path / "second", like=first)
        yield first, second
    finally:
        for process in first.processes + (second.processes if second else []):
            process.kill()
            process.wait()


def tell_sacct(site, *records):
    (site.place / "new.json").write_text(json.dumps(records))
    (site.place / "new.json").rename(site.place / "jobs.json")


def ended(id):
    return record(id, "ann", "physics") | {"End": int(time.time()), "State": "COMPLETED"}


def listed(site):
    return sorted(job["id"] for job in site.get("/api/v1/listings", "root")[1].get("jobs", []))


def cpu_seconds(site):
    return site.get("/api/v1/jobs/lab/1", "ann")[1].get("cpu", {}).get("seconds")


def sign_in(site, code):
    connection = http.client.HTTPConnection("127.0.0.1", site.port, timeout=30)
    connection.request("POST", "/api/v1/session", headers={"Crossjack-Code": code})
    response = connection.getresponse()
    return response.status, response.headers.get("Set-Cookie", "").split(";")[0]


def test_either_answers_for_the_site_and_one_follows_the_scheduler_until_it_dies(pair):
    first, second = pair
    first.start_agent()
    wait_for(lambda: cpu_seconds(second) == 1.5, "the other server's agent")
    (first.job / "cpu.stat").write_text("usage_usec 2500000\n")
    wait_for(lambda: cpu_seconds(second) == 2.5, "its next sample")
    wait_for(lambda: [node["name"] for node in second.get("/api/v1/nodes", "root")[1]["nodes"]] == ["n1"], "its node")
    for route, user in [("live", "ann"), ("live", "root"), ("live/lab/1", "ann")]:
        wait_for(lambda: second.get(f"/api/v1/{route}", user)[1]["jobs"][0]["cpu_seconds"] == 2.5, route)

    code = first.crossjack("ann", command="web").stdout.strip().partition("code=")[2]
    status, cookie = sign_in(second, code)
    assert (status, sign_in(first, code)[0]) == (200, 401)
    assert first.get("/api/v1/session", headers={"Cookie": cookie})[1]["user"] == "ann"

    tell_sacct(second, ended(3))
    tell_sacct(first, ended(2))
    wait_for(lambda: listed(second) == ["1", "2"], "the leader's poll")
    assert "sacct" not in second.get("/api/v1/health", "root")[1]["problems"]
    first.processes[0].kill()
    wait_for(lambda: listed(second) == ["1", "2", "3"], "the other to take over")
    assert (second.log.read_text().count(LEADS), cpu_seconds(second)) == (1, 2.5)


def test_a_job_that_ends_while_postgresql_is_down_is_stored_once_it_is_back(database, pair):
    first, second = pair
    agent_log = second.start_agent()
    wait_for(lambda: cpu_seconds(first) == 1.5, "the measurement")
    ann = {"Authorization": f"Bearer {first.token('ann')}"}
    database.crash()
    shutil.rmtree(second.job)
    wait_for(lambda: "did not take the report" in agent_log.read_text(), "the agent's complaint")
    wait_for(lambda: "no longer follows" in first.log.read_text(), "the leader to notice")
    assert "PostgreSQL's database postgres at 127.0.0.1" in first.get("/api/v1/jobs/lab/1", headers=ann)[1]["error"]
    database.start()
    wait_for(lambda: not list((second.place / "state/spool").iterdir()), "the spool to empty")
    assert database.ask("SELECT count(*) FROM usages WHERE finality > 0") == "1"
    for site in pair:
        tell_sacct(site, ended(2))
    wait_for(lambda: listed(first) == listed(second) == ["1", "2"], "a leader's poll")
    assert cpu_seconds(first) == 1.5
    for site in pair:
        site.stop()


def test_a_leader_stands_down_when_a_later_release_has_changed_the_tables(database, pair):
    first, second = pair
    database.ask("UPDATE crossjack_schema SET version = 99")
    wait_for(lambda: "no longer follows" in first.log.read_text(), "the leader to stand down")
    wait_for(lambda: "a later release wrote" in second.log.read_text(), "the other to notice")
    assert LEADS not in second.log.read_text()


@pytest.mark.long
def test_a_leader_that_freezes_is_replaced_and_stands_down_when_it_wakes(pair):
    first, second = pair
    first.processes[0].send_signal(signal.SIGSTOP)
    wait_for(lambda: LEADS in second.log.read_text(), "the other to take over")
    first.processes[0].send_signal(signal.SIGCONT)
    wait_for(lambda: "no longer follows" in first.log.read_text(), "the first to stand down")
    wait_for(lambda: "sacct" not in first.get("/api/v1/health", "root")[1]["problems"], "its polls to end")


@pytest.mark.long
def test_a_database_that_hangs_is_given_up_and_found_again(database, pair):
    first, _ = pair
    wait_for(lambda: listed(first) == ["1"], "the job")
    clients = database.ask("SELECT pid FROM pg_stat_activity WHERE application_name = 'crossjack'").split()
    pids = [database.process.pid, *map(int, clients)]
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        assert first.get("/api/v1/jobs/lab/1", "ann")[0] >= 500
        assert first.get("/healthz")[0] == 200
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)
    wait_for(lambda: listed(first) == ["1"], "the database")


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("postgresql://ann:s3cret@127.0.0.1/x", "must not hold a password"),
        ("postgresql://127.0.0.1:1/s3cret@127.0.0.1/x", "must not hold a password"),
        ("postgresql://127.0.0.1/x?password=s3cret", "must not hold a password"),
        ("postgresql://ann:s3cret%zz@127.0.0.1/x", "must be a URL"),
        ("host=127.0.0.1 password=s3cret", "must be a URL"),
    ],
)
def test_a_password_in_the_url_is_refused_and_not_repeated(tmp_path, url, cause):
    result = run(SERVER, "backup", tmp_path / "backup", "--database", url)
    assert (result.returncode, cause in result.stderr, "s3cret" in result.stderr) == (2, True, False)


def test_a_plain_user_who_owns_the_database_signs_in_by_passfile(database, tmp_path):
    database.ask("CREATE USER site PASSWORD 's3cret'")
    database.ask("CREATE DATABASE site OWNER site")
    (database.data / "pg_hba.conf").write_text("host site site 127.0.0.1/32 scram-sha-256\n")
    database.stop()
    database.start()
    url = f"postgresql://site@127.0.0.1:{database.port}/site?passfile={tmp_path}/passfile"
    assert "no password supplied" in run(SERVER, "backup", tmp_path / "backup", "--database", url).stderr
    (tmp_path / "passfile").touch(mode=0o600)
    (tmp_path / "passfile").write_text("*:*:*:*:s3cret\n")
    site = server_on(url, tmp_path / "site")
    try:
        wait_for(lambda: listed(site) == ["1"], "the job")
    finally:
        site.stop()


@pytest.mark.parametrize(
    "tests",
    [
        "Store.*:StoreDamage.*:Retention.*:Ingest.Any*",
        pytest.param("StoredFacts*:Ingest*:JobRows*:Sessions*:Tokens*", marks=pytest.mark.long),
    ],
)
def test_the_unit_tests_hold_on_postgresql(postgres, monkeypatch, tests):
    monkeypatch.setenv("CROSSJACK_TEST_POSTGRES", postgres.url)
    result = run(BUILD / "tools/unit-tests", "--gtest_brief=1", f"--gtest_filter={tests}", timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "SKIPPED" not in result.stdout and "] 0 tests" not in result.stdout
