"""The agent's network process: what it holds, what the root process does not, and how it is replaced."""

import os
import re
import shutil
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from agent_metrics import scrape
from fake_node import FakeNode
from services import Redis, make_certificate
from stand_in_site import Site, record
from support import AGENT, children_of, need, run, wait_for
from web import Web

DCGM_PAGE = 'DCGM_FI_DEV_GPU_UTIL{gpu="0",UUID="GPU-a"} 40\n'


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path, [record(1, "ann", "physics")])
    yield made
    made.stop()


def need_root():
    need(os.geteuid() == 0, "root, to look into a process that is not dumpable")


def status_of(pid):
    return dict(re.findall(r"(\w+):\s*?(\S.*|)$", Path(f"/proc/{pid}/status").read_text(), re.M))


def open_files(pid):
    return {os.path.realpath(link).rpartition("/fd/")[2] for link in Path(f"/proc/{pid}/fd").iterdir()}


def network_sockets(pid):
    tables = (Path(f"/proc/{pid}/net/{kind}") for kind in ("tcp", "tcp6", "udp", "udp6", "raw"))
    rows = [row for table in tables if table.exists() for row in table.read_text().splitlines()[1:]]
    return open_files(pid) & {f"socket:[{row.split()[9]}]" for row in rows}


def assert_has_no_privilege(pid):
    status = status_of(pid)
    assert len({*status["Uid"].split()} - {"0"}) == 1 and "0" not in (status["Uid"] + " " + status["Gid"]).split()
    assert (status["Groups"], status["NoNewPrivs"]) == ("", "1")
    assert {int(status[f"Cap{kind}"], 16) for kind in ("Inh", "Prm", "Eff", "Amb")} == {0}
    assert Path(f"/proc/{pid}/mem").stat().st_uid == 0  # So it is for a process that is not dumpable.


def has_in_memory(pid, secret):
    """It leaves out the sanitizers' vast shadow."""
    regions = re.findall(r"^(\w+)-(\w+) rw", Path(f"/proc/{pid}/maps").read_text(), re.M)
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        spans = ((int(start, 16), int(end, 16) - int(start, 16)) for start, end in regions)
        return any(secret in os.pread(memory.fileno(), size, start) for start, size in spans if size <= 16 << 20)


def has_ended(pid):
    try:
        return status_of(pid)["State"][0] == "Z"
    except OSError:
        return True


def start_listening(site, *options):
    """The agent's pid, and the URL of its /metrics."""
    log = site.start_agent("--listen", "127.0.0.1:0", *options)
    url = wait_for(lambda: re.search(r"http://\S+/metrics", log.read_text()), "the agent")[0]
    return site.processes[-1].pid, url


def shows(url, line):
    try:
        return re.search(line, scrape(url)[1], re.M)
    except OSError:
        return None


def test_root_has_no_network_socket_and_the_child_no_privilege(site):
    need_root()
    certificate, key = make_certificate(site.place)
    site.start_server("--tls-certificate", certificate, "--tls-key", key)
    (authority := site.place / "only-for-root.pem").touch(mode=0o600)
    authority.write_text(certificate.read_text())
    site.url = f"https://127.0.0.1:{site.port}"
    with Redis(site.place) as redis, Web({"/metrics": DCGM_PAGE}) as web:
        (site.place / "config.yaml").write_text(f"{{gpu: {{dcgm: '{web.url}', directory: {site.place}/claims}}}}")
        site.environment["CROSSJACK_CONFIG"] = str(site.place / "config.yaml")
        agent, url = start_listening(site, "--ca-file", authority, "--redis", redis.url, "--cluster", "lab")
        wait_for(lambda: shows(url, r"^crossjack_gpu_utilization.* 0.4$"), "DCGM's figure")
        wait_for(lambda: shows(url, r"^crossjack_agent_redis_up.* 1$"), "Redis")
        assert shows(url, r"^crossjack_agent_server_up.* 1$")
        [child] = children_of(agent)
        assert not network_sockets(agent) and len(network_sockets(child)) >= 3
    assert_has_no_privilege(child)
    assert all(name.startswith("anon_inode:") for name in open_files(agent) & open_files(child))
    assert not [name for name in open_files(child) if name.startswith("/")]
    assert has_in_memory(agent, site.key.read_bytes()) and not has_in_memory(child, site.key.read_bytes())


