"""What cancellation does with its decisions. Slurm and the server are stand-ins here; lab/test_alerts.py has the
real ones, and unit/analysis/alerts_test.cpp the decisions themselves."""

import json
import subprocess
import time

import pytest
from alerts_site import HOUR, IDLE_GPUS
from idle_cluster import FIRST_WINDOW, FLAG, FOLDER, SLIDING, idle_cluster
from mail_server import text_of
from support import run


@pytest.fixture
def cluster(tmp_path):
    with idle_cluster(tmp_path) as made:
        yield made


@pytest.mark.parametrize("times", [FIRST_WINDOW, SLIDING], ids=["first", "sliding"])
def test_a_job_is_warned_and_after_its_grace_cancelled_on_its_own_cluster(cluster, times):
    cluster.config[FLAG] = {**cluster.entry, **dict.fromkeys(FIRST_WINDOW), **times, "admin_emails": "boss@lab.invalid"}
    assert cluster.actions("--email") == ["warned"]
    cluster.let_pass(HOUR - 300)
    assert (cluster.actions("--email"), cluster.cancelled()) == (["left alone"], [])
    cluster.let_pass(301)
    assert cluster.actions("--email") == ["cancelled"]
    assert cluster.cancelled() == ["--clusters=far --state=RUNNING --user=ann 1"]
    warning, notice, copy = cluster.smtp.take()
    assert "may be cancelled in 1h" in text_of(warning) and "have been cancelled" in text_of(notice)
    assert notice["Subject"] == "far: Jobs cancelled for idle GPUs" != warning["Subject"]
    assert (copy["X-RcptTo"], cluster.log(FOLDER, "ann")[0]["GPUs-Unused"]) == ("boss@lab.invalid", "1")
    log = (cluster.place / "violations" / FOLDER / "decisions.log").read_text().splitlines()
    assert [line.split(": ")[1] for line in log] == ["warned", "left alone", "cancelling", "cancelled"]


def test_only_a_warning_that_reached_the_mail_server_counts(cluster):
    for options in ([], ["--email", "--no-emails-to-users"], ["--email", "--preview", "mails"]):
        assert cluster.actions(*options) == ["would warn"]
    assert (cluster.smtp.received, (cluster.place / "violations").exists()) == ([], False)
    for reply in ("451 Try later", None):
        cluster.smtp.on_data = lambda: reply
        assert cluster.actions("--email", status=1) == ["could not warn"]
    cluster.smtp.on_data = lambda: "250 OK"
    cluster.let_pass(2 * HOUR)
    assert (cluster.actions("--email"), cluster.cancelled()) == (["warned"], [])
    cluster.let_pass(2 * HOUR)
    for options in ([], ["--email", "--no-emails-to-users"], ["--email", "--preview", "mails"]):
        assert (cluster.actions(*options), cluster.cancelled()) == (["would cancel"], [])


def test_a_job_without_data_costs_only_itself(cluster):
    for id in "234":
        cluster.add(id)
    cluster.cards = {"1": [], "2": [{"measured_until": time.time() - 600}], "3": [{"utilization": "x"}]}
    table = cluster.rows(FLAG, "--email", status=1)
    assert [row["action"] for row in table] == ["left alone"] * 3 + ["warned"]
    assert table[0]["reason"] == "not all of its GPUs are measured" and "last measurement" in table[1]["reason"]


def test_a_pass_stops_at_its_cap_and_forgets_no_job_that_it_did_not_reach(cluster):
    cluster.add("2_1", JobIDRaw="2")
    cluster.entry["max_cancellations"] = 1
    assert (cluster.actions("--email"), len(cluster.smtp.received)) == (["warned"] * 2, 1)
    cluster.let_pass(HOUR + 1)
    assert cluster.actions("--email") == ["cancelled", "left alone"]
    del cluster.jobs[0]
    assert cluster.actions("--email") == ["cancelled"]
    assert [line.split()[-1] for line in cluster.cancelled()] == ["1", "2_1"]


def test_a_second_warning_without_a_first_is_the_first(cluster):
    cluster.entry.update(first_warning_minutes=None, second_warning_minutes=90, email_file_first_warning="form")
    (cluster.place / "form").write_text("<MINUTES-1ST> <CANCEL-HRS> <SAMPLING>\n<SCANCEL>")
    assert cluster.actions("--email") == ["warned"]
    assert text_of(cluster.smtp.received[0]).strip() == "90 2 15\n    $ scancel -M far 1"


