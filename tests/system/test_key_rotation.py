"""The steps of docs/admins/security.md, on two servers and two nodes whose jobs go on ending."""

import json
import os
import shutil
from contextlib import ExitStack

import pytest
from busy_site import BusySite, Node, Server, fetch
from services import Redis
from stand_in_site import Site, record
from support import REPOSITORY, need, output_of, wait_for, write_key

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
            self.servers.append(server)
            self.nodes.append(self.begin(Node(place / f"n{name}", self.scheduler, 1, url, *redis)))

    def begin(self, daemon):
        daemon.key.parent.mkdir(exist_ok=True)
        shutil.copy(self.first_key, daemon.key)
        self.stack.callback(daemon.kill)
        daemon.start()
        return daemon

    def work_a_while(self, *tokens):
        self.run_until_each_node_ends_a_job()
        for server, elsewhere in zip(self.servers, reversed(self.nodes)):
            for token in tokens:
                server.ask("session", token)
            self.run_until(lambda: sees_live(server, elsewhere, tokens[0]), "the other node's entry in Redis")


def sees_live(server, node, token):
    job = max(node.running, key=lambda job: job.start + job.lasts)
    status, _, body = fetch(server.port(), f"/api/v1/live/lab/{job.id}", bearer(token))
    return status == 200 and json.loads(body)["jobs"][0]["silent_nodes"] == 0


def status_with(server, headers):
    return fetch(server.port(), "/api/v1/session", headers)[0]


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def is_named_as_old(server, token):
    return "old site key" in json.dumps(server.ask("nodes", token))


def test_a_new_key_refuses_no_node_and_loses_no_job(tmp_path):
    assert SWITCH in (REPOSITORY / "docs/admins/security.md").read_text()
    with ExitStack() as stack:
        site = TwoOfEach(tmp_path, stack)
        (first, second), new_key = site.servers, write_key(tmp_path / "new")
        old_token = first.token()
        site.work_a_while(old_token)

        for server in site.servers:
            shutil.copy(new_key, server.key.with_suffix(".next"))
        output_of("sh", "-c", SWITCH, cwd=first.key.parent)
        new_token = first.token()
        shutil.copy(new_key, site.nodes[1].key)  # Even before its own server has switched.
        site.work_a_while(new_token, old_token)
        site.run_until(lambda: is_named_as_old(first, new_token), "the node with the old key to be named")

        output_of("sh", "-c", SWITCH, cwd=second.key.parent)
        shutil.copy(new_key, site.nodes[0].key)
        site.run_until(lambda: not any(is_named_as_old(server, new_token) for server in site.servers), "the new key")
        site.work_a_while(new_token, old_token)

        for server in site.servers:
            server.key.with_suffix(".old").unlink()
        site.run_until(lambda: {status_with(server, bearer(old_token)) for server in site.servers} == {401}, "its end")
        site.work_a_while(new_token)
        site.drain()

        for server, node in zip(site.servers, site.nodes):
            assert "new key" in server.log.read_text() and "new key" in node.log.read_text()
            assert not any(word in server.log.read_text() for word in ("refusing", "leaving out"))
            assert "in the spool" not in node.log.read_text()
            truth = {str(job.id): job.cpu_seconds for job in site.scheduler.jobs if job.node == node.name}

            def measured():
                reports = server.ask("jobs?limit=1000", new_token)["jobs"]
                return {job["id"]: job["cpu"]["seconds"] for job in reports if job["sources"].get("cpu") == "agent"}

            wait_for(lambda: measured() == pytest.approx(truth), "every job")


@pytest.fixture
def site(tmp_path):
    made = Site(tmp_path, [record(1, "ann", "physics")])
    yield made
    made.stop()


def asks(site, token):
    return site.get("/api/v1/session", headers=bearer(token))[0]


@pytest.mark.parametrize("damage", [os.unlink, lambda path: path.write_text("half")], ids=["gone", "half written"])
def test_an_unusable_key_file_leaves_its_last_key_in_use(site, damage):
    log, token = site.start_server(), site.token("ann")
    damage(site.key)
    wait_for(lambda: asks(site, token) == 200 and "stays in use" in log.read_text(), "the complaint")
    assert asks(site, token) == 200


def test_a_key_that_another_user_puts_beside_it_is_not_accepted(site):
    need(os.getuid() == 0, "root, to give a file away")
    log = site.start_server()
    site.key = write_key(site.place / "key.next")
    os.chown(site.key, 12345, 12345)
    assert asks(site, site.token("ann")) == 401
    assert "belongs neither to root nor to the owner" in log.read_text()
    os.chown(site.key, 0, 0)
    assert asks(site, site.token("ann")) == 200


def test_a_node_that_missed_the_rotation_delivers_once_it_has_the_key(site):
    site.start_server()
    own = write_key(site.place / "own")
    log = site.start_agent(key=own)
    wait_for(lambda: "refuses this agent's key" in log.read_text(), "the refusal")
    shutil.rmtree(site.job)
    wait_for(lambda: list(site.place.glob("state/spool/*.usage")), "the job to end")
    shutil.copy(site.key, own)
    wait_for(lambda: site.cpu_seconds() == 1.5, "the job")


def test_a_portal_session_lasts_until_its_key_is_removed(site):
    site.start_server()
    code = json.loads(fetch(site.port, "/api/v1/links", bearer(site.token("ann")), "POST")[2])["code"]
    signed_in = fetch(site.port, "/api/v1/session", {"Crossjack-Code": code}, "POST")
    cookie = {"Cookie": signed_in[1]["Set-Cookie"].partition(";")[0]}
    write_key(site.place / "key.next")
    output_of("sh", "-c", SWITCH, cwd=site.place)
    assert asks(site, site.token("ann")) == 200
    assert site.get("/api/v1/session", headers=cookie)[0] == 200
    (site.place / "key.old").unlink()
    wait_for(lambda: site.get("/api/v1/session", headers=cookie)[0] == 401, "the session to end")
