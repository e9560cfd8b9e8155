import pytest


@pytest.fixture(autouse=True)
def no_site_settings(monkeypatch):
    """No test may reach a server that this machine happens to be set up for."""
    monkeypatch.setenv("CROSSJACK_CONFIG", "/dev/null")
    monkeypatch.setenv("SLURM_CONF", "/dev/null")
    for name in ("CROSSJACK_SERVER", "CROSSJACK_TOKEN_FILE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
