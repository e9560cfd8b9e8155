"""Whatever owners edit, and in whichever order ads reach the history, HTCondor's jobs are counted once and in full."""

import json
import sqlite3
import time

import pytest
from condor_past import DAY, HOUR, MIB, Past, edits_of, history_entry
from job_ads import StandInSchedd, ad, long_form, running
from stand_in_site import Site
from support import CLI, json_of, output_of, run, wait_for


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path, [])
    (made.tools / "sacct").unlink()
    made.schedd = StandInSchedd(made.tools)
    made.now = int(time.time())
    yield made
    made.stop()


def serve(site, *options):
    site.start_server("--poll-interval", 0.1, "--admins", "root", "--history-days", 7, *options)


def listed(site, *options):
    return run(CLI, "jobs", "-a", "--json", *options, env=site.environment)


def stored(site):
    return site.get("/api/v1/jobs", "root")[1]["jobs"]


def health(site):
    return site.get("/api/v1/health", "root")[1]


def problems(site):
    return " ".join(filter(None, health(site)["problems"].values()))


def charges(jobs):
    return sorted((job["id"], job["account"], job["cpu"]["allocated"], job["elapsed_seconds"]) for job in jobs)


def ended(site, number, ago=HOUR, **more):
    return ad(f"{number}.0", 600, start=site.now - ago, **more)


def test_no_one_edit_hides_a_job_or_moves_its_charge(site):
    past = Past(1, 400, site.now, days=5)
    jobs = [job for job in past.jobs if len(job.runs) == 1 and job.state == "COMPLETED"]
    edits = edits_of(jobs[0], site.now)
    jobs = jobs[: len(edits)]
    for number, job in enumerate(jobs):
        job.edits = edits_of(job, site.now)[number]
    assert len(jobs) == len(edits)
    site.schedd.show(history=[job.ad() for job in jobs][::-1])
    answer = listed(site)
    found = {job["id"]: job for job in json.loads(answer.stdout)}
    assert (len(json.loads(answer.stdout)), answer.stderr) == (len(jobs), "")
    for job in jobs:
        shown, [only] = found[job.id], job.runs
        assert (shown["cluster"], shown["account"], shown["cpu"]["allocated"]) == ("ap.lab", job.account, job.cpus)
        times = shown["start_time"], shown["end_time"], shown["elapsed_seconds"]
        assert times == (pytest.approx(only.start, abs=1), only.end, only.seconds), job.edits
        assert (shown["cpu"]["seconds"], shown["memory"]["peak_bytes"]) == (only.cpu_seconds, only.used_mib * MIB)


@pytest.mark.parametrize("edit", [{"QDate": 4000000000}, {"JobCurrentStartDate": 4000000000}, {"JobStartDate": 5},
                                  {"EnteredCurrentStatus": 4000000000}, {"EpochWriteDate": 5}])  # fmt: skip
def test_a_running_job_stays_in_view_whatever_is_edited(site, edit):
    site.schedd.show([running("1.0", site.now - HOUR, **edit)])
    [job] = json.loads(listed(site).stdout)
    assert (job["state"], job["elapsed_seconds"]) == ("RUNNING", pytest.approx(HOUR, abs=60))


def test_a_job_that_claims_to_be_a_node_of_another_does_not_hide_it(site):
    site.schedd.show(history=[ended(site, 2, Owner="ben", DAGManJobId=1), ended(site, 1, ago=2 * HOUR)])
    assert json_of(CLI, "job", "1", "--json", env=site.environment)["user"] == "ann"


def test_a_restarted_job_counts_once_when_its_qdate_was_edited_between_its_runs(site):
    job = next(job for job in Past(2, 100, site.now, days=5).jobs if len(job.runs) == 4)
    epochs = list(job.epochs())
    job.edits = {"QDate": job.submitted - 500}
    text = "".join(history_entry(each) for each in [*epochs, job.ad()])
    [shown] = json_of(CLI, "jobs", "--json", "--from", "-", input=text)
    assert [each["elapsed_seconds"] for each in shown["runs"]] == [each.seconds for each in job.runs]


def test_one_old_ad_hides_nothing_behind_it(site):
    site.schedd.show(history=[ended(site, 1, ago=30 * DAY, LeaveJobInQueue=False), ended(site, 3), ended(site, 2)])
    assert [job["id"] for job in json.loads(listed(site).stdout)] == ["2.0", "3.0"]
    assert json_of(CLI, "job", "2", "--json", env=site.environment)["id"] == "2.0"
    imported = output_of(CLI, "import", "--data", site.place / "other", "-S", "now-1days", env=site.environment)
    assert "2 new" in imported
    serve(site)
    wait_for(lambda: {"2.0", "3.0"} <= {job["id"] for job in stored(site)}, "the jobs behind the old ad")


