"""The steps of docs/admins/site-key.md, on two servers and two nodes whose jobs go on ending."""

import hmac
import json
import os
import shutil
from contextlib import ExitStack

import pytest
from busy_site import BusySite, Node, Server, fetch
from services import Redis
from stand_in_site import Site, record
from support import REPOSITORY, need, output_of, wait_for, write_key

DAMAGES = {"gone": os.unlink, "half written": lambda key: key.write_text("half"), "open": lambda key: key.chmod(0o644)}
SWITCH = "ln key key.old && mv key.next key"


class TwoOfEach(BusySite):
    """Each node reports to a server of its own, and the other server knows it only through Redis."""

    def __init__(self, place, stack):
        super().__init__(place)
        redis = ("--redis", stack.enter_context(Redis(place)).url)
        self.stack, self.first_key, self.servers = stack, write_key(place / "key"), []
        self.tick()
        for name in ("1", "2"):
            server = self.begin(Server(place / f"server{name}", self.scheduler, *redis))
            url = f"http://127.0.0.1:{wait_for(server.port, 'the server')}"
            server.admin = server.token()
            self.servers.append(server)
            self.nodes.append(self.begin(Node(place / f"n{name}", self.scheduler, 1, url, *redis)))

    def begin(self, daemon):
        daemon.key.parent.mkdir(exist_ok=True)
        shutil.copy(self.first_key, daemon.key)
        self.stack.callback(daemon.kill)
        daemon.start()
        return daemon

    def work_a_while(self):
        self.run_until_each_node_ends_a_job()
        for server, elsewhere in zip(self.servers, reversed(self.nodes)):
            self.run_until(lambda: sees_live(server, elsewhere), "the other node's entry in Redis")


def sees_live(server, node):
    job = max(node.running, key=lambda job: job.start + job.lasts)
    status, _, body = fetch(server.port(), f"/api/v1/live/lab/{job.id}", {"Authorization": f"Bearer {server.admin}"})
    return status == 200 and json.loads(body)["jobs"][0]["silent_nodes"] == 0


def is_named_as_old(server):
    return "old site key" in json.dumps(server.ask("nodes", server.admin))


def test_a_new_key_refuses_no_node_and_loses_no_job(tmp_path):
    assert SWITCH in (REPOSITORY / "docs/admins/site-key.md").read_text()
    with ExitStack() as stack:
        site = TwoOfEach(tmp_path, stack)
        (first, second), new_key = site.servers, write_key(tmp_path / "new")
        site.work_a_while()

        for server in site.servers:
            shutil.copy(new_key, server.key.with_suffix(".next"))
        output_of("sh", "-c", SWITCH, cwd=first.key.parent)
        shutil.copy(new_key, site.nodes[1].key)  # Even before its own server has switched.
        site.work_a_while()
        site.run_until(lambda: is_named_as_old(first), "the node with the old key to be named")

        output_of("sh", "-c", SWITCH, cwd=second.key.parent)
        shutil.copy(new_key, site.nodes[0].key)
        site.run_until(lambda: not any(is_named_as_old(server) for server in site.servers), "the new key")
        site.work_a_while()

        for server in site.servers:
            server.key.with_suffix(".old").unlink()
        site.work_a_while()
        site.drain()

        for server, node in zip(site.servers, site.nodes):
            assert "new key" in server.log.read_text() and "new key" in node.log.read_text()
            assert not any(word in server.log.read_text() for word in ("refusing", "leaving out"))
            assert "in the spool" not in node.log.read_text()
            truth = {str(job.id): job.cpu_seconds for job in site.scheduler.jobs if job.node == node.name}

            def measured():
                reports = server.ask("jobs?limit=1000", server.admin)["jobs"]
                return {job["id"]: job["cpu"]["seconds"] for job in reports if job["sources"].get("cpu") == "agent"}

            wait_for(lambda: measured() == pytest.approx(truth), "every job")


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path, [record(1, "ann", "physics")])
    yield made
    made.stop()


def takes_key(site, secret):
    """As `crossjack doctor` asks, with an empty report."""
    signature = hmac.new(hmac.digest(secret, b"crossjack message", "sha256"), b"", "sha256").hexdigest()
    return fetch(site.port, "/api/v1/agent/messages", {"Crossjack-Signature": signature}, "POST")[0] != 401


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_an_unusable_key_file_leaves_its_last_key_in_use(site, damage):
    log, secret = site.start_server(), site.key.read_bytes()
    damage(site.key)
    wait_for(lambda: takes_key(site, secret) and "stays in use" in log.read_text(), "the complaint")
    assert takes_key(site, secret)


def test_a_key_that_another_user_puts_beside_it_is_not_accepted(site):
    need(os.getuid() == 0, "root, to give a file away")
    log = site.start_server()
    site.key = write_key(site.place / "key.next")
    os.chown(site.key, 12345, 12345)
    assert not takes_key(site, site.key.read_bytes())
    assert "belongs neither to root nor to the owner" in log.read_text()
    os.chown(site.key, 0, 0)
    assert takes_key(site, site.key.read_bytes())


def test_a_node_that_missed_the_rotation_delivers_once_it_has_the_key(site):
    site.start_server()
    own = write_key(site.place / "own")
    log = site.start_agent(key=own)
    wait_for(lambda: "refuses this agent's key" in log.read_text(), "the refusal")
    shutil.rmtree(site.job)
    wait_for(lambda: list(site.place.glob("state/spool/*.usage")), "the job to end")
    shutil.copy(site.key, own)
    wait_for(lambda: site.cpu_seconds() == 1.5, "the job")
