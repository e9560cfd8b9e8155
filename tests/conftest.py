import signal

import pytest
from services import Postgres

# Under nohup or in the background these are ignored, which the programs under test would inherit.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def no_site_settings(monkeypatch):
    """No test may reach a server that this machine happens to be set up for."""
    monkeypatch.setenv("CROSSJACK_CONFIG", "/dev/null")
    monkeypatch.setenv("SLURM_CONF", "/dev/null")
    for name in ("CROSSJACK_SERVER", "CROSSJACK_TOKEN_FILE", "CROSSJACK_DATABASE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    for name in ("CROSSJACK_SERVER_PINS", "CROSSJACK_ALLOW_PLAIN_HTTP"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as service:
        yield service


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.long)])
def new_database(request):
    """Makes a value for server.database. A test that uses this runs on each engine."""
    return request.getfixturevalue("postgres").new_database if request.param == "postgres" else lambda: ""


@pytest.fixture
def each_store(new_database, monkeypatch, no_site_settings):
    monkeypatch.setenv("CROSSJACK_DATABASE", new_database())
