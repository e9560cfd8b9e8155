"""The server, the command and the Python client find munged by AuthInfo in slurm.conf."""

import json
import os
import shutil

import crossjack
import pytest
from stand_in_site import Site, record
from support import CLI, need, run, wait_for, write_key


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    need(shutil.which("/usr/sbin/munged"), "munged")
    place = tmp_path_factory.mktemp("munge")
    made = Site(place, [{**record(1, "ann", "physics"), "UID": os.getuid()}])
    files = [f"--{name}-file={place}/{name}" for name in ("pid", "seed")] + [f"--key-file={write_key(place / 'k')}"]
    made.start("/usr/sbin/munged", "--foreground", "--force", f"--socket={place}/s", *files)
    wait_for((place / "pid").exists, "munged")
    made.conf = place / "slurm.conf"
    made.conf.write_text(f"ClusterName=lab\nAuthInfo=socket={place}/s\n")
    made.environment["SLURM_CONF"] = str(made.conf)
    made.start_server()
    yield made
    made.stop()


@pytest.mark.parametrize("line", ["AuthInfo=ttl=60,socket={}/s,cred_expire=9 # ours", "authinfo={}/s"])
def test_a_user_signs_in(site, line, monkeypatch):
    site.conf.write_text(f"ClusterName=lab\n{line.format(site.place)}\n")
    result = run(CLI, "job", "1", "--json", "--server", site.url, env=site.environment)
    assert (result.stderr, json.loads(result.stdout)["id"]) == ("", "1")
    monkeypatch.setenv("SLURM_CONF", str(site.conf))
    assert crossjack.Client(site.url).job(1)["id"] == "1"


def test_a_refused_credential_is_followed_by_the_next(site, tmp_path, monkeypatch):
    """The `munge` on PATH stands for a munged that has another key."""
    (tmp_path / "munge").write_text("#!/bin/sh\necho MUNGE:AAAA:\n")
    (tmp_path / "munge").chmod(0o755)
    monkeypatch.setenv("SLURM_CONF", str(site.conf))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(crossjack.CrossjackError, match="MUNGE refuses"):
        crossjack.Client(site.url).job(1)
    (tmp_path / "crossjack").symlink_to(CLI)
    assert crossjack.Client(site.url).job(1)["id"] == "1"


def test_munge_stands_in_for_a_sackd_that_is_down(site):
    site.conf.write_text(f"ClusterName=lab\nAuthType=auth/slurm\nAuthInfo=socket={site.place}/s\n")
    environment = {**site.environment, "SLURM_SACK_SOCKET": str(site.place / "gone")}
    assert run(CLI, "credential", "/", env=environment).stdout.startswith("MUNGE ")
    result = run(CLI, "credential", "/", "--without-munge", env=environment)
    assert result.returncode == 1 and "start sackd" in result.stderr
    assert run(CLI, "credential", "https://monitor/", env=environment).returncode == 2
