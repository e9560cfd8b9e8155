"""The notice of a cancellation: never lost, and never false."""

import json
import time

import pytest
from alerts_site import HOUR
from idle_cluster import FLAG, FOLDER, idle_cluster
from mail_server import text_of
from support import run

ANN, BOSS = "ann@lab.invalid", "boss@lab.invalid"


@pytest.fixture
def cluster(tmp_path):
    """Its job 1 is due to be cancelled."""
    with idle_cluster(tmp_path) as made:
        made.entry["admin_emails"] = BOSS
        warn(made)
        yield made


def warn(cluster):
    cluster.actions("--email")
    cluster.let_pass(HOUR + 1)
    cluster.smtp.take()


def end_jobs(cluster, state="CANCELLED by 0", later=0):
    for job in cluster.jobs:
        job.update(State=state, End=int(time.time()) + later)
        cluster.queue[job["JobID"]] = state


def told(cluster):
    mails = cluster.smtp.take()
    assert all("have been cancelled" in text_of(mail) for mail in mails)
    return sorted(mail["X-RcptTo"] for mail in mails)


def stored(cluster):
    return sorted(cluster.place.glob(f"violations/{FOLDER}/.notices/*"))


def next_pass(cluster):
    """The stand-in server lists no jobs, so a pass with no suspect fails whatever becomes of its notices."""
    return cluster.run(f"--{FLAG}", "--email").stderr


def test_a_dead_address_holds_up_nobody_else_and_gets_its_notice_later(cluster):
    cluster.add("2")
    cluster.add("3", user="bob")
    cluster.entry["do_not_cancel"] = True
    warn(cluster)
    del cluster.entry["do_not_cancel"]
    cluster.config["external-emails"] = {"ann": [ANN, "home@lab.invalid"]}
    cluster.smtp.refused_addresses = {ANN}
    assert cluster.actions("--email", status=1) == ["cancelled"] * 3
    assert told(cluster) == ["bob@lab.invalid", BOSS, BOSS, "home@lab.invalid"]
    end_jobs(cluster)
    assert str(stored(cluster)[0]) in next_pass(cluster) and told(cluster) == []
    cluster.smtp.refused_addresses = set()
    del cluster.config[FLAG]
    assert (cluster.actions("--email"), stored(cluster)) == ([], [])
    [mail] = cluster.smtp.take()
    assert (mail["X-RcptTo"], text_of(mail).count(" fit ")) == (ANN, 2)
    assert [row["JobID"] for row in cluster.log(FOLDER, "ann")] == ["1", "2"]


def test_an_unanswered_notice_goes_again_even_while_no_job_can_be_listed(cluster):
    cluster.smtp.on_data = lambda: None
    assert cluster.actions("--email", status=1) == ["cancelled"]
    cluster.smtp.take()
    cluster.smtp.on_data = lambda: "250 OK"
    cluster.set_tool("sacct", "exit 1")
    cluster.run(f"--{FLAG}", "--email", "--preview", "mails")
    assert told(cluster) == []
    assert "sacct" in next_pass(cluster)
    assert (told(cluster), stored(cluster)) == ([ANN, BOSS], [])


@pytest.mark.parametrize("state, later, addresses", [
    ("CANCELLED by 0", 0, [ANN, BOSS]), ("COMPLETED", 0, []), ("CANCELLED by 1000", HOUR, []),
])  # fmt: skip
def test_after_a_kill_at_scancel_the_jobs_record_decides(cluster, state, later, addresses):
    cluster.set_tool("scancel", "kill -9 $PPID")
    assert cluster.run(f"--{FLAG}", "--email").returncode == -9
    cluster.queue["1"] = "COMPLETING"
    assert "cannot tell whether job 1" in next_pass(cluster) and told(cluster) == []
    end_jobs(cluster, state, later)
    next_pass(cluster)
    assert (told(cluster), stored(cluster)) == (addresses, [])


def test_a_scancel_that_succeeds_and_cancels_nothing_is_not_mailed(cluster):
    cluster.set_tool("scancel", "")
    assert (cluster.actions("--email"), told(cluster)) == (["unconfirmed"], [])
    [file] = stored(cluster)
    file.write_text(json.dumps(json.loads(file.read_text()) | {"attempt_time": time.time() - HOUR}))
    cluster.entry["do_not_cancel"] = True
    assert (cluster.actions("--email"), told(cluster), stored(cluster)) == (["left alone"], [], [])


def test_no_job_is_cancelled_without_a_stored_notice_and_a_damaged_one_stops_no_other(cluster):
    folder = cluster.place / "violations" / FOLDER / ".notices"
    folder.touch()
    assert (cluster.actions("--email", status=1), cluster.cancelled(), told(cluster)) == (["left alone"], [], [])
    folder.unlink()
    folder.mkdir()
    (folder / "a.json").write_text("{")
    assert (cluster.actions("--email", status=1), told(cluster)) == (["cancelled"], [ANN, BOSS])
    assert "a.json is damaged" in cluster.complaints


@pytest.mark.long
def test_a_mail_server_that_stalls_on_one_address_still_takes_the_others(cluster):
    cluster.smtp.stalled_addresses = {ANN}
    result = run(*cluster.command(f"--{FLAG}", "--email"), env=cluster.environment, timeout=300)
    assert (result.returncode, told(cluster), len(stored(cluster))) == (1, [BOSS], 1)
