"""Reports from a real Prometheus that holds made-up series of cgroup_exporter and node_exporter."""

import json
import re
import time
from urllib.parse import parse_qs
from urllib.request import ProxyHandler, build_opener

import pytest
from services import Prometheus
from stand_in_site import Site, record
from support import CLI, assert_fits_screen, output_of, run, write_secret
from web import Loopback

GIB = 1 << 30
START = int(time.time()) - 4000
# By job: the labels, and what rss and shmem read when 1 GiB is used beside 2 GiB of cache.
FORKS = {
    1: ('jobid="1"', 0.75, 0.25),
    2: ('cgroup="/slurm/uid_5/job_2"', 1, None),
    3: ('cgroup="/system.slice/slurmstepd.scope/job_3"', 3, None),
}


def series(name, labels, value, every=30):
    labels = ",".join(filter(None, ['cluster="lab",instance="n1.example.org:9306"', labels]))
    return "".join(f"{name}{{{labels}}} {value(age)} {START + age}\n" for age in range(10, 3600, every))


def past():
    text = series("node_load1", "", lambda age: 7)
    text += series("cgroup_cpu_total_seconds", 'jobid="1",step="0"', lambda age: 9 * age)
    text += series("cgroup_cpu_total_seconds", 'jobid="5"', lambda age: age, every=120)
    for labels, rss, shmem in FORKS.values():
        text += series("cgroup_cpu_total_seconds", labels, lambda age: age / 2)
        text += series("cgroup_cpus", labels, lambda age: 2)
        for kind, size in {"rss": rss, "shmem": shmem, "cache": 2, "total": 8}.items():
            text += series(f"cgroup_memory_{kind}_bytes", labels, lambda age: size * GIB) if size else ""
    return text


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    ended = {"Submit": START, "Start": START, "End": START + 3600, "ElapsedRaw": 3600, "State": "COMPLETED"}
    records = [{**record(id, "ann", "physics"), **ended, "AllocTRES": "cpu=2,mem=8G"} for id in (*FORKS, 4, 5)]
    made = Site(tmp_path_factory.mktemp("site"), records)
    with Prometheus(made.place, past=past()) as prometheus:
        settings = made.place / "config.yaml"
        settings.write_text(f"prometheus: {{url: '{prometheus.url}'}}\ngrafana: {{url: 'https://g.invalid/'}}\n")
        made.environment["CROSSJACK_CONFIG"] = str(settings)
        yield made
    made.stop()


def report(site, *arguments, **environment):
    return output_of(CLI, "job", *arguments, env={**site.environment, **environment})


@pytest.mark.parametrize("id", FORKS)
def test_each_fork_gives_the_same_report(site, id):
    job = json.loads(report(site, id, "--json"))
    assert (job["sources"]["cpu"], job["sources"]["memory"], job["coverage"]) == ("prometheus", "prometheus", 1)
    assert job["cpu"]["efficiency"] == pytest.approx(0.25, abs=0.005)
    assert job["memory"]["peak_bytes"] == GIB
    assert job["timeline"]["series"]["cpus_busy"][5] == pytest.approx(0.5)
    assert job["nodes"][0]["metrics"]["node_load"]["mean"] == 7


def test_the_server_asks_too_and_the_report_links_to_its_dashboard(site):
    site.start_server()
    *text, link = site.crossjack("ann", "1").stdout.splitlines()
    assert_fits_screen("\n".join(text))
    assert "measured by Prometheus's exporters" in " ".join(text)
    period = f"from={START - 60}000&to={START + 3660}000"
    assert link == f"Dashboard: https://g.invalid/d/crossjack-job?var-cluster=lab&var-jobid=1&{period}"


def test_what_prometheus_lacks_is_said(site):
    assert "Prometheus has nothing on this job" in report(site, 4)
    (site.place / "dead.yaml").write_text("prometheus: {url: 'http://127.0.0.1:9'}")
    assert "Nothing is from Prometheus: cannot" in report(site, 1, CROSSJACK_CONFIG=str(site.place / "dead.yaml"))


class Gateway(Loopback):
    """In front of the real Prometheus, as Mimir or Thanos would be: it wants a login and a tenant, and adds `more`."""

    def __init__(self, site):
        super().__init__()
        self.behind = re.search(r"url: '(.*?)'", (site.place / "config.yaml").read_text())[1]
        self.more, self.forms = {}, []

    def answer(self, request):
        form = request.rfile.read(int(request.headers["Content-Length"]))
        self.forms.append(parse_qs(form.decode()))
        if (request.headers["Authorization"], request.headers["X-Scope-OrgID"]) != ("Basic YW5uOnM6Mw==", "hpc"):
            return 401, "no org id"
        with build_opener(ProxyHandler({})).open(self.behind + request.path, form) as answer:
            return 200, json.dumps(json.load(answer) | self.more)


def test_a_gateway_gets_its_login_and_tenant_and_a_partial_answer_is_not_used(site):
    write_secret(site.place / "login", "ann:s:3\n")

    def ask(**settings):
        (site.place / "gateway.yaml").write_text(json.dumps({"prometheus": {"url": gateway.url, **settings}}))
        return report(site, 1, "--json", CROSSJACK_CONFIG=str(site.place / "gateway.yaml"))

    with Gateway(site) as gateway:
        login = {"login_file": str(site.place / "login"), "tenant": "hpc"}
        assert "HTTP 401; check prometheus.token_file, login_file and tenant" in ask()
        gateway.more = {"warnings": ["PromQL info: a remark"], "isPartial": False}
        assert json.loads(ask(**login))["sources"]["cpu"] == "prometheus"
        for gateway.more in ({"warnings": ["store 10.0.0.1 is down"]}, {"isPartial": True}):
            answer = ask(**login)
            assert "only a part of the answer" in answer and "cpu" not in json.loads(answer)["sources"]
        assert all(form["nocache"] == ["1"] for form in gateway.forms)


def test_rarer_scrapes_than_the_settings_say_are_named(site):
    assert "prometheus.scrape_interval" in report(site, 5)


@pytest.mark.parametrize(
    ("conf", "fix"), [("ClusterName=other", "with cluster: other"), ("ClusterName=lab\nNodeName=c1", "as NODE:PORT")]
)
def test_doctor_names_a_wrong_label(site, conf, fix):
    (site.place / "slurm.conf").write_text(conf)
    assert fix in run(CLI, "doctor", "--json", env={**site.environment, "SLURM_CONF": site.place / "slurm.conf"}).stdout
