"""The agent's spool and journal: their bound, their damage, and those of other releases."""

import json
import os
import re
import shutil
import signal

import pytest
from agent_state import spooled
from agent_metrics import BEARER
from busy_site import fetch
from relay import Relay
from stand_in_site import Site, record
from support import AGENT, CLI, MIB, REPOSITORY, run, wait_for

FIXTURE = REPOSITORY / "tests/data/upgrade/agent-1"


class CutOff(Site):
    """Its agent reaches the server only while the relay lets it."""

    def __init__(self, place, records):
        super().__init__(place, records)
        self.state = place / "state"
        self.start_server()
        self.relay = Relay(lambda: self.port)
        self.relay.mode = "refuse"

    def start_agent(self):
        direct, self.url = self.url, self.relay.url
        self.log = super().start_agent("--listen", "127.0.0.1:0")
        self.url = direct
        self.metrics_port = int(wait_for(lambda: re.search(r":(\d+)/metrics", self.log.read_text()), "the agent")[1])
        wait_for(lambda: self.metric("crossjack_job_cpu_seconds_total"), "a sample")

    def stop_agent(self, how=signal.SIGTERM):
        agent = self.processes.pop()
        agent.send_signal(how)
        agent.wait()

    def metric(self, name):
        found = re.search(rf"^{name}{{.*}} (\S+)", fetch(self.metrics_port, "/metrics", headers=BEARER)[2], re.M)
        return found and float(found[1])

    def end_job(self):
        shutil.rmtree(self.job)
        wait_for(lambda: self.metric("crossjack_job_cpu_seconds_total") is None, "the job's end")

    def deliver(self):
        self.relay.mode = "pass"
        wait_for(lambda: self.get("/api/v1/nodes", "root")[1]["nodes"] and not spooled(self.state), "the delivery")

    def doctor(self, state):
        (self.place / "token").write_text(self.token("root"))
        client = {"server": self.url, "token_file": str(self.place / "token")}
        (self.place / "config.yaml").write_text(json.dumps({"agent": {"state": str(state)}, "client": client}))
        environment = self.environment | {"CROSSJACK_CONFIG": str(self.place / "config.yaml")}
        checks = json.loads(run(CLI, "doctor", "--json", "--root", self.place, env=environment).stdout)
        return "\n".join(check["finding"] for check in checks if check["fix"])


@pytest.fixture
def site(tmp_path, request):
    made = CutOff(tmp_path, getattr(request, "param", [record(1, "ann", "physics")]))
    yield made
    made.stop()
    made.relay.close()


def add_large_files(spool, numbers):
    """Each is a finished job, made up to 1 MiB by a field that readers skip. Being sparse, it takes no room."""
    spool.mkdir(parents=True, exist_ok=True)
    job = min((FIXTURE / "spool").iterdir()).read_bytes()
    padding = MIB - len(job) - 4
    for number in numbers:
        with (spool / f"{number:012}.usage").open("wb") as file:
            file.write(job + bytes([15 << 3 | 2, padding & 127 | 128, padding >> 7 & 127 | 128, padding >> 14]))
            file.truncate(MIB)


def test_the_spool_is_bounded_and_says_so_before_it_drops_a_job(site):
    spool = site.state / "spool"
    add_large_files(spool, range(1, 129))
    site.start_agent()
    assert "half full" not in site.log.read_text() + site.doctor(site.state)

    site.end_job()
    assert "is over half full, and at 256 MiB its oldest jobs will be dropped" in site.log.read_text()
    assert [site.metric(f"crossjack_agent_spool_{name}") for name in ("jobs", "dropped_jobs_total")] == [129, 0]
    assert 0.5 < site.metric("crossjack_agent_spool_used_ratio") < 0.51
    assert "129 finished jobs fill 50%" in site.doctor(site.state)
    assert "dropping" not in site.log.read_text() and len(list(spool.iterdir())) == 129

    site.stop_agent()
    (site.state / "journal").unlink()
    add_large_files(spool, range(129, 257))
    site.start_agent()
    assert "half full" in site.log.read_text() and "dropping" not in site.log.read_text()
    site.end_job()
    assert re.findall(r"the spool is full: dropping \S+/0*(\d+).usage", site.log.read_text()) == ["1"]
    assert site.metric("crossjack_agent_spool_dropped_jobs_total") == 1
    assert sum(path.stat().st_size for path in spool.iterdir()) <= 256 * MIB
    assert not (spool / f"{1:012}.usage").exists()

    for path in sorted(spool.iterdir())[:-1]:  # Delivering these would only take time.
        path.unlink()
    site.deliver()
    wait_for(lambda: "a full spool has dropped finished jobs" in site.doctor(site.place / "elsewhere"), "the doctor")