@pytest.mark.parametrize("change, reason", [
    (lambda cluster: cluster.queue.update({"1": f"SUSPENDED {cluster.start} ann"}), "it is suspended now"),
    (lambda cluster: cluster.queue.update({"1": f"RUNNING {cluster.start + 60} ann"}), "another run has its id"),
    (lambda cluster: cluster.entry.update(do_not_cancel=True), "do_not_cancel is set"),
    (lambda cluster: cluster.config.update(exemptions=[{"user": "ann", "until": "2099-01-01"}]), "exempt until"),
    (lambda cluster: cluster.cards.update({"1": [{"last_busy_time": time.time()}]}), "have been in use"),
    (lambda cluster: cluster.cards.update({"1": [{"measured_since": time.time() - HOUR}]}), "have a gap"),
])  # fmt: skip
def test_a_warned_job_is_spared_if_anything_has_changed(cluster, change, reason):
    cluster.actions("--email")
    cluster.let_pass(HOUR + 1)
    change(cluster)
    (row,) = cluster.rows(FLAG, "--email")
    assert (row["action"], cluster.cancelled(), len(cluster.smtp.received)) == ("left alone", [], 1)
    assert reason in row["reason"]


def test_a_job_is_warned_anew_once_an_exemption_has_ended(cluster):
    cluster.actions("--email")
    cluster.let_pass(HOUR + 1)
    for until, action in (("2099-01-01", "left alone"), ("2020-01-01", "warned")):
        cluster.config["exemptions"] = [{"user": "ann", "until": until, "cluster": "all"}]
        assert cluster.actions("--email") == [action]


def test_without_a_server_it_says_that_running_jobs_cannot_be_judged(cluster):
    del cluster.environment["CROSSJACK_SERVER"]
    cluster.config["zero-util-gpu-hours"] = {**IDLE_GPUS, "cluster": "far", "include_running_jobs": True}
    assert cluster.actions("--email", "--zero-util-gpu-hours", status=1) == ["left alone"]
    assert "no job can be warned or cancelled" in cluster.complaints and "leaves out running jobs" in cluster.complaints


@pytest.mark.parametrize("fault", ["a silent server", "a skipped row"])
def test_nothing_is_warned_or_cancelled_unless_the_data_is_whole(cluster, fault):
    cluster.actions("--email")
    cluster.let_pass(HOUR + 1)
    cluster.add("2")
    if fault == "a silent server":
        cluster.is_served = False
    else:
        cluster.add("?")
    assert cluster.actions("--email", status=1) == ["left alone"] * 2
    assert (cluster.cancelled(), len(cluster.smtp.received), "held back" in cluster.complaints) == ([], 1, True)
    cluster.is_served = True
    del cluster.jobs[2:]
    assert cluster.actions("--email") == ["cancelled", "warned"]


def test_slurms_variables_reach_neither_squeue_nor_scancel(cluster):
    names = ("SQUEUE_PARTITION", "SQUEUE_USERS", "SQUEUE_LICENSES", "SCANCEL_HURRY", "SCANCEL_QOS", "SLURM_CLUSTERS")
    cluster.environment.update(dict.fromkeys(names, "other"))
    for tool in ("squeue", "scancel"):
        with (cluster.slurm.tools / tool).open("a") as script:
            script.write(f"export -p >{cluster.place}/{tool}.variables\n")
    cluster.actions("--email")
    cluster.let_pass(HOUR + 1)
    assert cluster.actions("--email") == ["cancelled"]
    seen = "".join((cluster.place / f"{tool}.variables").read_text() for tool in ("squeue", "scancel"))
    assert ([name for name in names if name in seen], "SLURM_TIME_FORMAT" in seen) == ([], True)


def test_a_requeued_job_is_warned_anew(cluster):
    cluster.actions("--email")
    cluster.let_pass(HOUR + 1)
    cluster.start += 60
    cluster.jobs[0]["Start"] += 60
    assert cluster.actions("--email") == ["warned"]


def test_a_failed_scancel_is_not_mailed_as_a_cancellation(cluster):
    cluster.actions("--email")
    cluster.let_pass(HOUR + 1)
    (cluster.slurm.tools / "scancel").write_text("#!/bin/sh\necho 'Access denied' >&2; exit 1\n")
    assert (cluster.actions("--email", status=1), len(cluster.smtp.received)) == (["left alone"], 1)
    assert "scancel failed: Access denied" in cluster.complaints


def test_it_is_off_unless_it_is_configured_and_asked_for(cluster):
    cluster.add("2", JobName="interactive", TimelimitRaw=360)
    cluster.entry.update(max_interactive_hours=6, max_interactive_gpus=1)
    assert cluster.column("jobid", FLAG) == ["1"]
    assert FLAG not in json.loads(cluster.run("--all", "--email", "--json").stdout)
    del cluster.config[FLAG], cluster.environment["CROSSJACK_SERVER"]
    assert (cluster.actions("--all", "--email"), cluster.smtp.received) == ([], [])


def test_overlapping_passes_warn_once(cluster):
    command = cluster.command(f"--{FLAG}", "--email")
    passes = [subprocess.Popen(command, env=cluster.environment, stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [run(*command, env=cluster.environment).returncode] + [each.wait() for each in passes] == [0, 0, 0]
    assert len(cluster.smtp.received) == 1