def test_a_history_that_cannot_have_the_whole_period_is_named_with_its_remedy(site):
    site.schedd.show(history=[ended(site, 3), ended(site, 2)])
    assert listed(site).stderr == ""  # A young schedd, whose first submission failed.
    site.schedd.show(history=[ended(site, 5001), ended(site, 5000)])
    assert "MAX_HISTORY_LOG" in listed(site).stderr
    assert listed(site, "-S", "now-30minutes").stderr == ""
    site.schedd.show([running("1.0", site.now - HOUR)], history=None)
    answer = listed(site)
    assert ("HISTORY = $(SPOOL)/history" in answer.stderr, len(json.loads(answer.stdout))) == (True, 1)
    assert "HISTORY = $(SPOOL)/history" in run(CLI, "doctor", "--json", env=site.environment).stdout
    answer = listed(site, "-M", "ap.lba")
    assert (answer.returncode, "condor_status -schedd" in answer.stderr) == (1, True)


@pytest.mark.parametrize(("is_before_23_8", "jobs"), [(False, 20), (True, 8)])
def test_a_remote_scan_is_not_cut_or_else_says_so(site, is_before_23_8, jobs):
    schedd = StandInSchedd(site.tools, is_before_23_8, helper_limit=8)
    schedd.show(history=[ended(site, number) for number in range(20, 0, -1)])
    answer = listed(site, "-M", "far@ap.lab")
    assert (len(json.loads(answer.stdout)), "HISTORY_HELPER_MAX_HISTORY" in answer.stderr) == (jobs, is_before_23_8)


def test_the_server_keeps_a_job_as_it_saw_it_run(each_store, site):
    start = site.now - HOUR
    site.schedd.show([running("1.0", start, AcctGroup="mine")])
    serve(site)
    wait_for(lambda: stored(site), "the running job")
    late = site.now - 20
    site.schedd.show([running("1.0", late, AcctGroup="theirs", RemoteUserCpu=7)])
    wait_for(lambda: [job for job in stored(site) if job["cpu"]["seconds"] == 7], "the edited ad")
    site.schedd.show(history=[ad("1.0", 20, start=late, AcctGroup="theirs")])
    wait_for(lambda: any(job["state"] == "COMPLETED" for job in stored(site)), "its end")
    assert charges(stored(site)) == [("1.0", "mine", 1, HOUR)]


def test_a_late_ad_gets_in_and_a_ghost_is_closed(site):
    site.schedd.show([running("2.0", site.now - HOUR)], [ended(site, 3)])
    serve(site)
    wait_for(lambda: len(stored(site)) == 2, "the first poll")
    site.schedd.show([], [ended(site, 1, ago=3 * DAY), ended(site, 3)])
    right = {"1.0": "COMPLETED", "2.0": "UNKNOWN", "3.0": "COMPLETED"}
    wait_for(lambda: {job["id"]: job["state"] for job in stored(site)} == right, "the store to converge")
    assert problems(site) == ""


def test_history_that_is_rotated_away_during_an_outage_is_a_gap_until_it_is_imported(site):
    first = ended(site, 1)
    site.schedd.show(history=[first])
    serve(site)
    wait_for(lambda: health(site)["audits"], "the first poll and audit")
    site.stop()
    later = int(time.time()) + 1
    lost, kept = (ad(f"{number}.0", 60, start=later + number - 60) for number in (2, 3))
    site.schedd.show(history=[kept])
    for _ in range(2):  # The second start has only the store to go by.
        serve(site)
        wait_for(lambda: "MAX_HISTORY_LOG" in problems(site), "the gap")
        site.stop()
    output_of(CLI, "import", "--data", site.place / "data", "-", input=long_form([first, lost, kept]))
    serve(site)
    wait_for(lambda: "records" in health(site)["problems"], "the check for gaps")
    assert (len(stored(site)), problems(site)) == (3, "")


def test_the_audit_mends_what_is_missing_or_wrong(site):
    history = [ended(site, number, AcctGroup="mine") for number in (3, 2, 1)]
    site.schedd.show(history=history)
    serve(site)
    wait_for(lambda: health(site)["audits"], "the first poll and audit")
    site.stop()
    with sqlite3.connect(site.place / "data/crossjack.db") as database:
        # A listing without its record would be taken for damage, and mended before the audit.
        for table in ("unlisted", "runs", "listings"):
            database.execute(f"DELETE FROM {table} WHERE raw_id != '3.0'")
    wrong = history[1] | {"QDate": site.now - 2 * HOUR, "AcctGroup": "theirs", "RemoteUserCpu": 1}
    output_of(CLI, "import", "--data", site.place / "data", "-", input=long_form([wrong]))
    serve(site)
    wait_for(lambda: charges(stored(site)) == [(f"{number}.0", "mine", 1, 600) for number in (1, 2, 3)], "the audit")
    assert {job["cpu"]["seconds"] for job in stored(site)} == {600}

    def counts():
        [audit] = health(site)["audits"] or [{}]
        return [audit.get(f"{kind}_runs") for kind in ("checked", "missing", "corrected")]

    wait_for(lambda: counts() == [3, 1, 1], "the audit's counts")
