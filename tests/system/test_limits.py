"""Slow, greedy and oversized clients get quick refusals from a server with little memory, and keep nobody out."""

import hmac
import http.client
import json
import re
import resource
import socket
import struct
from contextlib import ExitStack
from pathlib import Path

import pytest
from stand_in_site import Site, record
from support import MIB, wait_for

MESSAGES = "/api/v1/agent/messages"
POST = f"POST {MESSAGES} HTTP/1.1\r\n".encode()
GREEDY = "127.0.0.2"
ROOM = 320 * MIB


class CappedSite(Site):
    def __init__(self, place):
        super().__init__(place, [record(1, "ann", "physics")])
        self.sockets = ExitStack()
        self.sequence = 0

    def start_capped(self, *options):
        self.start_server(*options)
        self.pid = self.processes[0].pid
        self.is_sanitized = b"__asan_init" in Path(f"/proc/{self.pid}/exe").read_bytes()
        if not self.is_sanitized:
            # Beyond what its threads' stacks have set aside.
            cap = self.status("VmData") + 16 * 8 * MIB + ROOM
            resource.prlimit(self.pid, resource.RLIMIT_DATA, (cap, cap))
        return self

    def status(self, name):
        return 1024 * int(re.search(rf"{name}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[1])

    def open_files(self):
        return len(list(Path(f"/proc/{self.pid}/fd").iterdir()))

    def connect(self, sent=b"", source=GREEDY):
        connection = self.sockets.enter_context(socket.socket())
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        connection.settimeout(60)
        connection.bind((source, 0))
        connection.connect(("127.0.0.1", self.port))
        try:
            connection.sendall(sent)
        except ConnectionError:
            pass  # It has been refused already.
        return connection

    def post(self, body, source="127.0.0.1"):
        key = hmac.digest(self.key.read_bytes(), b"crossjack message", "sha256")
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60, source_address=(source, 0))
        connection.request("POST", MESSAGES, body, {"crossjack-signature": hmac.digest(key, body, "sha256").hex()})
        response = connection.getresponse()
        return response.status, response.headers, response.read()

    def report(self, fields=b"", source="127.0.0.1"):
        """As an agent, with these fields in its message. Returns the status and any complaint."""
        challenge = self.post(b"", source)[1]["crossjack-challenge"].encode()
        self.sequence += 1
        status, _, body = self.post(field(2, challenge) + b"\x20" + varint(self.sequence) + fields, source)
        return status, body and json.loads(body)["error"]

    def assert_serves_others(self):
        assert self.report(field(7, USAGE))[0] == 200
        assert self.get("/api/v1/jobs/lab/1", "ann")[0] == 200
        assert self.is_sanitized or self.status("VmHWM") < ROOM


@pytest.fixture
def unstarted(tmp_path):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    made = CappedSite(tmp_path)
    with made.sockets:
        yield made
    made.stop()


@pytest.fixture
def site(unstarted):
    return unstarted.start_capped()


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


USAGE = field(1, field(3, b"7"))


def zstd(start, byte, count, claimed=None):
    """A frame of `start` and then a run of one byte, which takes four bytes for each 128 KiB."""
    sizes = [min(1 << 17, count - done) for done in range(0, count, 1 << 17)]
    blocks = [(len(start), 0, start)] + [(size, 1, bytes([byte])) for size in sizes]
    frame = b"\x28\xb5\x2f\xfd\xc0\x50" + struct.pack("<Q", claimed or len(start) + count)
    for left, (size, kind, content) in enumerate(blocks, 1 - len(blocks)):
        frame += (size << 3 | kind << 1 | (left == 0)).to_bytes(3, "little") + content
    return frame


def padded_copy(size):
    return zstd(USAGE + varint(99 << 3 | 2) + varint(size), 0, size)


def nested(depth):
    heads, size = [], 0
    for _ in range(depth):
        heads.append(varint(11 << 3 | 2) + varint(size))
        size += len(heads[-1])
    return b"".join(reversed(heads))


def status_of(connection):
    return int(connection.recv(12, socket.MSG_WAITALL)[9:])


def is_closed(connection):
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True
    except TimeoutError:
        return False


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (lambda: field(8, zstd(b"", 0, 4096 * MIB)), "expands to more than 16 MiB"),
        (lambda: field(8, zstd(b"", 0, 4096 * MIB, claimed=1000)), "compressed data is damaged"),
        (lambda: field(8, padded_copy(15 * MIB)) * 10_000, "expand to more than 512 MiB"),
        (lambda: field(7, USAGE + field(11, b"") * 99_000), "than fit in 16 MiB"),
        (lambda: field(7, USAGE + field(16, b"") * 99_000), "than fit in 16 MiB"),
        (lambda: field(7, USAGE + field(11, field(6, b"") * 99_000) * 40), "than fit in 16 MiB"),
        (lambda: field(7, USAGE + field(11, field(5, field(3, b"") * 99_000)) * 40), "than fit in 16 MiB"),
        (lambda: field(7, USAGE + field(10, field(5, bytes(7 * MIB)))), "than fit in 16 MiB"),
        (lambda: field(7, USAGE + field(11, b"") * 3000) * 1000, "expand to more than 512 MiB"),
    ],
    ids=["bomb", "false size", "many bombs", "steps", "gpus", "processes", "programs", "cores", "many usages"],
)
def test_a_signed_message_that_would_swell_is_refused(each_store, site, fields, cause):
    status, complaint = site.report(fields())
    assert status == 400 and cause in complaint
    site.assert_serves_others()


