"""Real jobs whose owner edits their ads, and a schedd that forbids it."""

import json

import pytest
from condor_lab import URL, Pool, what_is_missing
from job_ads import StandInSchedd
from support import REPOSITORY, need, output_of, run, wait_for

SERVED = ("--server", URL, "--token-file", "token")


@pytest.fixture(scope="module")
def pool():
    missing = what_is_missing()
    need(not missing, f"{missing} for the HTCondor pool")
    with Pool("DAGMAN_USER_LOG_SCAN_INTERVAL = 1\nDAGMAN_STARTUP_CYCLE_DETECT = false") as made:
        made.start_server("--poll-interval", "0.2")
        made.give_token()
        made.gate = made.script("gate", 'while [ ! -e "/lab/work/$1" ]; do sleep 0.2; done')
        yield made


def listed(pool, *way):
    return json.loads(pool.run("crossjack", "jobs", "--json", *way))


def test_edited_jobs_are_listed_once_and_charged_as_they_ran(pool, tmp_path):
    text = f"executable = {pool.gate}\narguments = one\nrequest_cpus = 2\naccounting_group = mine"
    ids = pool.submit(f'{text}\nleave_in_queue = true\n+ProjectName = "theirs"', 3)
    starts = [pool.queued_when(id, lambda ad: ad.get("CpusProvisioned"), "a start")["JobStartDate"] for id in ids]
    wait_for(lambda: [job["state"] for job in listed(pool, *SERVED)] == ["RUNNING"] * 3, "the server to see them")
    pool.run("condor_qedit", ids[0], "QDate", "4000000000")
    pool.run("condor_qedit", ids[1], "QDate", starts[1] - 5000, "RequestCpus", "1", "AcctGroup", '"theirs"')
    pool.run("condor_qedit", ids[2], "JobCurrentStartDate", "4000000000", "JobUniverse", "5")
    for way in ((), SERVED):
        assert sorted((job["id"], job["state"]) for job in listed(pool, *way)) == [(id, "RUNNING") for id in ids]

    StandInSchedd(tmp_path).show(pool.ads("condor_q", ids[0].split(".")[0]))
    options = ("-allusers", "-constraint", "member(JobStatus, {2, 6}) && QDate < 4000000000", "-json", "-attributes",
               "ClusterId,ProcId,Owner")  # fmt: skip
    real = [{name: ad[name] for name in options[-1].split(",")} for ad in json.loads(pool.run("condor_q", *options))]
    assert json.loads(output_of(tmp_path / "condor_q", *options)) == real

    (pool.work / "one").touch()
    ads = [pool.queued_when(id, lambda ad: ad.get("JobFinishedHookDone"), "its end") for id in ids]
    right = [(id, "mine", 2, pytest.approx(ad["RemoteWallClockTime"], abs=1)) for id, ad in zip(ids, ads, strict=True)]
    for id in ids:
        pool.run("condor_qedit", id, "EnteredCurrentStatus", starts[0] - 10**6, "LeaveJobInQueue", "false")
    pool.run("condor_rm", "-all")
    pool.history(ids)
    for way in ((), SERVED):
        jobs = listed(pool, *way)
        charges = [(job["id"], job["account"], job["cpu"]["allocated"], job["elapsed_seconds"]) for job in jobs]
        assert sorted(charges) == right


def test_the_shipped_settings_stop_edits_and_cost_no_job_anything(pool):
    def check():
        checks = json.loads(pool.run("crossjack", "doctor", "--json"))
        return next(each for each in checks if each["link"] == "job attributes")

    assert "IMMUTABLE_JOB_ATTRS = $(IMMUTABLE_JOB_ATTRS) QDate" in check()["finding"]
    pool.configure((REPOSITORY / "deploy/htcondor/50-crossjack-schedd.conf").read_text())
    pool.run("condor_reconfig", root=True)
    assert check()["status"] == "ok"
    evicted, held = pool.submit(f"executable = {pool.gate}\narguments = two\naccounting_group = mine", 2)
    (pool.work / "node.sub").write_text("executable = /bin/true\nmax_materialize = 1\nqueue 2\n")
    (pool.work / "all.dag").write_text("JOB A node.sub\n")
    dag = pool.run("condor_submit_dag", "all.dag").split("submitted to cluster ")[1].split(".")[0]
    for id in (evicted, held):
        pool.queued_when(id, lambda ad: ad.get("CpusProvisioned"), "its start")
    pool.run("condor_vacate_job", evicted)
    pool.run("condor_hold", held)
    pool.queued_when(held, lambda ad: "ShadowBday" not in ad, "the hold")
    pool.run("condor_release", held)
    for id in (evicted, held):
        pool.queued_when(id, lambda ad: ad["NumJobStarts"] == 2, "its second start")
    (pool.work / "two").touch()
    assert [ad["ExitCode"] for ad in pool.history([evicted, held]) + pool.history([f"{dag}.0"])] == [0, 0, 0]
    log = (pool.place / "log/SchedLog").read_text()
    assert "protected attribute" not in log and "immutable attribute" not in log
    [waiting] = pool.submit("executable = /bin/true\nhold = true")
    for name in ("QDate", "AcctGroup", "RemoteWallClockTime"):
        assert run(*pool.command("condor_qedit", waiting, name, "5")).returncode != 0
