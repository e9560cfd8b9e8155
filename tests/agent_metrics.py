"""The agent's /metrics, and the token with which it shows jobs."""

import re
import urllib.error
import urllib.request

from support import REPOSITORY, output_of

TOKEN = "a-token-for-the-tests-scrapes"
BEARER = {"Authorization": f"Bearer {TOKEN}"}


def token_options(place):
    """Writes the token into `place`, and gives the agent's flags for it."""
    (path := place / "metrics.token").touch(mode=0o600)
    path.write_text(TOKEN + "\n")
    return "--metrics-token-file", str(path)


def manuals_options(place):
    """Makes a token and a certificate in `place` by the manual's commands, once, and gives the agent's flags."""
    if not (place / "metrics.crt").exists():
        manual = (REPOSITORY / "docs/admins/prometheus.md").read_text()
        output_of("sh", "-ec", re.search(r"cd /etc/crossjack\n(.*?)\n\n", manual, re.S)[1], cwd=place)
    files = {"--metrics-token-file": "token", "--tls-certificate": "crt", "--tls-key": "key"}
    return [word for flag, kind in files.items() for word in (flag, str(place / f"metrics.{kind}"))]


def scrape(url, headers=BEARER, context=None):
    """The status and the page."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    try:
        with opener.open(urllib.request.Request(url, headers=headers), timeout=10) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()
