"""`crossjack alerts --output`, and what the server makes of its files."""

import json
import os

import pytest
from alerts_site import IDLE_GPUS, AlertsSite, job
from stand_in_site import Site, record
from support import CLI, need, run

IDLE = "zero-util-gpu-hours"


@pytest.fixture
def site(tmp_path):
    made = AlertsSite(tmp_path)
    made.jobs = [job(1, gpus=[0])]
    made.config[IDLE] = IDLE_GPUS
    return made


def save(site, *options):
    """The exit status, the users in the result, and the run's status."""
    result = site.run(f"--{IDLE}", "--output", "alerts.json", *options)
    assert result.stdout == ""
    users = [row["user"] for row in json.loads((site.place / "alerts.json").read_text())[IDLE]]
    return result.returncode, users, json.loads((site.place / "alerts.json.status").read_text())


def test_only_a_whole_run_replaces_the_result(site):
    status, users, last = save(site)
    assert (status, users, last["is_whole"], last["problems"]) == (0, ["ann"], True, [])
    assert (site.place / "alerts.json").read_text() == site.run(f"--{IDLE}", "--json").stdout
    assert (site.place / "alerts.json").stat().st_mode & 0o027 == 0

    site.jobs = [job(2, "bob", gpus=[0])]
    site.vouches = False
    status, users, last = save(site)
    assert (status, users, last["is_whole"]) == (1, ["ann"], False) and "Jobs may be missing" in last["problems"][0]
    site.vouches, site.config["smtp-sever"] = True, "x"
    status, users, last = save(site)
    assert (status, users, last["is_whole"]) == (2, ["ann"], False) and "smtp-sever" in last["problems"][0]

    del site.config["smtp-sever"]
    site.config["sendmail"] = "/bin/false"
    status, users, last = save(site, "--email")
    assert (status, users, last["is_whole"]) == (1, ["bob"], True) and "cannot send" in last["problems"][0]
    assert sorted(path.name for path in site.place.glob("alerts*")) == ["alerts.json", "alerts.json.status"]


def test_it_replaces_no_link_or_pipe(site):
    (site.place / "link").symlink_to("other")
    os.mkfifo(site.place / "pipe")
    for name in ("link", "pipe"):
        assert "is not a plain file" in site.run(f"--{IDLE}", "--output", name).stderr


def test_root_does_not_write_below_another_users_directory(site):
    need(os.geteuid() == 0, "root")
    (site.place / "theirs/ours").mkdir(parents=True)
    os.chown(site.place / "theirs", 1, 1)
    result = site.run(f"--{IDLE}", "--output", "theirs/ours/alerts.json")
    assert (result.returncode, list((site.place / "theirs/ours").iterdir())) == (2, [])
    assert "root does not write below" in result.stderr


def test_the_server_says_how_old_the_result_is_and_how_the_last_run_went(tmp_path):
    site = Site(tmp_path, [record("1", "ann", "physics")])
    saved = tmp_path / "alerts.json"

    def after_a_run(sacct=None):
        if sacct:
            (site.tools / "sacct").write_text(f"#!/bin/sh\n{sacct}\n")
        run(CLI, "alerts", "--all", "--output", saved, env=site.environment)
        return site.get("/api/v1/alerts", "ann")[1]

    try:
        site.start_server("--alerts-file", saved, "--admins", "ann")
        none = {"time": None, "age_seconds": None, "last_run": None, "alerts": {}}
        assert site.get("/api/v1/alerts", "ann") == (200, none)
        good = after_a_run()
        assert good["last_run"]["is_whole"] and good["alerts"]["usage-overview"] and good["age_seconds"] < 60
        failed = after_a_run("echo slurmdbd is down >&2; exit 1")
        assert "slurmdbd is down" in failed["last_run"]["problems"][0]
        killed = after_a_run("/bin/grep -q alert /proc/$PPID/comm && kill -9 $PPID; exit 1")
        assert killed["last_run"]["end_time"] is None
        assert all((each["time"], each["alerts"]) == (good["time"], good["alerts"]) for each in (failed, killed))
    finally:
        site.stop()
