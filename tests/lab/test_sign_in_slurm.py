"""Signing in with auth/slurm, on a real Slurm 24.11 with no munged. The node n1 serves as a login node."""

import base64
import json
import shutil

import pytest
from history_lab import TREE
from slurm_lab import URL, Lab, what_is_missing
from support import REPOSITORY, need, run

MINE = "/api/v1/jobs?mine=true"


@pytest.fixture(scope="module")
def lab():
    missing = what_is_missing()
    need(not missing, f"{missing} for the Slurm lab")
    need((TREE / "usr/sbin/slurmdbd").exists(), "Slurm 24.11, from `make slurm-tree`")
    with Lab(TREE, auth="slurm") as made:
        made.job = made.submit("true", "--hold")
        made.start_server()
        yield made


def on_login_node(lab, *command, user="alice"):
    return run(*lab.command(f"CROSSJACK_SERVER={URL}", *command, host="n1", user=user))


def credential(lab, *options, user="alice"):
    return lab.run("crossjack", "credential", MINE, *options, host="n1", user=user).strip()


def answer(lab, authorization, target=MINE):
    return json.loads(lab.run(*lab.curl, "-s", "-H", f"Authorization: {authorization}", URL + target))


def test_a_user_sees_their_own_jobs_and_no_others(lab):
    own, others = (on_login_node(lab, "crossjack", "job", lab.job, "--json", user=user) for user in ("alice", "bob"))
    assert (own.stderr, json.loads(own.stdout)["user"]) == ("", "alice")
    assert (others.returncode, others.stdout) == (1, "")


def test_a_credential_serves_one_request(lab):
    first, second = credential(lab), credential(lab)
    assert "another request" in answer(lab, first, "/api/v1/jobs")["error"]
    assert "jobs" in answer(lab, first)
    assert "used before" in answer(lab, first)["error"]
    assert "jobs" in answer(lab, second)


def test_only_the_named_user_can_have_it_verified(lab):
    assert "jobs" in answer(lab, credential(lab, "--server-user", "root"))
    assert "Slurm refuses" in answer(lab, credential(lab, "--server-user", "bob"))["error"]


@pytest.mark.parametrize(
    "change, reason",
    [({"uid": 0}, "Slurm refuses"), ({"payload": "AgECAw=="}, "another request"), ({"uid": "0"}, "another request")],
)
def test_an_edited_credential_is_refused(lab, change, reason):
    head, body, signature = credential(lab).split(".")
    claims = {**json.loads(base64.urlsafe_b64decode(body + "==")), **change}
    body = base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")
    assert reason in answer(lab, f"{head}.{body}.{signature}")["error"]


@pytest.mark.parametrize("text", ["", "..", "a.b.c", "e30.W10.e30", "e30.e30.e30.e30"])
def test_other_text_is_refused(lab, text):
    assert "not a JSON Web Token" in answer(lab, f"Slurm {text}")["error"]


def test_the_python_client_signs_in(lab):
    shutil.copytree(REPOSITORY / "python/crossjack", lab.place / "home/alice/crossjack")
    code = f"import crossjack; print(crossjack.Client().job({lab.job})['user'])"
    result = on_login_node(lab, "python3", "-c", code)
    assert (result.stdout, result.stderr) == ("alice\n", "")


def test_the_doctor_asks_for_sackd_and_never_for_munged(lab):
    assert "sign-in" not in on_login_node(lab, "crossjack", "doctor").stdout
    checks = on_login_node(lab, f"SLURM_SACK_SOCKET={lab.place}/gone", "crossjack", "doctor").stdout
    assert "start sackd" in " ".join(checks.split()) and "munge" not in checks.lower()
