"""Who is shown jobs at the agent's /metrics."""

import json
import os
import re
import shutil
import ssl

import pytest
import yaml
from agent_metrics import BEARER, TOKEN, manuals_options, scrape
from fake_node import FakeNode
from services import Prometheus
from stand_in_gpus import Card, Gpus
from support import AGENT, CLI, need, run, wait_for


@pytest.fixture
def node(tmp_path):
    made = FakeNode(tmp_path)
    made.add_job(4242, gpus="0")
    made.env |= Gpus(tmp_path / "gpus", Card("GPU-a", 0)).env
    return made


def names_of_jobs_series(page):
    return {line.split("{")[0] for line in page.splitlines() if re.search(r'\b(jobid|user|userid)="', line)}


def test_only_the_token_shows_jobs(node):
    with node.agent():
        url = f"http://{node.address}/metrics"
        wait_for(lambda: node.values("crossjack_job_gpu_utilization"), "the job's card")
        assert node.values("crossjack_agent_jobs_shown") == [1]
        status, page = scrape(url, {})
        assert status == 200 and not names_of_jobs_series(page) and "crossjack_job_" not in page
        for series in ("crossjack_gpu_utilization.*", "crossjack_node_jobs.* 1", "crossjack_agent_jobs_shown.* 0"):
            assert re.search(f"^{series}$", page, re.M)
        for wrong in ("Bearer", f"Bearer {TOKEN}x", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", TOKEN, ""):
            assert scrape(url, {"Authorization": wrong})[0] == 401


def test_standing_in_for_jobstats_opens_only_its_series(node):
    with node.agent(options=["--jobstats-series", "true"]):
        wait_for(lambda: node.values("crossjack_job_gpu_utilization"), "the job's card")
        names = names_of_jobs_series(scrape(f"http://{node.address}/metrics", {})[1])
    assert {name.split("_")[0] for name in names} == {"cgroup", "nvidia"}


def test_a_renewed_token_and_certificate_need_no_restart(node):
    def status(place):
        trust = ssl.create_default_context(cafile=node.root / place / "metrics.crt")
        trust.check_hostname = False
        token = (node.root / place / "metrics.token").read_text().strip()
        try:
            return scrape(f"https://{node.address}/metrics", {"Authorization": f"Bearer {token}"}, trust)[0]
        except OSError:
            return None

    for place in ("first", "second"):
        (node.root / place).mkdir()
        manuals_options(node.root / place)
    used = shutil.copytree(node.root / "first", node.root / "used")
    with node.agent(options=manuals_options(used)):
        shutil.copy(node.root / "second/metrics.crt", used)
        complaint = f"cannot use the certificate's key '{used}/metrics.key'"
        wait_for(lambda: complaint in (node.root / "log").read_text(), "a complaint of the half-renewed pair")
        assert (status("first"), status("second")) == (200, None)
        shutil.copytree(node.root / "second", used, dirs_exist_ok=True)
        wait_for(lambda: status("second") == 200, "the new ones")
        assert status("first") is None


def test_a_token_that_is_short_or_that_all_can_read_is_refused(tmp_path):
    token = tmp_path / "token"
    agent = AGENT, "--root", FakeNode(tmp_path).root, "--state", tmp_path / "state", "--listen", "127.0.0.1:0"
    for text, mode, words in ((TOKEN, 0o644, "chmod o-rwx"), ("\n", 0o600, "openssl rand")):
        token.write_text(text)
        token.chmod(mode)
        result = run(*agent, "--metrics-token-file", token)
        assert result.returncode == 1 and words in result.stderr
    assert run(*agent, "--tls-key", token).returncode == 2


# These run in a network namespace of their own, whose second address is not of loopback.
OFF_LOOPBACK = 'ip link set lo up && ip address add 192.0.2.1/32 dev lo && exec "$@"'


def test_off_loopback_a_token_counts_only_over_tls_or_where_plain_is_allowed(node):
    def status(scheme):
        header = f"Authorization: {BEARER['Authorization']}"
        curl = "curl", "--noproxy", "*", "-sk", "-H", header, "-o", "/dev/null", "-w", "%{http_code}"
        return run("nsenter", "-t", node.pid, "-n", *curl, f"{scheme}://192.0.2.1:7471/metrics").stdout

    need(os.geteuid() == 0, "root, for a network namespace")
    (node.root / "tls").mkdir()
    options = ["--listen", "192.0.2.1:7471", *manuals_options(node.root / "tls")[2:]]
    for allows_plain, plain in (("false", "403"), ("true", "200")):
        launcher = "unshare", "--net", "sh", "-c", OFF_LOOPBACK, "-"
        with node.agent(*launcher, options=[*options, "--allow-plain-http", allows_plain]):
            wait_for(lambda: status("https") == "200", "a scrape over TLS")
            assert status("http") == plain


@pytest.mark.long
def test_the_manuals_set_up_works_with_prometheus_and_doctor_names_a_missing_token(node):
    def doctor():
        node.write("doctor.yaml", f"prometheus: {{url: '{prometheus.url}'}}")
        settings = {"CROSSJACK_CONFIG": str(node.root / "doctor.yaml"), "PATH": str(node.root)}
        checks = json.loads(run(CLI, "doctor", "--root", node.root, "--json", env=settings).stdout)
        return next(check["finding"] for check in checks if check["link"] == "Prometheus")

    def rewrite(change):
        prometheus.stop()
        settings = yaml.safe_load(shipped)
        change(settings["scrape_configs"][0])
        prometheus.settings.write_text(yaml.safe_dump(settings))
        prometheus.start()

    (place := node.root / "monitor").mkdir()
    with node.agent(options=manuals_options(place)):
        with Prometheus(place, targets={"crossjack-agent": [node.address]}) as prometheus:
            shipped = prometheus.settings.read_text()
            wait_for(lambda: prometheus.query('crossjack_job_cpu_seconds_total{jobid="4242"}'), "the job's series")
            assert "token" not in doctor()
            rewrite(lambda scrape: scrape.pop("authorization"))
            wait_for(lambda: "without the token" in doctor(), "doctor to name the token")
            (other := node.root / "other").mkdir()
            manuals_options(other)
            rewrite(lambda scrape: scrape["tls_config"].update(ca_file=str(other / "metrics.crt")))
            wait_for(lambda: "x509" in prometheus.curl("/api/v1/targets").stdout, "Prometheus to refuse the agent")
