"""The server, an agent and alerts on the bare root, with the host's authorities, MUNGE and libpq."""

import json
import os
import re
import shutil
import ssl
import subprocess
import time
import urllib.request
from contextlib import contextmanager

import pytest
from alerts_site import IDLE_GPUS, NOW, AlertsSite, job
from bare_root import UID
from mail_server import SmtpServer
from saved import rows, save
from services import Ldap, make_certificate
from stand_in_site import Site, record
from support import need, output_of, wait_for

pytestmark = pytest.mark.long
SERVE = "crossjack-server", "--listen", "127.0.0.1:0", "--key-file", "key", "--data", "data"
BUNDLES = {
    "debian": "/etc/ssl/certs/ca-certificates.crt",
    "enterprise-linux": "/etc/pki/tls/certs/ca-bundle.crt",
    "suse": "/etc/ssl/ca-bundle.pem",
}


@contextmanager
def munged(root, directory):
    need(shutil.which("/usr/sbin/munged"), "munged")
    place = root.place / directory
    key = root.place / root.add_file(f"{directory}/key", os.urandom(64), 0o600)
    os.chown(key, 0, 0)
    files = [f"--{name}-file={place}/{name}" for name in ("key", "pid", "seed")]
    command = "/usr/sbin/munged", "--foreground", "--force", f"--socket={place}/munge.socket.2", *files
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            wait_for((place / "pid").exists, "munged")
            yield
        finally:
            process.terminate()


@contextmanager
def server(root):
    """Yields its address, and the certificate that it has signed itself."""
    certificate, key = make_certificate(root.home)
    os.chown(key, UID, UID)
    root.add_file("/home/ann/key", os.urandom(32), 0o600)
    tls = "--tls-certificate", certificate.name, "--tls-key", key.name
    with root.running(*SERVE, *tls) as log:
        yield wait_for(lambda: re.search(r"https://\S+:\d+", log.read_text()), "the server").group(), certificate


def import_job(root):
    """Job 1 of ann, which has run for the last ten seconds."""
    end = int(time.time())
    times = {"Submit": end - 10, "Start": end - 10, "End": end, "Elapsed": "00:00:10", "TotalCPU": "00:00:01"}
    save(root.home / "jobs.txt", rows(1, NodeList="n1", **times))
    root.output_of("crossjack", "import", "--data", "data", "jobs.txt")


@pytest.mark.parametrize("distribution, munge", zip(BUNDLES, ["run/munge", "run/munge", "var/run/munge"]))
def test_an_agent_reports_over_tls_and_a_user_signs_in_with_munge(root, distribution, munge):
    with server(root) as (url, certificate), munged(root, munge):
        ask = "crossjack", "job", 1, "--json", "--server", url
        assert "is not trusted" in root.run(*ask).stderr
        root.add_file(BUNDLES[distribution], certificate.read_text())
        root.add_file("/home/ann/sys/fs/cgroup/system.slice/n1_slurmstepd.scope/job_1/cpu.stat", "usage_usec 1500000\n")
        options = "--key-file", "key", "--state", "state", "--root", "/home/ann", "--socket", "socket"
        with root.running("crossjack-agent", "--server", url, "--interval", 0.2, *options):
            wait_for((root.home / "state/journal").exists, "the agent")
            import_job(root)

            def measured():
                report = json.loads(root.output_of(*ask))
                return report["sources"].get("cpu") == "agent" and report

            assert wait_for(measured, "the agent's figures")["cpu"]["seconds"] == 1.5
        trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
        portal = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)
        assert b"app.js" in portal.open(url).read() and b"uPlot" in portal.open(f"{url}/app.js").read()


def name_authorities(root, how, certificates):
    """Has the bare root trust them, and returns what that needs in the environment."""
    if how == "SSL_CERT_DIR":
        for number, text in enumerate(certificates):
            root.add_file(f"/home/ann/authorities/{number}.pem", text)
        output_of("openssl", "rehash", root.home / "authorities")
        return {how: "/home/ann/authorities"}
    path = root.add_file(BUNDLES.get(how, "/home/ann/authorities.pem"), "".join(certificates))
    return {} if how in BUNDLES else {how: path}


@pytest.mark.parametrize("how", ["SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_the_environment_may_name_the_authorities(root, how):
    with server(root) as (url, certificate), munged(root, "run/munge"):
        import_job(root)
        environment = name_authorities(root, how, [certificate.read_text()])
        report = root.output_of("crossjack", "job", 1, "--json", "--server", url, env=environment)
        assert json.loads(report)["id"] == "1"


@pytest.mark.parametrize("how", [*BUNDLES, "SSL_CERT_FILE", "SSL_CERT_DIR"])
def test_alerts_trust_the_hosts_authorities_for_ldap_and_mail(root, tmp_path, how):
    people = [{"uid": "ann", "displayName": "Ann", "mail": "a.berg@lab.invalid"}]
    with Ldap(tmp_path, people) as ldap, SmtpServer((ldap.certificate, tmp_path / "key.pem")) as smtp:
        site = AlertsSite(root.home, smtp.port)
        site.config.update({
            "violation-logs-path": "/home/ann/violations", "email-files-path": "/home/ann",
            "smtp-user": "hpc", "smtp-password": "s3cret", "zero-util-gpu-hours": IDLE_GPUS,
            "ldap-server": f"127.0.0.1:{ldap.port}", "ldap-dn": "cn=hpc,o=lab", "ldap-base-dn": "o=lab",
            "ldap-password": "s3cret",
        })  # fmt: skip
        site.save([job(1, gpus=[0, 90])])
        words = "--config-file", "config.yaml", "--from", "jobs.txt", "-E", NOW, "--assume-whole", "--email"
        command = "crossjack", "alerts", "--zero-util-gpu-hours", *words
        (tmp_path / "other").mkdir()
        environment = name_authorities(root, how, [make_certificate(tmp_path / "other")[0].read_text()])
        for settings, complaint in (({}, "certificate"), ({"email-method": "ldap"}, "ldap-ca-file")):
            site.config.update(settings)
            site.write_config()
            assert complaint in root.run(*command, env=environment).stderr and smtp.received == []
        root.output_of(*command, env=name_authorities(root, how, [ldap.certificate.read_text()]))
        assert [mail["X-RcptTo"] for mail in smtp.received] == ["a.berg@lab.invalid"]


def test_a_missing_libpq_is_named(root):
    root.add_file("/home/ann/key", os.urandom(32), 0o600)
    result = root.run(*SERVE, env={"CROSSJACK_DATABASE": "postgresql:///site?host=/home/ann"})
    assert result.returncode == 1 and "install libpq5 or libpq" in result.stderr


def test_the_server_works_with_this_machines_libpq_and_the_libraries_that_it_brings(tmp_path, postgres, monkeypatch):
    monkeypatch.setenv("CROSSJACK_DATABASE", postgres.new_database())
    site = Site(tmp_path, [record(1, "ann", "physics")])
    try:
        site.start_server()
        site.start_agent()
        wait_for(lambda: site.cpu_seconds() == 1.5, "the agent's figures")
    finally:
        site.stop()
