"""The three programs together, without Slurm."""

import json
import os
import shutil
import socket

import jsonschema
import pytest
import yaml
from stand_in_site import Site, record
from support import AGENT, BUILD, CLI, REPOSITORY, SERVER, json_of, output_of, run, wait_for, write_key, write_secret

OPENAPI = yaml.safe_load((REPOSITORY / "docs/openapi.yaml").read_text())


@pytest.fixture
def site(tmp_path, each_store):
    made = Site(tmp_path, [record(1, "ann", "physics"), record(2, "ben", "biology")])
    yield made
    made.stop()


def test_what_an_agent_measures_is_reported_and_outlasts_the_server(site):
    site.start_server()
    site.start_agent()
    wait_for(lambda: site.cpu_seconds() == 1.5, "the measurement")
    site.stop()
    site.start_server()
    assert site.cpu_seconds() == 1.5


def test_a_job_that_ends_while_the_server_is_away_is_delivered_later(site):
    site.start_server()
    site.stop()
    log = site.start_agent()
    wait_for(lambda: "cannot reach" in log.read_text(), "the agent's complaint")
    shutil.rmtree(site.job)
    spool = site.place / "state/spool"
    wait_for(lambda: list(spool.iterdir()), "the spool to fill")
    site.start_server(port=site.port)
    wait_for(lambda: not list(spool.iterdir()), "the spool to empty")
    assert site.cpu_seconds() == 1.5


def test_a_wrong_key_is_named_on_both_sides(site):
    server_log = site.start_server()
    agent_log = site.start_agent(key=write_key(site.place / "other"))
    wait_for(lambda: "refuses this agent's key; copy the server's key file" in agent_log.read_text(), "the cause")
    assert "not signed with this server's key" in server_log.read_text()
    assert site.cpu_seconds() is None


@pytest.mark.parametrize(("content", "cause"), [(None, "does not exist"), (b"short", "has 5 bytes and needs 32")])
def test_a_bad_key_file_stops_the_start_with_a_remedy(tmp_path, content, cause):
    if content:
        (tmp_path / "key").write_bytes(content)
    for command in ([SERVER, "--data"], [AGENT, "--server", "127.0.0.1:1", "--state"]):
        result = run(*command, tmp_path / "state", "--key-file", tmp_path / "key")
        assert result.returncode == 1
        assert cause in result.stderr
        assert "head -c 32 /dev/urandom" in result.stderr


def test_nobody_learns_of_anothers_job(site):
    site.start_server("--admins", "carol")
    others = site.get("/api/v1/jobs/lab/2", "ann")
    missing = site.get("/api/v1/jobs/lab/3", "ann")
    assert (others[0], others[1]["error"].replace("2", "3")) == (404, missing[1]["error"])
    wait_for(lambda: len(site.get("/api/v1/jobs", "carol")[1]["jobs"]) == 2, "the first poll")
    assert [job["id"] for job in site.get("/api/v1/jobs", "ann")[1]["jobs"]] == ["1"]
    assert site.get("/api/v1/jobs?user=ben", "ann")[1]["jobs"] == []
    assert site.get("/api/v1/nodes", "ann")[0] == 403
    assert site.get("/api/v1/jobs/lab/1")[0] == 401
    assert site.get("/api/v1/jobs/lab/1", headers={"X-Forwarded-User": "ann"})[0] == 401
    first_page = site.get("/api/v1/jobs?limit=1", "carol")[1]
    second_page = site.get(f"/api/v1/jobs?limit=1&offset={first_page['next_offset']}", "carol")[1]
    assert [job["id"] for job in first_page["jobs"] + second_page["jobs"]] == ["2", "1"]


def test_a_named_proxy_may_name_the_user_with_its_secret(site):
    def status(user, secret="s" * 32):
        return site.get("/api/v1/jobs/lab/1", headers={"X-Forwarded-User": user, "Crossjack-Proxy-Secret": secret})[0]

    log = site.start_server("--proxies", "127.0.0.1")
    assert status("ann") == status("ann", "") == 401
    wait_for(lambda: "proxy_secret_file" in log.read_text(), "the reason")
    site.stop()
    secret = write_secret(site.place / "secret", "s" * 32)
    log = site.start_server("--proxies", "127.0.0.1", "--proxy-secret-file", secret)
    assert (status("ann"), status("ann, ben"), status("ann", ""), status("ann", "s" * 31)) == (200, 401, 401, 401)
    assert "sent no Crossjack-Proxy-Secret" in log.read_text() and "sent another secret" in log.read_text()
    assert run(SERVER, "--proxies", "192.0.2.0/24").returncode == 2


def test_the_openapi_file_has_no_key_twice():
    def check(node):
        if isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value]
            assert len(keys) == len(set(keys)), keys
            for _, value in node.value:
                check(value)
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                check(item)

    check(yaml.compose((REPOSITORY / "docs/openapi.yaml").read_text()))


