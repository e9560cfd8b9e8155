"""Tokens in the server's store, and files that hold secrets."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from busy_site import fetch
from stand_in_site import Site, record
from support import AGENT, CLI, SERVER, need, output_of, run, write_secret


@pytest.fixture
def site(tmp_path, each_store):
    made = Site(tmp_path, [record(1, "ann", "physics")])
    yield made
    made.stop()


def status_of(port, headers):
    return fetch(port, "/api/v1/jobs", headers)[0]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def cookie_for(site, token):
    code = fetch(site.port, "/api/v1/links", bearer(token), "POST")[2].split('"code":"')[1].split('"')[0]
    return {"Cookie": fetch(site.port, "/api/v1/session", {"Crossjack-Code": code}, "POST")[1]["Set-Cookie"]}


def test_revoking_ends_a_users_tokens_and_sessions_at_once_on_every_server(site):
    before_the_first_start = site.token("ann")
    ports = []
    for directory in ["second"] * bool(os.environ["CROSSJACK_DATABASE"]) + ["data"]:
        site.start_server(directory=directory)
        ports.append(site.port)
    anns = [bearer(before_the_first_start), bearer(site.token("ann")), cookie_for(site, before_the_first_start)]
    bens = bearer(site.token("ben"))
    assert {status_of(port, headers) for port in ports for headers in (*anns, bens)} == {200}

    listed = output_of(SERVER, *site.store, "token", "--list")
    assert [line.split()[:2] for line in listed.splitlines()] == [
        ["USER", "KIND"], ["ann", "token"], ["ann", "token"], ["ann", "browser"], ["ben", "token"],
    ]  # fmt: skip
    output_of(SERVER, "backup", site.place / "backup", *site.store)
    secret = before_the_first_start.partition(".")[0]
    assert secret not in listed and secret.encode() not in (site.place / "backup").read_bytes()

    assert "3 in all" in output_of(SERVER, *site.store, "token", "ann", "--revoke")
    assert {status_of(port, headers) for port in ports for headers in anns} == {401}
    assert status_of(site.port, bens) == 200
    again = run(SERVER, *site.store, "token", "ann", "--revoke")
    assert again.returncode == 1 and "has no token" in again.stderr


@pytest.mark.parametrize("words", ["", "ann --list", "--revoke", "ann --revoke --days 3", "ann --days 9999"])
def test_bad_usage(tmp_path, words):
    assert run(SERVER, "--data", tmp_path, "token", *words.split()).returncode == 2


def test_root_leaves_no_file_of_its_own_in_the_servers_directory():
    need(os.getuid() == 0, "root")
    with tempfile.TemporaryDirectory() as place:
        shutil.chown(place, "nobody")
        output_of(SERVER, "--data", place, "token", "root")
        assert {path.owner() for path in Path(place).iterdir()} == {"nobody"}


@pytest.mark.parametrize(
    "command",
    [
        "server --key-file OPEN",
        "server --proxy-secret-file OPEN",
        "server --redis redis://127.0.0.1:9 --redis-password-file OPEN",
        "agent --server http://127.0.0.1:9 --key-file OPEN",
        "agent --redis redis://127.0.0.1:9 --redis-password-file OPEN",
    ],
)
def test_a_secret_that_all_can_read_is_refused_with_the_command_that_mends_it(tmp_path, command):
    site = Site(tmp_path, [])
    write_secret(secret := tmp_path / "secret", "s" * 32).chmod(0o644)
    name, *options = command.replace("OPEN", str(secret)).split()
    usual = {"server": (SERVER, *site.store, "--listen", "127.0.0.1:0"), "agent": (AGENT, "--state", tmp_path)}[name]
    key = () if "--key-file" in options else ("--key-file", site.key)
    result = run(*usual, *key, *options, env=site.environment, timeout=20)
    assert result.returncode == 1 and f"run `chmod o-rwx {secret}`" in result.stderr


def test_a_token_within_anyones_reach_is_refused():
    with tempfile.NamedTemporaryFile("w", dir="/var/tmp") as token:
        os.chmod(token.name, 0o644)
        result = run(CLI, "web", "--server", "http://127.0.0.1:9", "--token-file", token.name)
    assert result.returncode == 1 and f"chmod o-rwx {token.name}" in result.stderr
