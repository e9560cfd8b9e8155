"""Off loopback, nothing crosses in clear unless the site asks for that by name."""

import json
import sys

from capture import captured
from slurm_lab import URL
from support import REPOSITORY, run, wait_for

PLAIN = URL.replace("https", "http")
ALLOW_PLAIN = "CROSSJACK_ALLOW_PLAIN_HTTP=true"
IN_PYTHON = f"""
import sys
sys.path.insert(0, "{REPOSITORY}/python")
import crossjack
print(crossjack.Client().job(sys.argv[1])["name"])
"""


def on_a_node(lab, *command):
    return run(*lab.command(*command, host="n2"))


def test_a_capture_has_no_token_user_or_job_name_until_plain_http_is_turned_on(lab):
    lab.run("sh", "-c", "umask 077; crossjack-server --data data token alice >token")
    secrets = [b"alice", b"fold-proteins", b"MUNGE", lab.run("cat", "token").partition(".")[0].encode()]

    def ask_in_every_way(url, *settings):
        with captured(lab) as packets:
            said = [
                on_a_node(lab, f"CROSSJACK_SERVER={url}", *settings, f"CROSSJACK_TOKEN_FILE={token}", *command, id)
                for token in ("", "token")
                for command in (("crossjack", "job"), (sys.executable, "-Bc", IN_PYTHON))
            ]
        return said, [secret for secret in secrets if secret in packets.read_bytes()]

    with captured(lab) as packets:
        lab.start_agent("n1", "--interval", "0.5")
        id = lab.submit("load cpu 1", "--nodelist=n1", "--job-name=fold-proteins")
        lab.report_when(id, lambda job: job["sources"].get("cpu") == "agent", "the agent's report")
    assert packets.stat().st_size > 5000 and b"crossjack-signature" not in packets.read_bytes()
    assert not any(secret in packets.read_bytes() for secret in secrets)

    said, leaked = ask_in_every_way(URL)
    assert all("fold-proteins" in result.stdout and not result.stderr for result in said) and not leaked
    said, leaked = ask_in_every_way(PLAIN)
    assert all("nothing was sent" in result.stderr for result in said) and not leaked

    lab.stop("ctl", "TERM")
    lab.start_server("--allow-plain-http", "true")
    assert ask_in_every_way(PLAIN, ALLOW_PLAIN)[1] == secrets
    lab.stop("ctl", "TERM")
    lab.start_server()


def test_an_agent_without_tls_is_refused_and_named_and_loses_no_job(lab):
    usual = "crossjack-agent", "--key-file", "key", "--state", "agent-n2", "--interval", "0.5", "--server"
    lab.start("n2", "env", ALLOW_PLAIN, *usual, PLAIN)
    id = lab.submit("load cpu 1", "--nodelist=n2")
    lab.wait_until_ended(id)
    checks = json.loads(lab.ask("crossjack", "doctor", "--json").stdout)
    assert any(".12 report over plain HTTP" in check["finding"] and "upgrade" in check["fix"] for check in checks)
    assert lab.report(id)["sources"].get("cpu") != "agent"
    lab.stop("n2", "TERM")
    lab.start("n2", *usual, URL)
    wait_for(lambda: lab.report(id)["sources"].get("cpu") == "agent", "the spooled job")
