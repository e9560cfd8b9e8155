"""Signing in with IDTOKENs, on a real pool with HTCondor's recommended security settings and no munged."""

import base64
import json
import subprocess
import time

import pytest
from condor_lab import URL, Pool, what_is_missing
from support import need, run, wait_for

# The lab's own list of methods is undone. A site's TOOL.NAME must not let the server sign in as itself.
SETTINGS = """
SEC_DEFAULT_AUTHENTICATION_METHODS =
use security:recommended_v9_0
TOOL.SEC_CLIENT_AUTHENTICATION_METHODS = FS, IDTOKENS
SCHEDD_NAME = ap@lab
"""
COUNTING_PING = """#!/bin/bash
echo "$*" >>/lab/pings
while [ -e /lab/slow ]; do sleep 0.05; done
exec /usr/bin/condor_ping "$@"
"""
ASK = """
use IO::Socket::INET;
my $server = IO::Socket::INET->new(PeerAddr => "127.0.0.1:7470", LocalAddr => $ARGV[1]) or die;
print $server "GET /api/v1/jobs?mine=true HTTP/1.0\\r\\nAuthorization: HTCondor $ARGV[0]\\r\\n\\r\\n";
print <$server>;
"""


@pytest.fixture(scope="module")
def pool():
    """The server knows the schedd only by its name, as on another host. As root, it can read the pool's key."""
    missing = what_is_missing()
    need(not missing, f"{missing} for the HTCondor pool")
    with Pool(SETTINGS) as made:
        made.run("useradd", "other", root=True)
        made.script("condor_ping", "")
        (made.bin / "condor_ping").write_text(COUNTING_PING)
        (made.place / "pings").touch()
        [made.job] = made.submit("executable = /bin/true\nhold = true")
        wait_for(lambda: "ap@lab" in made.run("condor_status", "-schedd"), "the schedd's ad")
        options = ("--key-file", "/lab/key", "--data", "/lab/data", "--schedds", "ap@lab")
        made.start("server", "env", "_CONDOR_SCHEDD_NAME=far@lab", "crossjack-server", *options)
        yield made


def pings(pool):
    return (pool.place / "pings").read_text().splitlines()


def signed(pool, identity, *limits):
    limits = limits or ("-authz", "READ", "-lifetime", "60")
    return pool.run("condor_token_create", "-identity", identity, *limits, root=True).strip()


def made_up(issuer="lab", **more):
    claims = {"iss": issuer, "sub": "labuser@lab", "scope": "condor:/READ", "exp": int(time.time()) + 60, **more}
    parts = (json.dumps({"alg": "HS256", "kid": "POOL"}), json.dumps(claims), "x" * 32)
    return ".".join(base64.urlsafe_b64encode(part.encode()).decode().rstrip("=") for part in parts)


def asking(pool, token, source="127.0.0.1"):
    return pool.command("perl", "-e", ASK, token, source)


def answer(pool, token):
    text = run(*asking(pool, token)).stdout
    return int(text.split()[1]), text


def test_a_user_sees_their_own_jobs_and_no_others(pool):
    asks = ("crossjack", "job", pool.job, "--json", "--server", URL)
    own = run(*pool.command(*asks))
    assert (own.stderr, json.loads(own.stdout)["user"]) == ("", "labuser")
    others = run(*pool.command("setpriv", "--reuid=other", "--regid=other", "--init-groups", *asks, root=True))
    assert (others.returncode, others.stdout) == (1, "")


def test_root_is_told_why_and_asks_the_schedd_instead(pool):
    result = run(*pool.command("crossjack", "job", pool.job, "--json", "--server", URL, root=True))
    assert "stands for no person" in result.stderr and json.loads(result.stdout)["id"] == pool.job


def test_a_token_is_verified_once_and_left_nowhere(pool):
    scheme, token = pool.run("crossjack", "credential", "/").split()
    before = len(pings(pool))
    assert [scheme, answer(pool, token)[0], answer(pool, token)[0]] == ["HTCondor", 200, 200]
    [ping] = pings(pool)[before:]
    assert "-address" in ping and token not in ping
    assert "crossjack" not in pool.run("ls", "/tmp")


@pytest.mark.parametrize(
    "identity, limits, reason",
    [
        ("labuser@elsewhere", (), "has that UID_DOMAIN"),
        ("labuser@lab@lab", (), "has that UID_DOMAIN"),
        ("root@lab", (), "no person"),
        ("condor@lab", (), "no person"),
        ("labuser@lab", ("-lifetime", "60"), "only READ"),
        ("labuser@lab", ("-authz", "READ"), "only READ"),
    ],
)
def test_a_genuine_token_can_be_refused(pool, identity, limits, reason):
    status, text = answer(pool, signed(pool, identity, *limits))
    assert status == 401 and reason in text


def test_a_made_up_token_is_refused(pool):
    """With another issuer, condor_ping succeeds with a token of its own."""
    assert [answer(pool, token)[0] for token in (made_up(), made_up("elsewhere"), made_up(exp=1))] == [401] * 3


def test_only_four_tokens_are_verified_at_once(pool):
    before = len(pings(pool))
    (pool.place / "slow").touch()
    waiting = [subprocess.Popen(asking(pool, made_up(), f"127.0.0.{2 + n}"), stdout=subprocess.PIPE) for n in range(4)]
    try:
        wait_for(lambda: len(pings(pool)) >= before + 4, "four pings")
        assert answer(pool, made_up())[0] == 503
    finally:
        (pool.place / "slow").unlink()
        for request in waiting:
            request.communicate()
    assert answer(pool, signed(pool, "labuser@lab"))[0] == 200
