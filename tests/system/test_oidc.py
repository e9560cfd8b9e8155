"""Signing in through real OpenID Connect providers. tests/browser has the portal's side."""

import http.client
import json
import os
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from demo_site import Demo
from oidc_providers import CLIENT_ID, CLIENT_SECRET, Glewlwyd, OidcProvider, make_key, oidc_settings, resigned
from services import make_certificate
from support import BUILD, CLI, SERVER, run, wait_for

PORTAL = "https://portal.test/jobs/"
# Every Debian has games, with uid 5, and daemon, with uid 1. The tests' settings put the line between them.
USER, SYSTEM_USER = "games", "daemon"


class Site(Demo):
    def ask(self, route, form=None, method="POST", source="127.0.0.1", **headers):
        connection = http.client.HTTPConnection(urlsplit(self.url).netloc, timeout=30, source_address=(source, 0))
        connection.request(method, route if route[0] == "/" else f"/api/v1/{route}", urlencode(form or {}), headers)
        response = connection.getresponse()
        self.cookie = response.headers.get("Set-Cookie", "").partition(";")[0]
        return {"http": response.status, **json.loads(response.read())}

    def approved(self, person):
        """The form that the portal would send once the person is back from the provider."""
        start = self.ask("oidc/browser/start")
        assert start["http"] == 200, start
        return {**self.provider.approve(start["url"], person), "secret": start["secret"]}

    def finish(self, form):
        """The user who is then signed in, or else the refusal."""
        link = self.ask("oidc/browser/finish", form)
        if link["http"] != 200:
            return f"{link['http']} {link['error']}"
        self.ask("session", **{"Crossjack-Code": link["code"]})
        session = self.ask("session", method="GET", Cookie=self.cookie)
        assert not session["admin"]
        return session["user"]

    def by_browser(self, person=USER):
        return self.finish(self.approved(person))

    def by_device(self, person=USER):
        start = self.ask("oidc/device/start")
        assert start["http"] == 200, start
        self.provider.approve_device(start["url"], start["user_code"], person)
        login = self.ask("oidc/device/poll", {"device_code": start["device_code"]})
        if login["http"] != 200:
            return f"{login['http']} {login['error']}"
        return self.ask("session", method="GET", Authorization=f"Bearer {login['token']}")["user"]

    def problem(self):
        return wait_for(lambda: re.search(r"cannot read the sign-in .*", self.log()), "the log's line")[0]

    def log(self):
        return (self.place / "crossjack-server.log").read_text()


@contextmanager
def serving(place, provider, variables=(), **settings):
    place.mkdir(exist_ok=True)
    site = Site(BUILD, place)
    site.provider = provider
    (place / "jobs.json").write_text("[]")
    site.environment["CROSSJACK_CONFIG"] = str(oidc_settings(place, provider, **{"min_uid": 5, **settings}))
    site.environment.update(variables)
    with site.processes:
        options = "--key-file", "key", "--data", "data", "--listen", "127.0.0.1:0", "--clusters", "alder"
        site.url = site.start("bin/crossjack-server", *options, awaited=r"http://127\S+:\d+")
        yield site


@contextmanager
def editing(provider, path, edit):
    provider.front.edits[path] = edit
    try:
        yield
    finally:
        del provider.front.edits[path]


def with_id_token(provider, change):
    return editing(provider, "/token", lambda grant: {**grant, "id_token": change(grant["id_token"])})


@pytest.fixture(scope="module")
def npm_provider(tmp_path_factory):
    place = tmp_path_factory.mktemp("oidc-provider")
    with OidcProvider(place, PORTAL, make_certificate(place)) as provider:
        yield provider


@pytest.fixture(scope="module")
def glewlwyd(tmp_path_factory):
    with Glewlwyd(tmp_path_factory.mktemp("glewlwyd"), PORTAL) as provider:
        yield provider


