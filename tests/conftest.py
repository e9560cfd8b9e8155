import signal

import pytest

# Under nohup or in the background these are ignored, which the programs under test would inherit.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def no_site_settings(monkeypatch):
    """No test may reach a server that this machine happens to be set up for."""
    monkeypatch.setenv("CROSSJACK_CONFIG", "/dev/null")
    monkeypatch.setenv("SLURM_CONF", "/dev/null")
    for name in ("CROSSJACK_SERVER", "CROSSJACK_TOKEN_FILE", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