def test_a_killed_child_is_replaced_and_no_job_is_lost(site):
    site.start_server()
    agent, url = start_listening(site)
    wait_for(lambda: shows(url, 'jobid="1"'), "a sample")
    [child] = children_of(agent)
    os.kill(child, signal.SIGSTOP)
    (site.job / "cpu.stat").write_text("usage_usec 2500000\n")
    journal = site.place / "state/journal"
    for _ in range(2):
        before = journal.stat().st_mtime_ns
        wait_for(lambda: journal.stat().st_mtime_ns != before, "sampling to go on")
    shutil.rmtree(site.job)
    wait_for(lambda: list(site.place.glob("state/spool/*.usage")), "the job in the spool")
    os.kill(child, signal.SIGKILL)
    wait_for(lambda: shows(url, r"^crossjack_agent_spool_jobs.* 0$"), "a new child on the same port")
    assert site.cpu_seconds() == 2.5

    [child] = children_of(agent)
    os.kill(child, signal.SIGSTOP)
    (parent := site.processes.pop()).kill()
    parent.wait()
    wait_for(lambda: has_ended(child), "the child to die with its parent", 5)


@pytest.mark.long
def test_a_hung_child_is_replaced(site):
    site.start_server()
    agent, url = start_listening(site)
    [child] = children_of(agent)
    os.kill(child, signal.SIGSTOP)
    (site.job / "cpu.stat").write_text("usage_usec 2500000\n")
    wait_for(lambda: has_ended(child), "the child to be killed")
    wait_for(lambda: shows(url, r"^crossjack_job_cpu_seconds_total.* 2.5$") and site.cpu_seconds() == 2.5, "a new one")


def test_the_child_outlasts_the_signal_that_stops_the_service(site):
    site.start_server()
    agent, url = start_listening(site, "--cluster", "lab")
    [child] = children_of(agent)
    os.kill(child, signal.SIGTERM)
    wait_for(lambda: shows(url, 'jobid="1"'), "a sample")
    assert children_of(agent) == [child]


def test_with_nothing_on_the_network_there_is_no_child(site):
    site.start_agent()
    wait_for((site.place / "state/journal").exists, "a sample")
    assert children_of(site.processes[-1].pid) == []


def test_once_asks_a_bmc_from_the_child(tmp_path):
    need_root()
    node, seen = FakeNode(tmp_path), threading.Event()
    with Web({"/redfish/v1/": lambda: str(seen.wait(20))}) as web:
        node.configure(energy={"redfish": web.url})
        with subprocess.Popen([AGENT, "--once", "--root", tmp_path], env=node.env, stdout=subprocess.DEVNULL) as once:
            wait_for(lambda: web.headers, "the question")
            [child] = children_of(once.pid)
            assert network_sockets(child) and not network_sockets(once.pid)
            assert_has_no_privilege(child)
            seen.set()
    assert once.returncode == 0 and has_ended(child)


def test_an_agent_that_is_not_root_has_a_child_too(tmp_path):
    need_root()
    rights = "--inh-caps=+dac_override", "--ambient-caps=+dac_override"  # To get into the test's directory.
    node = FakeNode(tmp_path)
    node.add_job(1, cpu_seconds=3)
    with node.agent("setpriv", "--reuid=4321", "--regid=4321", "--clear-groups", *rights):
        node.wait_for("crossjack_job_cpu_seconds_total", [3])
        assert_has_no_privilege(*children_of(node.pid))


def test_the_packaged_user_is_taken_and_a_rootless_container_works(tmp_path):
    need_root()
    node = FakeNode(tmp_path)
    node.write("passwd", "crossjack-agent:x:987:986::/:/usr/sbin/nologin\n")
    with node.agent("unshare", "-m", "sh", "-c", 'mount --bind "$0" /etc/passwd && exec "$@"', tmp_path / "passwd"):
        status = status_of(*children_of(node.pid))
        assert (status["Uid"].split()[0], status["Gid"].split()[0]) == ("987", "986")
    with node.agent("unshare", "--map-root-user"):
        assert int(status_of(*children_of(node.pid))["CapPrm"], 16) == 0


def test_an_agent_that_cannot_start_its_child_says_why(tmp_path):
    need_root()
    FakeNode(tmp_path)
    agent = AGENT, "--root", tmp_path, "--state", tmp_path / "state", "--socket", tmp_path / "socket"
    result = run("setpriv", "--bounding-set=-setuid", *agent, "--listen", "127.0.0.1:0")
    assert result.returncode == 1 and "give the agent CAP_SETUID" in result.stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = run(*agent, "--listen", f"127.0.0.1:{taken.getsockname()[1]}")
    assert result.returncode == 1 and "cannot listen on" in result.stderr