def test_a_job_whose_spool_file_is_torn_comes_from_the_journal(site):
    site.start_agent()
    site.end_job()
    with (site.state / "journal").open() as first:
        wait_for(lambda: os.fstat(first.fileno()).st_nlink == 0, "the journal to start over")
    site.stop_agent(signal.SIGKILL)
    for path in spooled(site.state):
        path.write_bytes(path.read_bytes()[:40])
    site.start(AGENT, "--server", site.url, "--key-file", site.key, *places_of(site))
    wait_for(lambda: site.cpu_seconds() == 1.5, "the job")
    assert list(site.state.glob("spool/*.usage.bad"))


def test_a_configless_nodes_agent_takes_the_clusters_name_when_slurmd_has_fetched_it(site):
    conf = site.environment["SLURM_CONF"] = site.place / "slurm.conf"
    site.relay.mode = "pass"
    site.start_agent()
    assert 'cluster="lab"' not in fetch(site.metrics_port, "/metrics", headers=BEARER)[2]
    conf.write_text("ClusterName=lab\n")
    [port] = wait_for(lambda: re.findall(r":(\d+)/metrics", site.log.read_text())[1:], "the agent to start again")
    site.metrics_port = int(port)
    wait_for(lambda: site.metric("crossjack_job_cpu_seconds_total"), "a sample")
    page = fetch(site.metrics_port, "/metrics", headers=BEARER)[2]
    assert 'crossjack_job_cpu_seconds_total{cluster="lab"' in page
    site.end_job()
    wait_for(lambda: not spooled(site.state) and site.cpu_seconds() == 1.5, "the job, counted once")
    assert site.log.read_text().count("starts again") == 1


def places_of(site):
    return "--state", site.state, "--root", site.place, "--socket", site.place / "socket"


@pytest.mark.parametrize("site", [json.loads((FIXTURE / "jobs.json").read_text())], indirect=True)
def test_the_state_of_the_first_release_is_read_whole(site):
    """Jobs 1 and 2 are in its spool. Of the running ones, 3 is in its journal's checkpoint and 4 in later records."""
    shutil.copytree(FIXTURE, site.state)
    (site.place / "proc").mkdir()
    log = site.start(AGENT, "--server", site.url, "--key-file", site.key, *places_of(site))

    def reports():
        return [site.get(f"/api/v1/jobs/lab/{id}", "root")[1] for id in (1, 2, 3, 4)]

    wait_for(lambda: all(report.get("timeline") for report in reports()), "the jobs")
    assert [report["cpu"]["seconds"] for report in reports()] == [1.5, 3, 4.5, 6]
    assert [report["memory"]["peak_bytes"] for report in reports()] == [MIB] * 4
    assert not re.search("damaged|cannot send", log.read_text())


def in_format_2(message):
    """Its next field has become a number, which this release would take for damage."""
    assert message.startswith(b"\x08\x01")
    return b"\x08\x02" + b"\x30\x01" + message[2:]


def test_a_later_releases_spool_file_is_left_as_it_is(site):
    shutil.copytree(FIXTURE / "spool", site.state / "spool")
    later, ours = sorted(site.state.glob("spool/*"))
    later.write_bytes(content := in_format_2(later.read_bytes()))
    site.relay.mode = "pass"
    site.start_agent()
    wait_for(lambda: not ours.exists(), "the other to be delivered")
    site.end_job()
    wait_for(lambda: list(site.state.glob("spool/*")) == [later], "a new job to be delivered")
    assert later.read_bytes() == content
    assert "format 2, which a later release wrote" in site.log.read_text()


@pytest.mark.parametrize("name", ["journal", "clock"])
def test_a_later_releases_journal_stops_the_agent_and_is_left_as_it_is(site, name):
    shutil.copytree(FIXTURE, site.state)
    ours = (site.state / name).read_bytes()
    message = in_format_2(ours[4:][: int.from_bytes(ours[:4], "little")])
    (site.state / name).write_bytes(len(message).to_bytes(4, "little") + message)
    before = contents_of(site.state)
    result = run(AGENT, "--server", site.url, "--key-file", site.key, *places_of(site))
    assert result.returncode == 1 and f"{name}: it is in format 2, which a later release wrote" in result.stderr
    assert before.items() <= contents_of(site.state).items()


def contents_of(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