@pytest.fixture(scope="module", params=["npm_provider", "glewlwyd"])
def provider(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def site(tmp_path, provider):
    with serving(tmp_path, provider) as made:
        yield made


def test_a_code_signs_in_once_and_only_in_the_tab_that_asked_for_it(site):
    assert site.ask("oidc", method="GET") == {"http": 200, "label": "127.0.0.1", "portal_url": PORTAL}
    query = dict(parse_qsl(urlsplit(site.ask("oidc/browser/start")["url"]).query))
    assert (query["code_challenge_method"], query["redirect_uri"], query["scope"]) == ("S256", PORTAL, "openid profile")
    own, other = site.approved(USER), site.approved(USER)
    for wrong in ({"secret": other["secret"]}, {"secret": ""}, {"state": "x", "error": "Call 555-0100"}):
        assert site.finish({**own, **wrong}) == "403 this sign-in was not begun in this tab; try again"
    assert "another provider" in site.finish({**own, "iss": "https://other.test"})
    assert "403 the provider refused" in site.finish({**own, "code": other["code"]})
    assert site.finish(own) == USER
    assert "403 the provider refused" in site.finish(own)
    assert CLIENT_SECRET not in site.log() and f"{USER} signed in" in site.log()


@pytest.mark.parametrize(
    "provider, flow",
    [
        ("npm_provider", "by_device"),
        ("glewlwyd", "by_browser"),
        pytest.param("npm_provider", "by_browser", marks=pytest.mark.long),
        pytest.param("glewlwyd", "by_device", marks=pytest.mark.long),
    ],
    indirect=["provider"],
)
def test_a_faulty_id_token_signs_nobody_in(site, flow, tmp_path):
    provider, sign_in, now = site.provider, getattr(site, flow), int(time.time())
    key, strange_key = provider.key, make_key(tmp_path / "strange.pem")
    public_key = subprocess.check_output(["openssl", "pkey", "-in", key, "-pubout"])
    faults = [
        ("has expired", key, {"exp": now - 120}),
        ("has expired", key, {"exp": None}),
        ("too long ago", key, {"iat": now - 3600}),
        ("not valid yet", key, {"nbf": now + 3600}),
        ("another issuer", key, {"iss": provider.issuer + "/"}),
        ("another client", key, {"aud": "wiki"}),
        ("another client", key, {"aud": [CLIENT_ID, "wiki"], "azp": None}),
        ("another client", key, {"azp": "wiki"}),
        ("no subject", key, {"sub": None}),
        ("extension", key, {"header": {"crit": ["b64"]}}),
        ("not signed with", strange_key, {}),
        ("not signed with", strange_key, {"header": {"kid": None}}),
        ("not signed with", None, {}),
        ("not signed with", key, {"header": {"alg": "ES256"}}),
        ("algorithm 'none'", None, {"header": {"alg": "none"}}),
        ("algorithm 'HS256'", public_key, {"header": {"alg": "HS256"}}),
        ("algorithm 'HS256'", CLIENT_SECRET.encode(), {"header": {"alg": "HS256"}}),
    ]
    if flow == "by_browser":
        faults += [("another sign-in", key, {"nonce": "other"}), ("another sign-in", key, {"nonce": None})]
    for fault, signer, changes in faults:
        with with_id_token(provider, lambda token: resigned(token, signer, **changes)):
            assert re.match(f"403 the provider's ID token .*{fault}", sign_in()), changes
    for garbage in ("é.é.é", "e30.e30.é", "a.b.c.d.e", 7):
        with with_id_token(provider, lambda token: garbage):
            assert re.match("403 .* (not a signed JWT|is missing)", sign_in())

    # The same editing with no fault is accepted, but only once.
    kept = {}
    harmless = {"aud": [CLIENT_ID, "wiki"], "azp": CLIENT_ID}
    with with_id_token(provider, lambda token: kept.setdefault("token", resigned(token, key, **harmless))):
        assert sign_in() == USER
        assert re.search("used before|another sign-in", sign_in())
        assert "used before" in site.by_device()


def test_a_new_key_is_fetched_at_a_bounded_rate_and_the_old_one_stops_working(site, tmp_path):
    provider = site.provider
    assert site.by_browser() == USER
    old_key = provider.key.rename(tmp_path / "old.pem")
    provider.rotate()
    provider.front.paths.clear()
    assert (site.by_browser(), site.by_device()) == (USER, USER)
    for kid in (None, "a", "b"):
        with with_id_token(provider, lambda token: resigned(token, old_key, {"kid": kid})):
            assert "not signed with" in site.by_browser()
    assert sum(path.endswith("/jwks") for path in provider.front.paths) <= 2  # Once in 10 s.


def test_a_withdrawn_key_stops_working_though_no_token_names_a_new_one(tmp_path, npm_provider):
    with serving(tmp_path, npm_provider, refresh_interval=0.2) as site:
        assert site.by_browser() == USER
        with editing(npm_provider, "/jwks", lambda keys: {"keys": []}):
            assert "publishes no" in site.problem()
            assert "not signed with" in site.by_browser()


def test_an_elliptic_key(tmp_path):
    with OidcProvider(tmp_path, PORTAL, algorithm="ES256") as provider, serving(tmp_path / "site", provider) as site:
        assert site.by_browser() == USER
        with with_id_token(provider, lambda token: token[:-8] + "A" * 8):
            assert "not signed with" in site.by_browser()


def test_only_an_ordinary_account_of_exactly_that_name_signs_in(tmp_path, npm_provider):
    with serving(tmp_path, npm_provider) as site:
        for name in ("root", "nobody", SYSTEM_USER):
            assert "system account" in site.by_browser(name)
        for name in ("Games", "games ", "games\0", "games@example.org", "5", "no-such-user"):
            assert "no account on this cluster" in site.by_browser(name)
        with editing(npm_provider, "/me", lambda claims: {**claims, "sub": "another"}):
            assert "about another person" in site.by_browser()
        with editing(npm_provider, "/me", lambda claims: {**claims, "preferred_username": [USER]}):
            assert "oidc.user_claim" in site.by_browser()


def test_an_address_must_be_verified_and_in_the_sites_domain(tmp_path, npm_provider):
    with serving(tmp_path, npm_provider, user_claim="email", scopes=["email"], user_domain="example.org") as site:
        assert site.by_browser("games@example.org") == USER
        for other in ("games", "games@lab.example.org", "games@example.org.test", "games@EXAMPLE.org"):
            assert "does not end in @example.org" in site.by_browser(other)
        assert "no account" in site.by_browser("games@other.test@example.org")
        for verified in (False, None, "false"):
            with editing(npm_provider, "/me", lambda claims: {**claims, "email_verified": verified}):
                assert "not verified" in site.by_browser("games@example.org")


def test_a_map_names_all_who_sign_in(tmp_path, npm_provider):
    users, scheduler = tmp_path / "users", "man"
    users.write_text(f"# VALUE USER\nCN=Ada L  ada-of-no-host\n1 root\n2 {SYSTEM_USER}\n3 {scheduler}\n")
    (tmp_path / "slurm.conf").write_text(f"SlurmUser={scheduler}\n")
    variables = {"SLURM_CONF": str(tmp_path / "slurm.conf")}
    with serving(tmp_path, npm_provider, variables=variables, user_claim="sub", user_map_file=str(users)) as site:
        assert (site.by_browser("CN=Ada L"), site.by_device("CN=Ada L")) == ("ada-of-no-host",) * 2
        assert all("system account" in site.by_browser(value) for value in "123")
        assert "not in this site's list" in site.by_browser(USER)
        users.write_text(f"{USER} {USER}\n")
        assert site.by_browser(USER) == USER
        users.chmod(0o666)
        assert "chmod o-w" in site.by_browser(USER)


@contextmanager
def logging_in(site, **edits):
    """Gives the running command, with the address and the code that it has printed."""
    with editing(site.provider, "/device/auth", lambda start: {**start, "interval": 1, **edits}):
        login = subprocess.Popen([CLI, "login"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        try:
            lines = [login.stdout.readline().strip() for _ in range(7)]
            yield login, lines[2], lines[6]
        finally:
            login.kill()
            login.communicate()


def at_home(site, monkeypatch):
    for name in [name for name in os.environ if name.startswith("XDG_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(site.place / "home"))
    monkeypatch.setenv("CROSSJACK_SERVER", site.url)
    monkeypatch.setenv("PATH", f"{site.place / 'bin'}:{os.environ['PATH']}")
    return lambda: [path for path in (site.place / "home").rglob("*") if path.is_file()]


def test_login_saves_a_token_that_commands_use_and_logout_revokes(site, monkeypatch):
    saved, tokens = at_home(site, monkeypatch), []
    for _ in range(2):
        with logging_in(site) as (login, url, code):
            site.provider.approve_device(url, code, USER)
            assert login.wait(30) == 0, login.stderr.read()
            assert f"Signed in as {USER} for 7d" in login.stdout.read()
        [file] = saved()
        tokens.append(file.read_text().strip())

    def statuses():
        return [site.ask("session", method="GET", Authorization=f"Bearer {token}")["http"] for token in tokens]

    assert (file.stat().st_mode & 0o777, statuses()) == (0o600, [401, 200])
    assert "?code=" in run(CLI, "web").stdout
    file.chmod(0o644)
    assert (run(CLI, "logout").stdout, saved(), statuses()) == ("Signed out.\n", [], [401, 401])
    assert "not signed in" in run(CLI, "logout").stdout


@pytest.mark.long
def test_login_says_why_it_failed_and_the_providers_text_stays_text(tmp_path, npm_provider, monkeypatch):
    with serving(tmp_path, npm_provider) as site:
        saved = at_home(site, monkeypatch)
        with logging_in(site, user_code="A\x1b[2JB", expires_in=1) as (login, _, code):
            assert (code, login.wait(30)) == (r"A\x1b[2JB", 1)
            assert "has expired" in login.stderr.read()
        with editing(npm_provider, "/token", lambda answer: {**answer, "error_description": "No\x1b[2J"}):
            with logging_in(site) as (login, url, code):
                npm_provider.approve_device(url, code, USER, deny="1")
                assert login.wait(30) == 1
                assert r"(access_denied): No\x1b[2J" in login.stderr.read()
        assert saved() == []


@pytest.mark.long
def test_login_slows_down_when_told_to(tmp_path, npm_provider, monkeypatch):
    polls = []

    def slow_down_once(answer):
        polls.append(time.monotonic())
        return {"error": "slow_down"} if len(polls) == 2 else answer

    with serving(tmp_path, npm_provider) as site, editing(npm_provider, "/token", slow_down_once):
        at_home(site, monkeypatch)
        with logging_in(site) as (login, url, code):
            wait_for(lambda: len(polls) == 3, "three polls")
            npm_provider.approve_device(url, code, USER)
            assert login.wait(30) == 0
    pauses = [later - earlier for earlier, later in zip(polls, polls[1:])]
    assert 1 <= pauses[0] < 6 <= min(pauses[1:])


@pytest.mark.long
def test_one_server_finishes_what_another_began_and_refuses_its_used_token(tmp_path, npm_provider, postgres):
    variables, kept = {"CROSSJACK_DATABASE": postgres.new_database()}, {}
    with serving(tmp_path / "a", npm_provider, variables) as a, serving(tmp_path / "b", npm_provider, variables) as b:
        assert b.finish(a.approved(USER)) == USER
        with with_id_token(npm_provider, lambda token: kept.setdefault("token", token)):
            assert a.by_device() == USER
            assert "used before" in b.by_device()


@pytest.mark.parametrize(
    "metadata, settings, problem",
    [
        ({"issuer": "https://other.test"}, {}, "calls itself 'https://other.test'"),
        ({"authorization_endpoint": "javascript:alert(1)"}, {}, "not an https URL"),
        ({"token_endpoint": "http://provider.test/token"}, {}, "not an https URL"),
        ({}, {"ca_file": ""}, "not trusted"),
    ],
)
def test_a_provider_that_cannot_be_trusted_is_not_used(tmp_path, npm_provider, metadata, settings, problem):
    with editing(npm_provider, "/openid-configuration", lambda found: {**found, **metadata}):
        with serving(tmp_path, npm_provider, **settings) as site:
            answer = site.ask("oidc/browser/start")
            assert answer["http"] == 503 and problem in answer["error"] and problem in site.problem()


def test_a_provider_that_hangs_holds_few_threads(tmp_path, npm_provider):
    with socket.create_server(("127.0.0.1", 0)) as silent, ThreadPoolExecutor(24) as pool:
        with serving(tmp_path, npm_provider, issuer=f"http://127.0.0.1:{silent.getsockname()[1]}") as site:
            calls = [pool.submit(site.ask, "oidc/device/start", source=f"127.0.0.{2 + n % 6}") for n in range(24)]
            wait_for(lambda: sum(call.done() for call in calls) == 20, "the refusals", timeout=4)
            assert site.ask("session", **{"Crossjack-Code": "0"})["http"] == 401
            assert [call.result()["http"] for call in calls if call.done()] == [429] * 20
            silent.close()
            assert sorted(call.result()["http"] for call in calls)[20:] == [503] * 4


@pytest.mark.parametrize(
    "settings, problem",
    [
        ({"issuer": "http://provider.test"}, "must be an https URL"),
        ({"user_claim": ""}, "needs oidc.user_claim"),
        ({"client_id": ""}, "needs oidc.client_id"),
        ({"user_domain": "example.org", "user_map_file": "users"}, "exclude each other"),
        ({"user_map_file": "twice"}, "line 2: an earlier line"),
        ({"client_secret_file": "twice"}, "chmod o-rwx"),
    ],
)
def test_faulty_settings_stop_the_start(tmp_path, npm_provider, monkeypatch, settings, problem):
    (tmp_path / "twice").write_text("1 ada\n1 femi\n")
    (tmp_path / "twice").chmod(0o644)
    monkeypatch.setenv("CROSSJACK_CONFIG", str(oidc_settings(tmp_path, npm_provider, **settings)))
    result = run(SERVER, "--data", "data", "--key-file", "key", "--listen", "127.0.0.1:0", cwd=tmp_path, timeout=20)
    assert result.returncode != 0 and problem in result.stderr