def test_nesting_beyond_the_schema_is_skipped_unread(site):
    assert site.report(field(7, USAGE + nested(100_000)))[0] == 200
    site.assert_serves_others()


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (POST + b"Content-Length: %d\r\n\r\n" % (8 * MIB + 1), 413),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n800001\r\n", 413),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n1;" + b"x" * 80_000, 413),
        (POST + b"Transfer-Encoding: chunked\r\n\r\n0\r\n" + b"a: b\r\n" * 14_000, 413),
        (POST + b"a: b\r\n" * 1400, 431),
    ],
    ids=["length", "chunk", "chunk header", "trailer", "fields"],
)
def test_what_is_too_large_is_refused_before_it_ends(site, sent, status):
    assert status_of(site.connect(sent)) == status


def test_requests_may_follow_each_other_without_waiting(site):
    chunked = POST + b"Transfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n0\r\n\r\n"
    healthy = b"GET /healthz HTTP/1.1\r\n\r\n"
    connection = site.connect((chunked + healthy) * 200 + b"GET /healthz HTTP/1.0\r\n\r\n")
    assert re.findall(rb"HTTP/1.1 (\d+)", connection.makefile("rb").read()) == [b"401", b"200"] * 200 + [b"200"]


@pytest.mark.parametrize("sent", [b"", b"GET /healthz HTTP/1.1\r\nHo"], ids=["idle", "slow header"])
def test_an_address_with_too_many_connections_loses_its_oldest(site, sent):
    bystander = site.connect(source="127.0.0.1")
    crowd = [site.connect(sent) for _ in range(1500)]
    assert site.report(source=GREEDY)[0] == 200
    assert is_closed(crowd[0]) and site.open_files() < 1100
    bystander.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
    assert status_of(bystander) == 200
    site.assert_serves_others()


def test_connections_leave_the_server_descriptors_for_its_own_work(unstarted):
    start = unstarted.start
    unstarted.start = lambda *command: start("/usr/bin/prlimit", "--nofile=512", *command)
    site = unstarted.start_capped()
    for number in range(1000):
        site.connect(source=f"127.0.0.{2 + number % 10}")
    site.assert_serves_others()
    assert site.open_files() < 400


def test_slow_bodies_give_way(site):
    almost_whole = POST + b"Content-Length: %d\r\n\r\n" % (8 * MIB) + bytes(8 * MIB - 1)
    crowd = [site.connect(almost_whole, f"127.0.0.{2 + number % 30}") for number in range(80)]
    for connection in crowd:
        connection.settimeout(10)  # The server's own patience is longer.
    assert is_closed(crowd[0]) or is_closed(crowd[30])
    assert site.report(field(99, bytes(MIB)), source=GREEDY)[0] == 200
    site.assert_serves_others()


def test_slow_readers_give_way(unstarted):
    alerts = unstarted.place / "alerts.json"
    alerts.write_text(json.dumps({"low-cpu-efficiency": [{"user": "x" * 2 * MIB}]}))
    site = unstarted.start_capped("--alerts-file", alerts, "--admins", "ann")
    request = f"GET /api/v1/alerts HTTP/1.1\r\nAuthorization: Bearer {site.token('ann')}\r\n\r\n".encode()
    before = site.open_files()
    for _ in range(80):
        assert status_of(site.connect(request)) == 200
    wait_for(lambda: site.open_files() < before + 75, "the oldest readers to be dropped", timeout=20)
    assert site.get("/api/v1/alerts", "ann")[0] == 200
    site.assert_serves_others()


@pytest.mark.long
def test_a_request_has_half_a_minute_from_its_first_byte(site):
    healthy = b"GET /healthz HTTP/1.1\r\n\r\n"
    resting, dribbling = site.connect(healthy), site.connect(healthy + b"GET /he")
    silent, stalled = site.connect(), site.connect(POST + b"Content-Length: 9\r\n\r\nabc")
    assert dribbling.makefile("rb").read().count(b"HTTP/1.1 ") == 1
    assert is_closed(silent) and is_closed(stalled)
    resting.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
    assert resting.makefile("rb").read().count(b"HTTP/1.1 200") == 2
