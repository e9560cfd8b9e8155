"""A real schedd with months of history whose truth is known: each way of asking gives that truth."""

import json
import os
import random
import time
from collections import Counter
from datetime import UTC, datetime

import pytest
from condor_lab import URL, Pool, what_is_missing
from condor_past import DAY, HOUR, MIB, Past
from job_ads import StandInSchedd
from receivers import bulk_documents
from support import need, output_of, run, wait_for

SEED = int(os.environ.get("CROSSJACK_HISTORY_SEED", "1"))
SETTINGS = """
SCHEDD_NAME = ap@lab
JOB_EPOCH_HISTORY = /lab/spool/epochs
MAX_HISTORY_ROTATIONS = 3
HISTORY_HELPER_MAX_HISTORY = 50
"""
SERVED = ("--server", URL, "--token-file", "token")
FAR = ("env", "_CONDOR_SCHEDD_NAME=other@lab")  # As on another host, which knows the schedd only by its name.


@pytest.fixture(scope="module", params=[150, pytest.param(1000, marks=pytest.mark.long)])
def pool(request):
    missing = what_is_missing()
    need(not missing, f"{missing} for the HTCondor pool")
    with Pool(SETTINGS) as made:
        made.past = Past(SEED, request.param, int(time.time()), schedd="ap@lab", largest_cluster=request.param // 5)
        made.files = made.past.write(made.place / "spool", 4)
        made.start_server("--poll-interval", "1", "--history-days", "100", "--admins", "labuser")
        made.give_token()
        (made.work / "alerts.yaml").write_text(
            "{violation-logs-path: /lab/work, email-domain-name: '@lab.invalid', sender: hpc@lab.invalid}"
        )
        wait_for(lambda: "ap@lab" in made.run("condor_status", "-schedd"), "the schedd's ad")
        wait_for(lambda: "server's htcondor" in doctor(made), "the first poll", timeout=600)
        yield made


def doctor(pool):
    return run(*pool.command("crossjack", "doctor", "--json", *SERVED)).stdout


def ask(pool, *arguments, start=()):
    answer = run(*pool.command(*start, "crossjack", *arguments, "--json"), timeout=600)
    assert (answer.returncode, answer.stderr) == (0, "")
    return json.loads(answer.stdout)


def figures_in(report):
    last = [each for each in report.get("runs") or [report] if each["start_time"]][-1:]
    return (
        report["user"], report["account"], report["state"], report["elapsed_seconds"] or 0,
        report["cpu"]["seconds"] or 0, [(each["cpu"]["allocated"], each["memory"]["peak_bytes"]) for each in last],
    )  # fmt: skip


def figures_of(job):
    last = [(job.cpus, each.used_mib * MIB) for each in job.runs[-1:]]
    return job.user, job.account, job.state, job.seconds, job.cpu_seconds, last


def assert_lists(pool, reports, start, end):
    managers = {f"{ad['ClusterId']}.0" for ad in pool.past.managers}
    reports = [report for report in reports if report["id"] not in managers]
    found = {report["id"]: figures_in(report) for report in reports}
    assert len(found) == len(reports)
    right = {job.id: figures_of(job) for job in pool.past.jobs if job.left >= start and job.claimed_submission <= end}
    assert found == right


def periods(pool):
    """Some with an edge inside a long run, or at the very second when one ends."""
    chance, past = random.Random(SEED), pool.past
    long = chance.choice([each for job in past.jobs for each in job.runs if each.seconds > DAY])
    middle = chance.randrange(past.start, past.now - 10 * DAY)
    return [(long.start + HOUR, long.end - HOUR), (long.end, past.now), (middle, middle + 10 * DAY)]


def test_a_list_has_the_truth_wherever_its_edges_fall(pool):
    for start, end in periods(pool):
        for way in ((), SERVED):
            assert_lists(pool, ask(pool, "jobs", "-a", "-S", start, "-E", end, *way), start, end)
    whole = ("jobs", "-a", "-S", pool.past.start - DAY)
    assert_lists(pool, ask(pool, *whole, "-M", "ap@lab", start=FAR), 0, pool.past.now)


def test_a_job_has_the_truth_by_its_id(pool):
    chance, jobs = random.Random(SEED), pool.past.jobs
    kinds = [job for job in jobs if job.edits], [job for job in jobs if len(job.runs) > 1], jobs
    for job in (job for kind in kinds for job in chance.sample(kind, 2)):
        for way in ((), SERVED):
            assert figures_in(ask(pool, "job", job.id, *way)) == figures_of(job)
    [(cluster, _)] = Counter(job.id.split(".")[0] for job in jobs).most_common(1)
    dag = pool.past.managers[0]["ClusterId"]
    for id, parts in ((cluster, [job for job in jobs if job.id.startswith(f"{cluster}.")]),
                      (dag, [job for job in jobs if job.described.get("DAGManJobId") == dag])):  # fmt: skip
        for way in ((), SERVED):
            shown = {part["id"]: part["elapsed_seconds"] or 0 for part in ask(pool, "job", id, *way)["parts"]}
            assert shown == {job.id: job.seconds for job in parts}


def test_alerts_and_statements_have_the_true_core_hours(pool):
    alerts = ("alerts", "--config-file", "alerts.yaml")
    start, end = periods(pool)[-1]
    month = datetime.fromtimestamp(pool.past.now - 45 * DAY, UTC).replace(day=1, hour=0, minute=0, second=0)
    edges = month.timestamp(), datetime.fromtimestamp(month.timestamp() + 32 * DAY, UTC).replace(day=1).timestamp()
    # An overview counts in full each run of a job that was running or waiting in the period.
    waited = [job for job in pool.past.jobs if job.claimed_submission <= end]
    in_full = sum(job.cpus * each.seconds for job in waited for each in job.runs if each.end >= start)
    right = Counter()
    for job in pool.past.jobs:
        right[job.account] += job.core_hours(*edges)
    for way in ((), SERVED):
        [row] = ask(pool, *alerts, "--usage-overview", "-S", start, "-E", end, *way)["usage-overview"]
        assert row["cpu_hours"] == pytest.approx(in_full / HOUR, abs=0.51)
        rows = ask(pool, *alerts, "--statements", "--month", f"{month:%Y-%m}", *way, start=("env", "TZ=UTC"))
        hours = {row["account"]: row["cpu_hours"] for row in rows["statements"] if row["user"] is None}
        assert hours == pytest.approx(dict(+right), abs=0.51)


def test_an_import_and_an_export_have_the_truth(pool):
    middle = periods(pool)[0][0]
    for edges in (("-S", middle), ("-S", pool.past.start - DAY, "-E", middle)):
        pool.run("crossjack", "import", "--data", "/lab/imported", *edges, root=True)
    right = {job.id: (job.account, job.seconds, job.cpu_seconds, job.cpus) for job in pool.past.jobs if job.runs}
    for data in ("/lab/data", "/lab/imported"):
        printed = pool.run("crossjack", "export", "--data", data, "--print", "bulk", root=True)
        documents = [document for _, document in bulk_documents(printed)]
        names = "ProjectName", "RemoteWallClockTime", "TotalCpu", "CpusProvisioned"
        assert {each["JobId"]: tuple(each[name] for name in names) for each in documents} == right
        assert len(documents) == len(right)


def test_the_audit_of_a_sound_store_corrects_nothing(pool):
    wait_for(lambda: "were compared" in doctor(pool), "the first audit", timeout=600)
    assert "all agreed" in doctor(pool)


def test_the_stand_in_answers_as_condor_history_does(pool, tmp_path):
    past = pool.past
    StandInSchedd(tmp_path, helper_limit=50).show(history=past.history(), epochs=past.epochs())
    job, middle = past.jobs[len(past.jobs) // 2], past.now - 40 * DAY
    cluster, process = job.id.split(".")
    for options in (
        ("-since", f"ClusterId =?= {cluster} && ProcId =?= {process}"),
        ("-since", f"EnteredCurrentStatus < {middle}", "-constraint", "member(JobStatus, {3}) && true"),
        ("-constraint", f'substr(AccountingGroup, 0, 6) =?= "group1" || DAGManJobId =?= {cluster}', "-limit", "9"),
        ("-constraint", f"(JobCurrentStartDate + LastRemoteWallClockTime >= {middle}) =?= true"),
        ("-forwards", "-limit", "5"),
        ("-epochs", "-since", f"EpochWriteDate < {middle}"),
        ("-name", "NAME"),
        ("-name", "NAME", "-scanlimit", "70"),
        ("-name", "NAME", "-forwards", "-limit", "5"),
    ):
        options += ("-json", "-attributes", "ClusterId,ProcId,Owner,NumJobStarts")
        real = pool.run("condor_history", *(each.replace("NAME", "ap@lab") for each in options))
        made_up = output_of(tmp_path / "condor_history", *(each.replace("NAME", "ap.lab") for each in options))
        assert json.loads(made_up) == json.loads(real), options


def test_a_history_that_is_rotated_away_holds_statements_back(pool):
    oldest = pool.files[0]
    oldest.rename(pool.place / "away")
    try:
        month = time.strftime("%Y-%m", time.gmtime(pool.past.start + DAY))
        statements = ("crossjack", "alerts", "--config-file", "alerts.yaml", "--statements", "--month", month)
        for command in (statements, (*FAR, *statements, "-M", "ap@lab")):
            answer = run(*pool.command(*command), timeout=600)
            assert (answer.returncode, "MAX_HISTORY_LOG" in answer.stdout + answer.stderr) == (1, True)
        assert ask(pool, "jobs", "-a")
    finally:
        (pool.place / "away").rename(oldest)