def test_answers_are_as_the_openapi_file_says(site):
    site.start_server("--admins", "ann")
    site.start_agent()
    wait_for(lambda: site.get("/api/v1/jobs/lab/1", "ann")[1]["timeline"], "a timeline")
    job = "/api/v1/jobs/{cluster}/{id}"
    for route, target, expected in [
        ("/healthz", "/healthz", 200),
        ("/api/v1/jobs", "/api/v1/jobs", 200),
        ("/api/v1/jobs", "/api/v1/jobs?usr=ann", 400),
        ("/api/v1/nodes", "/api/v1/nodes", 200),
        (job, "/api/v1/jobs/lab/1", 200),
        (job, "/api/v1/jobs/-/latest?detail=summary", 200),
        (job, "/api/v1/jobs/lab/--help", 400),
        (job, "/api/v1/jobs/other/1", 404),
    ]:
        status, body = site.get(target, "ann")
        assert status == expected, target
        responses = OPENAPI["paths"][route]["get"]["responses"]
        schema = responses.get(str(status), responses.get("default"))["content"]["application/json"]["schema"]
        jsonschema.validate(body, {**schema, "components": OPENAPI["components"]}, jsonschema.Draft202012Validator)


@pytest.mark.parametrize(
    ("request_bytes", "status"),
    [
        (b"POST /api/v1/agent/messages HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\n", 413),
        (b"GET /healthz HTTP/1.1\r\nX: " + b"x" * 9000 + b"\r\n\r\n", 431),
        (b"\x00\x01\x02\r\n\r\n", 400),
        (b"GET /api/v1/jobs/%zz/1 HTTP/1.1\r\n\r\n", 400),
        (b"DELETE /api/v1/jobs HTTP/1.1\r\n\r\n", 405),
    ],
    ids=["body", "header", "bytes", "escape", "method"],
)
def test_bad_requests_are_refused_at_once(site, request_bytes, status):
    site.start_server()
    with socket.create_connection(("127.0.0.1", site.port), timeout=10) as connection:
        connection.sendall(request_bytes)
        assert connection.recv(12) == b"HTTP/1.1 %d" % status
    assert site.get("/healthz")[0] == 200


def test_one_bad_id_does_not_cost_the_others(site):
    site.start_server()
    result = site.crossjack("ann", "9", "1", "--json")
    assert (result.returncode, [job["id"] for job in json.loads(result.stdout)]) == (1, ["1"])
    assert "there is no job 9" in result.stderr
    assert site.crossjack("ann", "nine").returncode == 2


def test_an_unreachable_server_is_named_and_sacct_steps_in(site):
    site.start_server()
    site.stop()
    result = site.crossjack("ann", "1")
    assert result.returncode == 0
    assert f"cannot reach {site.url}: Connection refused; check that crossjack-server is running" in result.stderr
    assert "from sacct alone" in result.stdout


def test_without_slurm_or_a_server_it_says_what_is_needed(tmp_path):
    result = run(CLI, "job", "1", env={**os.environ, "PATH": str(tmp_path)})
    assert result.returncode == 1
    assert "sacct is not installed here" in result.stderr


def test_flags_beat_the_environment_which_beats_the_file(site):
    (site.place / "config.yaml").write_text("client:\n  server: 127.0.0.1:1\n")
    environment = {**site.environment, "CROSSJACK_CONFIG": str(site.place / "config.yaml")}
    assert "127.0.0.1:1" in run(CLI, "job", "1", env=environment).stderr
    environment["CROSSJACK_SERVER"] = "127.0.0.1:2"
    assert "127.0.0.1:2" in run(CLI, "job", "1", env=environment).stderr
    assert "127.0.0.1:3" in run(CLI, "job", "1", "--server", "127.0.0.1:3", env=environment).stderr


def test_the_hook_gives_up_silently_on_an_agent_that_does_not_answer(tmp_path):
    with socket.socket(socket.AF_UNIX) as deaf:
        deaf.bind(str(tmp_path / "socket"))
        deaf.listen()
        for path in (tmp_path / "socket", tmp_path / "absent"):
            result = run(AGENT, "sample", "--socket", path, timeout=10)
            assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_the_example_settings_are_valid(tmp_path, monkeypatch):
    (tmp_path / "proc").mkdir()
    monkeypatch.setenv("CROSSJACK_CONFIG", str(REPOSITORY / "deploy/config.yaml"))
    assert json_of(AGENT, "--once", "--root", tmp_path)["jobs"] == []


def test_the_reference_page_is_current():
    for page in ["docs/reference.md", "docs/users/findings.md", "docs/admins/alert-list.md"]:
        assert output_of(BUILD / "tools/print-reference", page) == (REPOSITORY / page).read_text(), "run make docs"
